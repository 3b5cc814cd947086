"""The commands that make data."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from verimill.cli import flags
from verimill.cli import seeds as seed_flags
from verimill.cli.status import RunFolder, show

if TYPE_CHECKING:
    from verimill.schemas.settings import Settings
    from verimill.schemas.status import Result

PENDING = 3  # the exit status when seeds are left; 1 is an error, 2 a wrong command line

_CONTRADICTED = "select seed_id, detail from traces where audit = 'contradicted' order by id limit 10"
_SAMPLES = "select distinct on (group_id) question, reasoning, answer, seed_id from sft order by group_id, id limit 3"


def command(
    job: str, summary: str, then: "Callable[[str, str, str, Settings], None] | None" = None
) -> Callable[..., None]:
    """Jobs share their flags. `then` gets the job, seeds, folder and settings, in place of the job being run."""

    def start(
        seeds: Annotated[str, typer.Argument(metavar="SEEDS", help="A file, folder, glob or URI.")],
        out: Annotated[str, typer.Option(metavar="DIR", help="The run's folder. Rerunning resumes it.")],
        model: flags.Model = None,
        base_urls: flags.BaseUrls = None,
        concurrency: flags.Concurrency = None,
        limit: seed_flags.LimitOption = None,
        config: flags.Config = None,
        max_cost: flags.MaxCost = None,
        max_tokens: flags.MaxTokens = None,
        max_calls: flags.MaxCalls = None,
        batch: flags.Batch = False,
        submit: flags.Submit = False,
        ray_address: flags.RayAddress = None,
        rounds: Annotated[int | None, typer.Option(help="Evolve accepted samples again, N rounds in all.")] = None,
        target: Annotated[int | None, typer.Option(help="Stop at N RL rows.")] = None,
        reverse: Annotated[bool, typer.Option("--reverse", help="With run: add visual reversals.")] = False,
        exclude: Annotated[list[str] | None, typer.Option(help="Drop seeds that are in this benchmark.")] = None,
        columns: seed_flags.MapOption = None,
        image_root: seed_flags.ImageRootOption = None,
        fetch_urls: seed_flags.FetchUrlsOption = False,
        licence: seed_flags.LicenceOption = None,
        split: seed_flags.SplitOption = None,
        encoding: seed_flags.EncodingOption = None,
    ) -> None:
        from verimill.cli.progress import live_progress
        from verimill.config import load_settings
        from verimill.flows.api import execute

        settings = load_settings(
            config,
            model=model,
            **flags.urls(base_urls),
            concurrency=concurrency,
            limit=limit,
            caps=flags.caps(max_cost, max_tokens, max_calls),
            batch=batch or None,
            submit=submit or None,
            ray_address=ray_address,
            rounds=rounds,
            target=target,
            evolve={"reverse": True} if reverse else None,
            exclude=exclude or None,
            seeds=seed_flags.seed_options(columns, image_root, fetch_urls, licence, split, encoding).model_dump(
                exclude_defaults=True
            ),
        )
        if then:
            then(job, seeds, out, settings)
            return
        with live_progress() as progress:
            result = execute(job, seeds, out, settings, progress)
        show(result)
        if result.audit.get("contradicted"):
            _show_contradictions(out)
        _finish(result, out)

    start.__doc__ = summary
    return start


def demo(out: Annotated[str, typer.Option(metavar="DIR", help="The run's folder.")] = "runs/demo") -> None:
    """Take example seeds through the whole job, on a small model that runs on this machine."""
    from verimill.cli.progress import live_progress
    from verimill.cli.terminal import plain
    from verimill.flows import api
    from verimill.store.query import connect, stream
    from verimill.store.run import Run

    typer.echo("The first run downloads the embedded model (about 1 GB).", err=True)
    with live_progress() as progress:
        result = api.demo(out, progress=progress)
    with connect(Run.open(out), ("sft",)) as db:
        for row in stream(db, _SAMPLES):
            print(
                plain(
                    "From {seed_id}\n  Question: {question}\n  Reasoning: {reasoning}\n  Answer: {answer}\n".format(
                        **row
                    )
                )
            )
    show(result)
    print(
        "\nOperators, not the model, worded these questions: a model this small can read values but cannot write "
        f"questions.\nThe shards are in {out}/sft, {out}/rl and {out}/traces."
    )
    _finish(result, out)


def import_results(
    out: RunFolder, files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Batch results, as JSONL.")]
) -> None:
    """Take batch results into a run. Then rerun its command to go on."""
    from verimill.cli.terminal import plain
    from verimill.flows import api

    counts = api.import_results(out, *files)
    print(
        f"{counts.new:,} new, {counts.known:,} imported before, {counts.failed:,} failed, {counts.unusable:,} unusable."
    )
    if counts.first_problem:
        print(plain(f"The first problem: {counts.first_problem}"))
    print("Rerun the job to go on; it writes again whatever is still unanswered.")


def _show_contradictions(out: str) -> None:
    from verimill.cli.terminal import plain
    from verimill.store.query import connect, stream
    from verimill.store.run import Run

    print("\nContradicted (all are in traces/, with audit = 'contradicted'):")
    with connect(Run.open(out), ("traces",)) as db:
        for row in stream(db, _CONTRADICTED):
            print(plain(f"  {row['seed_id']}: {row['detail']}"))


def _finish(result: "Result", out: str) -> None:
    if result.target_reached:
        print("The target is reached. Rerun with a higher one to go on.")
    elif result.seeds.pending:
        leave_pending(result, out)


def leave_pending(result: "Result", out: str) -> None:
    from verimill.cli.terminal import plain

    causes = [f"{count:,} seeds pending: {cause}" for cause, count in result.waiting.items()]
    print(plain(result.capped or "\n".join(causes[:3])))
    if result.requests:
        print("Requests to answer:", *result.requests, sep="\n  ")
        print(f"Then: verimill import {out} RESULTS.jsonl, and rerun this command.")
    raise typer.Exit(PENDING)

"""`verimill backfill`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from verimill.cli import flags
from verimill.cli.jobs import leave_pending
from verimill.cli.status import RunFolder, show
from verimill.schemas.errors import VerimillError

if TYPE_CHECKING:
    from verimill.schemas.backfill import Estimate

_Names = list[str] | None


def backfill(
    out: RunFolder,
    stage: Annotated[
        str | None, typer.Option("--from", metavar="STAGE", help="tag, evolve, solve (the default), refute or decide.")
    ] = None,
    sources: Annotated[_Names, typer.Option("--source", help="Rows from this seed file, or glob.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Rows finished then or later (ISO, UTC).")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Rows finished before then.")] = None,
    routes: Annotated[_Names, typer.Option("--route", help="Rows on this route.")] = None,
    reasons: Annotated[_Names, typer.Option("--reason", help="Rows rejected for this reason.")] = None,
    where: Annotated[str | None, typer.Option(metavar="SQL", help="Rows of traces that meet this condition.")] = None,
    model: flags.Model = None,
    base_urls: flags.BaseUrls = None,
    concurrency: flags.Concurrency = None,
    config: Annotated[str | None, typer.Option(metavar="FILE", help="The settings to change, as YAML.")] = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    batch: flags.Batch = False,
    submit: flags.Submit = False,
    ray_address: flags.RayAddress = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the calls, and change nothing.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Bring back the result from before a backfill.")] = False,
    version: Annotated[int | None, typer.Option(help="With --restore: which one. Default: the latest.")] = None,
) -> None:
    """Redo a selection of a run's rows from a chosen stage, with new settings or another model."""
    from verimill.cli.progress import live_progress
    from verimill.flows import backfill as api

    options: dict[str, Any] = {
        "sources": sources,
        "since": since,
        "until": until,
        "routes": routes,
        "reasons": reasons,
        "where": where,
        "stage": stage,
        "config": config,
        "model": model,
        "concurrency": concurrency,
        "ray_address": ray_address,
        "caps": flags.caps(max_cost, max_tokens, max_calls),
        "batch": batch or None,
        "submit": submit or None,
        **flags.urls(base_urls),
    }
    if restore or version is not None:
        if not restore or dry_run or any(options.values()):
            raise VerimillError("--restore brings back a whole earlier result. It takes --version, and no other flag.")
        back = api.restore(out, version)
        print(f"Version {back.version} is back. Undo this with --restore --version {back.replaced}.")
        if back.seeds_undone:
            print(f"It lacks {back.seeds_undone:,} seeds that were finished later; rerun the job to replay them.")
    elif dry_run:
        _show_estimate(api.estimate_backfill(out, **options))
    else:
        with live_progress() as progress:
            result = api.backfill(out, progress=progress, **options)
        if result.replaced is None:
            print("Nothing is replaced until all that was chosen is redone.")
            leave_pending(result, out)
        show(result)
        print(
            f"\nRedid {result.groups:,} images' rows. SFT rows went from {result.sft_before:,} to {result.sft:,}, "
            f"RL rows from {result.rl_before:,} to {result.rl:,}. Undo this with --restore --version {result.replaced}."
        )


def _show_estimate(found: "Estimate") -> None:
    from verimill.cli.terminal import plain
    from verimill.schemas.status import dollars

    sampled = f", judging by {found.rehearsed:,} of them" if found.rehearsed < found.groups else ""
    print(f"Would redo {found.seeds:,} seeds on {found.groups:,} images{sampled}.")
    print(f"The journal answers {found.replayed:,} calls.")
    if found.calls:
        cost = "at no known price" if found.cost is None else dollars(found.cost)
        print(plain(f"About {found.calls:,} new calls, {found.tokens:,} tokens, {cost}: {'; '.join(found.endpoints)}."))
    else:
        print("No new call is needed.")

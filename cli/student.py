"""`verimill calibrate` and `verimill eval`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verimill.cli import flags
from verimill.cli import seeds as seed_flags
from verimill.cli.jobs import PENDING
from verimill.cli.status import RunFolder

if TYPE_CHECKING:
    from verimill.schemas.status import Progress
    from verimill.schemas.training import Calibration, Evaluation

_MODEL = "A model's folder or hub id, or a name that --base-url serves."
BaseUrl = Annotated[str | None, typer.Option(help="An OpenAI-compatible API that serves the student.")]
Revision = Annotated[str | None, typer.Option(help="Names the served weights, so that their replies can be reused.")]
MaxReply = Annotated[int, typer.Option(help="Tokens in a reply. One that hits this counts as wrong.")]
MaxCost = Annotated[float | None, typer.Option(metavar="DOLLARS", help="Cap on all that students cost in this folder.")]
Price = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="INPUT OUTPUT", help="Dollars a million tokens, for --max-cost. Default: the list price."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

_SKIPS_SHOWN = 5


def calibrate(
    out: RunFolder,
    model: Annotated[str, typer.Option(help=_MODEL)],
    rollouts: Annotated[int, typer.Option(help="For each row.")] = 8,
    base_url: BaseUrl = None,
    revision: Revision = None,
    concurrency: flags.Concurrency = None,
    max_reply: MaxReply = 4096,
    max_cost: MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    price: Price = None,
    as_json: AsJson = False,
) -> None:
    """Rate each RL row by how often a student passes it."""
    from verimill.flows import student

    options = _endpoint(base_url, revision, concurrency, max_reply, price)
    options["caps"] = flags.caps(max_cost, max_tokens, max_calls)
    with _asking() as progress:
        done = student.calibrate(out, model, rollouts=rollouts, progress=progress, **options)
    if as_json:
        print(done.model_dump_json())
    else:
        show_calibration(done)


def evaluate(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A run (its held-out rows), RL shards or seeds.")],
    model: Annotated[list[str], typer.Option(help=f"{_MODEL} Repeat it to compare models.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="Keeps the replies and each question's score.")] = "runs/eval",
    base_url: BaseUrl = None,
    revision: Revision = None,
    concurrency: flags.Concurrency = None,
    max_reply: MaxReply = 4096,
    max_cost: MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    price: Price = None,
    limit: seed_flags.LimitOption = None,
    columns: seed_flags.MapOption = None,
    image_root: seed_flags.ImageRootOption = None,
    fetch_urls: seed_flags.FetchUrlsOption = False,
    split: Annotated[str | None, typer.Option(help="Score only this split of a seed source. Default: all.")] = None,
    encoding: seed_flags.EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Measure models' accuracy, by route and skill, and compare them in pairs."""
    from verimill.flows import student

    options = _endpoint(base_url, revision, concurrency, max_reply, price)
    options["caps"] = flags.caps(max_cost, max_tokens, max_calls)
    seeds = seed_flags.seed_options(columns, image_root, fetch_urls, split=split, encoding=encoding)
    with _asking() as progress:
        done = student.evaluate(source, model, out=out, limit=limit, seeds=seeds, progress=progress, **options)
    if as_json:
        print(done.model_dump_json())
    else:
        show_evaluation(done)


def _endpoint(
    base_url: str | None, revision: str | None, concurrency: int | None, reply: int, price: tuple[float, float] | None
) -> dict[str, Any]:
    rates = price and {"input": price[0], "output": price[1]}
    return {"base_url": base_url, "revision": revision, "concurrency": concurrency, "max_tokens": reply, "price": rates}


@contextmanager
def _asking() -> Iterator[Callable[["Progress"], None]]:
    """A cap ends the command as it ends a run: with work pending, and no fault."""
    from verimill.cli.progress import live_progress
    from verimill.cli.terminal import plain
    from verimill.teacher.base import CapReached

    try:
        with live_progress() as progress:
            yield progress
    except CapReached as cap:
        typer.echo(plain(str(cap)), err=True)
        raise typer.Exit(PENDING) from None


def show_calibration(rates: "Calibration") -> None:
    print(
        f"In {rates.rollouts} rollouts each, the student passed {rates.always:,} rows always, {rates.sometimes:,} "
        f"sometimes, and {rates.never:,} no more often than chance. RL export and training keep the middle ones."
    )
    if rates.truncated:
        print(f"{rates.truncated:,} rollouts hit the token limit, and count as wrong.")
    if rates.unanswered:
        print(f"{rates.unanswered:,} rows have no pass rate, because the student's server refused them.")


def show_evaluation(done: "Evaluation") -> None:
    from verimill.cli.terminal import plain

    lines = []
    for each in done.models:
        lines.append(f"{each.model}: {each.overall}")
        for kind, parts in (("route", each.routes), ("skill", each.skills)):
            lines += [f"  {kind} {name:<26}{share}" for name, share in parts.items()]
        lines += [f"  {count:,} replies count as wrong: {fault}" for fault, count in each.faults.items()]
    lines += map(str, done.comparisons)
    if done.skipped:
        lines.append(f"{sum(done.skipped.values()):,} rows were not scored:")
        lines += [f"  {count:,}: {why}" for why, count in list(done.skipped.items())[:_SKIPS_SHOWN]]
    print(plain("\n".join(lines)))

"""`verimill status`, and the funnel that every job ends with."""

from typing import TYPE_CHECKING, Annotated

import typer

from verimill.report.words import SFT_ONLY

if TYPE_CHECKING:
    from verimill.schemas.status import Status

RunFolder = Annotated[str, typer.Argument(metavar="DIR", help="A run's folder.")]


def status(
    out: RunFolder, as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
) -> None:
    """Show a run's counts and funnel."""
    from verimill.store.status import status as read_status

    found = read_status(out)
    if as_json:
        print(found.model_dump_json())
    else:
        show(found)


def show(status: "Status") -> None:
    from verimill.cli.terminal import plain

    seeds = status.seeds
    lines = [f"Seeds: {seeds.total:,} total, {seeds.done:,} done, {seeds.invalid:,} invalid, {seeds.pending:,} pending"]
    lines += [f"  invalid: {each.source}, {each.place}: {each.problem}" for each in status.invalid]
    if seeds.invalid > len(status.invalid):
        lines.append("  (the rest are in seeds/, with skip = 'invalid')")
    lines += ["", f"{'Stage':<14}{'Counting':<10}{'In':>9}{'Out':>9}  Commonest reasons"]
    for step in status.funnel:
        lines.append(
            f"{step.stage:<14}{step.unit:<10}{step.entered:>9,}{step.left:>9,}  {_listed(step.reasons)}".rstrip()
        )
    lines += ["", f"Accepted: {status.accepted:,} ({status.sft:,} SFT rows, {status.rl:,} RL rows)"]
    lines += [f"  {count:,} SFT only: they {SFT_ONLY.get(why, why)}" for why, count in status.sft_only.items()]
    if status.audit:
        lines.append(f"Seeds' own answers: {_listed(status.audit)}")
    if status.reversals:
        lines.append(f"Backward halves: {_listed(status.reversals)}")
    if status.canaries:
        lines.append(f"Canary precision: {status.canaries}. Seeds are easier than evolved questions.")
    lines.append(status.spending)
    print(plain("\n".join(lines)))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in list(counts.items())[:4])

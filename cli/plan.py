"""`verimill plan`."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from verimill.cli import jobs

if TYPE_CHECKING:
    from verimill.schemas.plan import Plan, Range, Spending
    from verimill.schemas.settings import Settings


def plan(
    *,
    job: Annotated[Literal["run", "verify", "reverse"], typer.Option(help="The job to plan.")] = "run",
    pilot: Annotated[int | None, typer.Option(min=2, metavar="N", help="Images to try. Default: 12 to 40.")] = None,
    student: Annotated[str | None, typer.Option(metavar="MODEL", help="Also plan calibrating this student.")] = None,
    student_url: Annotated[str | None, typer.Option(metavar="URL", help="An API that serves the student.")] = None,
    rollouts: Annotated[int, typer.Option(min=2, help="The student's, for each row.")] = 8,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    **flags: Any,
) -> None:
    """Estimate a run's yield, tokens, cost and time, from a small pilot whose replies the run reuses."""

    def estimate(job: str, seeds: str, out: str, settings: "Settings") -> None:
        from verimill.cli.progress import live_progress
        from verimill.cli.terminal import plain
        from verimill.flows.plan import plan_job

        with live_progress() as progress:
            made = plan_job(job, seeds, out, settings, pilot, student, student_url, rollouts, progress)
        print(made.model_dump_json() if as_json else plain("\n".join(_lines(made))))

    jobs.command(job, "", then=estimate)(**flags)


# Typer reads the flags from the signature: those of the jobs, then our own.
*_OWN, _ = inspect.signature(plan).parameters.values()
_SHARED = inspect.signature(jobs.command("run", "")).parameters.values()
plan.__signature__ = inspect.Signature([*_SHARED, *_OWN])  # type: ignore[attr-defined]


def _lines(plan: "Plan") -> list[str]:
    from verimill.schemas.status import dollars

    paid = plan.pilot_usage
    cost = f", {dollars(paid.cost)}" if plan.cost else ""
    lines = [
        f"Pilot: {plan.pilot_seeds:,} seeds gave {plan.pilot_accepted:,} accepted samples, for {paid.calls:,} calls, "
        f"{paid.tokens:,} tokens{cost}."
    ]
    if lost := [f"{why} {count:,}" for why, count in plan.pilot_rejected.items() if why != "outranked"]:
        lines.append(f"Commonest rejections: {', '.join(lost[:4])}")
    scope = "To reach the target" if plan.target_reached else f"All {plan.seeds:,} seeds"
    lines += ["", f"{scope:<22}{'Expected':>14}   Range", _row("Accepted", plan.accepted), _row("Fit for RL", plan.rl)]
    lines += _spending(plan)
    if calibration := plan.calibration:
        lines += ["", f"Calibrating {calibration.student}", _row("Learnable RL rows", calibration.learnable)]
        lines += _spending(calibration)
    lines += ["", "The pilot's spending is included. A larger --pilot narrows the ranges."]
    if plan.seconds:
        lines.append("The expected time holds if the endpoint is as quick at full concurrency as in the pilot.")
    if plan.invalid:
        lines.append(f"{plan.invalid:,} invalid seeds are left out; `verimill status` says why.")
    return [
        *lines,
        f"The pilot's samples: {plan.report}",
        f"Next: `verimill {plan.job}` with the same seeds, --out and settings. It reuses the pilot's replies.",
    ]


def _spending(spending: "Spending") -> list[str]:
    from verimill.schemas.status import dollars

    return [
        _row("Calls", spending.calls),
        _row("Tokens", spending.tokens),
        _row("Cost", spending.cost, dollars) if spending.cost else f"  {'Cost':<20}{'unknown':>14}   no price is known",
        *([_row("Time", spending.seconds, _duration)] if spending.seconds else []),
    ]


def _rounded(number: float) -> str:
    """To three digits, which is more than a pilot knows."""
    return f"{float(f'{number:.3g}'):,.0f}"


def _row(name: str, figure: "Range", form: Callable[[float], str] = _rounded) -> str:
    return f"  {name:<20}{form(figure.expected):>14}   {form(figure.low)} to {form(figure.high)}"


def _duration(seconds: float) -> str:
    size, unit = next(
        (each for each in ((86400, "days"), (3600, "h"), (60, "min")) if seconds >= 2 * each[0]), (1, "s")
    )
    return f"{seconds / size:,.{int(size > 60)}f} {unit}"

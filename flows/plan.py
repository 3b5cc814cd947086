"""A small pilot, and from it the run's yield, tokens, cost and time."""

import os
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from verimill.config import Config, load_settings
from verimill.flows.api import Location, Report, quiet
from verimill.flows.pilot import Pick, pick, run_pilot
from verimill.flows.steps import check_endpoints, check_spending, collect_batches
from verimill.flows.student import MAX_REPLY
from verimill.report.estimates import total
from verimill.report.render import name_of, report_page
from verimill.report.sql import add_calls
from verimill.schemas.calls import Usage
from verimill.schemas.errors import VerimillError
from verimill.schemas.plan import CalibrationPlan, Pace, Plan, Range
from verimill.schemas.settings import Endpoint, Settings
from verimill.schemas.status import Progress, Status
from verimill.store.folder import Folder
from verimill.store.journal import read_totals
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.status import seed_counts, status_of
from verimill.tasks.calibrate import TEMPERATURE, desk_of, items_of, rated
from verimill.tasks.ingest import ingest
from verimill.tasks.jobs import JOBS, checked_settings
from verimill.tasks.rollouts import roll_out, student_endpoint
from verimill.teacher import batch
from verimill.teacher.base import blocking
from verimill.teacher.preflight import preflight
from verimill.teacher.prices import cost_of

_PLAN = "plan.json"
_PILOT_REPORT = "pilot.html"

_SPENT = """
    select group_id, count(*) as calls, sum(prompt_tokens) as prompt_tokens, sum(cached_tokens) as cached_tokens,
        sum(completion_tokens) as completion_tokens, coalesce(sum(cost), 0) as cost
    from calls where coalesce(model = ?, true) group by all
"""

_Estimate = Callable[[Mapping[str, float]], Range]  # from a figure for each of the pilot's groups


def plan(
    seeds: Location,
    out: Location,
    *,
    job: str = "run",
    pilot: int | None = None,
    student: Location | None = None,
    student_url: str | None = None,
    rollouts: int = 8,
    config: Config = None,
    progress: Report = quiet,
    **settings: Any,
) -> Plan:
    """Takes `pilot` images through the job. The job itself, given the same `out` and settings, reuses their replies.

    With `student`, the cost of calibrating it is estimated too. `settings` are as for `run`.
    """
    return plan_job(job, seeds, out, load_settings(config, **settings), pilot, student, student_url, rollouts, progress)


def plan_job(
    job: str,
    seeds: Location,
    out: Location,
    settings: Settings,
    pilot: int | None,
    student_model: Location | None,
    student_url: str | None,
    rollouts: int,
    progress: Report,
) -> Plan:
    student = student_endpoint(student_model, base_url=student_url, max_tokens=MAX_REPLY) if student_model else None
    if job not in JOBS:
        raise VerimillError(f"There is no job called {job!r}. The jobs are {', '.join(JOBS)}.")
    if min(2 if pilot is None else pilot, rollouts) < 2:
        raise VerimillError("`pilot` and `rollouts` must be at least 2: one of anything gives no range.")
    if any(endpoint.on_vllm for endpoint in settings.endpoints().values()):
        raise VerimillError("A pilot starts no vLLM server. Start one with `vllm serve`, and give its --base-url.")
    pinned = checked_settings(job, settings)
    check_spending(settings)
    with Run.hold(out, new_job=job) as run, tempfile.TemporaryDirectory(prefix="verimill-") as temporary:
        run.pin(job, pinned, settings.stored())
        collect_batches(run, progress)
        check_endpoints(run, settings, progress)
        if student:
            preflight(desk_of(run), [student])
        ingest(run, os.fspath(seeds), settings, lambda count: progress(Progress("Reading seeds", count)))
        batch.clear_requests(run.folder)
        chosen, wanted = pick(run, settings, pilot), settings.target and settings.target - run.manifest.rows("rl")
        if not chosen.groups or (wanted is not None and wanted <= 0):
            raise VerimillError(f"There is nothing to plan: no usable seed is left to do. See `verimill status {out}`.")
        with Run.hold(temporary, new_job=job) as scratch:
            scratch.pin(job, pinned)
            pace = _timed_pilot(run, scratch, chosen, settings, progress)
            run.folder.write(_PILOT_REPORT, report_page(scratch, f"{name_of(run.folder)}: pilot"))
            made, estimate = _extrapolate(run, scratch, chosen, settings, wanted, pace)
            if student:
                made.calibration = _calibration(run, scratch, student, rollouts, estimate, progress)
        run.folder.write(_PLAN, made.model_dump_json(indent=1).encode())
        return made


def _timed_pilot(run: Run, scratch: Run, chosen: Pick, settings: Settings, progress: Report) -> Pace | None:
    before, started, cpu = _calls_by_role(run.folder), time.monotonic(), time.process_time()
    seconds = blocking(run_pilot(run, scratch, chosen.groups, settings, progress))
    wall, cpu, fresh = time.monotonic() - started, time.process_time() - cpu, _calls_by_role(run.folder) - before
    if 4 * fresh.total() > _calls_by_role(scratch.folder).total():
        roles = {role: seconds[role] / calls for role, calls in fresh.items()}
        return Pace(roles=roles, wall=wall / fresh.total(), cpu=cpu / fresh.total())
    with suppress(FileNotFoundError, ValueError):
        return Plan.model_validate_json(run.folder.read(_PLAN)).pace
    return None


def _calls_by_role(folder: Folder) -> Counter[str]:
    calls = Counter[str]()
    for roles in read_totals(folder).usage.values():
        calls.update({role: usage.calls for role, usage in roles.items()})
    return calls


def _extrapolate(
    run: Run, scratch: Run, chosen: Pick, settings: Settings, wanted: int | None, pace: Pace | None
) -> tuple[Plan, _Estimate]:
    status, counts = status_of(scratch), seed_counts(run)
    rows, rl_rows, spent = _rows(scratch, "sft"), _rows(scratch, "rl"), _spent(scratch, scratch.folder)

    def scaled(by_group: Mapping[str, float]) -> list[float]:
        return [by_group.get(group.id, 0) * scale for group, scale in zip(chosen.groups, chosen.scales, strict=True)]

    tried = sum(size / scale for size, scale in zip(chosen.sizes, chosen.scales, strict=True)) / sum(chosen.sizes)
    reached = wanted is not None and total(scaled(rl_rows), chosen.sizes, chosen.whole).expected > wanted

    def estimate(by_group: Mapping[str, float]) -> Range:
        if reached and wanted:  # then what matters is the spending for each RL row
            return total(scaled(by_group), scaled(rl_rows), wanted, tried)
        return total(scaled(by_group), chosen.sizes, chosen.whole, tried)

    paid = read_totals(scratch.folder).overall()
    priced = paid.priced_calls and all(cost_of(Usage(), each) is not None for each in settings.endpoints().values())
    calls = estimate({group: usage.calls for group, usage in spent.items()})
    tokens = estimate({group: usage.tokens for group, usage in spent.items()})
    return Plan(
        job=run.manifest.job,
        seeds=counts.pending,
        invalid=counts.invalid,
        accepted=estimate(rows),
        rl=Range(expected=wanted, low=wanted, high=wanted) if reached and wanted else estimate(rl_rows),
        target_reached=reached,
        calls=calls,
        tokens=tokens,
        cost=_cost(estimate, {group: usage.cost for group, usage in spent.items()}) if priced else None,
        seconds=_seconds(calls, status, settings, pace) if pace and status.calls and not settings.batch else None,
        pilot_seeds=sum(len(group.works) for group in chosen.groups),
        pilot_accepted=status.accepted,
        pilot_rejected=status.rejected,
        pilot_usage=paid,
        report=run.folder.locate(_PILOT_REPORT),
        pace=pace,
    ), estimate


def _cost(estimate: _Estimate, by_group: Mapping[str, float]) -> Range:
    return estimate(by_group) if any(by_group.values()) else Range(expected=0, low=0, high=0)  # free is for certain


def _rows(run: Run, table: str) -> dict[str, int]:
    with connect(run, (table,)) as db:
        return dict(db.execute(f"select group_id, count(*) from {table} group by all").fetchall())


def _spent(run: Run, journal: Folder, model: str | None = None) -> dict[str, Usage]:
    """By group."""
    with connect(run, ()) as db:
        add_calls(db, journal)
        return {row.pop("group_id"): Usage(**row) for row in stream(db, _SPENT, model)}


def _seconds(calls: Range, status: Status, settings: Settings, pace: Pace) -> Range:
    """At best, whichever is the limit works flat out: an endpoint's slots, its rate limits, or this machine's cores.

    At worst the run keeps the pace of the pilot, which was too small to keep them all busy.
    """
    endpoints, load = settings.endpoints(), defaultdict[object, float](float)
    for roles in status.usage.values():
        for role, usage in roles.items():
            each = endpoints[role]
            load[each.address, "slots"] += usage.calls * pace.roles.get(role, max(pace.roles.values())) / each.slots
            for name, used in (("requests_per_minute", usage.calls), ("tokens_per_minute", usage.tokens)):
                load[each.address, name] += 60 * used / (getattr(each, name) or float("inf"))
    best = max(max(load.values()) / status.calls, pace.cpu / (os.cpu_count() or 1))
    return Range(expected=calls.expected * best, low=calls.low * best, high=calls.high * max(best, pace.wall))


def _calibration(
    run: Run, scratch: Run, student: Endpoint, rollouts: int, estimate: _Estimate, progress: Report
) -> CalibrationPlan:
    """Rolls the student out on the pilot's RL rows, at the run's own desk, where `calibrate` finds the replies."""
    desk, learnable = desk_of(run), Counter[str]()

    async def roll() -> None:
        async for item, outcomes in roll_out(desk, student, items_of(scratch), rollouts, TEMPERATURE, progress):
            learnable[item.group] += 0 < rated(item, outcomes.count(True), rollouts)["above_chance"] < 1

    before, started = _calls_by_role(desk).total(), time.monotonic()
    blocking(roll())
    wall, fresh = time.monotonic() - started, _calls_by_role(desk).total() - before

    asked = {group: rows * rollouts for group, rows in _rows(scratch, "rl").items()}
    # The desk may also hold earlier rollouts, so only its means are used.
    spent = {group: usage for group, usage in _spent(run, desk, student.model).items() if group in asked}
    costs = {group: (cost_of(usage, student) or 0) / usage.calls * asked[group] for group, usage in spent.items()}
    calls = estimate(asked)
    return CalibrationPlan(
        student=student.model,
        learnable=estimate(learnable),
        calls=calls,
        tokens=estimate({group: usage.tokens / usage.calls * asked[group] for group, usage in spent.items()}),
        cost=None if cost_of(Usage(), student) is None else _cost(estimate, costs),
        seconds=calls.times(wall / fresh) if fresh else None,
    )

"""The flows that put questions to a student: calibration and evaluation."""

import os
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from verimill.flows.api import Location, quiet
from verimill.flows.services import services
from verimill.flows.steps import Report
from verimill.schemas.base import Model
from verimill.schemas.calls import Usage
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions
from verimill.schemas.settings import Caps, Endpoint
from verimill.schemas.training import Calibration, Evaluation, validated
from verimill.store.lock import lock
from verimill.store.run import Run
from verimill.tasks.calibrate import desk_of, rate
from verimill.tasks.evaluate import Exam
from verimill.tasks.rollouts import Desk, student_endpoint
from verimill.teacher.base import blocking
from verimill.teacher.preflight import preflight
from verimill.teacher.prices import cost_of

M = TypeVar("M", bound=Model)

MAX_REPLY = 4096  # as in the exported RL recipes


def calibrate(
    out: Location,
    model: Location,
    *,
    rollouts: int = 8,
    caps: dict[str, Any] | None = None,
    progress: Report = quiet,
    **endpoint: Any,
) -> Calibration:
    """Rates each RL row of the run by how often the student passes it.

    `endpoint` is `base_url`, `revision`, `concurrency`, `max_tokens` and the like, as for a teacher. `caps` are
    `cost`, `tokens` and `calls`, over all of this run's calibrations.
    """
    if rollouts < 2:
        raise VerimillError("Calibration needs at least 2 rollouts: with one, every pass rate is 0 or 1.")
    student = student_endpoint(model, **{"max_tokens": MAX_REPLY} | endpoint)
    limits = _caps(caps, [student])
    with Run.hold(out) as run:
        if not run.manifest.rows("rl"):
            raise VerimillError(f"{out} has no RL rows to calibrate.")
        preflight(desk_of(run), [student], limits)
        return _as_flow("calibrate", run.folder.uri, lambda: rate(run, student, rollouts, progress, limits))


def evaluate(
    source: Location,
    models: Location | Sequence[Location],
    *,
    out: Location = "runs/eval",
    limit: int | None = None,
    seeds: SeedOptions | None = None,
    caps: dict[str, Any] | None = None,
    progress: Report = quiet,
    **endpoint: Any,
) -> Evaluation:
    """Scores the models on a run's held-out rows, an RL shard or a seed file, and compares them in pairs.

    `caps` are as for `calibrate`, over all models and all evaluations in `out`.
    """
    names = [models] if isinstance(models, str | os.PathLike) else models
    students = [student_endpoint(name, **{"max_tokens": MAX_REPLY} | endpoint) for name in names]
    desk = Desk(out, caps=_caps(caps, students))
    if desk.exists("manifest.json"):
        raise VerimillError(f"{out} is a run's folder. Give eval an --out of its own.")
    with lock(desk):
        exam = Exam(desk, os.fspath(source), seeds or SeedOptions(), limit)
        preflight(desk, students, desk.caps)
        return _as_flow("eval", os.fspath(source), lambda: exam.sit(students, progress))


def _caps(given: dict[str, Any] | None, students: list[Endpoint]) -> Caps:
    caps = validated(Caps, given or {})
    for student in students:
        if caps.cost is not None and cost_of(Usage(), student) is None:
            raise VerimillError(
                f"A cost cap needs a price, and none is known for {student.described}. "
                "Give --price INPUT OUTPUT, in dollars a million tokens, or use --max-tokens."
            )
    return caps


def _as_flow(name: str, source: str, job: Callable[[], Coroutine[Any, Any, M]]) -> M:
    """Without a Prefect server to show it on, a flow of one step would only add the start of a private one."""
    from prefect.settings import get_current_settings

    if not get_current_settings().api.url:
        return blocking(job())
    with services(ray=False):
        from prefect import flow
        from prefect.artifacts import create_markdown_artifact
        from prefect.utilities.asyncutils import run_coro_as_sync

        @flow(name=f"verimill-{name}", persist_result=False)
        def ask(source: str) -> M:
            result: M = run_coro_as_sync(job())
            indented = "".join(f"    {line}\n" for line in result.model_dump_json(indent=2).splitlines())
            create_markdown_artifact(indented, key=f"verimill-{name}")
            return result

        return ask(source)

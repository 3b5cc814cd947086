"""The flows that `verimill serve` offers. Their parameters are the dashboard's forms, and hold no key."""

import tempfile
from pathlib import Path
from typing import Any, Literal

from prefect import flow
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed, Failed

from verimill.config import load_settings
from verimill.flows import api, backfill
from verimill.flows.dashboard import verbatim
from verimill.schemas.backfill import Choice
from verimill.schemas.base import Model
from verimill.schemas.settings import EMBEDDED, Caps
from verimill.schemas.status import Result
from verimill.store.folder import Folder


class Teacher(Model):
    """What is given here overrides the config file."""

    model: str | None = None
    base_url: str | None = None
    concurrency: int | None = None


def _stop_spending(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Whatever would go on spending after the process has ended: the schedule, and files at a Batch API."""
    from verimill.teacher.submit import cancel

    if flow_run.deployment_id:
        with get_client(sync_client=True) as client:
            for schedule in client.read_deployment_schedules(flow_run.deployment_id):
                client.update_deployment_schedule(flow_run.deployment_id, schedule.id, active=False)
    cancel(Folder(flow_run.parameters["out"]))


_SPENDING: dict[str, Any] = {"persist_result": False, "on_cancellation": [_stop_spending]}


def _changes(teacher: Teacher | None, caps: Caps | None) -> dict[str, Any]:
    return dict(teacher or {}) | {"caps": (caps or Caps()).model_dump(exclude_none=True)}


def _given(settings: dict[str, Any] | None, changes: dict[str, Any]) -> dict[str, Any]:
    settings = settings or {}
    caps = settings.get("caps", {}) | changes["caps"]
    return settings | {name: value for name, value in changes.items() if value is not None} | {"caps": caps}


def _outcome(result: Result, unfinished: bool) -> State[Any]:
    said = f"{result.sft:,} SFT and {result.rl:,} RL rows. {result.spending}"
    if not unfinished:
        return Completed(message=said)
    cause = result.capped or "; ".join(f"{count:,} seeds pending: {why}" for why, count in result.waiting.items())
    return Completed(name="Capped" if result.capped else "Unfinished", message=f"{cause[:1000]} {said}")


def _job(job: str, summary: str) -> Any:
    def start(
        seeds: str,
        out: str,
        config: str | None = None,
        teacher: Teacher | None = None,
        caps: Caps | None = None,
        limit: int | None = None,
        target: int | None = None,
        settings: dict[str, Any] | None = None,
    ) -> State[Any]:
        """A job that makes data.

        Args:
            seeds: A file, folder, glob or URI
            out: The run's folder; a second run on it resumes it
            config: A YAML file of settings
            limit: Use only the first N seeds
            target: Stop at N RL rows
            settings: Any other settings, as in the config file
        """
        changes = _changes(teacher, caps) | {"limit": limit, "target": target}
        result = api.execute(job, seeds, out, load_settings(config, **_given(settings, changes)))
        return _outcome(result, bool(result.seeds.pending and not result.target_reached))

    start.__name__ = start.__qualname__ = "build" if job == "run" else job  # a deployment finds it by this name
    return flow(name=f"verimill-{job}", description=summary, **_SPENDING)(start)


build = _job("run", "Evolve harder questions from seeds, verify them, and write SFT and RL shards.")
verify = _job("verify", "Label the given questions, or find wrong labels among them.")
reverse = _job("reverse", "Write forward reasoning, a backward question and its reasoning.")


@flow(name="verimill-backfill", **_SPENDING)
def redo(
    out: str,
    rows: Choice | None = None,
    stage: Literal["tag", "evolve", "forward", "solve", "refute", "decide", "reverse"] | None = None,
    config: str | None = None,
    teacher: Teacher | None = None,
    caps: Caps | None = None,
    dry_run: bool = False,
) -> State[Any]:
    """Redo a selection of a run's rows from a chosen stage, with new settings or another model."""
    from prefect.artifacts import create_markdown_artifact

    options: dict[str, Any] = dict(rows or {}) | _changes(teacher, caps) | {"stage": stage, "config": config}
    if dry_run:
        found = backfill.estimate_backfill(out, **options)
        create_markdown_artifact(verbatim(found.model_dump_json(indent=2)), key="dry-run")
        return Completed(message=f"About {found.calls:,} new calls. Nothing was changed.")
    result = backfill.backfill(out, **options)
    return _outcome(result, result.replaced is None)


@flow(name="verimill-student-calibration", persist_result=False)
def calibrate(out: str, model: str, base_url: str | None = None, rollouts: int = 8) -> None:
    """Rate each RL row of a run by how often a student passes it."""
    from verimill.flows import student

    student.calibrate(out, model, rollouts=rollouts, base_url=base_url)


@flow(name="verimill-train", persist_result=False)
def train(
    method: Literal["sft", "grpo"], runs: list[str], model: str, out: str, options: dict[str, Any] | None = None
) -> None:
    """Train a student on the rows of some runs."""
    from verimill.flows import train as training

    training.train(method, *runs, out=out, model=model, **options or {})


@flow(name="verimill-smoke", persist_result=False)
def smoke(config: str | None = None, teacher: Teacher | None = None) -> State[Any]:
    """Take two example seeds through the whole job. With no teacher named, the embedded one does it."""
    from verimill.tasks.examples import EXAMPLE_SETTINGS, draw_examples

    changes = dict(teacher or {})
    named = config or changes.get("model")
    with tempfile.TemporaryDirectory(prefix="verimill-") as scratch:
        changes |= {"limit": 2} if named else {"limit": 2, "model": EMBEDDED}
        settings = load_settings(config if named else EXAMPLE_SETTINGS, **changes)
        # Its folder is on this machine alone, so no cluster can take part.
        local = settings.model_copy(update={"ray_address": None, "batch": False, "submit": False})
        result = api.execute("run", draw_examples(Path(scratch, "seeds")), Path(scratch, "out"), local)
    if not result.accepted:
        return Failed(message=f"No row was accepted: {result.rejected or result.waiting}")
    return _outcome(result, bool(result.seeds.pending))

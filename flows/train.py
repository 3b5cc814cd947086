"""The training flows. One worker trains in this process; more go through Ray Train."""

import contextlib
import contextvars
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verimill.flows.api import Location, quiet
from verimill.flows.services import services
from verimill.flows.steps import Report
from verimill.schemas.errors import VerimillError
from verimill.schemas.status import Progress
from verimill.schemas.training import Method, Trained, TrainSettings, validated
from verimill.store.folder import Folder
from verimill.store.lock import lock
from verimill.training import snapshot
from verimill.training.checkpoints import located, resume_point
from verimill.training.curve import Curve, read_curve, sketch, warnings_of
from verimill.training.models import load_processor, require

_POLL = 2  # seconds
_POINTS = 200  # in a curve's artifact
_FLAT_STEPS = 5  # without a spread in rewards, before we say so in mid-run


def train(method: Method, *runs: Location, out: Location, progress: Report = quiet, **options: Any) -> Trained:
    """Trains `model` on the runs' rows, and saves the student in `out`. Calling it again resumes.

    `options` are the fields of TrainSettings, which docs/training.md describes.
    """
    settings = checked(method, runs, options)
    folder = Folder(out)
    if not folder.local:
        raise VerimillError(f"Training needs a local or mounted folder as --out, not {out}.")
    with lock(folder):
        record = snapshot.read_record(folder, settings)
        if record and record.finished:
            return record
        if not record:
            progress(Progress("Taking the rows"))
            rows = snapshot.training_rows(settings)
            load_processor(settings.model, settings.processor, images=rows.has_images)  # fails early
            record = snapshot.take(folder, settings, rows)
        progress(Progress(" ".join(["Loading the model.", *record.warnings])))
        with services(settings.ray_address, ray=settings.workers > 1):
            curve = _flow(settings, Path(folder.root), progress)
        warnings = record.warnings + warnings_of(curve)
        record = record.model_copy(update={"finished": True, "curve": curve, "warnings": warnings})
        snapshot.write_record(folder, record)
        folder.delete([snapshot.ROWS])
        return record


def checked(method: Method, runs: tuple[Location, ...], options: dict[str, Any]) -> TrainSettings:
    require("the extra `train`: uv sync --extra train", "datasets", "peft", "torch", "trl")
    model = options.get("model") and located(os.fspath(options["model"]))
    named = {"method": method, "runs": [Folder(run).uri for run in runs], "model": model}
    settings = validated(TrainSettings, options | named)
    if settings.vllm:
        require("it as docs/training.md shows, since some of its pins clash with ours", "vllm")
    return settings


def _flow(settings: TrainSettings, out: Path, progress: Report) -> Curve:
    from prefect import flow
    from prefect.artifacts import create_table_artifact

    @flow(name=f"verimill-train-{settings.method}", persist_result=False)
    def training(out: Path, settings: TrainSettings) -> None:
        try:
            with _followed(out, progress):
                _fit(settings, out)
        finally:  # a failed run's curve is the one that is wanted most
            if curve := read_curve(out):
                lines = [sketch(curve, "loss"), sketch(curve, "reward"), *warnings_of(curve)]
                points = curve[:: -(len(curve) // _POINTS + 1)][::-1]
                create_table_artifact(points, f"verimill-{settings.method}-curve", "\n\n".join(filter(None, lines)))

    training(out, settings)
    return read_curve(out)


def _fit(settings: TrainSettings, out: Path) -> None:
    if settings.workers > 1:
        from verimill.flows.train_workers import fit_on_workers

        fit_on_workers(settings, out, resume_point(out))
    else:
        from verimill.training.fit import fit

        fit(settings, out, resume_point(out))


@contextlib.contextmanager
def _followed(out: Path, progress: Report) -> Iterator[None]:
    """Shows each new step on the terminal and the dashboard."""
    from prefect.artifacts import create_progress_artifact, update_progress_artifact

    bar: Any = create_progress_artifact(0, description="Training steps")
    stopped = threading.Event()

    def follow() -> None:
        shown = 0
        while not stopped.wait(_POLL):
            curve = read_curve(out)
            if curve and len(curve) != shown:
                shown, last = len(curve), curve[-1]
                values = "".join(f", {name} {last[name]:.3g}" for name in ("loss", "reward") if name in last)
                line = f"Step {last['step']:,.0f} of {last['steps']:,.0f}{values}."
                progress(Progress(" ".join([line, *(warnings_of(curve) if shown >= _FLAT_STEPS else ())])))
                with contextlib.suppress(Exception):  # an outage of the dashboard must not end the reports
                    update_progress_artifact(bar, 100 * last["step"] / last["steps"], description=line)

    follower = threading.Thread(target=contextvars.copy_context().run, args=[follow], daemon=True)
    follower.start()
    try:
        yield
    finally:
        stopped.set()
        follower.join()
    update_progress_artifact(bar, 100)

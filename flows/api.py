"""The jobs as functions. Everything that can be refused is refused before Prefect or Ray is even imported."""

import gc
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from verimill.config import Config, load_settings
from verimill.flows import collect_seldom
from verimill.flows.servers import head_start
from verimill.flows.steps import Report as Report
from verimill.flows.steps import check_endpoints, check_spending, collect_batches, result_of, work_off
from verimill.schemas.settings import EMBEDDED, Settings
from verimill.schemas.status import Left, Progress, Result
from verimill.store.run import Run
from verimill.store.status import seed_counts
from verimill.tasks.batches import job_passes
from verimill.tasks.ingest import ingest
from verimill.tasks.jobs import checked_settings
from verimill.tasks.rounds import seed_next_round
from verimill.teacher import batch

Location = str | os.PathLike[str]


def quiet(_: Progress) -> None:
    pass


def run(seeds: Location, out: Location, *, config: Config = None, progress: Report = quiet, **settings: Any) -> Result:
    """Evolves the seeds and verifies the answers. Calling it again resumes.

    `settings` are `model`, `base_url`, `concurrency`, `limit` and the other names in docs/configuration.md.
    Raises VerimillError, with the cause, if the run cannot start or has to stop.
    """
    return execute("run", seeds, out, load_settings(config, **settings), progress)


def verify(
    seeds: Location, out: Location, *, config: Config = None, progress: Report = quiet, **settings: Any
) -> Result:
    """Verifies the seeds' own questions, and compares with their answers where they have any. Otherwise as `run`."""
    return execute("verify", seeds, out, load_settings(config, **settings), progress)


def reverse(
    seeds: Location, out: Location, *, config: Config = None, progress: Report = quiet, **settings: Any
) -> Result:
    """Writes RevThink rows: forward reasoning, a backward question and its reasoning. Otherwise as `run`."""
    return execute("reverse", seeds, out, load_settings(config, **settings), progress)


def demo(out: Location = "runs/demo", *, progress: Report = quiet) -> Result:
    """Draws example seeds into `out`, and takes them through the main job on the embedded teacher."""
    from verimill.tasks.examples import EXAMPLE_SETTINGS, draw_examples

    seeds = draw_examples(Path(out, "examples"))
    return run(seeds, out, config=EXAMPLE_SETTINGS, model=EMBEDDED, progress=progress)


def import_results(out: Location, *files: Location) -> batch.Imported:
    """Takes batch results into the run's journal. Rerun the job to go on."""
    with Run.hold(out) as held:
        return batch.import_results(held.folder, [os.fspath(file) for file in files])


def execute(job: str, seeds: Location, out: Location, settings: Settings, progress: Report = quiet) -> Result:
    pinned = checked_settings(job, settings)
    check_spending(settings)
    with Run.hold(out, new_job=job) as held, ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        collect_seldom()
        held.pin(job, pinned, settings.stored())
        collect_batches(held, progress)
        # A new run checks its endpoint first, as reading many seeds takes a while. An old one may need no call.
        new = not held.manifest.rows("outcomes")
        if new:
            stack.enter_context(head_start())
            check_endpoints(held, settings, progress)
        ingest(held, os.fspath(seeds), settings, lambda count: progress(Progress("Reading seeds", count)))
        batch.clear_requests(held.folder)
        left = Left()
        if not _target_reached(held, settings) and (seed_counts(held).pending or seed_next_round(held, settings)):
            if not new:
                check_endpoints(held, settings, progress)
            left = work_off(job, held, settings, lambda: job_passes(held, settings), progress)
        return result_of(held, left).model_copy(update={"target_reached": _target_reached(held, settings)})


def _target_reached(held: Run, settings: Settings) -> bool:
    return settings.target is not None and held.manifest.rows("rl") >= settings.target

"""Backfill and restore as functions."""

from typing import Any

from pydantic import ValidationError

from verimill.config import Config
from verimill.flows.api import Location, Report, quiet
from verimill.flows.steps import check_endpoints, check_spending, collect_batches, result_of, work_off
from verimill.schemas.backfill import Backfilled, Choice, Estimate, Restored
from verimill.schemas.errors import VerimillError
from verimill.schemas.status import Progress
from verimill.store import history
from verimill.store.run import Run
from verimill.tasks.backfill.choose import Chosen, choose
from verimill.tasks.backfill.estimate import estimate
from verimill.tasks.backfill.rewind import Rewind
from verimill.tasks.backfill.settings import Redo, redo
from verimill.teacher.base import blocking
from verimill.teacher.batch import clear_requests


def backfill(
    out: Location, *, stage: str | None = None, config: Config = None, progress: Report = quiet, **options: Any
) -> Backfilled:
    """Redoes the chosen rows from `stage` on, and replaces them all at once. Calling it again resumes.

    `options` are the fields of Choice, and the settings to change, as for `run`.
    """
    with Run.hold(out) as run:
        chosen, again = _prepare(run, stage, config, options)
        settings, before = again.settings, run.manifest
        collect_batches(run, progress)
        _check_new_endpoints(run, again, progress)
        clear_requests(run.folder)
        progress(Progress("Setting the chosen rows aside"))
        rewind = Rewind(run, chosen, again)
        draft = rewind.start()
        left = work_off("backfill", draft, settings, lambda: rewind.passes(draft), progress)
        replaced = None if left.waiting or left.capped else rewind.finish(draft)
        return Backfilled(
            **dict(result_of(run, left)),
            groups=len(chosen.groups),
            sft_before=before.rows("sft"),
            rl_before=before.rows("rl"),
            replaced=replaced,
        )


def estimate_backfill(out: Location, *, stage: str | None = None, config: Config = None, **options: Any) -> Estimate:
    """Counts the calls that `backfill` would make, and makes none."""
    with Run.hold(out) as run:
        return blocking(estimate(run, *_prepare(run, stage, config, options)))


def restore(out: Location, version: int | None = None) -> Restored:
    """Brings back the run as it was before a backfill, by default the latest."""
    with Run.hold(out) as run:
        done = run.manifest.rows("outcomes")
        version, replaced = history.restore(run, version)
        return Restored(version=version, replaced=replaced, seeds_undone=max(0, done - run.manifest.rows("outcomes")))


def _check_new_endpoints(run: Run, again: Redo, progress: Report) -> None:
    """The earlier ones may get no call at all, and their servers may be gone."""
    settings = again.settings
    new = {role: each for role, each in settings.endpoints().items() if settings.submit or each != again.before[role]}
    if new:
        roles = {role: each.model_dump() for role, each in new.items()}
        only_new = settings.model_copy(update={"teacher": next(iter(new.values())), "roles": roles})
        check_endpoints(run, only_new, progress)


def _prepare(run: Run, stage: str | None, config: Config, options: dict[str, Any]) -> tuple[Chosen, Redo]:
    try:
        choice = Choice(**{name: options[name] for name in Choice.model_fields if options.get(name) is not None})
    except ValidationError as error:
        raise VerimillError("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None
    chosen = choose(run, choice)
    changes = {name: value for name, value in options.items() if name not in Choice.model_fields}
    again = redo(run.manifest, chosen, stage, config, changes)
    check_spending(again.settings)
    return chosen, again

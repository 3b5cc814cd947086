"""The closed loop: build, train, calibrate, and evolve again what the student has mastered."""

import os
from typing import Any

from verimill.config import Config, load_settings
from verimill.export.selection import select
from verimill.flows.api import Location, execute, quiet
from verimill.flows.services import services
from verimill.flows.steps import Report
from verimill.flows.student import calibrate
from verimill.flows.train import checked, train
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Settings
from verimill.schemas.training import Round, TrainSettings
from verimill.store.folder import Folder
from verimill.training.models import load_processor


def loop(
    seeds: Location,
    out: Location,
    *,
    student: Location,
    rounds: int = 2,
    sft: dict[str, Any] | None = None,
    grpo: dict[str, Any] | None = None,
    config: Config = None,
    progress: Report = quiet,
    **teacher: Any,
) -> list[Round]:
    """`out` is an ordinary run's folder, with each round's student under students/. Calling it again resumes.

    `sft` and `grpo` are options of `train`; without `grpo`, a round ends with calibration. Calibration takes as many
    and as long rollouts as GRPO would. `teacher` is as for `run`.
    """
    settings, folder = load_settings(config, rounds=rounds, **teacher), Folder(out)
    if not folder.local:
        raise VerimillError(f"The loop trains, so it needs a local or mounted folder as --out, not {out}.")
    # All that can be refused is refused before the teacher is paid.
    supervised = checked("sft", (out,), (sft or {}) | {"model": student})
    reinforced = checked("grpo", (out,), (grpo or {}) | {"model": student})
    load_processor(supervised.model, supervised.processor, images=True)

    def turn(number: int) -> Round:
        built = execute("run", seeds, out, settings.model_copy(update={"rounds": number}), progress)
        if built.seeds.pending and not built.target_reached:
            cause = built.capped or ", ".join(built.waiting)
            raise VerimillError(f"{built.seeds.pending:,} seeds are pending, so the loop stops for now: {cause}")
        # Each round starts from the first student again, on all the rows so far, so that none is seen more often.
        latest = folder.locate(f"students/round-{number}-sft")
        warnings = train("sft", out, out=latest, progress=progress, **_options(supervised)).warnings
        rates = calibrate(out, latest, rollouts=reinforced.group, max_tokens=reinforced.max_tokens, progress=progress)
        if grpo is not None and not select(reinforced, "rl").counts.train:
            warnings.append("GRPO was left out: the student passes every row always or never.")
        elif grpo is not None:
            start, latest = latest, folder.locate(f"students/round-{number}-grpo")
            warnings += train("grpo", out, out=latest, progress=progress, **_options(reinforced, model=start)).warnings
        return Round(number=number, sft=built.sft, rl=built.rl, student=latest, calibration=rates, warnings=warnings)

    with services(settings.ray_address):
        from prefect import flow

        @flow(name="verimill-loop", persist_result=False)
        def turns(out: str, settings: Settings) -> list[Round]:
            finished = []
            for number in range(1, settings.rounds + 1):
                record = f"students/round-{number}.json"
                if not folder.exists(record):
                    folder.write(record, turn(number).model_dump_json(indent=1).encode())
                finished.append(Round.model_validate_json(folder.read(record)))
            return finished

        return turns(os.fspath(out), settings)


def _options(settings: TrainSettings, **changes: Any) -> dict[str, Any]:
    return settings.model_dump(exclude={"method", "runs"}) | changes

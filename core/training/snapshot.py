"""A student's folder before training: its record, and its rows as one Arrow file that is read memory-mapped.

The copy pins the rows, so a resumed training sees the same ones however the runs have changed since.
"""

from pathlib import Path
from typing import Any

import pyarrow as pa

from verimill.export.examples import rl_example, sft_examples
from verimill.export.selection import Rows, describe, select
from verimill.schemas.errors import VerimillError
from verimill.schemas.training import Trained, TrainSettings
from verimill.store.folder import STAGING, Folder
from verimill.store.shards import Row, row_groups
from verimill.training.look_ups import LookUps

ROWS = "rows.arrow"
_RECORD = "training.json"
_FREE_TO_CHANGE = {"ray_address", "save_every", "vllm"}

_EXAMPLE = pa.struct(
    [("prompt", pa.string()), ("completion", pa.string()), ("images", pa.list_(pa.binary()))],
)
_SCHEMA = pa.schema([("examples", pa.list_(_EXAMPLE)), ("checker", pa.string()), ("middling", pa.bool_())])


def read_record(folder: Folder, settings: TrainSettings) -> Trained | None:
    """What an earlier attempt left, if training can go on from it."""
    if not folder.exists(_RECORD):
        if set(folder.files("")) - {f"/{name}" for name in (STAGING, ".lock", ROWS)}:
            raise VerimillError(f"{folder.uri} is not empty and holds no training. Use another --out.")
        return None
    record = Trained.model_validate_json(folder.read(_RECORD))
    if not record.finished and not any(Path(folder.root).glob("checkpoints/*/trainer_state.json")):
        return None  # nothing to lose, so anything may change
    free = _FREE_TO_CHANGE | ({"look_ups"} if record.look_ups is None else set())
    was, now = (each.model_dump(mode="json", exclude=free) for each in (record.settings, settings))
    if changed := [f"{name} was {was[name]!r}, now {now[name]!r}" for name in was if was[name] != now[name]]:
        raise VerimillError(
            f"{folder.uri} was trained with other settings: {'; '.join(changed)}. Restore them, or use another --out."
        )
    return record.model_copy(update={"settings": settings})


def write_record(folder: Folder, record: Trained) -> None:
    folder.write(_RECORD, record.model_dump_json(indent=1).encode())


def training_rows(settings: TrainSettings) -> Rows:
    rows = select(settings, "sft" if settings.method == "sft" else "rl")
    if not rows.counts.train:
        raise VerimillError(f"There are no rows to train on. {describe(rows.table, rows.counts)}.")
    return rows


def take(folder: Folder, settings: TrainSettings, rows: Rows) -> Trained:
    def stored(row: Row) -> Row:
        examples = sft_examples(row, forward_only=settings.forward_only) if rows.table == "sft" else [rl_example(row)]
        by_rate = rows.table == "rl" and not settings.ignore_pass_rates
        return {
            "examples": [
                {"prompt": each.prompt, "completion": each.completion, "images": [i["bytes"] for i in each.images]}
                for each in examples
            ],
            "checker": row.get("checker"),
            "middling": by_rate and 0.25 <= (row["above_chance"] or 0) <= 0.75,
        }

    easy = LookUps(settings.look_ups if rows.table == "sft" else 0)
    with folder.create(ROWS) as file, pa.ipc.new_stream(file, _SCHEMA) as out:
        for group in row_groups(easy.among(rows.read("train"))):
            out.write_table(pa.Table.from_pylist(list(map(stored, group)), _SCHEMA))
    versions = {run.folder.uri: run.manifest.version for run in rows.runs}
    record = Trained(settings=settings, versions=versions, rows=rows.counts, look_ups=easy.made)
    if easy.made < easy.wanted // 2:
        record.warnings.append(
            f"The rows hold measured values for only {easy.made:,} of {int(easy.wanted):,} look-ups, so the student "
            "may get worse at plain questions. To keep them in the mix, add a `verimill verify` run of the seeds."
        )
    write_record(folder, record)
    return record


def open_rows(out: Path) -> Any:
    import datasets

    return datasets.Dataset.from_file(str(out / ROWS))

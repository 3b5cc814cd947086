"""Writes a complete export: data, reward, configs and card."""

import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from verimill.export.card import card
from verimill.export.examples import rl_example, sft_examples
from verimill.export.lengths import PAPER_STUDENT, Bound, Longest, Measure, Ruler
from verimill.export.reward_file import reward_files
from verimill.export.selection import Rows, describe, open_runs, select
from verimill.export.trainer import Data, Layout, trainer_for
from verimill.schemas.errors import VerimillError
from verimill.schemas.tables import SCHEMAS
from verimill.schemas.training import Exported, Selection, Table, validated
from verimill.store.folder import STAGING, Folder
from verimill.store.shards import Row
from verimill.training.checkpoints import base_of, located

_LISTING = "export.json"
_FILE_BYTES = 500 << 20  # verl's SFT reads a file whole, and Arrow cannot hold 2 GiB of images in one piece
_GROUP_BYTES, _GROUP_ROWS = 16 << 20, 8192  # of a row group, which is in memory several times over
_PAGE_ROWS = 32  # a page can end only after so many
_CARRIED = ("id", "answer", "route", "skill", "licence")


def write_export(
    *runs: str | os.PathLike[str],
    format: str,
    out: str | os.PathLike[str],
    only: Table | None = None,
    student: str | None = None,
    gpus: int = 8,
    forward_only: bool = False,
    **choice: Any,
) -> Exported:
    """`choice` is `where`, `limit` and `ignore_pass_rates`. Exporting again replaces only an earlier export's files."""
    selection = validated(Selection, {"runs": [os.fspath(run) for run in runs], **choice})
    trainer, opened = trainer_for(format), open_runs(selection)
    if gpus < 1:
        raise VerimillError("gpus must be at least 1.")
    if only not in (None, *trainer.tables):
        raise VerimillError(f"{trainer.name} takes {' and '.join(trainer.tables)} rows, not {only}.")
    chosen = [select(selection, table, opened) for table in trainer.tables if only in (None, table)]
    empty = [describe(rows.table, rows.counts) for rows in chosen if not rows.counts.train]
    if len(empty) == len(chosen):
        raise VerimillError(f"There are no training rows to export. {'. '.join(empty)}.")
    chosen = [rows for rows in chosen if rows.counts.train]
    ruler: Ruler = Measure(student, images=any(rows.has_images for rows in chosen)) if student else Bound()
    exported = Exported(
        tables={rows.table: rows.counts for rows in chosen},
        commands=[],
        notes=[f"{line}. So that table is not exported." for line in empty],
    )

    target, written = _Target(Folder(out)), []
    for rows in chosen:
        layout, longest = trainer.tables[rows.table], Longest(ruler)
        train, validation = _write_table(target, rows, layout, longest, forward_only)
        model = located(student or PAPER_STUDENT)
        data = Data(rows.table, model, train.rows, train.paths, validation.paths, longest, gpus)
        recipe = layout.recipe(data)
        target.write(f"{data.table}.yaml", yaml.safe_dump(recipe.config, sort_keys=False))
        for name, content in recipe.files.items():
            target.write(name, json.dumps(content, indent=2))
        if data.table == "rl":
            for name, text in reward_files(trainer.reward).items():
                target.write(name, text)
            exported.commands.insert(0, "pip install -r requirements.txt")
        exported.commands.append(recipe.command)
        exported.notes += [note for note in (recipe.note, *_notes(data, rows)) if note]
        written.append(data)
    if not student:
        exported.notes.append(f"The configs train {PAPER_STUDENT}. For another student, export with --student.")
    elif base_of(located(student)):
        exported.notes.append("The student is a LoRA adapter. Merge it, and name the merged model in the configs.")
    target.write("README.md", card(trainer.name, selection, opened, written, exported))
    target.finish()
    return exported


def _notes(data: Data, rows: Rows) -> Iterator[str]:
    if data.rows > rows.counts.train:
        yield (
            f"{(data.rows - rows.counts.train) // 2:,} training rows have a reversal and became three rows each (see "
            "`task`). A trainer shuffles those apart, whereas `verimill train sft` takes them in one step."
        )
    if not data.validation:
        yield f"No {data.table.upper()} row is held out, so validation is off: any score is on training rows."


class _Target:
    """The export's folder. It lists each file before writing it, so that even a killed export can be replaced."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._new: list[str] = []
        try:
            self._old: list[str] = json.loads(folder.read(_LISTING))["verimill_files"]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            if set(folder.files("")) - {f"/{STAGING}"}:
                raise VerimillError(f"{folder.uri} is not empty and holds no export. Use another --out.") from None
            self._old = []

    def claim(self, path: str) -> str:
        self._new.append(path)
        self._list({*self._old, *self._new})
        return path

    def write(self, path: str, text: str) -> None:
        self.folder.write(self.claim(path), text.encode(), sync=False)

    def finish(self) -> None:
        stale = {posixpath.normpath(path) for path in self._old} - set(self._new)
        self.folder.delete([path for path in stale if not path.startswith("..") and self.folder.exists(path)])
        self._list(set(self._new))

    def _list(self, paths: set[str]) -> None:
        self.folder.write(_LISTING, json.dumps({"verimill_files": sorted(paths)}, indent=2).encode(), sync=False)


def _write_table(
    target: _Target, rows: Rows, layout: Layout, longest: Longest, forward_only: bool
) -> tuple["_Files", "_Files"]:
    """The training files and the validation files, from one reading of the shards."""
    own = {"task": pa.string()} if rows.table == "sft" else {"pass_rate": pa.float64()}
    schema = pa.schema(layout.columns | dict.fromkeys(_CARRIED, pa.string()) | own)
    if rows.has_images:  # a text model's trainer refuses the column, even when it is empty
        ours = SCHEMAS["rl"]
        schema = schema.append(ours.field("images")).with_metadata({"huggingface": ours.metadata[b"huggingface"]})
    with (
        _Files(target, f"data/{rows.table}/train", schema) as train,
        _Files(target, f"data/{rows.table}/validation", schema) as validation,
    ):
        for row in rows.read():
            files = train if row["split"] == "train" else validation
            alone = forward_only or files is validation
            for example in sft_examples(row, forward_only=alone) if rows.table == "sft" else [rl_example(row)]:
                longest.add(example)
                # Given a path, some trainers open it rather than the bytes.
                images = [{"bytes": image["bytes"], "path": None} for image in example.images]
                answer = {"forward": row["answer"], "backward_reasoning": row.get("backward_answer")}
                carried = {"task": example.task, "answer": answer.get(example.task), "images": images}
                files.add(row | carried | layout.row(example, files.rows))
        train.flush()
        validation.flush()
    return train, validation


class _Files(ExitStack):
    """One split's Parquet files. The last is complete after `flush`, on leaving the context."""

    def __init__(self, target: _Target, folder: str, schema: pa.Schema) -> None:
        super().__init__()
        self._target, self._folder, self._schema = target, folder, schema
        self.paths: list[str] = []
        self.rows = 0
        self._group: list[Row] = []
        self._group_bytes = 0
        self._open: tuple[IO[bytes], pq.ParquetWriter] | None = None

    def add(self, row: Row) -> None:
        self.rows += 1
        self._group.append(row)
        self._group_bytes += sum(len(image["bytes"]) for image in row["images"])
        if self._group_bytes >= _GROUP_BYTES or len(self._group) >= _GROUP_ROWS:
            self.flush()

    def flush(self) -> None:
        if not self._group:
            return
        if not self._open:
            self.paths.append(self._target.claim(f"{self._folder}/part-{len(self.paths):05}.parquet"))
            file = self.enter_context(self._target.folder.create(self.paths[-1]))
            writer = pq.ParquetWriter(
                file,
                self._schema,
                compression="zstd",
                write_page_index=True,
                # For all columns, these two would copy and compare every image.
                use_dictionary=list(_CARRIED),
                write_statistics=list(_CARRIED),
                write_batch_size=_PAGE_ROWS,
            )
            self._open = file, self.enter_context(writer)
        file, writer = self._open
        writer.write_table(pa.Table.from_pylist(self._group, self._schema))
        self._group, self._group_bytes = [], 0
        if file.tell() >= _FILE_BYTES:
            self._open = None
            self.close()

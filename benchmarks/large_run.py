"""Grows a small run into one of any size, by copying its rows, images and journal under new names."""

import json
import random
import shutil
from itertools import islice
from pathlib import Path

import pyarrow.parquet as pq

from tests.simulated.server import completion
from verimill.schemas.base import digest
from verimill.store.folder import image_path
from verimill.store.history import Draft, restore
from verimill.store.journal import journal_files, read_totals
from verimill.store.run import Run
from verimill.store.shards import Row, write_shard

PROSE = "@prose"  # in a reply, it becomes other words in each copy, so that the files compress as real ones do

_SHARD_SAMPLES = 250
_IMAGE_BYTES = 27_000  # a real chart's; a smaller image is padded with noise
_NAMES = ("id", "key", "seed_id", "seed_key", "group_id")
_TABLES = ("sft", "rl", "traces", "outcomes")
_WORDS = " ".join(random.Random(0).choices([digest(n)[: 2 + n % 7] for n in range(400)], k=500_000))


def grow(small: Path, out: Path, samples: int) -> None:
    """The first copy is the small run's own, so its replies still answer a backfill."""
    source = Run.open(small)
    tables = {
        table: [row for shard in source.manifest.of(table) for row in pq.read_table(small / shard.path).to_pylist()]
        for table in (*_TABLES, "seeds")
    }
    images = {name: source.folder.read_image(name) for seed in tables["seeds"] for name in seed["images"]}
    lines = [line for path in journal_files(source.folder) for line in source.folder.read(path).decode().splitlines()]
    each, copies = len(tables["traces"]), iter(range(-(-samples // len(tables["traces"]))))
    if (small / "ocr").exists():
        shutil.copytree(small / "ocr", out / "ocr")
    with Run.hold(out, new_job=source.manifest.job) as run:
        run.install(source.manifest.model_copy(update={"shards": []}))
        written, seeds, number = [], list[Row](), 0
        while some := [_Copy(copy, images) for copy in islice(copies, max(1, _SHARD_SAMPLES // each))]:
            number += 1
            for table in _TABLES:
                written += write_shard(run.folder, table, (c.row(row) for c in some for row in tables[table]), number)
            seeds += [copy.row(seed) for copy in some for seed in tables["seeds"]]
            for name, data in (image for copy in some for image in copy.images.values()):
                run.folder.write(image_path(name), data, sync=False)
            entries = "".join(copy.entry(line) for copy in some for line in lines)
            run.folder.write(f"journal/{number:010}-{number:010}.jsonl", entries.encode(), sync=False)
        numbered = (seed | {"position": position} for position, seed in enumerate(seeds))
        run.publish(written + write_shard(run.folder, "seeds", numbered, 0))
        totals = read_totals(run.folder).model_copy(update={"through": number})
        run.folder.write("usage.json", totals.model_dump_json().encode())
        _keep_a_version(run, {seed["group_id"] for seed in seeds[:: max(1, len(seeds) // 20)][1:]})


def _keep_a_version(run: Run, groups: set[str]) -> None:
    """Leaves a history, as after a backfill of a few groups, for `restore` to swap with."""
    draft = Draft(run)
    for table in _TABLES:
        draft.remove(table, "group_id", groups)
    restore(run, draft.commit())


class _Copy:
    def __init__(self, number: int, images: dict[str, bytes]) -> None:
        self._number, self._rng = number, random.Random(number)
        self.images = {
            name: (self._name(name) + name[-4:], data + self._rng.randbytes(max(16, _IMAGE_BYTES - len(data))))
            if number
            else (name, data)
            for name, data in images.items()
        }

    def row(self, row: Row) -> Row:
        if not self._number:
            return row
        copy = row | {name: self._name(row[name]) for name in _NAMES if name in row}
        for column in ("images", "image_names"):
            if row.get(column) and isinstance(row[column][0], str):
                copy[column] = [self.images[name][0] for name in row[column]]
            elif row.get(column):
                copy[column] = [dict(zip(("path", "bytes"), self.images[i["path"]], strict=True)) for i in row[column]]
        for column in ("trace", "reasoning"):
            if row.get(column):
                copy[column] = self._worded(row[column].replace(row["id"], copy["id"]))
        return copy

    def entry(self, line: str) -> str:
        if self._number:
            entry = json.loads(line)
            line = self._worded(json.dumps(entry | {name: self._name(entry[name]) for name in ("key", "group")}))
        return line + "\n"

    def _name(self, name: str) -> str:
        return digest(name, self._number)[: max(16, len(name))]

    def _worded(self, text: str) -> str:
        first, *others = text.split(PROSE)
        starts = (self._rng.randrange(len(_WORDS) - 500) for _ in others)
        return first + "".join(_WORDS[at : at + 500] + part for at, part in zip(starts, others, strict=True))


def write_results(out: Path, results: Path, calls: int) -> None:
    """Makes the run wait for so many batch requests, and writes their results."""
    rng, ledger = random.Random(0), out / "batch/ledger/solver1-0.jsonl"
    ledger.parent.mkdir(parents=True, exist_ok=True)
    endpoint = {"model": "simulated", "base_url": "http://127.0.0.1:9/v1"}
    with ledger.open("w") as asked, results.open("w") as answered:
        for key in (digest("batch", number) for number in range(calls)):
            request = {"key": key, "role": "solver1", "model": "simulated", "reply": None, "endpoint": endpoint}
            body = completion(_WORDS[(at := rng.randrange(len(_WORDS) - 1000)) : at + 1000])
            print(json.dumps(request), file=asked)
            print(json.dumps({"custom_id": key, "response": {"status_code": 200, "body": body}}), file=answered)

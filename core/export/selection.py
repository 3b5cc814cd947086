"""The one place that decides which rows of which runs are trained on, and which are held out."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from verimill.answers import same
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import Split
from verimill.schemas.training import Selected, Selection, Table
from verimill.store.folder import Folder
from verimill.store.marks import marked_wrong
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.shards import Row

# A pass rate lapses when a backfill changes what was asked or what counts as right.
RATED = "pass_rates.id = rl.id and pass_rates.asked = md5(rl.question || rl.checker)"

_ROWS: dict[Table, str] = {
    "sft": "select sft.*, pass_rate, above_chance from sft left join rl using (id) left join pass_rates on " + RATED,
    "rl": "select rl.*, pass_rate, above_chance from rl left join pass_rates on " + RATED,
}
_RICHER: dict[Table, str] = {"sft": "backward_question is not null", "rl": "pass_rate is not null"}
_COLUMNS = """
    id, group_id, seed_key, split, md5(question) as asked, answer, choices, licence, source, pass_rate, above_chance,
    len(coalesce(seed_images, [])) > 0 as seen, md5(coalesce(seed_images::text, group_id)) as shown
"""
_REASONS = {
    "where": "do not match --where",
    "marked_wrong": "are marked wrong",
    "duplicate": "repeat another row",
    "conflict": "have another answer in another row",
    "never_passed": "have a pass rate no better than chance",
    "always_passed": "have a pass rate of 1",
    "limit": "are past --limit",
}


@dataclass(slots=True)
class _Choice:
    run: int
    id: str
    split: Split
    answer: str
    choices: list[str] | None
    licence: str
    source: str
    seen: bool  # it has images
    pass_rate: float | None
    above_chance: float | None
    richer: bool  # than a copy without its reversal or pass rate
    moved: bool
    dropped: str | None


@dataclass(frozen=True)
class Rows:
    """The chosen rows of one table. Only their names are in memory."""

    table: Table
    runs: list[Run]
    counts: Selected
    _kept: dict[tuple[int, str], _Choice]

    @property
    def has_images(self) -> bool:
        return any(choice.seen for choice in self._kept.values())

    def read(self, split: Split | None = None) -> Iterator[Row]:
        """In the order of the shards, each with its `pass_rate` and `above_chance`."""
        for number, run in enumerate(self.runs):
            for shard in run.manifest.of(self.table):
                for row in read_parquet(run.folder, shard.path):
                    choice = self._kept.get((number, row["id"]))
                    if choice and split in (None, choice.split):
                        row.update(pass_rate=choice.pass_rate, above_chance=choice.above_chance, split=choice.split)
                        yield row


@contextmanager
def _reading(folder: Folder) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, duckdb.IOException, duckdb.InvalidInputException, pa.ArrowInvalid) as error:
        raise VerimillError(f"Cannot read a shard in {folder.uri}. If a job is changing it, rerun. {error}") from None


def read_parquet(folder: Folder, path: str) -> Iterator[Row]:
    with _reading(folder), folder.fs.open(folder.locate(path)) as file:
        for batch in pq.ParquetFile(file).iter_batches(64, use_threads=False):
            yield from batch.to_pylist()


def open_runs(selection: Selection) -> list[Run]:
    return list({run.folder.uri: run for run in map(Run.open, selection.runs)}.values())


def select(selection: Selection, table: Table, runs: list[Run] | None = None) -> Rows:
    """`runs` are the selection's, already open, so that two tables come from the same versions."""
    runs = runs or open_runs(selection)
    held_out = set[str]().union(*map(_held_out, runs))
    questions: dict[tuple[str, str], list[_Choice]] = {}
    for number, run in enumerate(runs):
        wrong = marked_wrong(run)
        for row in _candidates(run, table, selection.where):
            moved = row["split"] == "train" and row["group_id"] in held_out
            choice = _Choice(
                run=number,
                split="validation" if moved else row["split"],
                licence=row["licence"] or "not stated",
                source=PurePath(row["source"] or "not stated").name,
                moved=moved,
                richer=row["richer"],
                dropped="marked_wrong" if row["id"] in wrong else None if row["wanted"] else "where",
                **{name: row[name] for name in ("id", "answer", "choices", "seen", "pass_rate", "above_chance")},
            )
            questions.setdefault((row["shown"], row["asked"]), []).append(choice)
    for repeats in questions.values():
        if len(repeats) > 1:
            _settle(repeats)
    choices = [choice for repeats in questions.values() for choice in repeats]
    training = [choice for choice in choices if choice.split == "train" and not choice.dropped]
    by_rate = table == "rl" and not selection.ignore_pass_rates and any(c.pass_rate is not None for c in training)
    _thin(training, by_rate, selection.limit)
    kept = [choice for choice in choices if not choice.dropped]
    counts = Selected(
        train=sum(choice.split == "train" for choice in kept),
        validation=sum(choice.split == "validation" for choice in kept),
        dropped=Counter(choice.dropped for choice in choices if choice.dropped),
        moved=sum(choice.moved for choice in kept),
        unrated=sum(by_rate and choice.split == "train" and choice.pass_rate is None for choice in kept),
        licences=Counter(choice.licence for choice in kept),
        sources=Counter(choice.source for choice in kept),
    )
    return Rows(table, runs, counts, {(choice.run, choice.id): choice for choice in kept})


def describe(table: Table, counts: Selected) -> str:
    notes = [f"{count:,} left out: they {_REASONS[reason]}" for reason, count in counts.dropped.items()]
    notes += [f"{counts.moved:,} moved to validation: another run holds their images out"] * bool(counts.moved)
    notes += [f"{counts.unrated:,} kept without a pass rate: calibrate again to rate them"] * bool(counts.unrated)
    return "; ".join([f"{table.upper()}: {counts.train:,} training and {counts.validation:,} validation rows", *notes])


def _held_out(run: Run) -> set[str]:
    with _reading(run.folder), connect(run, ("seeds",)) as db:
        return {row["group_id"] for row in stream(db, "select distinct group_id from seeds where split = 'validation'")}


def _candidates(run: Run, table: Table, where: str | None) -> Iterator[dict[str, Any]]:
    with _reading(run.folder), connect(run, ("sft", "rl", "pass_rates", "seeds")) as db:
        rows = db.sql(_ROWS[table])
        try:
            rows.create_view("candidates")
            rows.filter(where or "true").select("id").create_view("wanted")
            yield from stream(
                db,
                f"""select {_COLUMNS}, {_RICHER[table]} as richer, id in (from wanted) as wanted from candidates
                left join (select key as seed_key, any_value(images) as seed_images from seeds group by all)
                using (seed_key) order by id""",
            )
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            cause = str(error).partition("\n")[0]
            raise VerimillError(
                f"--where does not work on the {table} rows: {cause}\nTheir columns: {', '.join(rows.columns)}."
            ) from None


def _settle(repeats: list[_Choice]) -> None:
    """One question on the same images, more than once. If the answers differ one is wrong, and we cannot say which."""

    def agree(a: _Choice, b: _Choice) -> bool:
        return a.answer == b.answer or same(a.answer, b.answer, a.choices)

    marked = [choice for choice in repeats if choice.dropped == "marked_wrong"]
    for choice in repeats:
        if any(agree(choice, other) for other in marked):
            choice.dropped = "marked_wrong"
    standing = [choice for choice in repeats if choice.dropped != "marked_wrong"]
    conflict = not all(agree(standing[0], choice) for choice in standing)
    standing.sort(key=lambda choice: not choice.richer)
    for position, choice in enumerate([choice for choice in standing if not choice.dropped]):
        choice.dropped = "conflict" if conflict else "duplicate" if position else None


def _thin(training: list[_Choice], by_rate: bool, limit: int | None) -> None:
    """Rows on which all rollouts score alike give GRPO no gradient. Ids are hashes, so their order is a fair draw."""
    if by_rate:
        for choice in training:
            if choice.above_chance in (0, 1):
                choice.dropped = "always_passed" if choice.above_chance else "never_passed"

    def preference(choice: _Choice) -> tuple[float, str]:
        return abs((choice.above_chance or 0) - 0.5) if by_rate else 0, choice.id

    if limit:
        for choice in sorted((choice for choice in training if not choice.dropped), key=preference)[limit:]:
            choice.dropped = "limit"

"""The viewer's list of samples. It reads each shard once, and keeps up with a run that is still going."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

from verimill.report.story import Story
from verimill.store.marks import Mark, Marks
from verimill.store.query import stream
from verimill.store.run import Run

PAGE = 50
FACETS = ("verdict", "reason", "route", "skill", "contract", "tier", "round", "audit")

_LISTED = """
    select id, seed_id, question, answer, reason, route, skill, contract, tier, round::text as round, audit,
        case when canary then 'canary' when not accepted then 'rejected' when sft_only is null then 'rl'
            else 'sft_only' end as verdict,
        image_names[1] as image, filename as shard
"""


@dataclass(frozen=True, slots=True)
class Listing:
    total: int
    rows: list[dict[str, Any]]


class Index:
    """Not for use by two threads at once."""

    def __init__(self, run: Run, db: duckdb.DuckDBPyConnection) -> None:
        self.run, self.db = run, db
        self.store = Marks(run.folder)
        self.marks: dict[str, Mark] = {}
        self.facets: dict[str, dict[str, int]] = {}
        self._loaded: set[str] = set()

    def refresh(self) -> None:
        self.run, self.marks = Run.open(self.run.folder.uri), self.store.current()
        files = [self.run.folder.locate(shard.path) for shard in self.run.manifest.of("traces")]
        if set(files) == self._loaded:
            return
        if not self._loaded or not self._loaded <= set(files):  # a backfill has replaced shards
            self.db.execute("drop table if exists samples")
            self._loaded, self.facets = set(), {}
        if new := [file for file in files if file not in self._loaded]:
            listed = self.db.read_parquet(new, filename=True, hive_partitioning=False)
            into = "insert into samples" if self._loaded else "create table samples as"
            listed.query("new", f"{into} {_LISTED} from new")
            self._loaded.update(new)
            self.facets = {name: self._counts(name) for name in FACETS}

    @property
    def empty(self) -> bool:
        return not self._loaded

    def page(self, filters: Mapping[str, str], number: int) -> Listing:
        if self.empty:
            return Listing(0, [])
        where, values = self._where(filters)
        [(total,)] = self.db.execute(f"select count(*) from samples where {where}", values).fetchall()
        rows = f"from samples where {where} order by rowid limit {PAGE} offset {min(total, (number - 1) * PAGE)}"
        return Listing(total, list(stream(self.db, rows, *values)))

    def neighbours(self, name: str, filters: Mapping[str, str]) -> tuple[str | None, str | None]:
        """The samples before and after this one among those that match. It need not match itself."""
        where, values = self._where(filters)
        sql = f"""
            select arg_max(id, rowid) filter (rowid < here), arg_min(id, rowid) filter (rowid > here)
            from samples, (select min(rowid) as here from samples where id = ?) where {where}
        """
        [(before, after)] = self.db.execute(sql, [name, *values]).fetchall()
        return before, after

    def story(self, name: str) -> Story | None:
        found = [] if self.empty else self.db.execute("select shard from samples where id = ?", [name]).fetchall()
        if not found:
            return None
        sql = "from read_parquet(?, hive_partitioning = false) where id = ?"
        return Story(next(stream(self.db, sql, found[0][0], name)))

    def _counts(self, column: str) -> dict[str, int]:
        sql = f"select {column}, count(*) from samples where {column} != '' group by all order by 2 desc, 1 limit 100"
        return dict(self.db.execute(sql).fetchall())

    def _where(self, filters: Mapping[str, str]) -> tuple[str, list[object]]:
        terms: list[tuple[str, object]] = [(f"{name} = ?", filters[name]) for name in FACETS if name in filters]
        if filters.get("verdict") == "accepted":
            terms[0] = ("verdict in ('rl', ?)", "sft_only")
        if verdict := filters.get("mark"):
            terms.append(("id in ?", [name for name, mark in self.marks.items() if mark.verdict == verdict]))
        if seed := filters.get("seed"):
            terms.append(("seed_id = ?", seed))
        for word in filters.get("q", "").split()[:10]:
            terms.append(("contains(lower(concat_ws(' ', id, seed_id, question, answer)), lower(?))", word))
        return " and ".join(term for term, _ in terms) or "true", [value for _, value in terms]

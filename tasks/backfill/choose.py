"""From a choice of rows to the groups that hold them."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC

import duckdb
import pyarrow as pa

from verimill.schemas.backfill import Choice
from verimill.schemas.errors import VerimillError
from verimill.store.query import connect
from verimill.store.run import Run

# Every sample, and every seed that ended without one.
_ROWS = """
    select traces.*, finished, [route] as routes from traces join outcomes using (seed_key)
    union all by name
    select outcomes.* exclude (samples, accepted, sketch), source, split, false as accepted
    from outcomes join seeds on key = seed_key where reason is not null or samples = 0
"""
_CONDITIONS = {
    "sources": "exists (from unnest($sources) t(name) where source glob name or source glob '*/' || name)",
    "since": "finished >= $since",
    "until": "finished < $until",
    "routes": "list_has_any(routes, $routes)",
    "reasons": "list_contains($reasons, reason)",
}


@dataclass(frozen=True, slots=True)
class Chosen:
    groups: set[str]
    settings: Counter[str]  # their seeds, by the key of the settings that made them

    def register(self, db: duckdb.DuckDBPyConnection) -> None:
        db.register("chosen", pa.table({"group_id": pa.array(list(self.groups), pa.string())}))


def choose(run: Run, choice: Choice) -> Chosen:
    given = {name: value for name in _CONDITIONS if (value := getattr(choice, name))}
    for name in given.keys() & {"since", "until"}:
        given[name] = given[name].replace(tzinfo=given[name].tzinfo or UTC)
    with connect(run) as db:
        rows = db.sql(_ROWS)
        try:
            (rows.filter(duckdb.SQLExpression(choice.where)) if choice.where else rows).create_view("candidates")
            conditions = " and ".join(["true", *(_CONDITIONS[name] for name in given)])
            found = db.execute(f"select distinct group_id from candidates where {conditions}", given).fetchall()
        except duckdb.Error as error:
            raise VerimillError(f"Cannot choose the rows: {error}") from None
        chosen = Chosen({group for (group,) in found}, Counter())
        if not found:
            raise VerimillError(
                "No finished row matches. `verimill status` lists the reasons; `verimill query` the rest."
            )
        chosen.register(db)
        shards = run.manifest.of("outcomes")
        for key in {shard.settings for shard in shards}:
            files = [run.folder.locate(shard.path) for shard in shards if shard.settings == key]
            count = "select count(*) from read_parquet(?, hive_partitioning = false) semi join chosen using (group_id)"
            [(seeds,)] = db.execute(count, [files]).fetchall()
            chosen.settings.update({key: seeds} if seeds else {})
    return chosen

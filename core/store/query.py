"""DuckDB views over a run: one for each table, holding exactly the files that the manifest lists."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from verimill.schemas.manifest import TABLES
from verimill.store.run import Run


@contextmanager
def connect(run: Run, tables: Sequence[str] = TABLES) -> Iterator[duckdb.DuckDBPyConnection]:
    with tempfile.TemporaryDirectory(prefix="verimill-") as spill:
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": spill}
        with duckdb.connect(config=config) as db:
            db.execute("set enable_progress_bar = false")
            if not run.folder.local:
                db.register_filesystem(run.folder.fs)
            for table in tables:
                if files := [run.folder.locate(shard.path) for shard in run.manifest.of(table)]:
                    db.read_parquet(files, hive_partitioning=False).create_view(table)
                else:
                    from verimill.schemas.tables import SCHEMAS

                    db.register(table, SCHEMAS[table].empty_table())
            yield db


def stream(db: duckdb.DuckDBPyConnection, sql: str, *parameters: object) -> Iterator[dict[str, Any]]:
    """A query's rows, a few at a time. Run no other query on `db` until they are used up."""
    result = db.execute(sql, parameters)
    names = [column[0] for column in result.description]
    while rows := result.fetchmany(1024):
        for row in rows:
            yield dict(zip(names, row, strict=True))

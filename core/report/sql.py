"""Users' own SQL over a run. It can read, and nothing else."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import TABLES
from verimill.store.folder import Folder
from verimill.store.journal import journal_files
from verimill.store.marks import Marks
from verimill.store.query import connect
from verimill.store.run import Run

VIEWS = (*TABLES, "calls", "marks")

# A PIVOT begins with a CREATE. Whatever is created lives in memory only.
_HARMLESS = (duckdb.StatementType.SELECT, duckdb.StatementType.CREATE)
_ENTRY = {
    "key": "text",
    "role": "text",
    "model": "text",
    "group": "text",
    "reply": "struct(text text, fault text, "
    "usage struct(prompt_tokens bigint, cached_tokens bigint, completion_tokens bigint, "
    "cost double, priced_calls bigint))",
}
_CALLS = """
    key, role, model, "group" as group_id, entry.reply.usage.prompt_tokens, entry.reply.usage.cached_tokens,
    entry.reply.usage.completion_tokens, if(entry.reply.usage.priced_calls > 0, entry.reply.usage.cost, null) as cost,
    entry.reply.fault, entry.reply.text as reply
"""
_MARKS = """[{"id": "text", "verdict": "text", "note": "text", "audit": "boolean", "time": "timestamptz"}]"""


@dataclass(frozen=True, slots=True)
class Answer:
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def query(out: str | os.PathLike[str], sql: str) -> list[dict[str, Any]]:
    """The rows of a SELECT over the run's views. docs/looking.md lists them."""
    with querying(out, sql) as answer:
        return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]


@contextlib.contextmanager
def querying(out: str | os.PathLike[str], sql: str) -> Iterator[Answer]:
    """As `query`, but the rows come a few at a time."""
    run = Run.open(out)
    try:
        statements = duckdb.extract_statements(sql)
        if not statements or statements[-1].type != _HARMLESS[0] or any(s.type not in _HARMLESS for s in statements):
            raise VerimillError("A query only reads: give a SELECT. To keep its result, use --csv or --json.")
        with connect(run) as db:
            _add_marks(db, run.folder)
            add_calls(db, run.folder)
            db.execute("set timezone = 'UTC'; set python_enable_replacements = false; set lock_configuration = true")
            result = db.execute(sql)
            rows = (row for some in iter(lambda: result.fetchmany(256), []) for row in some)
            yield Answer(_distinct([column[0] for column in result.description]), rows)
    except duckdb.CatalogException as error:
        raise VerimillError(f"{error}\nThe views are {', '.join(VIEWS)}.") from None
    except duckdb.Error as error:
        raise VerimillError(str(error)) from None


def _add_marks(db: duckdb.DuckDBPyConnection, folder: Folder) -> None:
    marks = ",".join(mark.model_dump_json() for mark in Marks(folder).current().values())
    db.execute(f"create table marks as select unnest(from_json(?, '{_MARKS}'), recursive := true)", [f"[{marks}]"])


def add_calls(db: duckdb.DuckDBPyConnection, folder: Folder) -> None:
    """The view `calls`: a row for each reply in the folder's journal."""
    if files := [folder.locate(path) for path in journal_files(folder)]:
        # A line that a power cut tore is skipped, as the journal skips it.
        journal = db.read_json(files, columns=_ENTRY, format="newline_delimited", ignore_errors=True)
    else:
        journal = db.sql("select " + ", ".join(f'null::{kind} as "{name}"' for name, kind in _ENTRY.items()))
    journal.filter("reply is not null").set_alias("entry").project(_CALLS).create_view("calls")


def _distinct(names: list[str]) -> list[str]:
    """A join may repeat a name, and a JSON object would then lose a column."""
    return [f"{name}_{seen}" if (seen := names[:at].count(name)) else name for at, name in enumerate(names)]

"""Users' own SQL over a run. It can read, and nothing else."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import duckdb
import fsspec

from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import TABLES
from verimill.store.folder import Folder
from verimill.store.journal import journal_files
from verimill.store.marks import Marks
from verimill.store.query import connect
from verimill.store.run import Run

VIEWS = (*TABLES, "calls", "marks")

_PROTOCOL = "run"
_ONLY_READS = "A query only reads, and only the run: give a SELECT. To keep its result, use --csv or --json."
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


class _ReadOnlyFiles(fsspec.AbstractFileSystem):  # type: ignore[misc]
    protocol, cachable = _PROTOCOL, False

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self._folder = folder

    def _real(self, path: str) -> str:
        return self._folder.locate(self._strip_protocol(path).partition("/")[2])

    def info(self, path: str, **_: Any) -> Any:
        return self._folder.fs.info(self._real(path)) | {"name": self._strip_protocol(path)}

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(0, UTC)  # the files never change

    def _open(self, path: str, mode: str = "rb", **_: Any) -> Any:
        if mode != "rb":
            raise PermissionError(_ONLY_READS)
        return self._folder.fs.open(self._real(path), mode)


class _Sealed(Folder):
    def __init__(self, folder: Folder) -> None:
        self.fs, self.local, self.uri = _ReadOnlyFiles(folder), False, f"{_PROTOCOL}://root"
        self._real = folder

    def files(self, directory: str) -> list[str]:
        return self._real.files(directory)


def query(out: str | os.PathLike[str], sql: str) -> list[dict[str, Any]]:
    """The rows of a SELECT over the run's views. docs/looking.md lists them."""
    with querying(out, sql) as answer:
        return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]


@contextlib.contextmanager
def querying(out: str | os.PathLike[str], sql: str) -> Iterator[Answer]:
    """As `query`, but the rows come a few at a time."""
    run = Run.open(out)
    # A statement's type is no guard, since a SELECT may hold a COPY. So DuckDB gets no file that it could write to.
    sealed = Run(_Sealed(run.folder), run.manifest)
    # A view costs time to make. A statement that names none, such as `show tables`, may be about them all.
    named = set(re.findall(r"\w+", sql.lower())).intersection(VIEWS) or set(VIEWS)
    try:
        with connect(sealed, [table for table in TABLES if table in named]) as db:
            if "marks" in named:
                _add_marks(db, run.folder)
            if "calls" in named:
                add_calls(db, sealed.folder)
            db.execute(
                f"set timezone = 'UTC'; set allowed_directories = ['{sealed.folder.uri}/']; "
                "set enable_external_access = false; set lock_configuration = true"
            )
            statements = db.extract_statements(sql)
            if not statements or statements[-1].type not in (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI):
                raise VerimillError(_ONLY_READS)
            result = db.execute(sql)
            rows = (row for some in iter(lambda: result.fetchmany(256), []) for row in some)
            yield Answer(_distinct([column[0] for column in result.description]), rows)
    except duckdb.PermissionException:
        raise VerimillError(_ONLY_READS) from None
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

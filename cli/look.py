"""The commands that look at a run: report, view, explain and query."""

import csv
import itertools
import json
import math
import re
import sys
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verimill.cli.status import RunFolder

if TYPE_CHECKING:
    from verimill.report.sql import Answer

_TABLE_ROWS = 100
_CELL = 200  # characters, in a table
_WIDE_TABLE = 8  # columns; past it each row is printed as a record
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def report(out: RunFolder) -> None:
    """Write report.html, one self-contained page, into a run's folder."""
    from verimill.report.render import write_report

    print(write_report(out))


def view(
    out: RunFolder,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8765, or any that is free.")] = None,
) -> None:
    """Browse, mark and audit a run's samples in a browser on this machine."""
    from verimill.report import viewer

    viewer.view(out, port=port, ready=lambda url: print(f"Open {url} (Ctrl-C stops the viewer)", flush=True))


def explain(
    out: RunFolder, name: Annotated[str, typer.Argument(metavar="ID", help="A sample's id or its start, or a seed's.")]
) -> None:
    """Tell one sample's story: its evidence, its branches and each gate's result."""
    from verimill.cli.terminal import plain
    from verimill.report.explain import explain as story

    print(plain(story(out, name)))


def query(
    out: RunFolder,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="A DuckDB SELECT. `show tables` lists the views.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print every row as one JSON object a line.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")] = False,
) -> None:
    """Run SQL over a run's tables and calls."""
    from verimill.cli.terminal import plain
    from verimill.report.sql import querying

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    shown = plain if sys.stdout.isatty() else str  # a file or a pipe gets the exact text
    with querying(out, sql) as answer:
        if as_json:
            for row in answer.rows:
                print(shown(_json(dict(zip(answer.columns, row, strict=True)))))
        elif as_csv:
            rows = itertools.chain([answer.columns], answer.rows)
            csv.writer(sys.stdout).writerows([shown(_inert(cell)) for cell in row] for row in rows)
        else:
            _print_table(answer)


def _print_table(answer: "Answer") -> None:
    from rich import box
    from rich.table import Table

    from verimill.cli.terminal import console, plain

    rows = list(itertools.islice(answer.rows, _TABLE_ROWS))
    names, out = list(map(plain, answer.columns)), console()
    out.soft_wrap = False
    if not out.is_terminal:
        out.width = (_CELL + 4) * _WIDE_TABLE  # whole lines, for grep

    def cells(row: tuple[Any, ...]) -> list[str]:
        texts = (plain(" ".join(_text(cell).split())) for cell in row)
        return [text if len(text) <= _CELL else text[: _CELL - 1] + "…" for text in texts]

    if rows and len(names) > _WIDE_TABLE:
        width = max(map(len, names))
        records = (zip(names, cells(row), strict=True) for row in rows)
        print("\n\n".join("\n".join(f"{name:<{width}}  {cell}".rstrip() for name, cell in each) for each in records))
    else:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for at, name in enumerate(names):
            numeric = any(type(row[at]) in (int, float, Decimal) for row in rows)
            table.add_column(name, justify="right" if numeric else "left", overflow="fold")
        for row in rows:
            table.add_row(*cells(row))
        with out.capture() as drawn:
            out.print(table)
        print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
    if next(answer.rows, None):
        typer.echo(f"Only the first {_TABLE_ROWS} rows are shown; --csv and --json print all.", err=True)


def _inert(cell: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = _text(cell)
    return f"'{text}" if isinstance(cell, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _text(cell: object) -> str:
    return "" if cell is None else _json(cell) if isinstance(cell, list | tuple | dict | bool) else str(_shown(cell))


def _json(value: object) -> str:
    return json.dumps(_shown(value), ensure_ascii=False, default=str)


def _shown(value: object) -> object:
    match value:
        case bytes():
            return f"<{len(value):,} bytes>"
        case dict():
            return {str(name): _shown(inner) for name, inner in value.items()}
        case list() | tuple():
            return list(map(_shown, value))
        case Decimal():
            return float(value)
        case float() if not math.isfinite(value):  # JSON has no such number
            return str(value)
    return value

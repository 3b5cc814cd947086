"""Records from tables: delimited text, Excel workbooks, Parquet and Arrow."""

import csv
import datetime
import json
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from verimill.seeds.columns import Columns
from verimill.seeds.files import MAX_ROW, ROW_TOO_LONG, Location, Record, lines

_HEADER_ROWS = 30  # how far down the column names may stand
_BATCH_ROWS = 128  # small, because rows may hold images

# A row's number and its cells, or why they could not be read.
_Row = tuple[int, list[Any] | str]


def read_delimited(file: Location, columns: Columns, encoding: str) -> Iterator[Record]:
    csv.field_size_limit(MAX_ROW)  # the default refuses an image in base64
    with file.text(encoding) as text:
        source = lines(text)
        head = list(islice(source, _HEADER_ROWS))
        delimiters = "\t,;|" if file.suffix == ".tsv" else ",;\t|"
        delimiter = max(delimiters, key=lambda each: _header(list(_split(head, each)), columns)[0])
        yield from _under_header(_split(chain(head, source), delimiter), columns, "line")


def _split(source: Iterable[str], delimiter: str) -> Iterator[_Row]:
    source = iter(source)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    def start() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)

    number, reader = 1, start()
    while True:
        try:
            cells = next(reader)
            if not taken[0].startswith("```"):
                yield number, ROW_TOO_LONG if len(taken[0]) >= MAX_ROW else cells
        except StopIteration:
            return
        except csv.Error:
            # An open quote has swallowed the following rows, so they are read again.
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = start()
            if delimiter == "\t":  # many such files use no quoting at all
                yield number, taken[0].rstrip("\n").split("\t")
            else:
                yield number, 'a quote is not closed, or one inside a value is not doubled ("")'
        number += len(taken)
        taken.clear()


def _names(cells: list[Any] | str) -> list[str]:
    return [] if isinstance(cells, str) else ["" if cell is None else str(cell).strip() for cell in cells]


def _header(rows: list[_Row], columns: Columns) -> tuple[tuple[int, int], int]:
    """How much the likeliest header among these rows looks like one, and its position."""
    names = [list(filter(None, _names(cells))) for _, cells in rows]
    # "A" is more often an answer than the name of a column.
    known = [columns.count_known(name for name in row if name not in ("a", "A")) for row in names]
    if not any(known):
        widths = [len(row) for row in names]
        usual = max(filter(None, widths), key=lambda width: (widths.count(width), width), default=0)
        return (0, usual), next((at for at, width in enumerate(widths) if width >= usual), 0)
    at = max(range(len(rows)), key=lambda row: (known[row], len(names[row]) > 1))  # a title is one cell
    return (known[at], len(names[at])), at


def _under_header(rows: Iterator[_Row], columns: Columns, unit: str) -> Iterator[Record]:
    head = list(islice(rows, _HEADER_ROWS))
    if not head:
        return
    at = _header(head, columns)[1]
    header = head[at][1]
    names = _names(header)
    while names and not names[-1]:
        names.pop()
    # Repeated names stay apart, so that two `answer` columns count as ambiguous.
    names = [name + "'" * names[:i].count(name) if name else f"column {i + 1}" for i, name in enumerate(names)]
    for number, cells in chain(head[at + 1 :], rows):
        place = f"{unit} {number}"
        if isinstance(cells, str):
            yield Record(place, {}, cells)
        elif unit == "line" and any(map(_filled, cells[len(header) :])):
            problem = f"{len(cells)} values under {len(header)} column names; quote values that hold a separator"
            yield Record(place, {}, problem)
        elif cells != header and any(map(_filled, cells)):
            yield Record(place, dict(zip(names, chain(cells, [None] * len(names)), strict=False)))


def _filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def read_workbook(file: Location, columns: Columns) -> Iterator[Record]:
    """Every sheet that has a question column, or else the sheet that looks most like seeds."""
    import openpyxl

    with file.open() as raw:
        # Streaming mode cannot see pictures.
        pictured = any(name.startswith("xl/media/") for name in zipfile.ZipFile(raw).namelist())
        book = openpyxl.load_workbook(raw, read_only=not pictured, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        heads = [list(islice(_sheet_rows(sheet), _HEADER_ROWS)) for sheet in sheets]
        headers = [_header(head, columns) for head in heads]
        best = max(score for score, _ in headers)
        for sheet, head, (score, at) in zip(sheets, heads, headers, strict=True):
            if head and (score == best or (score[0] > 1 and columns.asks(dict.fromkeys(_names(head[at][1]))))):
                unit = f"sheet {sheet.title!r}, row" if len(sheets) > 1 else "row"
                pictures: dict[str, list[bytes]] = {}
                for picture in sorted(getattr(sheet, "_images", []), key=_corner):
                    if (row := _corner(picture)[0]) > head[at][0]:
                        pictures.setdefault(f"{unit} {row}", []).append(picture._data())
                for record in _under_header(_sheet_rows(sheet), columns, unit):
                    if pictures:
                        record.fields["decoded image"] = pictures.get(record.place)
                    yield record


def _corner(picture: Any) -> tuple[int, int]:
    cell = getattr(picture.anchor, "_from", None)
    return (cell.row + 1, cell.col) if cell else (0, 0)


def _sheet_rows(sheet: Any) -> Iterator[_Row]:
    if hasattr(sheet, "reset_dimensions"):
        sheet.reset_dimensions()  # some programs declare a wrong size, which would cut the sheet short
    return ((number, [_shown(cell) for cell in row]) for number, row in enumerate(sheet.iter_rows(), 1))


def _shown(cell: Any) -> Any:
    """A cell as it was typed: Excel stores 25% as 0.25, and 007 as 7 with a format."""
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.time) and not value.second:
        return value.isoformat("minutes")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    number = Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)
    shape = re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format or "")
    if not shape:
        return f"{number:f}"
    number = number.scaleb(2).normalize() if shape[3] else number
    whole, _, fraction = f"{number:f}".partition(".")
    fraction = fraction.ljust(len(shape[2] or ""), "0")
    return whole.zfill(len(shape[1])) + ("." if fraction else "") + fraction + shape[3]


def read_arrow(file: Location, columns: Columns) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with file.open() as raw:
        magic = raw.read(6)
        raw.seek(0)
        if magic == b"ARROW1":
            table = pa.ipc.open_file(raw)
            schema, batches = table.schema, map(table.get_batch, range(table.num_record_batches))
        elif magic.startswith(b"PAR1") or file.suffix == ".parquet":
            table = pq.ParquetFile(raw, buffer_size=2**20, pre_buffer=False)
            schema, batches = table.schema_arrow, table.iter_batches(_BATCH_ROWS, use_threads=False)
        else:
            batches = pa.ipc.open_stream(raw)
            schema = batches.schema
        features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features")
        classes = {
            name: feature["names"]
            for name, feature in (features or {}).items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in schema.names
        }
        slices = (b.slice(at, _BATCH_ROWS) for b in batches for at in range(0, len(b), _BATCH_ROWS))
        for number, fields in enumerate(chain.from_iterable(_as_rows(part) for part in slices), 1):
            for name, labels in classes.items():
                fields[name] = labels[fields[name]] if fields[name] in range(len(labels)) else None
            yield Record(f"row {number}", fields)


def _as_rows(batch: Any) -> list[dict[str, Any]]:
    for at, field in enumerate(batch.schema):
        if field.type == "float":  # widened to 64 bits, 0.1 would read 0.10000000149011612
            batch = batch.set_column(at, field.name, batch.column(at).cast("string").cast("double"))
    return list(batch.to_pylist())

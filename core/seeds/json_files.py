"""Records from JSON and JSON Lines, streamed: a list, an object keyed by id, or either inside a wrapper."""

import io
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import IO, Any

from verimill.schemas.errors import VerimillError
from verimill.seeds.columns import Columns, plain
from verimill.seeds.files import MAX_ROW, ROW_TOO_LONG, Location, Record, lines

# Decimal keeps 0.20 as typed. Unlike the streaming parsers, this decoder takes the NaN that pandas writes.
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)
_CHUNK = 2**20
_MAX_WRAPPERS = 3
_WRAPPER = re.compile(r"data|rows|records|items|examples|problems|questions|samples|seeds|train|val.*|test|dev")
_FIRST_NAME = re.compile(r'\{\s*"([^"]{1,99})"')
_GAP = re.compile(r"(?:[\s,\ufeff]+|(?://|```)[^\n]*\n|```\Z)*+")


def read_json(file: Location, columns: Columns, encoding: str) -> Iterator[Record]:
    with file.text(encoding) as text:
        head = text.read(_CHUNK)
    first, _, rest = head[_skip_gap(head, 0) :].partition("\n")
    if file.suffix == ".json":  # which often holds JSON Lines
        by_line = rest.lstrip().startswith("{") and not next(_by_line(io.StringIO(first))).problem
    else:
        by_line = not first.startswith("[") and first.strip() != "{"
    with file.text(encoding) as text:
        yield from _by_line(text) if by_line else _Document(text, columns).records()


def _skip_gap(text: str, start: int) -> int:
    """The position after white space, commas, comments and code fences."""
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _by_line(text: IO[str]) -> Iterator[Record]:
    for number, line in enumerate(lines(text), 1):
        place = f"line {number}"
        if len(line) >= MAX_ROW:
            yield Record(place, {}, ROW_TOO_LONG)
            continue
        start = 0
        # More than one value on a line is what `cat` makes of files without a final line end.
        while (start := _skip_gap(line, start)) < len(line):
            try:
                value, start = _DECODER.raw_decode(line, start)
            except (ValueError, ArithmeticError, RecursionError) as error:
                yield Record(place, {}, _cause(error))
                break
            yield _record(place, value)
            if not isinstance(value, dict):
                break


def _record(place: str, value: Any, key: str | None = None, alone: bool = False) -> Record:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {"messages": value}
    if not isinstance(value, dict):
        return Record(place, {}, "expected a JSON object with a question or an image")
    return Record(place, value, None, key, alone)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "the JSON is nested too deeply" if isinstance(error, RecursionError) else "a number is too large"


class _Document:
    """Steps through the outer lists and objects of a JSON text, decoding one entry at a time."""

    def __init__(self, text: IO[str], columns: Columns) -> None:
        self._text, self._columns = text, columns
        self._buffer, self._at = "", 0
        self._line, self._counted = 1, 0  # `_counted` is the position whose line is `_line`
        self._entries = 0
        self._unknown: Record | None = None

    def records(self) -> Iterator[Record]:
        while opening := self._peek():
            if opening == "[":
                yield from (self._entry(self._take()) for _ in self._members("]"))
                continue
            value, end = self._decode(limit=MAX_ROW if self._starts_with_column() else _CHUNK)
            if _is_columnar(value) and self._columns.asks(value):
                self._at = end
                yield from map(self._entry, _transposed(value))
            elif opening != "{" or (self._columns.is_entry(value) and not self._is_task(value)):
                value = self._take()
                yield self._entry(value, alone=not self._entries and not self._peek())
            else:
                yield from self._search(1)
                if not self._entries and not self._unknown and end:
                    self._unknown = _record("entry 1", value, alone=True)
        if not self._entries and self._unknown:
            yield self._unknown  # so that the message can show its columns

    def _starts_with_column(self) -> bool:
        """Then a long object may be one seed with an embedded image, rather than a wrapper to be streamed."""
        first = _FIRST_NAME.match(self._buffer, self._at)
        return bool(first and self._columns.count_known([first[1]]) and not _WRAPPER.fullmatch(plain(first[1])))

    def _is_task(self, value: dict[str, Any]) -> bool:
        """Whether this is a wrapper whose own `prompt` or `instruction` describes the seeds in it."""
        wrapped = (inner for name, inner in value.items() if _WRAPPER.fullmatch(plain(name)))
        return self._columns.asks(value) and "answer" not in value and any(map(self._holds_entries, wrapped))

    def _search(self, depth: int) -> Iterator[Record]:
        """The seeds in the object at the cursor, which also may hold metadata."""
        keyed = False
        for _ in self._members("}"):
            key = self._take()
            if not isinstance(key, str) or self._peek() != ":":
                raise self._fault('expected a name in quotes and ":"')
            self._at += 1
            opening, deeper = self._peek(), depth < _MAX_WRAPPERS
            if opening == "[":
                yield from self._wrapped_list()
            elif opening == "{" and deeper and not keyed and _WRAPPER.fullmatch(plain(key)):
                yield from self._search(depth + 1)
            else:
                value, end = self._decode()
                if self._columns.is_entry(value) or (keyed and isinstance(value, dict)):
                    keyed, self._at = True, end
                    yield self._entry(value, key)
                elif opening == "{" and deeper and any(map(self._holds_entries, value.values())):
                    yield from self._search(depth + 1)
                else:
                    self._at = end
                    self._note(value)

    def _holds_entries(self, value: Any) -> bool:
        return any(map(self._columns.is_entry, value if isinstance(value, list) else [value]))

    def _wrapped_list(self) -> Iterator[Record]:
        seeds = False
        for _ in self._members("]"):
            value = self._take()
            seeds = seeds or self._columns.is_entry(value)
            if seeds:
                yield self._entry(value)
            else:
                self._note(value)

    def _note(self, value: Any) -> None:
        if isinstance(value, dict) and len(value) >= len(self._unknown.fields if self._unknown else " "):
            self._unknown = _record("entry 1", value)

    def _entry(self, value: Any, key: str | None = None, alone: bool = False) -> Record:
        self._entries += 1
        return _record(f"line {self._line}, entry {self._entries}", value, key, alone)

    def _members(self, closing: str) -> Iterator[None]:
        """Stops with the cursor on each member of the list or object at the cursor."""
        self._at += 1
        while (character := self._peek()) != closing:
            if not character:
                raise self._fault(f'the file ends before its closing "{closing}"; is it cut short?')
            yield
        self._at += 1

    def _peek(self) -> str:
        while True:
            end = _skip_gap(self._buffer, self._at)
            if end < len(self._buffer) - 1000 or not self._fill():  # the margin keeps a comment whole
                self._at = end
                return self._buffer[end : end + 1]

    def _take(self) -> Any:
        value, self._at = self._decode()
        return value

    def _decode(self, limit: int | None = None) -> tuple[Any, int]:
        """The value at the cursor and its end. With a limit, a longer or broken one gives (None, 0)."""
        self._count_lines(self._at)
        while True:
            try:
                return _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if limit and len(self._buffer) - self._at >= limit:
                    return None, 0
                cut = error.pos > len(self._buffer) - 16 or error.msg.startswith("Unterminated")
                if cut and len(self._buffer) - self._at > MAX_ROW:
                    raise self._fault(ROW_TOO_LONG) from error
                if not (cut and self._fill()):
                    if limit:
                        return None, 0
                    self._count_lines(error.pos)
                    raise self._fault(f"not valid JSON ({error.msg.removesuffix(' at')})") from error
            except (ValueError, ArithmeticError, RecursionError) as error:
                raise self._fault(_cause(error)) from error

    def _fill(self) -> bool:
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self._count_lines(self._at)
            self._buffer, self._at, self._counted = self._buffer[self._at :] + more, 0, 0
        return bool(more)

    def _count_lines(self, end: int) -> None:
        self._line += self._buffer.count("\n", self._counted, end)
        self._counted = end

    def _fault(self, cause: str) -> VerimillError:
        return VerimillError(f"line {self._line}: {cause}")


def _is_columnar(value: Any) -> bool:
    """Whether this is a table stored column by column, as pandas' `to_json` does by default."""
    if not isinstance(value, dict) or len(value) < 2:
        return False
    cells = list(value.values())
    return all(isinstance(cell, dict) and cell.keys() == cells[0].keys() for cell in cells)


def _transposed(table: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    return ({name: cells[row] for name, cells in table.items()} for row in next(iter(table.values())))

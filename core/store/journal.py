"""Every reply, stored before anything uses it.

Object stores cannot append, so replies that arrive together are committed as one immutable segment, named by its
number. Runs of small segments are then merged into one named by their range. There is one writer: the run's lock
sees to that.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from verimill.schemas.base import Model
from verimill.schemas.calls import Entry, Reply, Usage
from verimill.store.folder import Folder
from verimill.store.scratch import ScratchMap

_DIRECTORY = "journal"
_TOTALS = "usage.json"
_MERGE_AT = 256  # segments
_MERGE_BYTES = 8 << 20


class _Segment(NamedTuple):
    first: int
    last: int

    @property
    def path(self) -> str:
        return f"{_DIRECTORY}/{self.first:010}-{self.last:010}.jsonl"


class Totals(Model):
    """Usage by model and role, up to a segment. It is a shortcut only: the journal can always rebuild it."""

    through: int = 0
    usage: dict[str, dict[str, Usage]] = {}
    unanswered: Usage = Usage()

    def add(self, entry: Entry) -> None:
        if entry.risk:
            self.unanswered.add(entry.risk)
        if entry.reply:
            roles = self.usage.setdefault(entry.model, {})
            if entry.role not in roles:
                roles[entry.role] = Usage()
            roles[entry.role].add(entry.reply.usage)

    def overall(self) -> Usage:
        total = Usage()
        for roles in self.usage.values():
            for usage in roles.values():
                total.add(usage)
        return total


class Journal:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._replies = ScratchMap()
        self._withdrawn = ScratchMap()
        self.totals = Totals()
        self._loose: list[tuple[_Segment, bytes]] = []
        self._loose_bytes = 0
        self._queue: list[tuple[tuple[Entry, ...], asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None
        self._merger: asyncio.Future[None] | None = None
        segments = _segments(folder)
        for segment, data in zip(segments, folder.read_each([each.path for each in segments]), strict=True):
            self._absorb(segment, _entries(data))

    def get(self, key: str) -> Reply | None:
        stored = self._replies.get(key)
        return Entry.model_validate_json(stored).reply if stored else None

    def withdrew(self, key: str, reply: Reply) -> bool:
        stored = self._withdrawn.get(key)
        was = Entry.model_validate_json(stored).reply if stored else None
        return was is not None and (was.text, was.fault) == (reply.text, reply.fault)

    async def append(self, *entries: Entry) -> None:
        """Returns once the entries are stored."""
        if not entries:
            return
        stored = asyncio.get_running_loop().create_future()
        self._queue.append((entries, stored))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._commit())
        await asyncio.shield(stored)

    async def close(self) -> None:
        for job in (self._writer, self._merger):
            if job:
                await job
        self._merge(self._loose, self.totals.model_dump_json())

    async def _commit(self) -> None:
        while self._queue:
            waiting, self._queue = self._queue, []
            entries = [entry for some, _ in waiting for entry in some]
            lines = list(map(_line, entries))
            segment, data = _Segment(self.totals.through + 1, self.totals.through + 1), b"".join(lines)
            try:
                if self._folder.local:  # quicker than a hop to a thread
                    self._folder.write(segment.path, data, sync=False)
                else:
                    await asyncio.to_thread(self._folder.write, segment.path, data)
            except OSError as error:
                for _, stored in waiting:
                    stored.set_exception(error)
                continue
            self._absorb(segment, zip(entries, lines, strict=True))
            for _, stored in waiting:
                stored.set_result(None)
            self._loose.append((segment, data))
            self._loose_bytes += len(data)
            due = len(self._loose) >= _MERGE_AT or self._loose_bytes >= _MERGE_BYTES
            if due and (self._merger is None or self._merger.done()):
                loose, self._loose, self._loose_bytes = self._loose, [], 0
                self._merger = asyncio.ensure_future(
                    asyncio.to_thread(self._merge, loose, self.totals.model_dump_json())
                )

    def _absorb(self, segment: _Segment, entries: Iterable[tuple[Entry, bytes]]) -> None:
        self.totals.through = segment.last
        lines: dict[str, bytes | None] = {}
        for entry, line in entries:
            self.totals.add(entry)
            if not entry.key:
                continue
            if entry.reply is None:
                self._withdrawn.update([(entry.key, lines.get(entry.key) or self._replies.get(entry.key))])
            lines[entry.key] = line if entry.reply else None
        self._replies.update(lines.items())

    def _merge(self, loose: list[tuple[_Segment, bytes]], totals: str) -> None:
        with suppress(OSError):  # the small segments stay, and lose nothing
            if len(loose) > 1:
                merged = _Segment(loose[0][0].first, loose[-1][0].last)
                self._folder.write(merged.path, b"".join(data for _, data in loose))
                self._folder.delete([segment.path for segment, _ in loose])
            self._folder.write(_TOTALS, totals.encode())


def append_entries(folder: Folder, entries: list[Entry]) -> None:
    """Adds to the journal without reading it."""
    if entries:
        number = max((segment.last for segment in _segments(folder)), default=0) + 1
        folder.write(_Segment(number, number).path, b"".join(map(_line, entries)))


def journal_files(folder: Folder) -> list[str]:
    return [segment.path for segment in _segments(folder)]


def read_totals(folder: Folder) -> Totals:
    """Safe while a run is writing."""
    while True:
        totals = Totals.model_validate_json(folder.read(_TOTALS)) if folder.exists(_TOTALS) else Totals()
        try:
            for segment in _segments(folder):
                if segment.last > totals.through:
                    for entry, _ in _entries(folder.read(segment.path)):
                        totals.add(entry)
        except FileNotFoundError:  # merged while we were reading
            continue
        return totals


def _segments(folder: Folder) -> list[_Segment]:
    """In order, less those that a merge has copied but not yet deleted."""
    names = (re.search(r"/(\d+)-(\d+)\.jsonl$", path) for path in folder.files(_DIRECTORY))
    found = sorted((_Segment(int(name[1]), int(name[2])) for name in names if name), key=lambda s: (s.first, -s.last))
    kept: list[_Segment] = []
    for segment in found:
        if not kept or segment.last > kept[-1].last:
            kept.append(segment)
    return kept


def _line(entry: Entry) -> bytes:
    return entry.model_dump_json(exclude=None if entry.risk else {"risk"}).encode() + b"\n"


def _entries(data: bytes) -> Iterator[tuple[Entry, bytes]]:
    for line in data.splitlines():
        with suppress(ValidationError):  # torn by a power cut: that one call is made again
            yield Entry.model_validate_json(line), line

"""What people have said about samples. Exports and training leave out those marked wrong.

Each mark is a small immutable file, so marking needs no lock, works on object stores and loses nothing in a crash.
Names sort in the order of writing, and a sample's latest mark counts.
"""

import re
import time
import uuid
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, ValidationError

from verimill.schemas.base import Model
from verimill.schemas.errors import VerimillError
from verimill.store.folder import Folder
from verimill.store.run import Run

Verdict = Literal["right", "wrong", "unsure"]

_DIRECTORY = "marks"
_NAME = re.compile(r"/(\d{20})-[0-9a-f]{8}\.json$")


class Mark(Model):
    id: str  # the sample's
    verdict: Verdict | None  # None takes an earlier mark back
    note: str = Field("", max_length=2000)
    audit: bool = False  # the sample was dealt at random, so it counts towards the precision
    row: str = ""  # a digest of the question and answer as they were shown; a backfill may change them
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Marks:
    """Reads each file once, however often it is asked."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._read: dict[str, Mark] = {}

    def current(self) -> dict[str, Mark]:
        """The marks in force, by sample."""
        paths = list(self._files())
        new = [path for path in paths if path not in self._read]
        self._read.update(zip(new, map(self._mark, new, self._folder.read_each(new)), strict=True))
        latest = {self._read[path].id: self._read[path] for path in paths}
        return {name: mark for name, mark in latest.items() if mark.verdict}

    def add(self, mark: Mark) -> None:
        # Past the last mark even if this machine's clock is behind the one that wrote it.
        stamp = max([time.time_ns(), *(stamp + 1 for stamp in self._files().values())])
        self._folder.write(f"{_DIRECTORY}/{stamp:020}-{uuid.uuid4().hex[:8]}.json", mark.model_dump_json().encode())

    def _files(self) -> dict[str, int]:
        return {path: int(name[1]) for path in self._folder.files(_DIRECTORY) if (name := _NAME.search(path))}

    def _mark(self, path: str, data: bytes) -> Mark:
        try:
            return Mark.model_validate_json(data)
        except ValidationError:  # skipping it could let a wrong row into training
            raise VerimillError(f"The mark {self._folder.locate(path)} is damaged. Mend or delete it.") from None


def marked_wrong(run: Run) -> set[str]:
    """The ids of the samples that must not be exported or trained on."""
    return {name for name, mark in Marks(run.folder).current().items() if mark.verdict == "wrong"}

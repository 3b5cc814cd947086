"""The files behind a seed source: one file, a folder or a glob, on disk or in an object store."""

import io
import json
import os
import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from verimill.schemas.errors import VerimillError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")
MAX_ROW = 96 * 2**20  # characters; an image at the byte limit fits, in base64
ROW_TOO_LONG = f"the row is over the limit of {MAX_ROW // 2**20} MiB"


class NoSeeds(VerimillError):
    """A file that can be read but holds nothing like a question."""


class Record(NamedTuple):
    """One entry of a file, under the file's own column names."""

    place: str
    fields: dict[str, Any]
    problem: str | None = None
    key: str | None = None  # its name in a JSON object keyed by id
    alone: bool = False  # the whole file is this one entry
    part: int = 1  # which of its entry's questions it is
    own: Container[str] = ()  # the columns that it does not share with the entry's other questions


@dataclass(frozen=True)
class Location:
    """A file or folder in a file system."""

    store: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def of(cls, address: str) -> "Location":
        return cls(*fsspec.url_to_fs(address))

    @property
    def local(self) -> bool:
        return isinstance(self.store, LocalFileSystem)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(self.store, posixpath.dirname(self.path))

    @property
    def stem(self) -> str:
        return self._split()[0]

    @property
    def suffix(self) -> str:
        """In lower case, and ".jsonl" for "a.jsonl.gz"."""
        return self._split()[1].lower()

    def _split(self) -> tuple[str, str]:
        name = self.name if self.local else self.name.partition("?")[0]
        return posixpath.splitext(posixpath.splitext(name)[0] if infer_compression(name) else name)

    def __truediv__(self, name: str) -> "Location":
        return Location(self.store, posixpath.join(self.path, name))

    def __str__(self) -> str:
        return self.path if self.local else str(self.store.unstrip_protocol(self.path))

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], self.store.open(self.path, "rb", compression="infer"))

    def text(self, encoding: str) -> IO[str]:
        """A byte-order mark overrules `encoding`. Bytes that do not fit are kept, so that their row can be named."""
        with self.open() as raw:
            marked = json.detect_encoding(raw.read(4))
        return io.TextIOWrapper(self.open(), encoding if marked == "utf-8" else marked, "surrogateescape")

    def listing(self) -> tuple[list[str], list[str]]:
        """The names of this folder's subfolders and files, in natural order, without system litter."""
        if self.local:  # fsspec would stat every file, and take a link to a folder for a file
            _, folders, files = next(os.walk(self.path), ("", [], []))
        else:
            _, folders, files = next(iter(self.store.walk(self.path, maxdepth=1)), ("", [], []))
        return _visible(folders), _visible(files)

    def subfolders(self) -> list[str]:
        if not self.local:
            return self.listing()[0]
        try:
            with os.scandir(self.path) as entries:  # without holding the names of a million images
                return _visible([entry.name for entry in entries if entry.is_dir()])
        except OSError:
            return []

    def walk(self) -> Iterator[tuple["Location", list[str]]]:
        """This folder and every one below it, each with the names of its files."""
        waiting, seen = [self], set()
        while waiting:
            folder = waiting.pop()
            real = os.path.realpath(folder.path) if self.local else folder.path
            if real not in seen:  # links can form a loop
                seen.add(real)
                folders, files = folder.listing()
                yield folder, files
                waiting.extend(folder / name for name in reversed(folders))


def _visible(names: list[str]) -> list[str]:
    shown = (name for name in names if name and not name.startswith((".", "~$", "__MACOSX")))
    return sorted(shown, key=natural_order)


def natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def lines(text: IO[str]) -> Iterator[str]:
    """The lines of a file. One over the limit is cut to MAX_ROW characters and never held whole."""
    while line := text.readline(MAX_ROW):
        rest = line
        while len(rest) == MAX_ROW and not rest.endswith("\n"):
            rest = text.readline(MAX_ROW)
        yield line

"""Whole files in a local folder or under an object-store prefix. A file appears complete or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from verimill.schemas.errors import VerimillError

STAGING = ".staging"


class Folder:
    def __init__(self, location: str | os.PathLike[str]) -> None:
        try:
            self.fs, self.root = fsspec.url_to_fs(os.fspath(location))
        except (ImportError, ValueError) as error:
            raise VerimillError(f"Cannot open {location}: {error}") from None
        self.local = isinstance(self.fs, LocalFileSystem)
        self.uri: str = self.root if self.local else self.fs.unstrip_protocol(self.root)

    def locate(self, path: str) -> str:
        return f"{self.uri}/{path}"

    def exists(self, path: str) -> bool:
        self.fs.invalidate_cache()
        return bool(self.fs.exists(self.locate(path)))

    def files(self, directory: str) -> list[str]:
        self.fs.invalidate_cache()
        try:
            found = self.fs.ls(self.locate(directory), detail=False)
        except FileNotFoundError:
            return []
        return sorted(f"{directory}/{path.rpartition('/')[2]}" for path in found)

    def read(self, path: str) -> bytes:
        data: bytes = self.fs.cat_file(self.locate(path))
        return data

    def write(self, path: str, data: bytes, *, sync: bool = True) -> None:
        with self.create(path, sync=sync) as file:
            file.write(data)

    @contextmanager
    def create(self, path: str, *, sync: bool = True) -> Iterator[IO[bytes]]:
        """`sync` makes the file outlast a power cut, not only a killed process."""
        if not self.local:
            file = self.fs.open(self.locate(path), "wb")
            try:
                yield file
            except BaseException:
                file.discard()
                raise
            file.close()
            return
        staged, final = Path(self.root, STAGING, uuid.uuid4().hex), Path(self.root, path)
        for directory in (staged.parent, final.parent):
            directory.mkdir(parents=True, exist_ok=True)
        try:
            with staged.open("wb") as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            staged.replace(final)
        except BaseException:
            staged.unlink(missing_ok=True)
            raise

    def delete(self, paths: list[str]) -> None:
        for path in paths:
            self.fs.rm_file(self.locate(path))

    def read_image(self, name: str) -> bytes:
        return self.read(image_path(name))


def image_path(name: str) -> str:
    return f"images/{name[:2]}/{name}"

"""Whole files in a local folder or under an object-store prefix. A file appears complete or not at all."""

# Each reply and image comes through here, and making a Path costs as much as the system call.
# ruff: noqa: PTH103, PTH105, PTH108, PTH112, PTH123
import io
import os
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from verimill.schemas.errors import VerimillError

STAGING = ".staging"
DRAFTS = "draft"
_AT_ONCE = 32


class Folder:
    def __init__(self, location: str | os.PathLike[str], *, drafting: bool = False) -> None:
        """With `drafting`, new shards go where no outside reader looks."""
        self.drafting = drafting
        try:
            self.fs, self.root = fsspec.url_to_fs(os.fspath(location))
        except ImportError as error:
            extra = " The extra `s3` brings it." if os.fspath(location).startswith("s3") else ""
            raise VerimillError(f"Cannot open {location}: {error}.{extra}") from None
        except ValueError as error:
            raise VerimillError(f"Cannot open {location}: {error}") from None
        self.local = isinstance(self.fs, LocalFileSystem)
        self.uri: str = self.root if self.local else self.fs.unstrip_protocol(self.root)

    def locate(self, path: str) -> str:
        return f"{self.uri}/{path}"

    def exists(self, path: str) -> bool:
        if self.local:  # several times quicker than through fsspec
            return Path(self.locate(path)).exists()
        self.fs.invalidate_cache()
        with _as_os_errors():
            return bool(self.fs.exists(self.locate(path)))

    def files(self, directory: str) -> list[str]:
        self.fs.invalidate_cache()
        try:
            with _as_os_errors():
                found = self.fs.ls(self.locate(directory), detail=False)
        except FileNotFoundError:
            return []
        return sorted(f"{directory}/{path.rpartition('/')[2]}" for path in found)

    def read(self, path: str) -> bytes:
        if self.local:
            with open(self.locate(path), "rb", 0) as file:
                return file.read()
        with _as_os_errors():
            data: bytes = self.fs.cat_file(self.locate(path))
        return data

    def read_each(self, paths: list[str]) -> Iterator[bytes]:
        """In order, and many at once, as an object store is slow to answer."""
        with ThreadPoolExecutor(1 if self.local else _AT_ONCE) as pool:
            for start in range(0, len(paths), _AT_ONCE):
                yield from pool.map(self.read, paths[start : start + _AT_ONCE])

    def write(self, path: str, data: bytes, *, sync: bool = True) -> None:
        if self.local:
            with self.create(path, sync=sync) as file:
                file.write(data)
        else:
            with _as_os_errors():
                self.fs.pipe_file(self.locate(path), data)

    def sync(self) -> None:
        """For many files that were written without `sync`. One call for all is many times quicker."""
        if self.local:
            os.sync()

    def write_new(self, path: str, data: bytes) -> None:
        """Raises FileExistsError for all but one of those who try."""
        with _as_os_errors():
            self.fs.pipe_file(self.locate(path), data, mode="create")

    def move(self, source: str, path: str) -> None:
        if self.local:
            Path(self.root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(self.root, source).replace(Path(self.root, path))
        else:
            with _as_os_errors():
                self.fs.cp_file(self.locate(source), self.locate(path))
            self.delete([source])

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
            with _as_os_errors():
                file.close()
            return
        staged, final = self.locate(f"{STAGING}/{uuid.uuid4().hex}"), self.locate(path)
        for directory in map(os.path.dirname, (staged, final)):
            if not os.path.isdir(directory):
                os.makedirs(directory, exist_ok=True)
        try:
            with open(staged, "wb", io.DEFAULT_BUFFER_SIZE) as file:
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(staged, final)
        except BaseException:
            Path(staged).unlink(missing_ok=True)
            raise

    def delete(self, paths: list[str]) -> None:
        with _as_os_errors():
            if self.local:
                for path in paths:
                    with suppress(FileNotFoundError):
                        os.unlink(self.locate(path))
            elif paths:
                self.fs.rm(list(map(self.locate, paths)))

    def read_image(self, name: str) -> bytes:
        return self.read(image_path(name))


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """An object store's client has errors of its own, for a lost connection or missing credentials."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error) or repr(error)) from error


def image_path(name: str) -> str:
    return f"images/{name[:2]}/{name}"

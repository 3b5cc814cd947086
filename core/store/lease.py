"""The lock on an object store, where nothing notices that a holder has died.

Each holder creates the next numbered file, exclusively, and keeps rewriting it. A file that has not changed for a
whole term is a dead holder's. No two clocks are ever compared.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from verimill.schemas.errors import VerimillError
from verimill.store.folder import Folder

TERM = 30.0  # seconds

_DIRECTORY = "lease"
_FREE = b"free"


@contextmanager
def lease(folder: Folder) -> Iterator[Callable[[], None]]:
    """Raises FileExistsError if it is taken. Yields a check that raises once it has been lost."""
    held, released = _Lease(folder), threading.Event()

    def keep() -> None:
        while not released.wait(TERM / 6):
            with suppress(OSError, VerimillError):  # the holder finds out at its next check
                held.renew()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield held.check
    finally:
        released.set()
        keeper.join()
        with suppress(OSError, VerimillError):  # then it lapses
            held.renew(_FREE)


class _Lease:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._holder, self._turns = folder, uuid.uuid4().hex.encode(), threading.Lock()
        earlier = folder.files(_DIRECTORY)
        if earlier:
            self._outwait(earlier[-1])
        self._path = f"{_DIRECTORY}/{int(earlier[-1].rpartition('/')[2]) + 1 if earlier else 1:010}"
        self._renewed = time.monotonic()
        folder.write_new(self._path, self._holder)
        if folder.files(_DIRECTORY)[-1] != self._path:  # while we waited, others came and tidied our number away
            raise FileExistsError(self._path)
        folder.delete(earlier)

    def check(self) -> None:
        if time.monotonic() - self._renewed > TERM / 2:
            self.renew()

    def renew(self, content: bytes | None = None) -> None:
        with self._turns:
            started, folder = time.monotonic(), self._folder
            if folder.files(_DIRECTORY)[-1:] != [self._path] or not folder.read(self._path).startswith(self._holder):
                raise VerimillError(f"Another verimill process has taken over {folder.uri}, so this one stops.")
            folder.write(self._path, content or b"%s %f" % (self._holder, started))
            self._renewed = started

    def _outwait(self, path: str) -> None:
        try:
            first, lapses = self._folder.read(path), time.monotonic() + TERM
            now = first
            while now == first != _FREE and time.monotonic() < lapses:
                time.sleep(TERM / 30)
                now = self._folder.read(path)
        except FileNotFoundError:  # a newer holder has tidied it away
            raise FileExistsError(path) from None
        if now not in (first, _FREE):
            raise FileExistsError(path)

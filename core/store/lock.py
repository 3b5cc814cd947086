"""One writer for each run folder."""

from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from verimill.schemas.errors import VerimillError
from verimill.store.folder import Folder


@contextmanager
def lock(folder: Folder) -> Iterator[None]:
    if not folder.local:
        raise VerimillError(f"Cannot lock {folder.uri}: a run needs a local folder.")
    held = filelock.FileLock(folder.locate(".lock"), blocking=False)  # the kernel frees it when we die
    try:
        held.acquire()
    except filelock.Timeout:
        raise VerimillError(f"Another verimill process is writing to {folder.uri}. Wait for it, or stop it.") from None
    except OSError as error:
        raise VerimillError(f"Cannot write to {folder.uri}: {error}") from None
    try:
        yield
    finally:
        held.release()

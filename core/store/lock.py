"""One writer for each run folder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import filelock

from verimill.schemas.errors import VerimillError
from verimill.store.folder import Folder
from verimill.store.lease import lease


@contextmanager
def lock(folder: Folder) -> Iterator[Callable[[], None]]:
    """Yields a check that raises if the lock has been lost, as can happen on an object store."""
    with ExitStack() as held:
        try:
            if folder.local:  # the kernel frees it when we die
                held.enter_context(filelock.FileLock(folder.locate(".lock"), blocking=False))
            check = (lambda: None) if folder.local else held.enter_context(lease(folder))
        except OSError as error:
            if isinstance(error, filelock.Timeout) or (isinstance(error, FileExistsError) and not folder.local):
                raise VerimillError(
                    f"Another verimill process is writing to {folder.uri}. Wait for it, or stop it."
                ) from None
            raise VerimillError(f"Cannot write to {folder.uri}: {error}") from None
        yield check

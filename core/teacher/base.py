"""The interfaces on either side of the gateway, and the ways in which a call can end badly."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from verimill.schemas.calls import Fault, R, Reply, Request
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Endpoint


class BadReply(Exception):
    """This one reply cannot be used. It costs its sample, with `fault` as the reason."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault, detail)
        self.fault, self.detail = fault, detail


class Pending(Exception):
    """There is no reply yet, through no fault of the sample. Its seed stays pending."""


class Halt(VerimillError):
    """No further call can succeed until the user changes something."""


class CapReached(Halt):
    """The next call could break a spending cap."""


class Transient(Exception):
    """Worth sending again."""

    def __init__(
        self,
        message: str,
        retry_after: float | None = None,
        status: int | None = None,
        *,
        sent: bool = True,
        hung: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after, self.status, self.sent, self.hung = retry_after, status, sent, hung

    @property
    def unreachable(self) -> bool:
        """Any other call would have failed as well."""
        return not self.sent or self.status in (502, 503)

    @property
    def maybe_billed(self) -> bool:
        """The model may have written a reply that never reached us."""
        return self.sent and self.status in (None, 408, 504)


class Teacher(Protocol):
    async def ask(self, request: Request[R]) -> R:
        """Raises BadReply or Pending."""


@dataclass(frozen=True, slots=True)
class Call:
    """A request that the journal could not answer, with its images rendered."""

    key: str
    request: Request[Any]
    endpoint: Endpoint
    images: list[bytes]

    @property
    def seed(self) -> int:
        # Hashed, because servers give consecutive seeds overlapping samples.
        return int(self.key[:7], 16)


class Backend(Protocol):
    async def complete(self, call: Call) -> Reply:
        """Raises Transient, Halt or Pending."""

    async def close(self) -> None: ...


T = TypeVar("T")


def blocking(job: Coroutine[Any, Any, T]) -> T:
    """Like asyncio.run, but also in a notebook, whose thread has a loop running already."""
    tasks: list[asyncio.Task[T]] = []

    async def run() -> T:
        tasks.append(asyncio.create_task(job))
        return await tasks[0]

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, run()).result()
        except KeyboardInterrupt:  # it reaches only this thread, and the job would go on spending
            for task in tasks:
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise

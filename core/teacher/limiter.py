"""How many requests one endpoint gets, and which go first."""

import asyncio
import heapq
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_WINDOW = 32


class Limiter:
    """A priority semaphore that narrows while most calls fail.

    Scattered failures change nothing here: each such call waits by itself, outside its slot.
    """

    def __init__(self, concurrency: int) -> None:
        self._ceiling = self._limit = concurrency
        self._busy = 0
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._failures: deque[bool] = deque([False] * (_WINDOW // 4), maxlen=_WINDOW)
        self._paused = False
        self._failing_since: float | None = None

    @asynccontextmanager
    async def slot(self, priority: int) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), turn))
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._busy -= 1
                self._admit()

    def succeeded(self) -> None:
        self._failures.append(False)
        self._failing_since = None
        self._limit = min(self._ceiling, self._limit + 1)

    def failed(self, retry_after: float | None) -> None:
        self._failures.append(True)
        self._failing_since = self._failing_since or time.monotonic()
        if self.struggling and not self._paused:
            self._limit = max(1, self._limit // 2)
            self._paused = True
            asyncio.get_running_loop().call_later(retry_after or 1.0, self._resume)

    @property
    def struggling(self) -> bool:
        return sum(self._failures) * 2 > len(self._failures)

    @property
    def outage(self) -> float:
        """Seconds for which every call has failed."""
        return time.monotonic() - self._failing_since if self._failing_since else 0.0

    def open_up(self) -> None:
        """Let every waiting call through at once, so that each can see that the run has stopped."""
        self._ceiling = self._limit = 1 << 30
        self._resume()

    def _resume(self) -> None:
        self._paused = False
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._busy < self._limit and not self._paused:
            turn = heapq.heappop(self._waiting)[2]
            if not turn.cancelled():
                self._busy += 1
                turn.set_result(None)

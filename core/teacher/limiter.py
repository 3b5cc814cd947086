"""How many requests one endpoint gets, and which go first."""

import asyncio
import heapq
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_WINDOW = 32
_FIRST_GUESS = 4000  # tokens a call, until replies say better
_CATCH_UP = 0.05  # seconds by which a timer may be late without slowing the pace


class Limiter:
    """A priority semaphore that spaces calls out, and narrows while most calls fail.

    Scattered failures change nothing here: each such call waits by itself, outside its slot.
    """

    def __init__(
        self, concurrency: int, requests_a_minute: int | None = None, tokens_a_minute: int | None = None
    ) -> None:
        self._ceiling = self._limit = concurrency
        self.busy = 0
        self._request_gap = 60 / requests_a_minute if requests_a_minute else 0
        self._token_gap = 60 / tokens_a_minute if tokens_a_minute else 0
        self._next_request = self._next_token = 0.0
        self._tokens_a_call: float = _FIRST_GUESS
        self._replies = 0
        self._timer: asyncio.TimerHandle | None = None
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        # Refusals come back sooner than replies, so the first wave needs a head start of successes.
        window = max(_WINDOW, concurrency)
        self._failures: deque[bool] = deque([False] * (window // 2), maxlen=window)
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
                self.busy -= 1
                self._admit()

    def succeeded(self, tokens: int) -> None:
        if self._token_gap and tokens:
            # Puts right what this call was charged, and charges the others in flight at the new mean.
            self._replies += 1
            change = (tokens - self._tokens_a_call) / min(self._replies, _WINDOW)
            self._next_token += (tokens - self._tokens_a_call + change * (self.busy - 1)) * self._token_gap
            self._tokens_a_call += change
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
    def backlog(self) -> float:
        """Calls that wait, for each slot."""
        return len(self._waiting) / self._limit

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
        self._request_gap = self._token_gap = self._next_request = self._next_token = 0
        self._resume()

    def _resume(self) -> None:
        self._paused = False
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.busy < self._limit and not self._paused:
            now = time.monotonic()
            if (wait := max(self._next_request, self._next_token) - now) > 0:
                if self._timer:
                    self._timer.cancel()
                self._timer = asyncio.get_running_loop().call_later(wait, self._admit)
                return
            turn = heapq.heappop(self._waiting)[2]
            if not turn.cancelled():
                self._next_request = max(self._next_request, now - _CATCH_UP) + self._request_gap
                self._next_token = max(self._next_token, now - _CATCH_UP) + self._tokens_a_call * self._token_gap
                self.busy += 1
                turn.set_result(None)

"""The way to one endpoint: its limiter, its replicas, and whether it is down."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from verimill.schemas.base import digest
from verimill.schemas.calls import Reply
from verimill.schemas.settings import Endpoint
from verimill.teacher.base import Backend, Call, Transient
from verimill.teacher.limiter import Limiter

_FEW = 3  # failures in a row that are no longer chance
_REST = 5.0  # seconds that a failing replica is left alone
_SILENCE = 120  # seconds without a reply before we mention it
_FIRST_PATIENCE = 60  # seconds, for an endpoint that has never answered and does not say that it is merely busy


@dataclass
class _Replica:
    url: str
    backend: Backend
    failures: int = 0  # in a row
    back_at: float = 0.0  # when one call may try it again

    @property
    def down(self) -> bool:
        return self.failures >= _FEW


class Line:
    def __init__(self, sharing: list[Endpoint], backend: Callable[[Endpoint], Backend]) -> None:
        """Where the roles that share an address differ in a limit, the strictest holds."""

        def strictest(name: str) -> int | None:
            return min(filter(None, (getattr(endpoint, name) for endpoint in sharing)), default=None)

        first = sharing[0]
        self.limiter = Limiter(
            min(endpoint.slots for endpoint in sharing), *map(strictest, ("requests_per_minute", "tokens_per_minute"))
        )
        self._replicas = [_Replica(url, backend(first.model_copy(update={"base_url": url}))) for url in first.urls]
        self.answers = 0
        self._failing: set[str] = set()  # the calls that have failed since the last answer
        self._error: Transient | None = None
        self._heard = time.monotonic()

    async def complete(self, call: Call) -> Reply:
        replica = self._replica_for(call)
        if self.limiter.busy == 1:
            self._heard = time.monotonic()
        try:
            reply = await replica.backend.complete(call)
        except Transient as error:
            if error.status != 429:
                replica.failures += _FEW if error.unreachable or error.hung else 1
                replica.back_at = time.monotonic() + _REST
            self._error = error
            self._failing.add(call.key)
            if not replica.down or all(each.down for each in self._replicas):  # else the others carry on at full width
                self.limiter.failed(error.retry_after)
            raise
        replica.failures, self._heard = 0, time.monotonic()
        self.answers += 1
        self._failing.clear()
        self.limiter.succeeded(reply.usage.tokens)
        return reply

    @property
    def down(self) -> bool:
        """The failures since the last answer are the endpoint's, and not one call's."""
        return bool(self._failing and self._error and (self._error.unreachable or len(self._failing) >= _FEW))

    def out_of_patience(self, patience: float) -> bool:
        if not self.answers and self._error and self._error.status not in (429, 503):
            patience = min(patience, _FIRST_PATIENCE)
        return self.limiter.outage > patience

    @property
    def trouble(self) -> str | None:
        if self._error and (self.limiter.struggling or (self.down and self.limiter.outage > 1)):
            return str(self._error)
        if self.limiter.busy and time.monotonic() - self._heard > _SILENCE:
            return f"no reply has come for over {_SILENCE} s"
        return None

    @property
    def lost_replicas(self) -> list[str]:
        return [replica.url for replica in self._replicas if replica.down and len(self._replicas) > 1]

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.backend.close()

    def _replica_for(self, call: Call) -> _Replica:
        """An image's calls go to one replica, for its prefix cache. Losing a replica moves only that one's images."""
        if len(self._replicas) == 1:
            return self._replicas[0]
        now, group = time.monotonic(), call.request.group or call.key
        fresh = call.key not in self._failing  # one that has just failed needs an answer, not another gamble
        usable = [replica for replica in self._replicas if not replica.down or (fresh and replica.back_at <= now)]
        if usable:
            replica = max(usable, key=lambda replica: digest(group, replica.url))
        else:
            replica = min(self._replicas, key=lambda replica: replica.back_at)
        replica.back_at = now + _REST
        return replica

"""The one door to the models. A run has a single gateway, so its limits and its journal hold across workers."""

import asyncio
import random
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from verimill.evidence.views import render
from verimill.schemas.calls import Entry, R, Reply, Request, Usage
from verimill.schemas.evidence import View
from verimill.schemas.settings import Caps, Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import Journal
from verimill.teacher.base import Backend, BadReply, Call, CapReached, Halt, Pending, Transient
from verimill.teacher.breaker import Breaker
from verimill.teacher.budget import Budget
from verimill.teacher.keys import REASKS, Keys
from verimill.teacher.line import Line
from verimill.teacher.wire import parse

_STRIKES = 8  # against a call that fails while the endpoint answers others
_STOPPED = "the run was stopped"


@dataclass(frozen=True, slots=True)
class Pulse:
    usage: Usage  # of the whole run, earlier attempts included
    waiting: str | None  # what is holding the calls up
    halt: str | None  # why the run must stop
    capped: bool = False  # the halt is a spending cap, and no fault
    lost_replicas: tuple[str, ...] = ()


class Gateway:
    def __init__(
        self,
        folder: Folder,
        endpoints: dict[str, Endpoint],
        *,
        batch: bool = False,
        done: int = 0,
        caps: Caps | None = None,
    ) -> None:
        """`endpoints` is keyed by role; `done` is how many seeds the run has finished."""
        self._folder, self._endpoints, self._batch = folder, endpoints, batch
        self._keys = Keys(endpoints)
        self._journal = Journal(folder)
        self._budget = Budget(caps or Caps(), self._journal.totals, endpoints.values(), batch=batch)
        self._breaker = Breaker(done)
        self._lines: dict[tuple[str, ...], Line] = {}
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        self._faulty: dict[str, str] = {}  # key -> role
        self._halt: str | None = None
        self._capped = False
        self._halted = asyncio.Event()
        self._image = lru_cache(maxsize=256)(folder.read_image)

    async def ask(self, request: Request[R]) -> R:
        for reask in range(REASKS + 1):
            key = self._keys.of(request, reask)
            reply = await self._reply(key, request)
            try:
                parsed = parse(reply, request.shape)
            except BadReply as error:
                fault = error
                if (request.role, fault.fault) == ("student", "truncated"):
                    self._breaker.record(request.role, request.group, None)
                    raise  # a student that rambles is wrong, which is no fault of the set-up
                self._faulty[key] = request.role
                if fault.fault != "malformed":
                    break
            else:
                self._breaker.record(request.role, request.group, None)
                return parsed
        self._breaker.record(request.role, request.group, fault)
        self.stop(self._breaker.cause(publishing=False))
        raise fault

    def pulse(self) -> Pulse:
        lines = self._lines.values()
        waiting = next(filter(None, (line.trouble for line in lines)), None)
        lost = tuple(url for line in lines for url in line.lost_replicas)
        return Pulse(self._journal.totals.overall(), waiting, self._halt, self._capped, lost)

    @property
    def backlog(self) -> float:
        """Calls that wait for each slot, at the endpoint that holds the run up most."""
        return max((line.limiter.backlog for line in self._lines.values()), default=0)

    def widespread_fault(self) -> bool:
        """Call before publishing. If true, the run stops, and no bad reply may stand as a verdict."""
        cause = self._breaker.cause(publishing=True)
        self.stop(cause)
        return cause is not None

    def stop(self, cause: str | None) -> None:
        """Starts no further call. Those in flight are still answered and stored."""
        if cause and not self._halt:
            self._halt = cause
            self._halted.set()
            for line in self._lines.values():
                line.limiter.open_up()

    async def close(self) -> None:
        """Drops the calls in flight."""
        self._halted.set()
        for task in self._in_flight.values():
            task.cancel()
        await asyncio.gather(*self._in_flight.values(), return_exceptions=True)
        for line in self._lines.values():
            await line.close()
        self._lines.clear()
        if self._breaker.cause(publishing=True):
            # Once the user has mended the cause, these must be asked again rather than replayed.
            withdrawals = [Entry(key=key, role=role, model="", reply=None) for key, role in self._faulty.items()]
            await self._journal.append(*withdrawals)
        await self._journal.close()

    def _stored(self, key: str, request: Request[Any]) -> Reply | None:
        reply = self._journal.get(key)
        return None if reply and reply.outgrown(self._endpoints[request.role].reply_limit) else reply

    async def _reply(self, key: str, request: Request[Any]) -> Reply:
        if stored := self._stored(key, request):
            return stored
        if key not in self._in_flight:
            self._go_on()
            task = self._in_flight[key] = asyncio.create_task(self._fetch(key, request))
            task.add_done_callback(lambda _: self._in_flight.pop(key))
        task = self._in_flight[key]
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if task.cancelled():  # by `close`, not by our caller
                raise Pending(self._halt or _STOPPED) from None
            raise

    def _go_on(self) -> None:
        if self._halted.is_set():
            raise Pending(self._halt or _STOPPED)

    async def _fetch(self, key: str, request: Request[Any]) -> Reply:
        endpoint = self._endpoints[request.role]
        line = self._line(endpoint)
        strikes, answers = 0, line.answers
        while True:
            self._go_on()
            try:
                return await self._send(key, request, endpoint, line)
            except Transient as error:
                if line.out_of_patience(endpoint.patience):
                    self.stop(f"Gave up after {line.limiter.outage:.0f} s of failures: {error}")
                if error.status != 429 and (line.answers > answers or not line.down):
                    strikes += 2 if error.hung else 1
                if strikes > _STRIKES:
                    raise Pending(str(error)) from None
                answers = line.answers
                await self._sleep(error.retry_after or random.uniform(0.1, 0.2) * 2**strikes)
            except Halt as error:
                self._capped |= isinstance(error, CapReached) and not self._halt
                self.stop(str(error))
            except OSError as error:
                self.stop(f"Cannot use {self._folder.uri}: {error}")

    async def _send(self, key: str, request: Request[Any], endpoint: Endpoint, line: Line) -> Reply:
        # The slot is held until the reply is stored, so a crash costs at most `concurrency` replies.
        async with line.limiter.slot(request.priority):
            self._go_on()
            call = Call(key, request, endpoint, [await self._render(view) for view in request.views])
            most = await self._budget.reserve(call)
            if self._batch:  # what it has set aside stays so, as no reply comes
                return await line.complete(call)

            async def complete(call: Call) -> Reply:
                self._go_on()  # the wait for the budget may have been long
                return await line.complete(call)

            return await self._budget.pay(call, most, complete, self._journal.append)

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._halted.wait(), seconds)
        except TimeoutError:
            return

    async def _render(self, view: View) -> bytes:
        if self._folder.local and view.whole:
            return self._image(view.image)
        return await asyncio.to_thread(lambda: render(view, self._image(view.image)))

    def _line(self, endpoint: Endpoint) -> Line:
        address = ("batch",) if self._batch else endpoint.address
        if address not in self._lines:
            sharing = [each for each in self._endpoints.values() if each.address == address]
            # Writing a file needs none of an endpoint's limits.
            self._lines[address] = Line(sharing or [Endpoint(model="batch")], self._open)
        return self._lines[address]

    def _open(self, endpoint: Endpoint) -> Backend:
        if self._batch:
            from verimill.teacher.batch import BatchWriter

            return BatchWriter(self._folder)
        if endpoint.embedded:
            from verimill.teacher.embedded import EmbeddedBackend

            return EmbeddedBackend(endpoint)
        from verimill.teacher.endpoint import EndpointBackend

        return EndpointBackend(endpoint)

"""The one door to the models. A run has a single gateway, so its limits and its journal hold across workers."""

import asyncio
import random
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from verimill.evidence.views import render
from verimill.schemas.base import digest
from verimill.schemas.calls import Entry, R, Reply, Request, Usage
from verimill.schemas.evidence import View
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import Journal
from verimill.teacher.base import Backend, BadReply, Call, Halt, Pending, Transient
from verimill.teacher.breaker import Breaker
from verimill.teacher.limiter import Limiter
from verimill.teacher.wire import SYSTEM, parse, strict_schema

_REASKS = 1  # of a malformed reply; a truncated or refused one would only come out the same
_RETRIES = 8  # of a call that fails while the endpoint answers others


@dataclass(frozen=True, slots=True)
class Pulse:
    usage: Usage  # of the whole run, earlier attempts included
    waiting: str | None  # what is holding the calls up
    halt: str | None  # why the run must stop


@dataclass(frozen=True, slots=True)
class _Line:
    backend: Backend
    limiter: Limiter


class Gateway:
    def __init__(self, folder: Folder, endpoints: dict[str, Endpoint], *, batch: bool = False, done: int = 0) -> None:
        """`endpoints` is keyed by role; `done` is how many seeds the run has finished."""
        self._folder, self._endpoints, self._batch = folder, endpoints, batch
        self._identities = {role: digest(endpoint.identity) for role, endpoint in endpoints.items()}
        self._journal = Journal(folder)
        self._breaker = Breaker(done)
        self._lines: dict[tuple[str, ...], _Line] = {}
        self._in_flight: dict[str, asyncio.Task[Reply]] = {}
        self._faulty: dict[str, str] = {}  # key -> role
        self._halt: str | None = None
        self._halted = asyncio.Event()
        self._waiting: str | None = None
        self._image = lru_cache(maxsize=256)(folder.read_image)

    async def ask(self, request: Request[R]) -> R:
        for reask in range(_REASKS + 1):
            key = self._key(request, reask)
            reply = self._journal.get(key) or await self._fetch_once(key, request)
            try:
                parsed = parse(reply, request.shape)
            except BadReply as error:
                fault = error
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
        return Pulse(self._journal.totals.overall(), self._waiting, self._halt)

    def widespread_fault(self) -> bool:
        """Call before publishing. If true, the run stops, and no bad reply may stand as a verdict."""
        cause = self._breaker.cause(publishing=True)
        self.stop(cause)
        return cause is not None

    def stop(self, cause: str | None) -> None:
        if cause and not self._halt:
            self._halt = cause
            self._halted.set()
            for line in self._lines.values():
                line.limiter.open_up()

    async def close(self) -> None:
        for task in self._in_flight.values():
            task.cancel()
        if self._breaker.cause(publishing=True):
            # Once the user has mended the cause, these must be asked again rather than replayed.
            withdrawals = [Entry(key=key, role=role, model="", reply=None) for key, role in self._faulty.items()]
            await self._journal.append(*withdrawals)
        for line in self._lines.values():
            await line.backend.close()
        await self._journal.close()

    def _key(self, request: Request[Any], reask: int) -> str:
        views = [view.model_dump(exclude_defaults=True) for view in request.views]
        prompt = (SYSTEM, views, request.text, strict_schema(request.shape), request.temperature)
        return digest(request.role, self._identities[request.role], prompt, request.branch, reask)

    async def _fetch_once(self, key: str, request: Request[Any]) -> Reply:
        if key not in self._in_flight:
            task = self._in_flight[key] = asyncio.create_task(self._fetch(key, request))
            task.add_done_callback(lambda _: self._in_flight.pop(key))
        return await asyncio.shield(self._in_flight[key])

    async def _fetch(self, key: str, request: Request[Any]) -> Reply:
        endpoint = self._endpoints[request.role]
        failures = 0
        while not self._halt:
            try:
                return await self._send(key, request, endpoint)
            except Transient as error:
                limiter = self._line(endpoint).limiter
                if limiter.outage > endpoint.patience:
                    self.stop(f"Gave up after {limiter.outage:.0f} s of failures: {error}")
                if limiter.struggling:
                    self._waiting = str(error)
                elif error.status != 429:
                    failures += 1
                if failures > _RETRIES:
                    raise Pending(str(error)) from None
                await self._sleep(error.retry_after or random.uniform(0.1, 0.2) * 2**failures)
            except Halt as error:
                self.stop(str(error))
            except OSError as error:
                self.stop(f"Cannot use {self._folder.uri}: {error}")
        raise Pending(self._halt)

    async def _send(self, key: str, request: Request[Any], endpoint: Endpoint) -> Reply:
        line = self._line(endpoint)
        # The slot is held until the reply is stored, so a crash costs at most `concurrency` replies.
        async with line.limiter.slot(request.priority):
            if self._halt:
                raise Pending(self._halt)
            images = [await self._render(view) for view in request.views]
            try:
                reply = await line.backend.complete(Call(key, request, endpoint, images))
            except Transient as error:
                line.limiter.failed(error.retry_after)
                raise
            line.limiter.succeeded()
            self._waiting = None
            entry = Entry(key=key, role=request.role, model=endpoint.model, group=request.group, reply=reply)
            await self._journal.append(entry)
            return reply

    async def _sleep(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self._halted.wait(), seconds)
        except TimeoutError:
            return

    async def _render(self, view: View) -> bytes:
        if self._folder.local and view == View(image=view.image):
            return self._image(view.image)
        return await asyncio.to_thread(lambda: render(view, self._image(view.image)))

    def _line(self, endpoint: Endpoint) -> _Line:
        address = ("batch",) if self._batch else endpoint.address
        if address not in self._lines:
            backend = self._open(endpoint)
            self._lines[address] = _Line(backend, Limiter(endpoint.slots))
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

"""A task's way to the gateway."""

import asyncio
import contextlib
import itertools
import uuid
from collections.abc import AsyncIterator, Callable
from typing import Any

import ray

from verimill.flows.host import Delivery, Visit
from verimill.schemas.calls import R, Request

_COLLECT = 0.002  # seconds for the requests that follow from the same delivery


class Link:
    """A Teacher. It must be `open` to get answers."""

    def __init__(self, actor: Any, batch: int) -> None:
        self._actor, self._visit = actor, Visit(batch, uuid.uuid4().hex)
        self._tickets = itertools.count()
        self._asked: dict[int, tuple[Request[Any], asyncio.Future[Any]]] = {}
        self._unsent: list[int] = []
        self._to_send = asyncio.Event()
        self._life: str | None = None
        self.running_dry = False

    async def ask(self, request: Request[R]) -> R:
        ticket, answer = next(self._tickets), asyncio.get_running_loop().create_future()
        self._asked[ticket] = request, answer
        self._unsent.append(ticket)
        self._to_send.set()
        try:
            outcome: R | Exception = await answer
        finally:
            del self._asked[ticket]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @contextlib.asynccontextmanager
    async def open(self, idle: Callable[[], bool]) -> AsyncIterator[asyncio.Task[None]]:
        """Yields a task that ends if the gateway does. `idle` says if our caller only waits for answers."""
        carrier = asyncio.create_task(self._carry(idle))
        try:
            yield carrier
        finally:
            carrier.cancel()
            await asyncio.wait([carrier])
            self._actor.leave.options(max_task_retries=0).remote(self._visit)  # Ray would print each retry

    async def _carry(self, idle: Callable[[], bool]) -> None:
        ways = [asyncio.create_task(self._send()), asyncio.create_task(self._receive(idle))]
        try:
            with contextlib.suppress(ray.exceptions.ActorDiedError):
                await next(asyncio.as_completed(ways))
        finally:
            for way in ways:
                way.cancel()

    async def _send(self) -> None:
        while await self._to_send.wait():
            await asyncio.sleep(_COLLECT)
            self._to_send.clear()
            tickets, self._unsent = self._unsent, []
            requests = [(ticket, self._asked[ticket][0]) for ticket in tickets if ticket in self._asked]
            self._note(await self._actor.send.remote(self._visit, requests))

    async def _receive(self, idle: Callable[[], bool]) -> None:
        while True:
            delivery: Delivery = await self._actor.receive.remote(self._visit, idle())
            if delivery.closed:
                return
            for ticket, outcome in delivery.answers:
                if ticket in self._asked and not (answer := self._asked[ticket][1]).done():
                    answer.set_result(outcome)
            self._note(delivery.life)
            self.running_dry = delivery.running_dry
            await asyncio.sleep(_COLLECT)

    def _note(self, life: str) -> None:
        if self._life not in (None, life):
            self._unsent = list(self._asked)
            self._to_send.set()
        self._life = life

"""The gateway as a Ray actor, which makes its limiter and journal span all workers.

A Ray call costs more than the HTTP request that it would carry, so requests come, and answers go, in lists.
"""

import asyncio
import contextlib
import gc
import importlib
import itertools
import logging
import os
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel

from verimill.schemas.calls import Request
from verimill.schemas.settings import Endpoint, Settings
from verimill.store.folder import Folder
from verimill.teacher.base import BadReply, Pending
from verimill.teacher.gateway import Gateway, Pulse

Outcome = BaseModel | BadReply | Pending

_LONGEST_WAIT = 0.25  # seconds for a first answer
_LINGER = 0.05  # seconds for more, while the endpoint has other work
# Calls waiting for each slot: enough to last until another task has started, or another worker.
_SHORT, _AMPLE = 1.25, 4
_AT_A_TIME = 16  # requests taken in before the replies that have come get a turn
_BREATH = 0.005  # seconds of that turn, while the endpoint has other work
_PULSES_A_SWEEP = 400  # between garbage collections


class Visit(NamedTuple):
    """One try of one task."""

    batch: int
    name: str


class Delivery(NamedTuple):
    life: str  # changes when the actor is restarted, and has forgotten what it was asked
    answers: list[tuple[int, Outcome]]  # by ticket
    running_dry: bool  # few calls are left waiting for slots
    closed: bool


@dataclass
class _Desk:
    """One task's business."""

    asking: set[asyncio.Task[None]] = field(default_factory=set)
    answers: list[tuple[int, Outcome]] = field(default_factory=list)
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    idle: bool = False


class Host:
    def __init__(self, out: str, settings: Settings, endpoints: dict[str, Endpoint], done: int) -> None:
        self._gateway = Gateway(Folder(out), endpoints, batch=settings.batch, done=done, caps=settings.caps)
        self._has_keys = asyncio.Event()
        self._closed = False
        self._sending = 0  # lists that are still being taken in
        self._pulses = itertools.count(1)
        self._life = uuid.uuid4().hex
        self._desks: dict[Visit, _Desk] = defaultdict(_Desk)
        if not (settings.batch or all(endpoint.embedded for endpoint in endpoints.values())):
            importlib.import_module("verimill.teacher.endpoint")  # now, while the workers are starting too
        # A collection stalls every slot, and only a failed call leaves garbage. A model's tensors cannot wait so long.
        gc.freeze()
        gc.set_threshold(2000 if any(endpoint.embedded for endpoint in endpoints.values()) else 500_000, 10, 10)

    async def send(self, visit: Visit, requests: list[tuple[int, Request[Any]]]) -> str:
        await self._has_keys.wait()
        desk = self._desks[visit]
        self._sending += 1
        for count, (ticket, request) in enumerate(requests, 1):
            asking = asyncio.create_task(self._ask(desk, ticket, request))
            desk.asking.add(asking)
            asking.add_done_callback(desk.asking.discard)
            if count % _AT_A_TIME == 0:
                await asyncio.sleep(_BREATH if self._gateway.backlog >= _SHORT else 0)
        self._sending -= 1
        return self._life

    async def receive(self, visit: Visit, idle: bool) -> Delivery:
        desk = self._desks[visit]
        desk.idle = idle
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(desk.answered.wait(), _LONGEST_WAIT)
            if self._has_backlog(_SHORT):
                await asyncio.sleep(_LINGER)
        answers, desk.answers = desk.answers, []
        desk.answered.clear()
        return Delivery(self._life, answers, not self._has_backlog(_SHORT), self._closed)

    async def leave(self, visit: Visit) -> None:
        """The calls themselves go on, for whoever asks again."""
        for asking in self._desks.pop(visit, _Desk()).asking:
            asking.cancel()

    async def _ask(self, desk: _Desk, ticket: int, request: Request[Any]) -> None:
        try:
            outcome = await self._gateway.ask(request)
        except (BadReply, Pending) as error:
            outcome = error
        except Exception as error:
            logging.getLogger(__name__).exception("A %s call failed", request.role)
            outcome = Pending(f"{type(error).__name__}: {error}")
        desk.answers.append((ticket, outcome))
        desk.answered.set()

    async def pulse(self, keys: dict[str, str]) -> tuple[Pulse, set[Visit]]:
        """Also names the tasks that only wait for replies, if slots will soon be free."""
        # A call goes straight from the driver to this process, on the same machine. Ray would keep a constructor's
        # arguments and a runtime environment in the cluster's store, and logs the latter.
        os.environ.update(keys)
        self._has_keys.set()
        if next(self._pulses) % _PULSES_A_SWEEP == 0:
            gc.collect()
        idle = {visit for visit, desk in self._desks.items() if desk.idle and not self._has_backlog(_AMPLE)}
        return self._gateway.pulse(), idle

    def _has_backlog(self, calls_a_slot: float) -> bool:
        return bool(self._sending) or self._gateway.backlog >= calls_a_slot

    async def widespread_fault(self) -> bool:
        return self._gateway.widespread_fault()

    async def stop(self, cause: str) -> None:
        self._gateway.stop(cause)

    async def close(self) -> None:
        self._closed = True
        await self._gateway.close()

"""A batch goes from stage to stage without waiting for its slowest replies.

A stage hands its stragglers on as it got them. Their calls stay in flight, and the next stage takes those groups
through both, finding the replies in the journal.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from verimill.schemas.base import Model
from verimill.schemas.calls import R, Request
from verimill.schemas.samples import Group
from verimill.tasks.context import Context, Stage
from verimill.tasks.jobs import run_group

_PATIENCE = 0.05  # seconds


class Batch(Model):
    groups: list[Group]
    behind: dict[int, int] = {}  # stages that a group has yet to catch up on, by its place

    def packed(self) -> bytes:
        """A batch travels as bytes, because Prefect walks through every model and list that a task takes or returns."""
        return self.model_dump_json(exclude_defaults=True).encode()


class Leg:
    """One batch in one stage, which is the last of `stages`."""

    def __init__(self, ctx: Context, stages: list[Stage], given: bytes) -> None:
        self._ctx, self._stages, self._given = ctx, stages, given
        self._batch = Batch.model_validate_json(given)
        self._open = set(range(len(self._batch.groups)))
        self._asking: Counter[str] = Counter()  # requests, by group

    @property
    def idle(self) -> bool:
        """Every open group waits for the teacher."""
        return len(self._asking) >= len(self._open)

    async def ask(self, request: Request[R]) -> R:
        self._asking[request.group] += 1
        try:
            return await self._ctx.teacher.ask(request)
        finally:
            self._asking[request.group] -= 1
            if not self._asking[request.group]:
                del self._asking[request.group]

    async def run(self, may_hand_on: Callable[[], float]) -> bytes:
        """Ends early once the open groups only wait, and are no more than that share of the batch."""
        groups = self._batch.groups
        work = asyncio.create_task(self._advance_all())
        only_stragglers = False
        while not (await asyncio.wait([work], timeout=_PATIENCE))[0]:
            were, only_stragglers = only_stragglers, self.idle and len(self._open) <= may_hand_on() * len(groups)
            if were and only_stragglers:
                work.cancel()
                await asyncio.wait([work])
        if self._open:
            untouched = Batch.model_validate_json(self._given).groups
            groups = [untouched[place] if place in self._open else group for place, group in enumerate(groups)]
        return Batch(groups=groups, behind={place: self._owed(place) for place in self._open}).packed()

    def stopped(self) -> bytes:
        for group in self._batch.groups:
            group.pending = "the run was stopped"
        return self._batch.packed()

    def _owed(self, place: int) -> int:
        return 1 + self._batch.behind.get(place, 0)

    async def _advance_all(self) -> None:
        ctx = replace(self._ctx, teacher=self)

        async def advance(place: int, group: Group) -> None:
            await run_group(ctx, self._stages[-self._owed(place) :], group, place)
            self._open.remove(place)

        async with asyncio.TaskGroup() as tasks:
            for place, group in enumerate(self._batch.groups):
                tasks.create_task(advance(place, group))

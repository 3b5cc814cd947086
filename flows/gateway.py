"""The gateway as a Ray actor, which makes its limiter and journal span all workers."""

import contextlib
from collections.abc import Iterator
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verimill.schemas.calls import R, Request
from verimill.schemas.settings import Settings
from verimill.store.folder import Folder
from verimill.teacher.base import BadReply, Pending
from verimill.teacher.gateway import Gateway, Pulse

_CLOSE_LIMIT = 60  # seconds


class _Host:
    def __init__(self, out: str, settings: Settings, done: int) -> None:
        self._gateway = Gateway(Folder(out), settings.endpoints(), batch=settings.batch, done=done)

    async def ask(self, request: Request[R]) -> R | BadReply | Pending:
        try:
            return await self._gateway.ask(request)
        except (BadReply, Pending) as outcome:  # as values: Ray wraps and logs whatever is raised
            return outcome

    async def pulse(self) -> Pulse:
        return self._gateway.pulse()

    async def widespread_fault(self) -> bool:
        return self._gateway.widespread_fault()

    async def close(self) -> None:
        await self._gateway.close()


class SharedGateway:
    """A Teacher that can be passed to any worker."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    async def ask(self, request: Request[R]) -> R:
        outcome: R | BadReply | Pending = await self._actor.ask.remote(request)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def pulse(self) -> Pulse:
        pulse: Pulse = ray.get(self._actor.pulse.remote())
        return pulse

    def widespread_fault(self) -> bool:
        return bool(ray.get(self._actor.widespread_fault.remote()))


@contextlib.contextmanager
def shared_gateway(out: str, settings: Settings, done: int) -> Iterator[SharedGateway]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    embedded = any(endpoint.embedded for endpoint in settings.endpoints().values())
    actor: Any = (
        ray.remote(_Host)
        .options(
            num_cpus=0,
            num_gpus=min(1, ray.cluster_resources().get("GPU", 0)) if embedded else 0,
            scheduling_strategy=here,
            max_concurrency=50_000,
            max_restarts=3,  # it comes back from the journal
            max_task_retries=3,
            enable_task_events=False,
        )
        .remote(out, settings, done)
    )
    try:
        yield SharedGateway(actor)
    finally:
        try:
            ray.get(actor.close.remote(), timeout=_CLOSE_LIMIT)
        finally:
            ray.kill(actor)  # prefect-ray cancels no task, but without the gateway none can spend

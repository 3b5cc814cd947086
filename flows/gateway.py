"""The gateway as a Ray actor, which makes its limiter and journal span all workers."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verimill.flows import vllm
from verimill.flows.cluster import live_nodes
from verimill.schemas.calls import R, Request
from verimill.schemas.settings import Endpoint, Settings
from verimill.store.folder import Folder
from verimill.store.run import Run
from verimill.teacher.base import BadReply, Pending
from verimill.teacher.gateway import Gateway, Pulse

_CLOSE_LIMIT = 60  # seconds


class _Host:
    def __init__(self, out: str, settings: Settings, endpoints: dict[str, Endpoint], done: int) -> None:
        self._gateway = Gateway(Folder(out), endpoints, batch=settings.batch, done=done, caps=settings.caps)
        self._has_keys = asyncio.Event()
        self._closed = False

    async def ask(self, request: Request[R]) -> R | BadReply | Pending:
        await self._has_keys.wait()
        try:
            return await self._gateway.ask(request)
        except (BadReply, Pending) as outcome:  # as values: Ray wraps and logs whatever is raised
            return outcome

    async def pulse(self, keys: dict[str, str]) -> Pulse:
        # A call goes straight from the driver to this process, on the same machine. Ray would keep a constructor's
        # arguments and a runtime environment in the cluster's store, and logs the latter.
        os.environ.update(keys)
        self._has_keys.set()
        return self._gateway.pulse()

    async def widespread_fault(self) -> bool:
        return self._gateway.widespread_fault()

    async def stop(self, cause: str) -> None:
        self._gateway.stop(cause)

    async def closed(self) -> bool:
        return self._closed

    async def close(self) -> None:
        self._closed = True
        await self._gateway.close()


class SharedGateway:
    """A Teacher that can be passed to any worker."""

    def __init__(self, actor: Any, key_names: set[str]) -> None:
        self._actor, self._key_names = actor, key_names

    async def ask(self, request: Request[R]) -> R:
        outcome: R | BadReply | Pending = await self._actor.ask.remote(request)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def pulse(self) -> Pulse:
        """For the driver alone. It also gives a restarted gateway its keys again."""
        keys = {name: os.environ.get(name, "") for name in self._key_names} | {vllm.KEY_NAME: vllm.KEY}
        pulse: Pulse = ray.get(self._actor.pulse.remote(keys))
        return pulse

    def stop(self, cause: str) -> None:
        ray.get(self._actor.stop.remote(cause))

    async def closed(self) -> bool:
        try:
            return bool(await self._actor.closed.remote())
        except ray.exceptions.ActorDiedError:
            return True

    def widespread_fault(self) -> bool:
        return bool(ray.get(self._actor.widespread_fault.remote()))


@contextlib.contextmanager
def shared_gateway(run: Run, settings: Settings, endpoints: dict[str, Endpoint]) -> Iterator[SharedGateway]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    embedded = any(endpoint.embedded for endpoint in endpoints.values())
    actor: Any = (
        ray.remote(_Host)
        .options(
            num_cpus=0,
            num_gpus=min(1, _gpus_here()) if embedded else 0,
            scheduling_strategy=here,
            max_concurrency=50_000,
            max_restarts=10,  # it comes back from the journal
            max_task_retries=10,
            enable_task_events=False,
        )
        .remote(run.folder.uri, settings, endpoints, run.manifest.rows("outcomes"))
    )
    try:
        yield SharedGateway(actor, {endpoint.api_key_env for endpoint in endpoints.values()})
    finally:
        try:
            ray.get(actor.close.remote(), timeout=None if settings.batch else _CLOSE_LIMIT)  # it writes the files
        finally:
            ray.kill(actor)  # prefect-ray cancels no task, but without the gateway none can spend


def _gpus_here() -> float:
    here = ray.get_runtime_context().get_node_id()
    return next(float(node["Resources"].get("GPU", 0)) for node in live_nodes() if node["NodeID"] == here)

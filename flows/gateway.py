"""Starts and stops the run's one gateway."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verimill.flows import vllm
from verimill.flows.cluster import live_nodes
from verimill.flows.host import Host, Visit
from verimill.flows.link import Link
from verimill.schemas.settings import Endpoint, Settings
from verimill.store.run import Run
from verimill.teacher.gateway import Pulse

_CLOSE_LIMIT = 60  # seconds


class SharedGateway:
    """It can be passed to any worker."""

    def __init__(self, actor: Any, key_names: set[str]) -> None:
        self._actor, self._key_names = actor, key_names

    def link(self, batch: int) -> Link:
        return Link(self._actor, batch)

    def pulse(self) -> tuple[Pulse, set[Visit]]:
        """With the tasks that are idle. For the driver alone: it also gives a restarted gateway its keys again."""
        keys = {name: os.environ.get(name, "") for name in self._key_names} | {vllm.KEY_NAME: vllm.KEY}
        pulse: tuple[Pulse, set[Visit]] = ray.get(self._actor.pulse.remote(keys))
        return pulse

    def stop(self, cause: str) -> None:
        ray.get(self._actor.stop.remote(cause))

    def widespread_fault(self) -> bool:
        return bool(ray.get(self._actor.widespread_fault.remote()))


@contextlib.contextmanager
def shared_gateway(run: Run, settings: Settings, endpoints: dict[str, Endpoint]) -> Iterator[SharedGateway]:
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    embedded = any(endpoint.embedded for endpoint in endpoints.values())
    actor: Any = (
        ray.remote(Host)
        .options(
            num_cpus=0,
            num_gpus=min(1, _gpus_here()) if embedded else 0,
            scheduling_strategy=here,
            max_concurrency=1000,
            max_restarts=10,  # it comes back from the journal
            max_task_retries=10,
            enable_task_events=False,
            runtime_env={"env_vars": {"RAY_worker_niceness": "0"}},  # while it waits for a core, slots stay empty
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

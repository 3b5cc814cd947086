"""Joining a Ray cluster, and making sure that all of its nodes can do a run's work."""

import logging
import os
import socket
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verimill.flows.servers import prefect_is_private
from verimill.schemas.errors import VerimillError
from verimill.store.folder import Folder

_NODE_LIMIT = 120  # seconds for a node to start a worker


def join(address: str) -> None:
    if "://" in address:
        raise VerimillError(
            "--ray-address takes the head's HOST:PORT, not a URL. Run verimill on a node of the cluster, so that the "
            "keys stay on one machine; `ray start --address HOST:PORT --num-cpus 0` makes this machine one."
        )
    # A task on a node that lost power fails only when a ping does, which takes 7 minutes by default. Ray's servers
    # drop a client that pings more often than once a minute.
    os.environ.setdefault("RAY_grpc_client_keepalive_time_ms", "65000")
    os.environ.setdefault("RAY_grpc_client_keepalive_timeout_ms", "30000")
    try:
        if address != "auto":  # Ray would keep trying for minutes
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 6379), timeout=10).close()
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise VerimillError(
            f"Cannot join the Ray cluster at {address}: {error}\n"
            "This machine must be one of its nodes, and RAY_AUTH_TOKEN must be the cluster's."
        ) from None


def live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def check_nodes(folder: Folder) -> None:
    """A node that cannot see the run would leave every seed that it gets pending."""
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in live_nodes() if node["NodeID"] != here and node["Resources"].get("CPU")]
    if others and prefect_is_private():
        raise VerimillError("A cluster needs a Prefect server that all of its nodes reach. Set PREFECT_API_URL.")
    looks = {}
    for node in others:
        there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        look = ray.remote(_sees_run).options(num_cpus=0, scheduling_strategy=there)
        looks[node["NodeManagerAddress"]] = look.remote(folder.uri)
    for address, seen in looks.items():
        try:
            problem = None if ray.get(seen, timeout=_NODE_LIMIT) else "there is no run there"
        except ray.exceptions.RayError as error:
            problem = str(getattr(error, "cause", error))
        if problem:
            raise VerimillError(
                f"The node {address} cannot use {folder.uri}: {problem}. Each node needs verimill, and --out must be "
                "on an object store, with credentials on each node, or on a shared mount."
            )


def _sees_run(out: str) -> bool:
    return Folder(out).exists("manifest.json")

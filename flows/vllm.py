"""`--model vllm:NAME`: vLLM servers on the cluster's GPUs, for the length of a run."""

import contextlib
import http.client
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import ray

from verimill.flows.cluster import live_nodes
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import VLLM, Endpoint, Settings, VllmSettings

KEY_NAME = "VERIMILL_VLLM_KEY"
KEY = secrets.token_hex(24)  # the replicas listen on the cluster's network


class _Replica:
    """Holds the GPUs, and keeps one server running on them."""

    def start(self, model: str, options: VllmSettings, key: str) -> str:
        """Returns its URL once it serves."""
        self._host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        with socket.create_server((self._host, 0)) as free:
            self._port = free.getsockname()[1]
        command = [sys.executable, "-P", "-m", "verimill.flows.tethered", options.program, "serve"]
        command += [model.removeprefix(VLLM), f"--served-model-name={model}", f"--host={self._host}"]
        command += [f"--port={self._port}", f"--tensor-parallel-size={max(1, options.gpus)}"]
        command += ["--enable-prompt-tokens-details", *options.arguments]
        self._said: deque[str] = deque(maxlen=12)
        self._served = False
        env = {"VLLM_NO_USAGE_STATS": "1", **os.environ, "VLLM_API_KEY": key}
        keeper = threading.Thread(target=self._keep_running, args=[command, env], daemon=True)
        keeper.start()
        while not self._healthy():
            keeper.join(0.5)
            if not keeper.is_alive():
                raise VerimillError(
                    f"vLLM did not start for {model}. It ended with:\n{''.join(self._said)}".replace(key, "[key]")
                )
        self._served = True
        return f"http://{self._host}:{self._port}/v1"

    def _keep_running(self, command: list[str], env: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        while True:
            with subprocess.Popen(
                command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, errors="replace"
            ) as server:
                self._said.extend(server.stdout or ())
            if not self._served:
                return
            time.sleep(1)  # a dead engine; its images go to the other replicas meanwhile

    def _healthy(self) -> bool:
        try:
            with contextlib.closing(http.client.HTTPConnection(self._host, self._port, timeout=5)) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


@contextlib.contextmanager
def served(settings: Settings, while_loading: Callable[[], None]) -> Iterator[dict[str, Endpoint]]:
    """The roles' endpoints, with the addresses of the replicas that were started for them."""
    endpoints, options = settings.endpoints(), settings.vllm
    models = sorted({endpoint.model for endpoint in endpoints.values() if endpoint.on_vllm})
    if not models:
        yield endpoints
        return
    count = _replicas_each(options, len(models))
    remote: Any = ray.remote(_Replica).options(num_cpus=0, num_gpus=options.gpus)
    actors = {model: [remote.remote() for _ in range(count)] for model in models}
    try:
        starts = {model: [actor.start.remote(model, options, KEY) for actor in actors[model]] for model in models}
        loading = [start for some in starts.values() for start in some]
        while loading:
            while_loading()
            ended, loading = ray.wait(loading, timeout=0.5)
            try:
                ray.get(ended)
            except ray.exceptions.RayTaskError as error:
                raise VerimillError(str(error.cause)) from None
        for role, endpoint in endpoints.items():
            if endpoint.on_vllm:
                first, *others = ray.get(starts[endpoint.model])
                there = {"base_url": first, "replicas": others, "api_key_env": KEY_NAME}
                endpoints[role] = endpoint.model_copy(update=there)
        yield endpoints
    finally:
        for actor in (actor for some in actors.values() for actor in some):
            ray.kill(actor)


def _replicas_each(options: VllmSettings, models: int) -> int:
    if not options.gpus:
        return options.replicas or 1
    # A replica's GPUs must be on one node.
    nodes = [node["Resources"].get("GPU", 0) for node in live_nodes()]
    free = ray.available_resources().get("GPU", 0)
    room = int(min(sum(gpus // options.gpus for gpus in nodes), free // options.gpus)) // models
    if room < (options.replicas or 1):
        raise VerimillError(
            f"vLLM needs {options.gpus} GPU(s) on one node for each of {models * (options.replicas or 1)} replica(s), "
            f"and Ray has {free:g} free. Lower vllm.gpus or vllm.replicas, or name a cluster with --ray-address."
        )
    return options.replicas or room

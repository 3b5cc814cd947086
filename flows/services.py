"""Prefect and Ray for the length of a job: the user's own where there are any, else private ones on loopback."""

import contextlib
import logging
import os
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from verimill.flows.servers import environment, prefect_for_job
from verimill.schemas.errors import VerimillError

SPARE_CPUS = 2  # of those that Ray counts, for the batches that only wait
_CPUS = min(32, max(2, os.cpu_count() or 1)) + SPARE_CPUS

_RAY_TOKEN = secrets.token_hex(32)  # one for the process, as Ray reads it only once
# Workers yield to the gateway; at Ray's 15, any other busy program would starve them. Among the settings below, this
# would hold for the gateway too.
_NICENESS = "5"
_RAY_SETTINGS = {
    # A worker takes seconds to import Prefect: start none on spec, and keep those that ran.
    "prestart_worker_first_driver": False,
    "kill_idle_workers_interval_ms": 0,
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
}


@contextlib.contextmanager
def services(ray_address: str | None = None, *, ray: bool = True) -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(prefix="vm-", ignore_cleanup_errors=True) as scratch,
        prefect_for_job() as wait_for_prefect,
        _ray(Path(scratch), ray_address) if ray else contextlib.nullcontext(),
    ):
        wait_for_prefect()
        yield


@contextlib.contextmanager
def _ray(scratch: Path, address: str | None) -> Iterator[None]:
    import ray

    if ray.is_initialized():
        yield
        return
    if address:
        from verimill.flows.cluster import join

        try:
            with _own_sigterm():
                join(address)
            yield
        finally:
            ray.shutdown()
        return

    # Ray read these switches on import, which a program may have done before it imported us.
    from ray._private import ray_constants, worker

    ray_constants.ENABLE_RAY_CLUSTER = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    # Ray's head probes cloud metadata addresses unless this file is in HOME, and has no switch for it.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    home, ours = str(Path.home()), psutil.Process()
    others = set(ours.children(recursive=True))
    with environment(RAY_AUTH_TOKEN=os.environ.get("RAY_AUTH_TOKEN", _RAY_TOKEN)):
        try:
            with environment(HOME=str(scratch)), _own_sigterm(), _explained():
                ray.init(
                    address="local",
                    num_cpus=_CPUS,
                    include_dashboard=False,
                    object_store_memory=256 << 20,  # tasks pass references, not images
                    runtime_env={
                        "env_vars": {"HOME": home, "RAY_worker_niceness": _NICENESS},
                        "worker_process_setup_hook": "verimill.flows.collect_seldom",
                    },
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=str(scratch),
                    _system_config=_RAY_SETTINGS,
                )
            yield
        finally:
            started = set(ours.children(recursive=True)) - others
            # Ray would give its processes a second to end in good order, though they hold nothing that we keep.
            node, worker._global_node = worker._global_node, None
            ray.shutdown()
            if node:
                node.kill_all_processes(check_alive=False, allow_graceful=False)
            _reap(started)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Ray raises plain ones
        raise VerimillError(
            f"Ray did not start, as can happen on a very busy machine. Rerun. Ray said: {error}"
        ) from None


@contextlib.contextmanager
def _own_sigterm() -> Iterator[None]:
    """`ray.init` replaces the handler, by which Prefect tells a cancelled run from a crashed one."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def _reap(processes: set[psutil.Process]) -> None:
    """Ray's workers and agents outlive `ray.shutdown` by some seconds."""
    deadline = time.monotonic() + 5
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)

"""Prefect and Ray for the length of a job: the user's own where there are any, else private ones on loopback."""

import contextlib
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from verimill.schemas.errors import VerimillError

SPARE_CPUS = 2  # of those that Ray counts, for the batches that only wait
_CPUS = min(32, max(2, os.cpu_count() or 1)) + SPARE_CPUS

_SERVER_START_LIMIT = 180  # seconds; a first start on a slow machine compiles all of Prefect
_RAY_TOKEN = secrets.token_hex(32)  # one for the process, as Ray reads it only once
_PRIVATE = "VERIMILL_PRIVATE_PREFECT"
_RAY_SETTINGS = {
    # A worker takes seconds to import Prefect: start none on spec, and keep those that ran.
    "prestart_worker_first_driver": False,
    "kill_idle_workers_interval_ms": 0,
    "worker_niceness": 0,  # at Ray's 15, any other busy program would idle the endpoint
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
}


@contextlib.contextmanager
def services(ray_address: str | None = None, *, ray: bool = True) -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(prefix="vm-", ignore_cleanup_errors=True) as scratch,
        _prefect(Path(scratch)) as wait_for_prefect,
        _ray(Path(scratch), ray_address) if ray else contextlib.nullcontext(),
    ):
        wait_for_prefect()
        yield


def prefect_is_private() -> bool:
    """The server lives only as long as the job, so nobody can look at it."""
    return _PRIVATE in os.environ


@contextlib.contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _prefect(scratch: Path) -> Iterator[Callable[[], None]]:
    from prefect import settings

    if settings.get_current_settings().api.url:
        _check_prefect(None)
        yield lambda: None
        return

    private = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false", "PREFECT_SERVER_UI_ENABLED": "false"}
    password = f"verimill:{secrets.token_hex(16)}"
    with _environment(**{_PRIVATE: "1"}), prefect_server(scratch, 0, password, private) as wait:
        yield wait


@contextlib.contextmanager
def prefect_server(home: Path, port: int, password: str, env: dict[str, str]) -> Iterator[Callable[[], None]]:
    """A server on loopback, which this process and its children then use. Yields a wait until it serves."""
    from prefect import settings

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise VerimillError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with listener, (home / "prefect.log").open("ab") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "verimill.flows.local_server", str(listener.fileno())],
            env=os.environ
            | {
                "PREFECT_HOME": str(home / "prefect"),
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home}/prefect.db",
                "PREFECT_SERVER_API_AUTH_STRING": password,
            }
            | env,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must leave it up until the flow has said that it stopped
        )
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    with (
        server,
        _environment(PREFECT_API_URL=url, PREFECT_API_AUTH_STRING=password, no_proxy=direct, NO_PROXY=direct),
        settings.temporary_settings({settings.PREFECT_API_URL: url, settings.PREFECT_API_AUTH_STRING: password}),
    ):
        try:
            yield lambda: _check_prefect(home / "prefect.log")
        finally:
            if server.poll() is None:
                _flush_prefect()
            server.kill()


def _check_prefect(log: Path | None) -> None:
    """Our own server's socket is open from the start, so this waits until it serves."""
    from prefect.client.orchestration import get_client

    patience = {"timeout": _SERVER_START_LIMIT if log else 10}
    try:
        with get_client(httpx_settings=patience, sync_client=True) as client:
            client.read_flows(limit=1)
    except Exception as error:
        if log:
            raise VerimillError(f"The local Prefect server did not start: {log.read_text()[-1000:] or error}") from None
        raise VerimillError(f"Cannot use the Prefect server in PREFECT_API_URL: {error}") from None


def _flush_prefect() -> None:
    """Left to interpreter exit, these would wait on a server that is gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=5)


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
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    # Ray's head probes cloud metadata addresses unless this file is in HOME, and has no switch for it.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    home, ours = str(Path.home()), psutil.Process()
    others = set(ours.children(recursive=True))
    with _environment(RAY_AUTH_TOKEN=os.environ.get("RAY_AUTH_TOKEN", _RAY_TOKEN)):
        try:
            with _environment(HOME=str(scratch)), _own_sigterm():
                ray.init(
                    address="local",
                    num_cpus=_CPUS,
                    include_dashboard=False,
                    object_store_memory=256 << 20,  # tasks pass references, not images
                    runtime_env={
                        "env_vars": {"HOME": home},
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
            ray.shutdown()
            _reap(started)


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

"""The Prefect server: the user's own if there is one, else ours, on loopback."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from verimill.schemas.errors import VerimillError

_SERVER_START_LIMIT = 180  # seconds; a first start on a slow machine compiles all of Prefect
_PRIVATE = "VERIMILL_PRIVATE_PREFECT"


class Server(NamedTuple):
    """A Prefect server of our own."""

    process: subprocess.Popen[bytes]
    url: str
    password: str
    log: Path


_STARTED: ContextVar[Server | None] = ContextVar("started", default=None)


def prefect_is_private() -> bool:
    """The server lives only as long as the job, so nobody can look at it."""
    return _PRIVATE in os.environ


@contextlib.contextmanager
def environment(**values: str) -> Iterator[None]:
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
def head_start() -> Iterator[None]:
    """Starts the private Prefect server now, on a core that reading the seeds leaves idle, for the job to take."""
    with contextlib.nullcontext() if os.environ.get("PREFECT_API_URL") else _private_server() as server:
        token = _STARTED.set(server)
        try:
            yield
        finally:
            _STARTED.reset(token)


@contextlib.contextmanager
def _private_server() -> Iterator[Server]:
    env = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false", "PREFECT_SERVER_UI_ENABLED": "false", _PRIVATE: "1"}
    with (
        tempfile.TemporaryDirectory(prefix="vm-", ignore_cleanup_errors=True) as home,
        start_server(Path(home), 0, f"verimill:{secrets.token_hex(16)}", env) as server,
    ):
        yield server


@contextlib.contextmanager
def prefect_for_job() -> Iterator[Callable[[], None]]:
    """Yields a wait until the server serves."""
    from prefect import settings

    if settings.get_current_settings().api.url:
        if unneeded := _STARTED.get():  # the address is in a Prefect profile
            unneeded.process.kill()
        _check_prefect(None)
        yield lambda: None
        return
    with contextlib.ExitStack() as stack:
        stack.enter_context(environment(**{_PRIVATE: "1"}))
        yield stack.enter_context(using(_STARTED.get() or stack.enter_context(_private_server())))


@contextlib.contextmanager
def start_server(home: Path, port: int, password: str, env: dict[str, str]) -> Iterator[Server]:
    """On loopback. This imports no Prefect."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise VerimillError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with listener, (home / "prefect.log").open("ab") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        process = subprocess.Popen(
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
    with process:
        try:
            yield Server(process, url, password, home / "prefect.log")
        finally:
            process.kill()


@contextlib.contextmanager
def using(server: Server) -> Iterator[Callable[[], None]]:
    """Points this process and its children at the server. Yields a wait until it serves."""
    from prefect import settings

    url, password = server.url, server.password
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    with (
        environment(PREFECT_API_URL=url, PREFECT_API_AUTH_STRING=password, no_proxy=direct, NO_PROXY=direct),
        settings.temporary_settings({settings.PREFECT_API_URL: url, settings.PREFECT_API_AUTH_STRING: password}),
    ):
        try:
            yield lambda: _check_prefect(server.log)
        finally:
            if server.process.poll() is None:
                _flush_prefect()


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

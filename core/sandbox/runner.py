"""Runs programs in a pool of Monty processes, which have no files, network or clock."""

import ast
import atexit
import json
import os
import re
import sys
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

from verimill.sandbox.host import Host
from verimill.sandbox.rewrite import compile_program, parse_program
from verimill.sandbox.values import ProgramError, decode, encode, read_message

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontySession, ResourceLimits

RUN_SECONDS = 1.0
SESSION_SECONDS = 20.0
_LIMITS: "ResourceLimits" = {
    "max_feed_duration_secs": RUN_SECONDS,
    "max_memory": 64 << 20,
    "max_recursion_depth": 200,
    "max_suspensions": 2000,
}
_starting = threading.Lock()


@dataclass(frozen=True)
class Run:
    value: Any
    gaps: dict[str, float]  # left less right, for each test of equality between numbers


@dataclass(frozen=True)
class _Sandbox:
    pool: "Monty"
    snapshot: bytes  # a session that has run the prelude: restoring it is cheaper than compiling it again
    library: frozenset[str]
    owner: int  # the process that started the pool


@cache
def _sandbox() -> _Sandbox:
    from pydantic_monty import Monty

    stack = ExitStack()
    atexit.register(stack.close)
    # On the CPU clock, a busy machine cannot make a sound program time out.
    pool = stack.enter_context(Monty(execution_clock="cpu" if sys.platform == "linux" else "wall", request_timeout=120))
    guest = files("verimill.sandbox.guest")
    parts = ("arithmetic", "symbols", "library", "comparisons")
    prelude = "\n".join((guest / f"{part}.py").read_text(encoding="utf-8") for part in parts)
    prelude = re.sub(r"(?m)^from verimill\S* import (?:\([^)]*\)|.*)", "", prelude)
    with _checkout(pool) as session:
        library = session.feed_run(prelude + "\nlist(LIBRARY)")
        session.feed_run("HOST.update(algebra=host_algebra, parse=host_parse)", external_lookup=_functions(Host()))
        return _Sandbox(pool, session.dump(), frozenset(library), os.getpid())


def _checkout(pool: "Monty") -> "MontySession":
    return pool.checkout(limits=_LIMITS, os_policy={"datetime": "call_host"})  # and no host answers


def _functions(host: Host) -> dict[str, Any]:
    return {"host_algebra": host.algebra, "host_parse": host.parse}


class Session:
    """One program, compiled once and run on as many sets of values as needed. Use it in one thread."""

    def __init__(self, program: str | ast.Module, variables: Collection[str]) -> None:
        with _starting:
            self._sandbox = _sandbox()
        if self._sandbox.owner != os.getpid():  # Monty's threads do not survive a fork, so it would hang
            raise RuntimeError("the sandbox was started before this process forked; use the 'spawn' start method")
        tree = parse_program(program) if isinstance(program, str) else program
        self._source, self._taken = compile_program(tree, variables, self._sandbox.library)
        self._host = Host()
        self._stack = ExitStack()
        self._monty: MontySession | None = None
        self._breaches = 0
        self._seconds = 0.0

    @property
    def spent(self) -> bool:
        """Whether more runs would only waste time. One breach is forgiven: an odd value can make a sound loop long."""
        return self._breaches > 1 or self._seconds > SESSION_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()

    def _release(self) -> None:
        self._stack.close()
        self._monty = None

    def run(self, values: Mapping[str, object], granted: Collection[str] = ()) -> Run:
        """`granted` names tests of equality, from an earlier run's gaps, that are to count as true."""
        from pydantic_monty import MontyCrashedError, MontyError

        request = json.dumps([[encode(values[name]) for name in self._taken], list(granted)])
        code = "run(_program, request)"
        if self._monty is None:
            self._monty = self._stack.enter_context(_checkout(self._sandbox.pool))
            self._monty.load_session(self._sandbox.snapshot)
            code = f"{self._source}\n{code}"
        start = time.monotonic()
        try:
            reply = self._monty.feed_run(code, inputs={"request": request}, external_lookup=_functions(self._host))
        except MontyError as error:
            if isinstance(error, MontyCrashedError) or isinstance(error.exception(), TimeoutError | MemoryError):
                self._breaches += 1
                self._release()
                raise ProgramError("the program took too much time or memory") from error
            raise ProgramError(str(error)[:300]) from error
        finally:
            self._seconds += time.monotonic() - start
            if self._host.fault:
                raise self._host.fault
        tree, gaps = read_message(reply)
        return Run(decode(tree), gaps)


def run_program(code: str, variables: Mapping[str, object]) -> Any:
    """The value that `code` assigns to `answer`.

    A rational number comes back as an int or a Fraction, an irrational one as a float, a set as a sorted list
    and an expression as a Symbolic.
    """
    with Session(code, variables) as session:
        return session.run(variables).value

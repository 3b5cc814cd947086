"""The two things that the sandbox may ask of the host: to read an expression, and to do algebra."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache

from verimill.sandbox.notation import parse_math
from verimill.sandbox.values import ProgramError, encode, read_message

ALGEBRA_SECONDS = 3.0  # of CPU, for one request and for all the requests of one session


class _AlgebraProcess:
    """Started on first use, shared by all threads, and replaced when a request kills it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[str] | None = None

    def exchange(self, request: str) -> str:
        """The reply, or nothing if the request broke a limit."""
        with self.lock:
            if self.process is None or self.process.poll() is not None:
                self.close()
                self.process = self._start()
            assert self.process.stdin and self.process.stdout
            try:
                print(request, file=self.process.stdin, flush=True)
                reply: str = self.process.stdout.readline()
            except BaseException:  # an unread reply would go to the next caller
                self.close()
                raise
            if not reply:
                status = self.process.wait()
                self.close()
                if status in (-signal.SIGKILL, -signal.SIGTERM):  # not by its own limits, so no verdict
                    raise OSError("the algebra process was killed; the machine may be out of memory")
            return reply

    def close(self) -> None:
        if self.process is not None:
            with suppress(BrokenPipeError), self.process:
                self.process.kill()
            self.process = None

    @staticmethod
    def _start() -> "subprocess.Popen[str]":
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "verimill.sandbox.algebra_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,  # Ctrl-C must not look like a program that failed
            # No keys, and a fixed hash seed, because the order of sympy's results can depend on it.
            env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONHASHSEED": "0"}
            | {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ},
        )
        assert process.stdout
        if not process.stdout.readline():
            process.communicate()
            raise OSError("the algebra process did not start; check that `import sympy` works")
        return process


_process = _AlgebraProcess()
atexit.register(_process.close)


@lru_cache(maxsize=256)  # branches often solve the same equation
def timed_algebra(request: str) -> tuple[float, str]:
    """The CPU seconds that a request took, and its reply. A reply that starts with "!" is an error."""
    line = _process.exchange(json.dumps(read_message(request)))
    seconds, _, reply = line.partition(" ")
    return (float(seconds), reply) if line else (ALGEBRA_SECONDS, '!"it took too much time or memory"')


class Host:
    """Serves one session, within that session's budget."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.fault: OSError | None = None  # kept here, where a program's `except` cannot swallow it

    def algebra(self, request: str) -> str:
        if self.seconds >= ALGEBRA_SECONDS:
            raise ProgramError("sympy: it took too much time")
        try:
            seconds, reply = timed_algebra(request)
        except OSError as error:
            self.fault = error
            raise
        self.seconds += seconds
        if reply.startswith("!"):
            raise ValueError(f"sympy: {json.loads(reply[1:])}")
        return reply

    @staticmethod
    def parse(text: str) -> str:
        return json.dumps(encode(parse_math(text)))

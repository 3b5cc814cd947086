"""What a command costs, over its whole process tree."""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil

_TICK = 0.05  # seconds; a process's CPU time after its last tick is missed
_TICKS_A_SEARCH = 5


@dataclass(frozen=True)
class Cost:
    started: float  # on the monotonic clock
    seconds: float
    cpu: dict[str, float]  # seconds, by process
    peak: dict[str, float]  # MiB by process, when their sum was highest; shared pages count once

    @property
    def cpu_seconds(self) -> float:
        return sum(self.cpu.values())

    @property
    def peak_mib(self) -> float:
        return sum(self.peak.values())


def cost_of(command: Sequence[object], *, weigh: bool = True, watch: bool = True, **options: Any) -> Cost:
    """Runs it, and exits with its output if it fails. The tree is sampled, as `getrusage` misses Ray's workers.

    Without `weigh`, memory is not read, which itself takes a good part of a core. Without `watch`, only time
    is measured, and an endpoint in this process is never held up.
    """
    cpu: dict[psutil.Process, float] = {}
    names: dict[psutil.Process, str] = {}
    peak: dict[psutil.Process, float] = {}
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
        tree = {root := psutil.Process(child.pid)}
        if not watch:
            child.wait()
        for tick in itertools.count():
            searching, memory = tick % _TICKS_A_SEARCH == 0, {}
            with contextlib.suppress(psutil.Error):
                tree.update(root.children(recursive=True) if searching else ())
            for process in list(tree):
                try:
                    cpu[process] = sum(process.cpu_times()[:2])
                    if searching and process.status() != psutil.STATUS_ZOMBIE:
                        names[process] = f"{process.pid} {process.name()}"
                        memory[process] = process.memory_full_info().pss / 2**20 if weigh else 0
                except psutil.Error:
                    tree.remove(process)
            peak = max(peak, memory, key=lambda each: sum(each.values()))
            if child.poll() is not None:
                break
            time.sleep(_TICK)
        seconds = time.monotonic() - started
        if child.returncode:
            output.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()[-3000:]}")
    by_name = ({names.get(key, str(key.pid)): value for key, value in each.items()} for each in (cpu, peak))
    return Cost(started, seconds, *by_name)

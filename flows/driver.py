"""The driver: a window of overlapping batches, published oldest first."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from prefect_ray import RayTaskRunner

from verimill.flows.host import Visit
from verimill.flows.services import SPARE_CPUS
from verimill.flows.stages import Shared, advance, write_batch
from verimill.schemas.samples import Group
from verimill.schemas.status import Progress
from verimill.store.run import Run
from verimill.store.status import seed_counts
from verimill.tasks.batches import Pass, next_batch
from verimill.tasks.quota import Quota
from verimill.tasks.relay import Batch
from verimill.tasks.write import Written
from verimill.teacher.base import Halt

_SEEDS_A_SLOT = 4  # in each batch, unless the job is small or quick
_SMALL_BATCH = 16  # seeds whose OCR repays the start of a worker
_LARGE_BATCH = 2048
_BATCH_TIME = 10  # seconds of a quick job, beside which its Prefect tasks cost little
_MOST_CORES = 64
_PULSE = 0.25  # seconds
_SETTLE_LIMIT = 15  # seconds; Prefect's runner kills a cancelled run after 30


@dataclass(eq=False)
class _Batch:
    number: int
    seeds: int
    priority: int
    groups: Any  # packed, or the future of its latest task
    tasks: int = 0  # started so far
    running: bool = False


@dataclass
class Driver:
    run: Run
    runner: RayTaskRunner[Any]
    shared: Shared
    quota: Quota
    report: Callable[[Progress], None]
    waiting: Counter[str] = field(default_factory=Counter)  # seeds, by what they wait for
    capped: str | None = None
    _window: deque[_Batch] = field(default_factory=deque)
    _batches: int = 0
    _groups: int = 0
    _total: int = 0
    _cores: int = 0  # for batches: each takes a worker process, so this is how many OCR can use
    _share: int = 0  # of the pass's seeds, for each core
    _started: float = 0
    _written: int = 0  # seeds, since `_started`
    _next_pulse: float = 0
    _idle: set[Visit] = field(default_factory=set)  # tasks that left both their core and some slots unused
    _still_idle: set[int] = field(default_factory=set)  # batches whose task did so at two pulses in a row
    _halt: str | None = None

    def work_off(self, work: Pass) -> bool:
        """False if it had to leave something undone. Raises Halt on a fault."""
        counts = seed_counts(self.run)
        self._total = counts.total - counts.invalid
        self._cores = min(_MOST_CORES, max(2, int(ray.cluster_resources().get("CPU", 0)) - SPARE_CPUS))
        self._share = max(_SMALL_BATCH, -(-counts.pending // self._cores))
        self._started, self._written = time.monotonic(), 0
        with contextlib.closing(work.groups):
            self._fill(work)
            while self._window:
                self._move_on(work)
                self._publish_oldest(work)
                if time.monotonic() > self._next_pulse or not self._window:
                    self._take_pulse()
                self._fill(work)
        if self._halt and not (self.capped or self.quota.full):
            raise Halt(self._halt)
        return not (self.waiting or self._halt or self.quota.full)

    def settle(self) -> None:
        """With the gateway gone, running tasks end within seconds. That lets each tell the dashboard so."""
        if running := list(self._running()):
            ray.wait(running, num_returns=len(running), timeout=_SETTLE_LIMIT, fetch_local=False)

    def _running(self) -> dict[Any, _Batch]:
        return {batch.groups.wrapped_future: batch for batch in self._window if batch.running}

    def _fill(self, work: Pass) -> None:
        while not self._halt and self._has_room():
            size = self._batch_size()
            groups = next_batch(work.groups, size) if size > 0 else []
            if not groups:
                return
            self._start_stage(self._open(groups), work)

    def _has_room(self) -> bool:
        running = self._running().values()
        free = self._cores if self._next_pulse else self._cores - 1  # until its first pulse, the gateway is starting
        busy = sum(batch.number not in self._still_idle for batch in running)
        return (
            (len(running) < free or busy < free - 1)  # a worker that is starting must leave the gateway a core
            and len(running) < 2 * (self._cores + SPARE_CPUS)  # each takes half a CPU
            # Finished batches queue behind a slow one, up to a bound that keeps memory flat.
            and len(self._window) < 4 * (self._cores + SPARE_CPUS)
        )

    def _batch_size(self) -> int:
        settings = self.shared.settings
        size = _SEEDS_A_SLOT * max(endpoint.slots for endpoint in settings.endpoints().values())
        if not settings.caps.model_dump(exclude_none=True):  # a cap leaves the open batches paid for but unwritten
            size = max(size, min(_LARGE_BATCH, int(_BATCH_TIME * self._written / (time.monotonic() - self._started))))
        size = min(size, self._share)
        if self.quota.target is None:
            return size
        # Start no more seeds than the yield so far says are needed. The first guess is on the hopeful side.
        rows_a_seed = (self.quota.rows + settings.evolve.keep) / (self.run.manifest.rows("outcomes") + 1)
        needed = -int((self.quota.rows - self.quota.target) // rows_a_seed)
        return min(size, needed - self.waiting.total() - sum(batch.seeds for batch in self._window))

    def _open(self, groups: list[Group]) -> _Batch:
        self._batches += 1
        seeds = sum(len(group.works) for group in groups)
        self._window.append(_Batch(self._batches, seeds, self._groups, Batch(groups=groups).packed()))
        self._groups += len(groups)
        return self._window[-1]

    def _move_on(self, work: Pass) -> None:
        """Waits a little for a task to end. The next starts only then, as Ray would start a new worker for it."""
        running = self._running()
        for ended in ray.wait(list(running), timeout=_PULSE, fetch_local=False)[0]:
            batch = running[ended]
            batch.running = False
            try:
                batch.groups.result()
            except Exception as error:
                raise Halt(f"Batch {batch.number} failed: {str(error).strip() or repr(error)}") from error
            if batch.tasks < len(work.stages):
                self._start_stage(batch, work)

    def _start_stage(self, batch: _Batch, work: Pass) -> None:
        name, stages = list(work.stages)[batch.tasks], list(work.stages.values())[: batch.tasks + 1]
        last = len(stages) == len(work.stages)
        self._submit(
            advance.with_options(name=name), batch, name=name, stages=stages, last=last, priority=batch.priority
        )

    def _submit(self, task: Any, batch: _Batch, **parameters: Any) -> None:
        common = {"number": batch.number, "shared": self.shared, "batch": batch.groups}
        batch.groups, batch.running = self.runner.submit(task, common | parameters), True
        batch.tasks += 1

    def _publish_oldest(self, work: Pass) -> None:
        while self._window and not (oldest := self._window[0]).running:
            if oldest.tasks > len(work.stages):
                self._publish(self._window.popleft())
            elif self.quota.full:
                self._window.popleft()
            else:
                version, distrust = self.run.manifest.version, self.shared.gateway.widespread_fault()
                self._submit(write_batch, oldest, version=version, quota=self.quota, distrust=distrust)

    def _publish(self, batch: _Batch) -> None:
        written: Written = batch.groups.result()
        if written.shards:
            self.run.publish(written.shards)
        self.quota = written.quota
        self.waiting += written.pending
        self._written += batch.seeds
        if self.quota.full:  # the calls in flight are paid for, so they are stored for a higher target
            self.shared.gateway.stop("the target is reached")

    def _take_pulse(self) -> None:
        self.run.check_lock()
        (pulse, idle), manifest = self.shared.gateway.pulse(), self.run.manifest
        self._next_pulse = time.monotonic() + _PULSE
        self._idle, self._still_idle = idle, {visit.batch for visit in idle & self._idle}
        self._halt, self.capped = pulse.halt, pulse.halt if pulse.capped else None
        activity = "Stopping" if pulse.halt else f"Paused: {pulse.waiting}" if pulse.waiting else "Working"
        if pulse.lost_replicas and activity == "Working":
            activity = f"Working without {', '.join(pulse.lost_replicas)}"
        self.report(Progress(activity, manifest.rows("outcomes"), self._total, manifest.rows("sft"), pulse.usage))

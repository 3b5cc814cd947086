"""The driver: a window of overlapping batches, published oldest first."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ray
from prefect_ray import RayTaskRunner

from verimill.flows.services import SPARE_CPUS
from verimill.flows.stages import Shared, advance, write_batch
from verimill.schemas.samples import Group
from verimill.schemas.status import Progress
from verimill.store.run import Run
from verimill.store.status import seed_counts
from verimill.tasks.batches import Pass, next_batch
from verimill.tasks.context import Stage
from verimill.tasks.quota import Quota
from verimill.tasks.relay import Batch
from verimill.tasks.write import Written
from verimill.teacher.base import Halt

_SEEDS_A_SLOT = 4  # in each batch, unless the job is small or quick
_SMALL_BATCH = 16  # seeds whose OCR repays the start of a worker
_LARGE_BATCH = 2048
_BATCH_TIME = 5  # seconds of a quick job, beside which its Prefect tasks cost little
_MOST_CORES = 64
_AMPLE = 1.5  # calls waiting for each slot, which last until another batch has started
_POLL = 0.25  # seconds
_SETTLE_LIMIT = 15  # seconds; Prefect's runner kills a cancelled run after 30


@dataclass(eq=False)
class _Batch:
    number: int
    seeds: int
    futures: list[Any]  # of its tasks, each of which waits for the one before

    @property
    def reference(self) -> Any:
        return self.futures[-1].wrapped_future

    @property
    def ready(self) -> bool:
        return _ended(self.futures[-1])


def _ended(future: Any) -> bool:
    return bool(ray.wait([future.wrapped_future], timeout=0, fetch_local=False)[0])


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
    _idle: set[int] = field(default_factory=set)  # batches that leave both their core and some slots unused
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
                oldest = self._window[0]
                self._wait(oldest, work)
                if not self.quota.full:
                    self._write(oldest, work)
                self._window.popleft()
                self._take_pulse()
                self._fill(work)
        if self._halt and not (self.capped or self.quota.full):
            raise Halt(self._halt)
        return not (self.waiting or self._halt or self.quota.full)

    def settle(self) -> None:
        """With the gateway gone, running tasks end within seconds. That lets each tell the dashboard so."""
        running = []
        for batch in self._window:
            unfinished = [future.wrapped_future for future in batch.futures if not _ended(future)]
            running += unfinished[:1]
            for queued in reversed(unfinished[1:]):
                ray.cancel(queued)
        if running:
            ray.wait(running, num_returns=len(running), timeout=_SETTLE_LIMIT, fetch_local=False)

    def _fill(self, work: Pass) -> None:
        while not self._halt and self._has_room():
            size = self._batch_size()
            groups = next_batch(work.groups, size) if size > 0 else []
            if not groups:
                return
            self._submit(groups, work.stages)

    def _has_room(self) -> bool:
        working = self._working()
        return (
            sum(batch.number not in self._idle for batch in working) < self._cores
            and len(working) < 2 * (self._cores + SPARE_CPUS) - 1  # each takes half a CPU, and writing needs a place
            # Finished batches queue behind a slow one, up to a bound that keeps memory flat.
            and len(self._window) < 4 * (self._cores + SPARE_CPUS)
        )

    def _submit(self, groups: list[Group], stages: dict[str, Stage]) -> None:
        self._batches += 1
        batch = _Batch(self._batches, sum(len(group.works) for group in groups), [])
        self._window.append(batch)
        given: Any = Batch(groups=groups).packed()
        common = {"number": batch.number, "priority": self._groups, "shared": self.shared}
        for count, name in enumerate(stages, 1):
            own = {"name": name, "stages": list(stages.values())[:count], "last": count == len(stages), "batch": given}
            given = self.runner.submit(advance.with_options(name=name), common | own)
            batch.futures.append(given)
        self._groups += len(groups)

    def _write(self, batch: _Batch, work: Pass) -> None:
        common = {"number": batch.number, "version": self.run.manifest.version, "shared": self.shared}
        own = {"quota": self.quota, "distrust": self.shared.gateway.widespread_fault(), "batch": batch.futures[-1]}
        batch.futures.append(self.runner.submit(write_batch, common | own))
        self._wait(batch, work)
        try:
            written: Written = batch.futures[-1].result()
        except Exception as error:
            cause = next(_failures(batch), error)  # later tasks only say that an earlier one failed
            raise Halt(f"Batch {batch.number} failed: {str(cause).strip() or repr(cause)}") from cause
        if written.shards:
            self.run.publish(written.shards)
        self.quota = written.quota
        self._written += batch.seeds
        self.waiting += written.pending
        if self.quota.full:  # the calls in flight are paid for, so they are stored for a higher target
            self.shared.gateway.stop("the target is reached")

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

    def _working(self) -> list[_Batch]:
        return [batch for batch in self._window if not batch.ready]

    def _wait(self, batch: _Batch, work: Pass) -> None:
        while not batch.ready:
            self._take_pulse()
            self._fill(work)
            ray.wait([each.reference for each in {*self._working(), batch}], timeout=_POLL, fetch_local=False)

    def _take_pulse(self) -> None:
        self.run.check_lock()
        (pulse, idle), manifest = self.shared.gateway.pulse(), self.run.manifest
        self._idle = idle if pulse.backlog < _AMPLE else set()
        self._halt, self.capped = pulse.halt, pulse.halt if pulse.capped else None
        activity = "Stopping" if pulse.halt else f"Paused: {pulse.waiting}" if pulse.waiting else "Working"
        if pulse.lost_replicas and activity == "Working":
            activity = f"Working without {', '.join(pulse.lost_replicas)}"
        self.report(Progress(activity, manifest.rows("outcomes"), self._total, manifest.rows("sft"), pulse.usage))


def _failures(batch: _Batch) -> Iterator[Exception]:
    for future in batch.futures:
        try:
            future.result()
        except Exception as error:
            yield error

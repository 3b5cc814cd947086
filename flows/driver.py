"""The driver: a window of overlapping batches, published oldest first."""

import contextlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ray
from prefect_ray import RayTaskRunner

from verimill.flows.stages import GROUPS, Shared, advance, write_batch
from verimill.schemas.samples import Group
from verimill.schemas.status import Progress
from verimill.store.run import Run
from verimill.store.status import seed_counts
from verimill.tasks.batches import Pass, next_batch
from verimill.tasks.context import Stage
from verimill.tasks.quota import Quota
from verimill.tasks.write import Written
from verimill.teacher.base import Halt

_SEEDS_A_SLOT = 4  # in each batch
_MOST_AT_WORK = 64  # batches
_POLL = 0.5  # seconds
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
    _at_work: int = 0
    _halt: str | None = None

    def work_off(self, work: Pass) -> bool:
        """False if it had to leave something undone. Raises Halt on a fault."""
        counts = seed_counts(self.run)
        self._total = counts.total - counts.invalid
        # Each takes a worker process, so this is also how many cores OCR can use.
        self._at_work = min(_MOST_AT_WORK, max(3, int(ray.cluster_resources().get("CPU", 0))))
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
        # Finished batches queue behind a slow one without taking a place, up to a bound that keeps memory flat.
        while not self._halt and len(self._window) < 4 * self._at_work and len(self._working()) < self._at_work:
            size = self._batch_size()
            groups = next_batch(work.groups, size) if size > 0 else []
            if not groups:
                return
            self._submit(groups, work.stages)

    def _submit(self, groups: list[Group], stages: dict[str, Stage]) -> None:
        self._batches += 1
        batch = _Batch(self._batches, sum(len(group.works) for group in groups), [])
        self._window.append(batch)
        given: Any = GROUPS.dump_json(groups, exclude_defaults=True)
        common = {"number": batch.number, "priority": self._groups, "shared": self.shared}
        for name, stage in stages.items():
            own = {"name": name, "stage": stage, "batch": given}
            given = self.runner.submit(advance.with_options(name=name), common | own)
            batch.futures.append(given)
        self._groups += len(groups)

    def _write(self, batch: _Batch, work: Pass) -> None:
        common = {"number": batch.number, "version": self.run.manifest.version, "shared": self.shared}
        batch.futures.append(
            self.runner.submit(write_batch, common | {"quota": self.quota, "batch": batch.futures[-1]})
        )
        self._wait(batch, work)
        try:
            written: Written = batch.futures[-1].result()
        except Exception as error:
            cause = next(_failures(batch), error)  # later tasks only say that an earlier one failed
            raise Halt(f"Batch {batch.number} failed: {str(cause).strip() or repr(cause)}") from cause
        if written.shards:
            self.run.publish(written.shards)
        self.quota = written.quota
        self.waiting += written.pending
        if self.quota.full:  # the calls in flight are paid for, so they are stored for a higher target
            self.shared.gateway.stop("the target is reached")

    def _batch_size(self) -> int:
        settings = self.shared.settings
        size = _SEEDS_A_SLOT * max(endpoint.slots for endpoint in settings.endpoints().values())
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
        pulse, manifest = self.shared.gateway.pulse(), self.run.manifest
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

"""The flow behind every job that makes data: a window of overlapping batches, published oldest first."""

import contextlib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import ray
from prefect import flow
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options

from verimill.flows.gateway import shared_gateway
from verimill.flows.services import WORKERS
from verimill.flows.stages import GROUPS, Shared, advance, write_batch
from verimill.schemas.samples import Group
from verimill.schemas.settings import Settings
from verimill.schemas.status import Progress
from verimill.store.run import Run
from verimill.store.status import seed_counts
from verimill.tasks.batches import next_batch, pending_groups
from verimill.tasks.jobs import JOBS
from verimill.tasks.quota import Quota
from verimill.tasks.rounds import seed_next_round
from verimill.tasks.write import Written
from verimill.teacher.base import Halt

_SEEDS_A_SLOT = 4  # in each batch
_POLL = 0.5  # seconds


# Prefect stores a flow's parameters and copies the flow into every task, so the held run travels beside it.
_CALLER: ContextVar[tuple[Run, Callable[[Progress], None]]] = ContextVar("caller")


def build(run: Run, settings: Settings, report: Callable[[Progress], None]) -> Counter[str]:
    """Works off the run's pending seeds. Returns those left, by what they wait for; raises Halt on a fault."""
    token = _CALLER.set((run, report))
    try:
        with remote_options(num_cpus=0.5, max_retries=3):  # mostly waiting; unbounded, Ray retries OOM for ever
            return _job.with_options(name=f"verimill-{run.manifest.job}")(run.folder.uri, settings)
    finally:
        _CALLER.reset(token)


@flow(task_runner=RayTaskRunner(), persist_result=False)
def _job(out: str, settings: Settings) -> Counter[str]:
    return _drive(out, settings)


def _drive(out: str, settings: Settings) -> Counter[str]:
    run, report = _CALLER.get()
    with shared_gateway(out, settings, run.manifest.rows("outcomes")) as gateway:
        driver = _Driver(run, Shared(run.manifest.job, out, settings, gateway), Quota.of(run, settings), report)
        driver.work_off()
        while not (driver.waiting or driver.quota.full) and seed_next_round(run, settings):
            driver.work_off()
        return driver.waiting


@dataclass(eq=False)
class _Batch:
    number: int
    seeds: int
    future: Any  # of its latest task

    @property
    def ready(self) -> bool:
        return bool(ray.wait([self.future.wrapped_future], timeout=0)[0])


@dataclass
class _Driver:
    run: Run
    shared: Shared
    quota: Quota
    report: Callable[[Progress], None]
    waiting: Counter[str] = field(default_factory=Counter)
    window: deque[_Batch] = field(default_factory=deque)
    batches: int = 0
    groups: int = 0
    total: int = 0
    halt: str | None = None

    def work_off(self) -> None:
        counts = seed_counts(self.run)
        self.total = counts.total - counts.invalid
        with contextlib.closing(pending_groups(self.run)) as groups:
            self._fill(groups)
            while self.window and not self.quota.full:
                oldest = self.window[0]
                self._wait(oldest, groups)
                version = self.run.manifest.version
                oldest.future = write_batch.submit(oldest.number, version, self.shared, self.quota, oldest.future)
                self._wait(oldest, groups)
                self._publish(self.window.popleft().future.result())
                self._fill(groups)
        if self.halt:
            raise Halt(self.halt)

    def _fill(self, groups: Iterator[Group]) -> None:
        # Finished batches queue behind a slow one without taking a place, up to a bound that keeps memory flat.
        while not self.halt and len(self.window) < 4 * WORKERS and len(self._working()) < WORKERS:
            size = self._batch_size()
            batch = next_batch(groups, size) if size > 0 else []
            if not batch:
                return
            self.batches += 1
            future: Any = GROUPS.dump_json(batch, exclude_defaults=True)
            for stage in JOBS[self.shared.job]:
                future = advance.with_options(name=stage).submit(stage, self.batches, self.groups, self.shared, future)
            self.groups += len(batch)
            self.window.append(_Batch(self.batches, sum(len(group.works) for group in batch), future))

    def _batch_size(self) -> int:
        settings = self.shared.settings
        size = _SEEDS_A_SLOT * max(endpoint.slots for endpoint in settings.endpoints().values())
        if self.quota.target is None:
            return size
        # Start no more seeds than the yield so far says are needed. The first guess is on the hopeful side.
        rows_a_seed = (self.quota.rows + settings.evolve.keep) / (self.run.manifest.rows("outcomes") + 1)
        needed = -int((self.quota.rows - self.quota.target) // rows_a_seed)
        return min(size, needed - self.waiting.total() - sum(batch.seeds for batch in self.window))

    def _working(self) -> list[_Batch]:
        return [batch for batch in self.window if not batch.ready]

    def _wait(self, batch: _Batch, groups: Iterator[Group]) -> None:
        while not batch.ready:
            self._take_pulse()
            self._fill(groups)
            ray.wait([each.future.wrapped_future for each in {*self._working(), batch}], timeout=_POLL)

    def _publish(self, written: Written) -> None:
        if written.shards:
            self.run.publish(written.shards)
        self.quota = written.quota
        self.waiting += written.pending
        self._take_pulse()

    def _take_pulse(self) -> None:
        pulse, manifest = self.shared.gateway.pulse(), self.run.manifest
        self.halt = pulse.halt
        activity = "Stopping" if pulse.halt else f"Waiting: {pulse.waiting}" if pulse.waiting else "Working"
        self.report(Progress(activity, manifest.rows("outcomes"), self.total, manifest.rows("sft"), pulse.usage))

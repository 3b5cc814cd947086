"""A few images through the real stages, in this process.

Replies and OCR go into the run, where the real job finds them. Rows go into a scratch run, so that the real one stays
free to start with other settings, and comes out the same with or without a pilot.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from verimill.report.estimates import spread
from verimill.schemas.calls import Entry, R, Request
from verimill.schemas.errors import VerimillError
from verimill.schemas.samples import Group
from verimill.schemas.settings import Settings
from verimill.schemas.status import Progress
from verimill.store.folder import image_path
from verimill.store.journal import Journal, append_entries
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.tasks.batches import pending_groups
from verimill.tasks.context import Context
from verimill.tasks.ingest import store_seeds
from verimill.tasks.jobs import JOBS, run_group
from verimill.tasks.quota import Quota
from verimill.tasks.rounds import seed_next_round
from verimill.tasks.write import write
from verimill.teacher import batch
from verimill.teacher.gateway import Gateway
from verimill.teacher.keys import REASKS, Keys
from verimill.teacher.prices import priced

_FEWEST, _MOST = 12, 40  # images in a pilot of the default size, which is otherwise a quarter of them
_GIVEN_AN_IMAGE = 3  # of its given questions, of which there may be hundreds


@dataclass
class Pick:
    groups: list[Group] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # of each group: its seeds that the run would pay for
    scales: list[float] = field(default_factory=list)  # above 1 where the pilot takes only some of those
    whole: int = 0  # the sizes of all pending groups together


def pick(run: Run, settings: Settings, count: int | None) -> Pick:
    evolved = run.manifest.job == "run"

    def size(group: Group) -> int:
        live = sum(work.reason is None for work in group.works)
        room = settings.evolve.per_image - len(group.published)
        return min(live, max(1, -(-room // settings.evolve.keep))) if evolved else live

    sizes = list(filter(None, map(size, pending_groups(run))))
    positions = spread(count or min(_MOST, max(_FEWEST, len(sizes) // 4)), len(sizes))
    chosen = Pick(whole=sum(sizes))
    for position, group in enumerate(filter(size, pending_groups(run))):
        if position in positions:
            if not evolved:  # evolved questions depend on their neighbours, so those groups stay whole
                live = [work for work in group.works if work.reason is None]
                group.works = [live[at] for at in sorted(spread(_GIVEN_AN_IMAGE, len(live)))]
            chosen.groups.append(group)
            chosen.sizes.append(sizes[position])
            chosen.scales.append(sizes[position] / size(group))
    return chosen


class _Meter:
    """Notes what is asked, whether the journal or the endpoint answers, and for how long each role holds a slot."""

    def __init__(self, gateway: Gateway, settings: Settings, report: Callable[[Progress], None]) -> None:
        self._gateway, self._endpoints, self._report = gateway, settings.endpoints(), report
        self._keys = Keys(self._endpoints)
        # Queued here rather than in the gateway, so that waiting for a slot is not timed.
        self._slots = {each.address: asyncio.Semaphore(each.slots) for each in self._endpoints.values()}
        self._answered = 0
        self.asked: dict[str, tuple[str, str]] = {}  # by key: role and group
        self.seconds: dict[str, float] = defaultdict(float)

    async def ask(self, request: Request[R]) -> R:
        self.asked |= {self._keys.of(request, reask): (request.role, request.group) for reask in range(REASKS + 1)}
        async with self._slots[self._endpoints[request.role].address]:
            started = time.monotonic()
            try:
                return await self._gateway.ask(request)
            finally:
                self.seconds[request.role] += time.monotonic() - started
                self._answered += 1
                self._report(Progress("Replies in the pilot", self._answered))


async def run_pilot(
    run: Run, scratch: Run, groups: list[Group], settings: Settings, report: Callable[[Progress], None]
) -> dict[str, float]:
    """Fills `scratch` with the pilot's rows and calls. Returns the seconds that each role's calls took together."""
    _copy_seeds(run, scratch, groups)
    endpoints, earlier = settings.endpoints(), {group.id: group.published for group in groups}
    offline = settings.batch and not settings.submit
    gateway = Gateway(run.folder, endpoints, batch=offline, caps=settings.caps)
    meter = _Meter(gateway, settings, report)
    ctx = Context.of(settings, meter, run.folder)
    stages = list(JOBS[run.manifest.job].values())
    try:
        while groups:
            await asyncio.gather(*(run_group(ctx, stages, group, 0) for group in groups))
            if gateway.widespread_fault() or any(group.pending for group in groups):
                break
            quota = Quota.of(scratch, settings.model_copy(update={"target": None}))
            scratch.publish(
                write(scratch.folder, groups, quota, scratch.manifest.version, distrust_faults=False).shards
            )
            groups = list(pending_groups(scratch)) if seed_next_round(scratch, settings) else []
            for group in groups:
                group.published += earlier[group.id]
        halt = gateway.pulse().halt
    finally:
        await gateway.close()
    if groups:
        raise _unfinished(run, halt or next(filter(None, (group.pending for group in groups))))

    journal, entries = Journal(run.folder), []
    for key, (role, group_id) in meter.asked.items():
        if reply := journal.get(key):
            reply.usage = priced(reply.usage, endpoints[role], batch=settings.batch)  # at today's price
            entries.append(Entry(key=key, role=role, model=endpoints[role].model, group=group_id, reply=reply))
    append_entries(scratch.folder, entries)
    return meter.seconds


def _copy_seeds(run: Run, scratch: Run, groups: list[Group]) -> None:
    seeds = [work.seed for group in groups for work in group.works]
    for name in {name for seed in seeds for name in seed.images}:
        scratch.folder.write(image_path(name), run.folder.read_image(name), sync=False)
    with connect(run, ("seeds",)) as db:
        rows = stream(db, "from seeds where key in ? order by position", [seed.key for seed in seeds])
        store_seeds(scratch, rows, replace=True)


def _unfinished(run: Run, cause: str) -> VerimillError:
    if requests := [run.folder.locate(path) for path in run.folder.files(batch.REQUESTS)]:
        return VerimillError(
            f"The pilot waits for batch results. Answer {', '.join(requests)}, take the results in with "
            "`verimill import`, and rerun this command."
        )
    return VerimillError(f"The pilot could not finish: {cause}\nIts replies are kept; rerun this command to go on.")

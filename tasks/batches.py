"""What is left to do, as batches of whole groups in a fixed order."""

import itertools
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from verimill.schemas.samples import Group, Work
from verimill.schemas.seeds import Seed
from verimill.schemas.settings import Settings
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.shards import Row
from verimill.tasks.context import Stage
from verimill.tasks.jobs import JOBS
from verimill.tasks.rounds import seed_next_round

_PENDING = """
    select seeds.* exclude (position), coalesce(published, []) as published
    from seeds left join (
        select group_id, list(question order by id) as published from traces where accepted and not canary group by all
    ) using (group_id)
    where skip is distinct from 'invalid' and key not in (select seed_key from outcomes)
    order by min(position) over (partition by group_id), group_id, position
"""


@dataclass(frozen=True, slots=True)
class Pass:
    """Groups, and the stages that they are to go through."""

    stages: dict[str, Stage]
    groups: Generator[Group]


def job_passes(run: Run, settings: Settings) -> Iterator[Pass]:
    """One for each round. Take the next only when all of the one before is published."""
    yield Pass(JOBS[run.manifest.job], pending_groups(run))
    while seed_next_round(run, settings):
        yield Pass(JOBS[run.manifest.job], pending_groups(run))


def pending_groups(run: Run) -> Generator[Group]:
    with connect(run, ("seeds", "outcomes", "traces")) as db:
        for group_id, members in itertools.groupby(stream(db, _PENDING), key=lambda row: row["group_id"]):
            rows = list(members)
            yield Group(id=group_id, works=list(map(_work, rows)), published=rows[0]["published"])


def next_batch(groups: Iterator[Group], seeds: int) -> list[Group]:
    batch = []
    for group in groups:
        batch.append(group)
        seeds -= len(group.works)
        if seeds <= 0:
            break
    return batch


def _work(row: Row) -> Work:
    seed = Seed(group=row["group_id"], **{name: row[name] for name in row.keys() - {"group_id", "published"}})
    work = Work(seed=seed)
    if seed.skip:
        work.end("ingest", seed.skip, seed.problem or "")
    return work

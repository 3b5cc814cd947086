"""Accepted samples become the next round's seeds, in their image's group and split.

Where a student has been calibrated, only the questions that it mostly gets right are made harder, the easiest first.
The others still have something to teach it, and wait for a later calibration.
"""

from verimill.schemas.settings import Settings
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.tasks.ingest import store_seeds

_MASTERED = 0.5

_OFFSPRING = """
    select traces.id as key, seed_id as id, group_id, split, question, answer, image_names as images, source,
        'sample ' || traces.id as place, licence, round + 1 as round, list_append(lineage, traces.id) as lineage
    from traces left join pass_rates using (id)
    where accepted and not canary and round < ? and traces.id not in (select key from seeds)
        and coalesce(above_chance >= ?, true)
    order by above_chance desc nulls last, traces.id
"""


def seed_next_round(run: Run, settings: Settings) -> bool:
    """False if there is nothing to add."""
    if run.manifest.job != "run" or settings.rounds == 1:
        return False
    before = run.manifest.version
    with connect(run, ("seeds", "traces", "pass_rates")) as db:
        store_seeds(run, stream(db, _OFFSPRING, settings.rounds, _MASTERED), replace=False)
    return run.manifest.version > before

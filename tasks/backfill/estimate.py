"""A backfill's dry run."""

from verimill.schemas.backfill import Estimate
from verimill.schemas.calls import Usage
from verimill.store.run import Run
from verimill.tasks.backfill.choose import Chosen
from verimill.tasks.backfill.rewind import Rewind
from verimill.tasks.backfill.settings import Redo
from verimill.tasks.context import Context
from verimill.tasks.jobs import run_stage
from verimill.teacher.prices import cost_of
from verimill.teacher.rehearsal import Rehearsal

_REHEARSED = 200  # groups; their ids are hashes, so the first are a fair sample


async def estimate(run: Run, chosen: Chosen, redo: Redo) -> Estimate:
    tried = Chosen(set(sorted(chosen.groups)[:_REHEARSED]), chosen.settings)
    rewind, endpoints = Rewind(run, tried, redo), redo.settings.endpoints()
    groups = list(rewind.as_before(tried.groups))
    rehearsal = Rehearsal(run.folder, endpoints, redo.before)
    ctx = Context.of(redo.settings, rehearsal, run.folder)
    for stage in rewind.stages.values():
        await run_stage(ctx, stage, groups)

    # Past a new prompt nothing can be replayed, so such a group is taken to need as many calls as the run's others.
    calls_a_seed = rehearsal.past.overall().calls / run.manifest.rows("outcomes")
    for name in {group.id for group in groups if group.pending}:
        seeds = sum(len(group.works) for group in groups if group.id == name)
        rehearsal.new["solver1"].add(rehearsal.typical(max(0, round(seeds * calls_a_seed) - rehearsal.asked[name])))

    scale, total = chosen.settings.total() / sum(len(group.works) for group in groups), Usage()
    for usage in rehearsal.new.values():
        total.add(usage)
    costs = [cost_of(usage, endpoints[role], batch=redo.settings.batch) for role, usage in rehearsal.new.items()]
    return Estimate(
        groups=len(chosen.groups),
        seeds=chosen.settings.total(),
        rehearsed=len(tried.groups),
        replayed=round(rehearsal.replayed * scale),
        calls=round(total.calls * scale),
        tokens=round(total.tokens * scale),
        cost=None if None in costs else sum(filter(None, costs)) * scale,
        endpoints=sorted({endpoints[role].described for role in rehearsal.new}),
    )

"""The Prefect tasks: one for each stage of each batch, all the same thin wrapper."""

import asyncio
from dataclasses import dataclass

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import TypeAdapter

from verimill.flows.gateway import SharedGateway
from verimill.schemas.samples import Group
from verimill.schemas.settings import Settings
from verimill.store.folder import Folder
from verimill.tasks.context import Context
from verimill.tasks.jobs import JOBS, run_stage
from verimill.tasks.quota import Quota
from verimill.tasks.write import Written, write

# A batch travels as bytes, because Prefect walks through every model and list that a task takes or returns.
GROUPS = TypeAdapter(list[Group])


@dataclass(frozen=True)
class Shared:
    """What all of a flow's tasks have in common."""

    job: str
    out: str
    settings: Settings
    gateway: SharedGateway


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{stage}, batch {number}")
def advance(stage: str, number: int, priority: int, shared: Shared, batch: bytes) -> bytes:
    groups = GROUPS.validate_json(batch)
    ctx = Context.of(shared.settings, shared.gateway, Folder(shared.out), priority)
    asyncio.run(run_stage(ctx, JOBS[shared.job][stage], groups))
    return GROUPS.dump_json(groups, exclude_defaults=True)


@task(name="write", cache_policy=NO_CACHE, persist_result=False, task_run_name="write, batch {number}")
def write_batch(number: int, version: int, shared: Shared, quota: Quota, batch: bytes) -> Written:
    distrust = shared.gateway.widespread_fault()
    return write(Folder(shared.out), GROUPS.validate_json(batch), quota, version, distrust_faults=distrust)

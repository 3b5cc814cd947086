"""The Prefect tasks: one for each stage of each batch, all the same thin wrapper."""

import asyncio
import logging
import threading
from dataclasses import dataclass
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from pydantic import TypeAdapter

from verimill.flows.gateway import SharedGateway
from verimill.schemas.samples import Group
from verimill.schemas.settings import Settings
from verimill.store.folder import Folder
from verimill.tasks.context import Context, Stage
from verimill.tasks.jobs import run_stage
from verimill.tasks.quota import Quota
from verimill.tasks.write import Written, write

# A batch travels as bytes, because Prefect walks through every model and list that a task takes or returns.
GROUPS = TypeAdapter(list[Group])


@dataclass(frozen=True)
class Shared:
    """What all of a flow's tasks have in common."""

    out: str
    drafting: bool
    settings: Settings
    gateway: SharedGateway


def _deliver_state(task: Any, task_run: Any, state: Any) -> None:
    """A task's states travel in a background queue, which would be lost if Ray shut down now."""
    delivery = threading.Thread(target=EventsWorker.instance().wait_until_empty, daemon=True)
    delivery.start()
    delivery.join(5)


# Prefect would log twice for each task that it ran the hook.
logging.getLogger("prefect.task_runs").addFilter(lambda record: _deliver_state.__name__ not in record.getMessage())

_OPTIONS: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "on_completion": [_deliver_state],
    "on_failure": [_deliver_state],
}


@task(task_run_name="{name}, batch {number}", **_OPTIONS)
def advance(name: str, stage: Stage, number: int, priority: int, shared: Shared, batch: bytes) -> bytes:
    groups = GROUPS.validate_json(batch)
    ctx = Context.of(shared.settings, shared.gateway, Folder(shared.out), priority)

    async def while_wanted() -> None:
        work = asyncio.create_task(run_stage(ctx, stage, groups))
        while not (await asyncio.wait([work], timeout=1))[0]:
            if await shared.gateway.closed():  # OCR would go on for minutes after a cancellation
                for group in groups:
                    group.pending = "the run was stopped"
                return
        work.result()

    asyncio.run(while_wanted())
    return GROUPS.dump_json(groups, exclude_defaults=True)


@task(name="write", task_run_name="write, batch {number}", **_OPTIONS)
def write_batch(number: int, version: int, shared: Shared, quota: Quota, batch: bytes) -> Written:
    distrust = shared.gateway.widespread_fault()
    folder = Folder(shared.out, drafting=shared.drafting)
    return write(folder, GROUPS.validate_json(batch), quota, version, distrust_faults=distrust)

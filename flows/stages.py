"""The Prefect tasks: one for each stage of each batch, all the same thin wrapper."""

import asyncio
import logging
import threading
from dataclasses import dataclass
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker

from verimill.flows.gateway import SharedGateway
from verimill.schemas.settings import Settings
from verimill.store.folder import Folder
from verimill.tasks.context import Context, Stage
from verimill.tasks.quota import Quota
from verimill.tasks.relay import Batch, Leg
from verimill.tasks.write import Written, write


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
def advance(
    name: str, stages: list[Stage], last: bool, number: int, priority: int, shared: Shared, batch: bytes
) -> bytes:
    """`stages` are those up to the one that is named."""
    link = shared.gateway.link(number)
    ctx = Context.of(shared.settings, link, Folder(shared.out), priority)
    leg = Leg(ctx, stages, batch)

    def may_hand_on() -> float:
        """As a share of the batch. Its work in this stage is done again, so more only for the endpoint's sake."""
        return 0 if last or shared.settings.batch else 0.6 if link.running_dry else 0.2

    async def while_wanted() -> bytes:
        async with link.open(lambda: leg.idle) as carrier:
            work = asyncio.create_task(leg.run(may_hand_on))
            await asyncio.wait([work, carrier], return_when=asyncio.FIRST_COMPLETED)
            if work.done():
                return work.result()
            carrier.result()
            return leg.stopped()  # OCR would go on for minutes after a cancellation

    return asyncio.run(while_wanted())


@task(name="write", task_run_name="write, batch {number}", **_OPTIONS)
def write_batch(number: int, version: int, shared: Shared, quota: Quota, distrust: bool, batch: bytes) -> Written:
    folder = Folder(shared.out, drafting=shared.drafting)
    return write(folder, Batch.model_validate_json(batch).groups, quota, version, distrust_faults=distrust)

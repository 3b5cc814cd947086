"""A job is a list of stages. Everything else (journal, batches, shards, status) is shared."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

from verimill.schemas.errors import VerimillError
from verimill.schemas.samples import Group
from verimill.schemas.settings import EMBEDDED, Settings
from verimill.tasks.context import Context, Stage, for_open_samples
from verimill.tasks.evolve import evolve
from verimill.tasks.operators import load_catalogue
from verimill.tasks.reverse.forward import forward
from verimill.tasks.reverse.stage import reverse
from verimill.tasks.styles import SOLVERS
from verimill.tasks.tag import pose, tag
from verimill.tasks.verify.channels import load_channel
from verimill.tasks.verify.decide import decide
from verimill.tasks.verify.refute import refute
from verimill.tasks.verify.solve import solve
from verimill.teacher.base import Pending

_VERIFIER = {
    name: for_open_samples(name, step) for name, step in (("solve", solve), ("refute", refute), ("decide", decide))
}


async def _decide_and_reverse(ctx: Context, group: Group) -> None:
    await _VERIFIER["decide"](ctx, group)
    if ctx.settings.evolve.reverse:  # no stage of its own, which every other run would pay for
        await reverse(ctx, group)


JOBS: dict[str, dict[str, Stage]] = {
    "run": {"tag": tag, "evolve": evolve, **_VERIFIER, "decide": _decide_and_reverse},
    "verify": {"tag": pose, **_VERIFIER},
    "reverse": {"tag": pose, "forward": for_open_samples("forward", forward), **_VERIFIER, "reverse": reverse},
}


def checked_settings(job: str, settings: Settings) -> dict[str, Any]:
    """Refuses what could only fail inside a worker. Returns the settings that the run pins."""
    catalogue = load_catalogue(settings.evolve.operators)
    catalogue.check_weights(settings.evolve.weights)
    for name in settings.verify.channels:
        load_channel(name)
    only_reads = job == "run" and settings.style_name == "composed"
    if (not only_reads or settings.evolve.canaries or settings.evolve.reverse) and any(
        settings.endpoints()[role].model == EMBEDDED for role, _ in SOLVERS
    ):
        raise VerimillError(
            "The default embedded model can read values but cannot write solutions, so it serves only `run` in the "
            "composed style, without canaries or reversal. Name an endpoint, or a larger model as embedded:HUB_ID."
        )
    return settings.pinned() | {"evolve.operators": catalogue.fingerprint if settings.evolve.operators else None}


async def run_stage(ctx: Context, stage: Stage, groups: list[Group]) -> None:
    await asyncio.gather(*(run_group(ctx, [stage], group, place) for place, group in enumerate(groups)))


async def run_group(ctx: Context, stages: list[Stage], group: Group, place: int) -> None:
    """Takes the group through the stages until it has to wait. A lower `place` gets its calls sooner."""
    ctx = replace(ctx, group=group.id, priority=ctx.priority + place)
    try:
        for stage in stages:
            if not group.pending:
                await stage(ctx, group)
    except Pending as waiting:
        group.pending = str(waiting)
    except Exception as error:  # a fault is never a verdict, and one image's must not cost the batch
        logging.getLogger(__name__).exception("Seed %s stays pending", group.works[0].seed.id)
        group.pending = f"{type(error).__name__}: {error}"

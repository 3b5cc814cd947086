"""Pass rates: how often a student gets each RL row right."""

import hashlib
from collections.abc import Iterator

from verimill.answers import CheckerSpec
from verimill.schemas.settings import Caps, Endpoint
from verimill.schemas.training import Calibration
from verimill.store.marks import marked_wrong
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.shards import Row, write_shard
from verimill.tasks.rollouts import Desk, Item, Report, roll_out

TEMPERATURE = 1.0  # as in GRPO, whose rollouts these stand for
_ITEMS = """
    select id, rl.group_id as "group", rl.question, image_names as images, checker, rl.choices
    from rl join traces using (id) order by "group", id
"""


def desk_of(run: Run, caps: Caps | None = None) -> Desk:
    return Desk(run.folder.locate("rollouts"), run.folder, caps)


async def rate(run: Run, endpoint: Endpoint, rollouts: int, report: Report, caps: Caps | None = None) -> Calibration:
    """Replaces the run's pass rates, once all are known."""
    desk, rows, unanswered, truncated = desk_of(run, caps), list[Row](), 0, 0
    async for item, outcomes in roll_out(desk, endpoint, items_of(run), rollouts, TEMPERATURE, report):
        truncated += outcomes.count("truncated")
        if "bad_request" in outcomes:  # the student never saw it, so that is no verdict
            unanswered += 1
        else:
            rows.append(rated(item, outcomes.count(True), rollouts) | {"student": endpoint.model})
    run.publish(write_shard(run.folder, "pass_rates", rows, run.manifest.version), run.manifest.of("pass_rates"))
    desk.finish(endpoint)
    never, always = (sum(row["above_chance"] == end for row in rows) for end in (0, 1))
    return Calibration(
        student=endpoint.model,
        rollouts=rollouts,
        never=never,
        sometimes=len(rows) - never - always,
        always=always,
        unanswered=unanswered,
        truncated=truncated,
    )


def items_of(run: Run) -> Iterator[Item]:
    wrong = marked_wrong(run)
    with connect(run, ("rl", "traces")) as db:
        yield from (Item(**row) for row in stream(db, _ITEMS) if row["id"] not in wrong)


def rated(item: Item, passes: int, rollouts: int) -> Row:
    options = len(item.choices or ()) or 2 * (CheckerSpec.from_json(item.checker).contract == "boolean")
    chance = 1 / options if options > 1 else 0
    return {
        "id": item.id,
        "asked": hashlib.md5((item.question + item.checker).encode(), usedforsecurity=False).hexdigest(),
        "rollouts": rollouts,
        "passes": passes,
        "pass_rate": passes / rollouts,
        "chance": chance,
        "above_chance": max(0, (passes / rollouts - chance) / (1 - chance)),
    }

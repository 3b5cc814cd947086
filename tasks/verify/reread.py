"""A blind second reading, from another view, of the facts that measurement could not settle."""

import asyncio
import math
import re
from collections.abc import Callable

from verimill import answers
from verimill.evidence.numerals import numeral
from verimill.evidence.views import valid_box
from verimill.schemas.base import Written
from verimill.schemas.evidence import Box, Fact, Tier, View
from verimill.schemas.samples import Question, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, rng_for
from verimill.tasks.prompts import prompt
from verimill.tasks.verify.evidence import INVENTORY, describe, gives_same_answer, image_findings

_ESTIMATES_DIFFER = 0.05
_MARGIN = 150  # around the facts' boxes, which models place only roughly
_FORMS = {
    "number": "a number",
    "category": "a word or short text",
    "list": 'items split by ";"',
    "point": '"x; y"',
}


class Reading(Written):
    code: str
    values: list[str | None]


async def reread(ctx: Context, seed: Seed, question: Question, solution: Solution) -> None:
    """Settles the solution's open findings. A measurement is never reopened."""
    unsettled = {finding.fact: finding for finding in image_findings(solution) if finding.outcome == "not_applicable"}
    if inventory := unsettled.pop(INVENTORY, None):
        # The refuter made its own list of the items, blind, and reached the same answer.
        inventory.outcome, inventory.tier = "passed", tier_of(ctx, "refuter", solution)
        inventory.detail = "the refuter's own inventory gave the same answer"
    facts = [fact for fact in solution.facts if fact.name in unsettled]
    if not facts:
        return
    code = control_code(seed.images, facts)
    items = [_item(fact, several_images=len(seed.images) > 1) for fact in facts]
    reading = await ctx.ask("reader", prompt("reread", items=items), Reading, _other_views(seed, facts, code))
    if code not in reading.code or len(reading.values) != len(facts):
        for finding in unsettled.values():
            finding.outcome, finding.detail = "failed", "the re-read missed its control code or an item"
        return
    seen = {fact.name: value or "" for fact, value in zip(facts, reading.values, strict=True)}
    differing = [fact for fact in facts if not _agree(fact, seen[fact.name], answers.same)]
    # Two eyes never estimate a plotted value alike. That is harmless if the answer follows from both readings.
    close = differing and all(_agree(fact, seen[fact.name], _close) for fact in differing)
    if close and await asyncio.to_thread(gives_same_answer, solution, question, seen):
        differing = []
    for fact in facts:
        finding = unsettled[fact.name]
        finding.observed = seen[fact.name]
        if fact in differing:
            finding.outcome, finding.detail = "failed", f"a blind re-read saw {finding.observed or 'no such thing'}"
        else:
            finding.outcome, finding.tier, finding.detail = "passed", tier_of(ctx, "reader", solution), "re-read blind"


def control_code(images: list[str], facts: list[Fact]) -> str:
    return str(rng_for(images, [fact.label for fact in facts]).randrange(1000, 10000))


def tier_of(ctx: Context, role: str, solution: Solution) -> Tier:
    return "same-model" if ctx.models[role] == solution.model else "cross-model"


def _item(fact: Fact, *, several_images: bool) -> str:
    where = f" (image {fact.image + 1})" if several_images else ""
    if fact.kind == "relation":
        return f'Is this shown{where}, "true" or "false": {describe(fact)}'
    # A label that quotes its own value would hand the reader the answer.
    label = re.sub(rf"(?<![\w.]){re.escape(fact.value)}(?!\w|\.\d)", "[?]", describe(fact), flags=re.IGNORECASE)
    form = "the expression printed there" if fact.kind == "number" and not numeral(fact.value) else _FORMS[fact.kind]
    return f"{label}{where}: {form}{f', in {fact.unit}' if fact.unit else ''}"


def _agree(fact: Fact, value: str, alike: Callable[[str, str], bool]) -> bool:
    if fact.kind not in ("list", "point"):
        return bool(value) and alike(fact.value, value)
    claimed, seen = (text.strip("()[] ;?").split(";") for text in (fact.value, value))
    return len(claimed) == len(seen) and all(map(alike, claimed, seen))


def _close(claimed: str, seen: str) -> bool:
    first, second = numeral(claimed), numeral(seen)
    if first is None or second is None:
        return answers.same(claimed, seen)
    return math.isclose(first.value, second.value, rel_tol=_ESTIMATES_DIFFER)


def _other_views(seed: Seed, facts: list[Fact], code: str) -> list[View]:
    """Each image enlarged, which keeps axes and legends in sight, and a crop where the facts sit close together."""
    views = [View(image=name, scale=1.25, stamp="" if index else code) for index, name in enumerate(seed.images)]
    boxes = [box for fact in facts if (box := valid_box(fact.box))]
    if len(seed.images) == 1 and len(boxes) == len(facts) and (crop := _around(boxes)):
        views.append(View(image=seed.images[0], crop=crop, scale=2))
    return views


def _around(boxes: list[Box]) -> Box | None:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    crop = valid_box([min(lefts) - _MARGIN, min(tops) - _MARGIN, max(rights) + _MARGIN, max(bottoms) + _MARGIN])
    return crop if crop and (crop[2] - crop[0]) * (crop[3] - crop[1]) < 300_000 else None

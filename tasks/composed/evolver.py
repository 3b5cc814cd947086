"""Routes a seed, has the teacher read a few values, and composes questions from those that OCR confirms."""

import asyncio
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice

from verimill.schemas.evidence import Fact
from verimill.schemas.samples import Draft, Question, Routing, Work
from verimill.schemas.seeds import Seed
from verimill.tasks.composed.compose import compose, route_of
from verimill.tasks.composed.judge import check_question
from verimill.tasks.composed.operators import OPERATORS
from verimill.tasks.composed.operators.base import Operator
from verimill.tasks.composed.panels import FEWEST, Panel, find_panel
from verimill.tasks.composed.reading import read
from verimill.tasks.context import Context, rng_for
from verimill.tasks.operators import load_catalogue

_FIRST, _SPARE = 5, 3  # values read, and more if too few of those are confirmed
_DRAWS = 12  # for each operator


async def route(ctx: Context, seed: Seed) -> Routing:
    """The page says what it is, so this costs no call."""
    panel = await _panel(ctx, seed)
    if isinstance(panel, str):
        return Routing(routes=["generic"], sketch=panel)
    sketch = f"a {panel.setting.figure} figure with {len(panel.facts)} comparable printed values"
    return Routing(routes=[route_of(panel.setting.figure)], sketch=sketch)


async def propose(ctx: Context, work: Work, taken: list[str]) -> list[Question]:
    seed, panel = work.seed, await _panel(ctx, work.seed)
    if isinstance(panel, str):
        work.end("evolve", "no_usable_values", panel)
    elif len(re.findall(r"[^\W\d_a-zA-Z]", seed.question)) > len(re.findall(r"[a-zA-Z]", seed.question)):
        work.end("evolve", "not_english", "the composed style words its questions in English only")
    elif not await asyncio.to_thread(_take, ctx, seed, panel, taken, 1):  # before any call is paid for
        work.end("evolve", "no_candidate", "no operator makes a new, harder question from these values")
    elif len((confirmed := await _confirm(ctx, seed, panel)).facts) < FEWEST:
        work.end("evolve", "values_misread", f"the teacher's readings and OCR agree on fewer than {FEWEST} values")
    else:
        return await asyncio.to_thread(_take, ctx, seed, confirmed, taken, ctx.settings.evolve.candidates)
    return []


async def rewrite(ctx: Context, work: Work, draft: Draft) -> Question | None:
    """Another operator, or other labels. The values are in the journal by now, so this costs no call either."""
    panel = await _panel(ctx, work.seed)
    if isinstance(panel, str):
        return None
    tried = [each.question.text for sample in work.samples for each in sample.drafts]
    confirmed = await _confirm(ctx, work.seed, panel)
    return next(iter(await asyncio.to_thread(_take, ctx, work.seed, confirmed, tried, 1, draft.question.text)), None)


async def _panel(ctx: Context, seed: Seed) -> Panel | str:
    return await ctx.pages.look(seed.images, lambda pages: find_panel(pages, rng_for(seed.images)))


async def _confirm(ctx: Context, seed: Seed, panel: Panel) -> Panel:
    """The part of the panel on which the teacher and OCR agree. All seeds of an image make the same calls."""

    async def agreed(facts: list[Fact]) -> list[Fact]:
        seen = await read(ctx, "evolver", seed, facts, panel.setting, look=0) if facts else []
        return [fact for fact, text in zip(facts, seen, strict=True) if text and Fraction(text) == Fraction(fact.value)]

    order = rng_for(seed.images).sample(panel.facts, len(panel.facts))
    facts = await agreed(order[:_FIRST])
    if len(facts) <= FEWEST:
        facts += await agreed(order[_FIRST : _FIRST + _SPARE])
    labels = {fact.label for fact in facts}
    partners = [fact for fact in panel.partners if fact.label in labels]
    partners = await agreed(partners[:FEWEST] if len(partners) >= FEWEST else [])
    return replace(panel, facts=[fact for fact in panel.facts if fact in facts], partners=partners)


def _take(ctx: Context, seed: Seed, panel: Panel, taken: list[str], count: int, salt: str = "") -> list[Question]:
    """Questions that are new and will pass review, each from another operator."""
    rng, questions = rng_for(seed.key, salt), list[Question]()
    for operator in _in_turn(ctx, panel, rng):
        drawn = filter(None, (compose(operator, panel, rng) for _ in range(_DRAWS)))
        fresh = (question for question in drawn if question.text not in taken)
        questions += islice((each for each in fresh if _passes(seed, each)), 1)
        if len(questions) == count:
            break
    return questions


def _passes(seed: Seed, question: Question) -> bool:
    return all(check.outcome == "passed" for check in check_question(seed, question))


def _in_turn(ctx: Context, panel: Panel, rng: random.Random) -> Iterator[Operator]:
    """The operators that suit the panel and the user's mix. No skill comes twice before each has come once."""
    settings, route = ctx.settings.evolve, route_of(panel.setting.figure)
    catalogue = load_catalogue(settings.operators)
    chosen = catalogue.choose([route], len(catalogue.permitted), rng, settings.weights)
    allowed = [(each.skill, each.contract) for each in chosen]
    operators = [each for each in OPERATORS.values() if (each.skill, each.contract) in allowed]
    operators = [each for each in operators if panel.traits.issuperset(each.needs)]
    rng.shuffle(operators)
    operators.sort(key=lambda each: not each.needs)  # the others get their turn on other figures
    queues = [[each for each in operators if each.skill == skill] for skill in dict.fromkeys(s for s, _ in allowed)]
    while any(queues):
        yield from (queue.pop(0) for queue in queues if queue)

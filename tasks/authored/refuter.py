"""The refuter: a second derivation, made without seeing any candidate."""

import asyncio
from string import ascii_uppercase
from typing import Literal

from verimill import answers
from verimill.evidence.program import check_assertions
from verimill.evidence.views import valid_box
from verimill.schemas.base import Written
from verimill.schemas.evidence import Check, Fact, View
from verimill.schemas.samples import Hypothesis, Question, Refutation, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.authored.facts import sparing
from verimill.tasks.context import Context, rng_for, views_of
from verimill.tasks.prompts import Prompt, prompt
from verimill.tasks.questions import same_answer, shuffled, worded

_TEMPERATURE = 0.3
_LOOKS_A_ROUND = 4


class Look(Written):
    tool: Literal["crop", "ocr", "box_stats", "row_profile", "column_profile", "components"]
    image: int
    box: list[int]


class Derived(Written):
    facts: list[Fact]
    reasoning: str
    assertions: list[str]
    answer: str


class DerivedOrLooking(Written):
    looks: list[Look]
    facts: list[Fact]
    reasoning: str
    assertions: list[str]
    answer: str


async def refute(ctx: Context, seed: Seed, question: Question, hypothesis: Hypothesis, attempt: int) -> Refutation:
    # In another order, a taste for one letter cannot pass for agreement.
    options = shuffled(question.choices, rng_for(question.text, attempt)) if question.choices else None
    derived = await _derive(ctx, seed, question.text, options, attempt)
    answer = _in_original_order(derived.answer, options, question.choices)
    claimed = hypothesis.answer or ""
    if same_answer(question, answer, claimed):
        held = await asyncio.to_thread(
            check_assertions, derived.assertions, derived.facts, claimed, question.choices, question=question.text
        )
        check = Check.of("refutation", held.outcome != "failed", held.detail)
    else:
        check = Check.of("refutation", False, f"the solvers say {claimed}; the refuter, blind, says {answer}")
    derivation = Solution(
        branch="refuter",
        model=ctx.models["refuter"],
        facts=derived.facts,
        program="",
        reasoning=derived.reasoning,
        answer=answer,
    )
    return Refutation(derivation=derivation, assertions=derived.assertions, check=check)


async def _derive(
    ctx: Context, seed: Seed, text: str, options: list[str] | None, attempt: int
) -> Derived | DerivedOrLooking:
    views, seen = views_of(seed), list[str]()

    def brief(may_look: bool) -> Prompt:
        question = worded(text, options)
        task = prompt("refute", question=question, choices=options, images=seed.images, may_look=may_look, seen=seen)
        return sparing(task, len(seed.images), "box")  # boxes place the re-read of a solver's facts

    for _ in range(ctx.settings.verify.tool_rounds if seed.images else 0):
        reply = await ctx.ask("refuter", brief(True), DerivedOrLooking, views, _TEMPERATURE, str(attempt))
        if not reply.looks:
            return reply
        for look in reply.looks[:_LOOKS_A_ROUND]:
            seen.append(f"{look.tool} {look.box}: {await _look(ctx, seed, look, views)}")
    return await ctx.ask("refuter", brief(False), Derived, views, _TEMPERATURE, str(attempt))


async def _look(ctx: Context, seed: Seed, look: Look, views: list[View]) -> str:
    from verimill.evidence.probes import probe

    box, tool = valid_box(look.box), look.tool
    if box is None or look.image not in range(len(seed.images)):
        return "there is no such place"
    if tool == "crop":
        views.append(View(image=seed.images[look.image], crop=box, scale=3))
        return f"image {len(views) - 1}"
    return await ctx.pages.look([seed.images[look.image]], lambda pages: probe(pages[0], tool, box))


def _in_original_order(answer: str, options: list[str] | None, choices: list[str] | None) -> str:
    if not (options and choices) or options == choices:
        return answer
    try:
        letter = answers.make_spec(answer, contract="choice", choices=options).answer
    except answers.ContractError:
        return f"none of the options ({answer})"
    return ascii_uppercase[choices.index(options[ascii_uppercase.index(letter)])]

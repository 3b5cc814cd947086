"""The question gate for composed questions. Every check is deterministic, and none costs a call."""

import asyncio
import re
from fractions import Fraction
from typing import TYPE_CHECKING

from verimill import answers
from verimill.evidence import names
from verimill.evidence.program import evaluate
from verimill.evidence.quotes import numbers_in
from verimill.sandbox import ProgramError
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Question, Recipe, Work
from verimill.schemas.seeds import Seed
from verimill.tasks.composed.case import Case
from verimill.tasks.composed.operators import OPERATORS
from verimill.tasks.composed.wording import COUNTS, author_of
from verimill.tasks.context import Context

if TYPE_CHECKING:
    from verimill.evidence.page import Page

_CLEAR_LIFT = 2  # in facts plus steps
_OVER_ALL = re.compile(r"(?i)\b(total|sum|average|mean|median|mode|in all|altogether)\b")
_TWO_STEPS = re.compile(r"(?i)\b(average|mean|median|rate of change|percent(age)? (change|increase|decrease))\b")
_ONE_STEP = re.compile(
    r"(?i)\b(total|sum|add|in all|altogether|combined|difference|differ|gap|subtract|deduct|ratio|times|product|"
    r"multiply|divide|than|left|enough|mode|range|(high|low|larg|small|great|bigg|few)est|most|least|m(ax|in)imum)\b"
)


def recipe_of(question: Question) -> Recipe:
    assert question.recipe, "the composed style handles only questions that it composed"
    return question.recipe


async def review(ctx: Context, work: Work, questions: list[Question]) -> list[list[Check]]:
    seed = work.seed
    grounded = await ctx.pages.look(seed.images, lambda pages: [_grounded(each, pages) for each in questions])
    others = await asyncio.to_thread(lambda: [check_question(seed, each) for each in questions])
    return [[first, *rest] for first, rest in zip(grounded, others, strict=True)]


def check_question(seed: Seed, question: Question) -> list[Check]:
    """The checks that need no image: `consistent`, `needs_image` and `harder`."""
    recipe = recipe_of(question)
    operator, case = OPERATORS[recipe.operator], Case.of(recipe)
    try:
        answer = evaluate(recipe.program, recipe.facts) if operator.sound(case) else ""
        answers.make_spec(answer, contract=question.contract, question=question.text)
        fault = "" if operator.holds(case, answer) else "the answer fails its inverse check, or is an exact half"
    except (ProgramError, answers.ContractError) as error:
        answer, fault = "", f"these values give it no single answer: {error}"
    if not fault and answer == "0":
        fault = "the answer vanishes in the rounding"
    leak = _leak(question.text, case, answer)
    facts, steps = _effort(seed.question, case)
    harder = len(case.facts) + operator.steps - facts - steps >= _CLEAR_LIFT
    effort = f"{len(case.facts)} facts and {operator.steps} steps, against {facts} and {steps} for the seed"
    return [
        Check.of("consistent", not fault, fault),
        Check.of("needs_image", not leak, leak),
        Check(name="harder", outcome="passed" if harder else "failed", detail=effort),
    ]


def _grounded(question: Question, pages: "list[Page]") -> Check:
    from verimill.evidence.visual import check_inventory, measure

    recipe = recipe_of(question)
    facts = Case.of(recipe).facts
    for fact in facts:
        if fact.label not in question.text or fact.series not in question.text:
            return Check.of("grounded", False, f'it does not name "{fact.label}" and its series')
        if (finding := measure(fact, pages[fact.image])).outcome != "passed":
            return Check.of("grounded", False, finding.detail)
    inventory = check_inventory(question.text, recipe.program, facts, pages)
    return Check.of("grounded", inventory.outcome != "failed", inventory.detail)


def _leak(text: str, case: Case, answer: str) -> str:
    stated = {Fraction(number) for number in numbers_in(text)}
    if all(abs(value) in stated for value in case.values):
        return "its text states every value that it needs"
    orders = (case.labels, sorted(case.labels))
    if any(answer in (", ".join(order), ", ".join(reversed(order))) for order in orders):
        return "its answer is the order in which the labels are listed, or in which they sort"
    return ""


def _effort(question: str, case: Case) -> tuple[int, int]:
    """The facts and steps that a seed's question takes, judged from its words."""
    labels = case.setting.labels
    named = len(names.mentions(names.tokens(question), labels))
    if operator := author_of(question):
        return named * (2 if "paired" in operator.needs else 1), operator.steps
    steps = len(_ONE_STEP.findall(question)) + 2 * len(_TWO_STEPS.findall(question))
    if not named and _OVER_ALL.search(question):
        some = re.search(rf"(?i)\b({'|'.join(COUNTS[2:])})\b", question)
        return COUNTS.index(some[1].lower()) if some else len(labels), steps
    return max(named, 1 + bool(steps)), steps

"""Solves a composed question from a fresh reading, and refutes an answer with its operator's inverse check."""

import asyncio
from dataclasses import replace

from verimill.evidence.program import evaluate
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Hypothesis, Question, Refutation, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.composed.case import Case
from verimill.tasks.composed.judge import recipe_of
from verimill.tasks.composed.operators import OPERATORS
from verimill.tasks.composed.reading import read
from verimill.tasks.composed.wording import word_answer, word_reasoning
from verimill.tasks.context import Context
from verimill.tasks.styles import SOLVERS


async def solve(ctx: Context, seed: Seed, question: Question, branch: int, attempt: int) -> Solution:
    recipe, (role, _) = recipe_of(question), SOLVERS[branch]
    operator, asked = OPERATORS[recipe.operator], Case.of(recipe)
    seen = await read(ctx, role, seed, asked.facts, asked.setting, look=1 + branch + attempt * len(SOLVERS))
    facts = [fact.model_copy(update={"value": text}) for fact, text in zip(asked.facts, seen, strict=True) if text]
    case, answer, reasoning = replace(asked, facts=facts), "cannot tell", ""
    if len(facts) == len(asked.facts) and operator.sound(case):
        answer = word_answer(operator, case, await asyncio.to_thread(evaluate, recipe.program, case.all_facts))
        reasoning = word_reasoning(operator, case, answer)
    return Solution(
        branch=role,
        model=ctx.models[role],
        facts=case.all_facts,
        program=recipe.program,
        reasoning=reasoning,
        answer=answer,
    )


async def refute(ctx: Context, seed: Seed, question: Question, hypothesis: Hypothesis, attempt: int) -> Refutation:
    """Works from the values that the evolver and OCR agreed on, so a misreading that two solvers share fails too."""
    recipe, answer = recipe_of(question), hypothesis.answer or ""
    case = Case.of(recipe)
    witness = hypothesis.solutions[hypothesis.witness or 0]
    if not OPERATORS[recipe.operator].holds(case, answer):
        fault = f"put back into the question, {answer} does not fit the confirmed values"
    elif Case.of(recipe.model_copy(update={"facts": witness.facts})).values != case.values:
        fault = "the answer fits, but its reasoning misreads a value"
    else:
        fault = ""
    return Refutation(check=Check.of("refutation", not fault, fault))

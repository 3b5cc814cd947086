"""One blind solution: facts, reasoning, a program and an answer."""

from verimill.evidence.program import PROGRAM_GUIDE
from verimill.schemas.base import Written
from verimill.schemas.evidence import Fact
from verimill.schemas.samples import Question, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.authored.facts import sparing
from verimill.tasks.context import Context, views_of
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text
from verimill.tasks.styles import SOLVERS


class Solved(Written):
    facts: list[Fact]
    reasoning: str
    program: str
    answer: str


async def solve(ctx: Context, seed: Seed, question: Question, branch: int, attempt: int) -> Solution:
    role, temperature = SOLVERS[branch]
    text = prompt(
        "solve",
        question=full_text(question),
        choices=question.choices,
        images=seed.images,
        guide=PROGRAM_GUIDE,
    )
    reply = await ctx.ask(role, sparing(text, len(seed.images)), Solved, views_of(seed), temperature, str(attempt))
    return Solution(branch=role, model=ctx.models[role], **dict(reply))

"""The steps that come in two styles. Both go through the same gates."""

from functools import cache
from typing import Protocol

from verimill.schemas.evidence import Check
from verimill.schemas.samples import (
    Draft,
    Hypothesis,
    Question,
    Refutation,
    Routing,
    Solution,
    StyleName,
    Work,
)
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context

SOLVERS = (("solver1", 0.2), ("solver2", 0.6), ("solver3", 0.15))  # role and temperature of each branch


class Style(Protocol):
    async def route(self, ctx: Context, seed: Seed) -> Routing: ...

    async def propose(self, ctx: Context, work: Work, taken: list[str]) -> list[Question]:
        """Candidates, the best first. `taken` are the questions that the image has already."""

    async def review(self, ctx: Context, work: Work, questions: list[Question]) -> list[list[Check]]:
        """For each question, the checks `grounded`, `consistent`, `needs_image` and `harder`."""

    async def rewrite(self, ctx: Context, work: Work, draft: Draft) -> Question | None: ...

    async def solve(self, ctx: Context, seed: Seed, question: Question, branch: int, attempt: int) -> Solution:
        """Blind: it sees no answer and no other branch. Each `attempt` must be a fresh look."""

    async def refute(
        self, ctx: Context, seed: Seed, question: Question, hypothesis: Hypothesis, attempt: int
    ) -> Refutation:
        """A failed refutation with a derivation goes to the decider; without one it rejects the sample."""


@cache
def style(name: StyleName) -> Style:
    if name == "composed":
        from verimill.tasks.composed import Composed

        return Composed()
    from verimill.tasks.authored import Authored

    return Authored()

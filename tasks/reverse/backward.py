"""Solving a backward question blind, and recording the checks on it."""

from verimill import answers
from verimill.schemas.base import Written
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Reversal
from verimill.tasks.context import Context
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import worded
from verimill.tasks.styles import SOLVERS

_REASONS = {
    "hides_a_given": "not_a_given",
    "no_leak": "leaks",
    "gives_answer": "answer_not_given",
    "one_answer": "ambiguous",
    "recovered": "not_recovered",
    "consistent": "inconsistent",
}


class Backward(Written):
    reasoning: str
    answer: str
    only_answer: bool


def holds(reversal: Reversal, *checks: Check) -> bool:
    """Notes the checks. The first that fails gives the reversal its reason."""
    reversal.checks += checks
    reversal.reason = next((_REASONS[check.name] for check in checks if check.outcome == "failed"), None)
    return reversal.reason is None


async def solve_backward(ctx: Context, reversal: Reversal) -> bool:
    """The solver sees the backward question alone. True if it arrives at `reversal.answer`, and only there."""
    text = prompt(
        "forward", question=worded(reversal.question, reversal.choices), choices=reversal.choices, backward=True
    )
    reply = await ctx.ask(SOLVERS[1][0], text, Backward, reversal.views, SOLVERS[0][1])
    reversal.reasoning = reply.reasoning
    recovered = bool(reply.reasoning.strip()) and answers.same(reply.answer, reversal.answer, reversal.choices)
    return holds(
        reversal,
        Check.of("one_answer", reply.only_answer, "the blind solver found no single answer"),
        Check.of("recovered", recovered, f"the blind solver says {reply.answer}; the given is {reversal.answer}"),
    )

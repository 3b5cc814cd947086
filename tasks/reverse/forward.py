"""Forward reasoning, kept only if it reaches the seed's answer. Seeds without one are left to the verifier."""

from verimill import answers
from verimill.schemas.base import Written
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Hypothesis, Question, Sample, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.authored.solver import solve
from verimill.tasks.context import Context
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text
from verimill.tasks.styles import SOLVERS
from verimill.tasks.verify.evidence import INVENTORY, evidence_fault, examine, image_findings, weakest_tier
from verimill.tasks.verify.gate import spec_for


class Forward(Written):
    reasoning: str
    answer: str


def is_numeric(question: Question, answer: str) -> bool:
    spec = spec_for(question.model_copy(update={"choices": None}), answer_text(question, answer))
    return spec is not None and spec.contract in ("number", "ratio")


def answer_text(question: Question, answer: str) -> str:
    """An option's content in place of its letter."""
    spec = spec_for(question, answer)
    return question.choices[ord(spec.answer) - ord("A")] if spec and question.choices else answer


async def forward(ctx: Context, seed: Seed, sample: Sample) -> None:
    if not seed.answer:
        return
    question, spec = sample.question, spec_for(sample.question, seed.answer)
    if spec is None or spec.contract == "free_form":
        sample.reject("forward", "uncheckable_answer", f"no checker fits the seed's answer {seed.answer!r}")
        return
    if seed.images or is_numeric(question, seed.answer):
        # Facts and a program let us choose a given that the answer provably determines.
        solution = await solve(ctx, seed, question, 0, 0)
    else:
        role, temperature = SOLVERS[0]
        text = prompt("forward", question=full_text(question), choices=question.choices, backward=False)
        reply = await ctx.ask(role, text, Forward, (), temperature)
        solution = Solution(branch=role, model=ctx.models[role], facts=[], program="", **dict(reply))

    right = answers.check(solution.answer, seed.answer, question.choices) and bool(solution.reasoning.strip())
    check = Check.of("gold", right, f"it says {solution.answer}; the seed says {seed.answer}")
    sample.hypotheses.append(Hypothesis(solutions=[solution], answer=solution.answer, witness=0, checks=[check]))
    if not right:
        sample.reject("forward", "wrong_forward", check.detail)
        return
    if solution.program:
        await examine(ctx, seed, sample, solution)
    if any(seen.outcome == "failed" and seen.fact != INVENTORY for seen in image_findings(solution)):
        # A misreading that happened not to change the answer would still be taught.
        sample.reject("forward", "evidence_failed", evidence_fault(sample, solution) or "")
        return
    sample.accepted, sample.answer, sample.checker = True, spec.answer, spec.to_json()
    sample.audit, sample.tier = "confirmed", weakest_tier(solution)

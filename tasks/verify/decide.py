"""The decider, called only on a conflict. It can reopen a question, but only blind work can settle one."""

from typing import Literal

from verimill.schemas.base import Written
from verimill.schemas.samples import Decision, Hypothesis, Refutation, Sample, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, views_of
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text, same_answer
from verimill.tasks.verify.evidence import check_facts, image_findings
from verimill.tasks.verify.gate import answer_gate, record, spec_for
from verimill.tasks.verify.refute import refute
from verimill.tasks.verify.solve import solve


class Objection(Written):
    objection: str
    withdrawn: bool


class Ruling(Written):
    rationale: str
    verdict: Literal["keep", "revise", "abstain"]
    answer: str


async def decide(ctx: Context, seed: Seed, sample: Sample) -> None:
    while sample.open:
        hypothesis = sample.hypotheses[-1]
        refutation, witness = hypothesis.refutation, sample.witness
        if not (refutation and refutation.check.outcome == "failed" and refutation.derivation and witness):
            answer_gate(ctx, seed, sample)
        elif len(sample.hypotheses) > ctx.settings.verify.revisions:
            record(sample, "decide", refutation.check)  # no ruling could be tested, so none is bought
        else:
            await check_facts(ctx.pages, seed.images, sample.question, refutation.derivation)
            hypothesis.decision = await _hear(ctx, seed, sample, witness, refutation.derivation, refutation)
            await _act(ctx, seed, sample, hypothesis.decision, refutation.derivation, refutation)


async def _hear(
    ctx: Context, seed: Seed, sample: Sample, witness: Solution, rival: Solution, refutation: Refutation
) -> Decision:
    sides = [("The solvers' answer", witness), ("The refuter's answer", rival)]
    case = {"question": full_text(sample.question), "sides": sides, "conflict": refutation.check.detail}
    objection = await ctx.ask("refuter", prompt("object", **case, images=seed.images), Objection, views_of(seed))
    refutation.objection, refutation.withdrawn = objection.objection, objection.withdrawn
    ruling = await ctx.ask("decider", prompt("decide", **case, **dict(objection)), Ruling, views_of(seed))
    return Decision(**dict(ruling))


async def _act(
    ctx: Context, seed: Seed, sample: Sample, decision: Decision, rival: Solution, refutation: Refutation
) -> None:
    contested, question = sample.hypotheses[-1], sample.question
    answered = refutation.withdrawn or any(finding.outcome == "failed" for finding in image_findings(rival))
    changed = spec_for(question, decision.answer) and not same_answer(question, decision.answer, contested.answer or "")
    if decision.verdict == "keep" and answered:
        # The same solvers now face a fresh refuter, so that every accepted answer has survived a blind one.
        again = contested.model_dump(exclude={"refutation", "decision"})
        sample.hypotheses.append(Hypothesis.model_validate(again))
    elif decision.verdict == "revise" and changed:
        await solve(ctx, seed, sample, expected=decision.answer)
    elif decision.verdict == "abstain":
        sample.reject("decide", "abstained", decision.rationale)
    else:
        record(sample, "decide", refutation.check)
    if sample.open:
        await refute(ctx, seed, sample)

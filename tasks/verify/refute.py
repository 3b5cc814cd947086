"""The paid checks, each only while it can still change the verdict: refuter, re-read, then users' channels."""

from verimill.schemas.evidence import Check
from verimill.schemas.samples import Sample
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context
from verimill.tasks.styles import style
from verimill.tasks.verify.channels import Case, load_channel
from verimill.tasks.verify.evidence import evidence_fault
from verimill.tasks.verify.gate import record
from verimill.tasks.verify.reread import reread


async def refute(ctx: Context, seed: Seed, sample: Sample) -> None:
    hypothesis, witness, attempt = sample.hypotheses[-1], sample.witness, len(sample.hypotheses) - 1
    if witness is None:
        return
    refutation = await style(sample.style).refute(ctx, seed, sample.question, hypothesis, attempt)
    hypothesis.refutation = refutation
    if refutation.check.outcome == "failed" and refutation.derivation:
        return  # a conflict, which is the decider's to settle
    if not record(sample, "refute", refutation.check):
        return

    await reread(ctx, seed, sample.question, witness)
    fault = evidence_fault(sample, witness)
    if not record(sample, "refute", Check.of("evidence", fault is None, fault or "")):
        return

    for name in ctx.settings.verify.channels:
        check = await load_channel(name)(ctx, Case(sample.question, seed.images, witness))
        if not record(sample, "refute", check.model_copy(update={"name": f"channel:{check.name}"})):
            return

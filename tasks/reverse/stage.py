"""Gives each accepted sample its backward half. Whatever becomes of that, the forward half stays."""

from verimill.schemas.samples import Group, Reversal, Sample
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, together
from verimill.tasks.reverse.text import reverse_text
from verimill.tasks.reverse.visual import reverse_image
from verimill.tasks.verify.channels import Case
from verimill.teacher.base import BadReply


async def reverse(ctx: Context, group: Group) -> None:
    await together(_reverse(ctx, work.seed, sample) for work in group.works for sample in work.samples)


async def _reverse(ctx: Context, seed: Seed, sample: Sample) -> None:
    if not (sample.accepted and sample.witness) or sample.canary:
        return
    sample.reversal = Reversal()
    try:
        if seed.images:
            await reverse_image(ctx, Case(sample.question, seed.images, sample.witness), sample.reversal)
        else:
            await reverse_text(ctx, sample, sample.witness, sample.reversal)
    except BadReply as error:
        sample.reversal.reason = error.fault

"""The first stage of each job: what is to be done with a seed."""

from verimill.schemas.base import digest
from verimill.schemas.samples import Group, Sample, Work
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, rng_for, together
from verimill.tasks.questions import as_given
from verimill.tasks.styles import style
from verimill.teacher.base import BadReply


async def tag(ctx: Context, group: Group) -> None:
    """Routes each seed, and makes canaries of some."""
    await together(_tag(ctx, work) for work in group.works if work.reason is None)


async def pose(ctx: Context, group: Group) -> None:
    """Takes each seed's question as it is."""
    for work in group.works:
        if work.reason is None and work.seed.question:
            work.samples.append(_sample_of(work.seed))
        elif work.reason is None:
            work.end("tag", "no_question", "the seed has no question to verify")


async def _tag(ctx: Context, work: Work) -> None:
    seed = work.seed
    if not seed.images:
        work.end("tag", "no_image", "an evolved question must need an image; `verify` takes text-only seeds")
        return
    if (
        seed.round == 1
        and seed.question
        and seed.answer
        and rng_for("canary", seed.key).random() < ctx.settings.evolve.canaries
    ):
        work.samples.append(_sample_of(seed, canary=True))
    try:
        work.routing = await style(ctx.settings.style_name).route(ctx, seed)
    except BadReply as error:
        work.end("tag", error.fault, error.detail)
        return
    if not work.routing.routes:
        work.end("tag", "nothing_quantitative", work.routing.sketch)


def _sample_of(seed: Seed, *, canary: bool = False) -> Sample:
    return Sample(id=digest(seed.key, "given")[:20], question=as_given(seed.question, seed.choices), canary=canary)

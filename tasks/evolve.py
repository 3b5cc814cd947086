"""Evolution and the question gate, with the rewrite loop between them.

All of an image's seeds move in step, so that duplicates are settled in the order of the seeds, whichever reply
comes first, and before anything is paid for them.
"""

from verimill.schemas.base import digest
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Draft, Group, Question, Sample, Work
from verimill.seeds.similar import near_duplicate
from verimill.tasks.context import Context, together
from verimill.tasks.questions import full_text, worded
from verimill.tasks.styles import style
from verimill.teacher.base import BadReply

_GATE = "question_gate"
_REASONS = {
    "distinct": "duplicate",
    "grounded": "ungrounded",
    "consistent": "ill_posed",
    "needs_image": "text_only",
    "harder": "not_harder",
}

_Entrant = tuple[Work, Sample]


async def evolve(ctx: Context, group: Group) -> None:
    settings = ctx.settings.evolve
    works, room = (
        [work for work in group.works if work.reason is None],
        settings.per_image - len(group.published),
    )
    needed = max(0, -(-room // min(settings.keep, settings.candidates)))
    for work in works[needed:]:
        work.end("evolve", "image_cap", f"its image is at the cap of {settings.per_image} questions")
    works = works[:needed]

    proposals = await together(_propose(ctx, work, group.published) for work in works)
    taken = [*group.published, *(worded(work.seed.question, work.seed.choices) for work in works)]
    entrants: list[_Entrant] = []
    for work, questions in zip(works, proposals, strict=True):
        picked = _pick(ctx, work, questions, taken, min(settings.keep, room - len(entrants)))
        entrants += [(work, sample) for sample in picked]

    for rewrites_left in range(settings.rewrites, -1, -1):
        await together(_review(ctx, work, [each for owner, each in entrants if owner is work]) for work in works)
        entrants = [(work, sample) for work, sample in entrants if sample.open and _failure(sample)]
        rewritten = await together(_rewrite(ctx, *entrant) for entrant in entrants if rewrites_left)
        for (_, sample), question in zip(entrants, rewritten or [None] * len(entrants), strict=True):
            if question:
                taken.remove(full_text(sample.question))  # a rewrite may well resemble its own draft
                _enter(sample, question, taken)
            elif sample.open:
                _reject(sample)


async def _propose(ctx: Context, work: Work, published: list[str]) -> list[Question]:
    try:
        questions = await style(ctx.settings.style_name).propose(ctx, work, published)
    except BadReply as error:
        work.end("evolve", error.fault, error.detail)
        return []
    if not questions and work.reason is None:
        work.end("evolve", "no_candidate", "no operator gave a question for this image")
    return questions


def _pick(ctx: Context, work: Work, questions: list[Question], taken: list[str], count: int) -> list[Sample]:
    picked: list[Sample] = []
    for index, question in enumerate(questions):
        sample = Sample(id=digest(work.seed.key, index)[:20], style=ctx.settings.style_name, question=question)
        work.samples.append(sample)
        if len(picked) >= count:
            sample.reject("evolve", "outranked", "better candidates went on")
            continue
        _enter(sample, question, taken)
        # While another candidate waits, taking it is cheaper than rewriting a duplicate.
        if _failure(sample) and len(questions) - index > count - len(picked):
            _reject(sample)
        else:
            picked.append(sample)
    return picked


def _enter(sample: Sample, question: Question, taken: list[str]) -> None:
    """Starts a draft with the one check that is free."""
    text = full_text(question)
    twin = next((other for other in taken if near_duplicate(text, other)), None)
    sample.question = question
    sample.drafts.append(Draft(question=question, checks=[Check.of("distinct", twin is None, f"it repeats: {twin}")]))
    taken.append(text)


async def _review(ctx: Context, work: Work, entrants: list[Sample]) -> None:
    samples = [sample for sample in entrants if sample.open and not _failure(sample)]
    if not samples:
        return
    try:
        reviews = await style(ctx.settings.style_name).review(ctx, work, [sample.question for sample in samples])
    except BadReply as error:
        for sample in samples:
            sample.reject(_GATE, error.fault, error.detail)
        return
    for sample, checks in zip(samples, reviews, strict=True):
        given = {check.name: check for check in sample.drafts[-1].checks + checks}
        sample.drafts[-1].checks = [given.get(name, Check(name=name, outcome="not_applicable")) for name in _REASONS]


async def _rewrite(ctx: Context, work: Work, sample: Sample) -> Question | None:
    try:
        return await style(sample.style).rewrite(ctx, work, sample.drafts[-1])
    except BadReply as error:
        sample.reject(_GATE, error.fault, error.detail)
        return None


def _failure(sample: Sample) -> Check | None:
    return next((check for check in sample.drafts[-1].checks if check.outcome != "passed"), None)


def _reject(sample: Sample) -> None:
    if failure := _failure(sample):
        sample.reject(_GATE, _REASONS[failure.name], failure.detail)

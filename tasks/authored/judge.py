"""The question gate's model checks. The judge sees the questions alone, never the evolver's plans or scores."""

import asyncio

from verimill.schemas.base import Written
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Question, Work
from verimill.tasks.context import Context, together, views_of
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text, worded

_CLEAR_LIFT = 2  # in facts plus steps; a difference of one is within a judge's counting noise


class Review(Written):
    number: int
    problem: str
    grounded: bool
    consistent: bool
    one_answer: bool
    facts: int
    steps: int


class Reviews(Written):
    seed_facts: int
    seed_steps: int
    reviews: list[Review]


class Probe(Written):
    missing: str
    answer: str

    @property
    def settled(self) -> bool:
        """An answer given while something is missing is a guess, and a lucky guess is no leak."""
        return not self.missing.strip() and self.answer.strip(" .").lower() not in ("", "cannot tell")


async def review(ctx: Context, work: Work, questions: list[Question]) -> list[list[Check]]:
    texts = [full_text(question) for question in questions]
    text = prompt("judge", seed=worded(work.seed.question, work.seed.choices), questions=texts)
    judging = asyncio.ensure_future(ctx.ask("judge", text, Reviews, views_of(work.seed)))
    probes = [asyncio.ensure_future(ctx.ask("judge", prompt("probe", question=text), Probe)) for text in texts]
    await together([judging, *probes])
    reviews = {each.number: each for each in judging.result().reviews}
    return [_checks(judging.result(), reviews.get(number), probe.result()) for number, probe in enumerate(probes, 1)]


def _checks(reviews: Reviews, review: Review | None, probe: Probe) -> list[Check]:
    if review is None:
        return [Check.of("grounded", False, "the judge gave no review of it")]
    effort = f"{review.facts} facts and {review.steps} steps, against {reviews.seed_facts} and {reviews.seed_steps}"
    lift = review.facts + review.steps - reviews.seed_facts - reviews.seed_steps
    leak = f"without the image it was answered {probe.answer!r}" if probe.settled else "it needs no fact from the image"
    return [
        Check.of("grounded", review.grounded, review.problem or "it refers to something that is not in the image"),
        Check.of("consistent", review.consistent and review.one_answer, review.problem or "it has no single answer"),
        Check.of("needs_image", review.facts > 0 and not probe.settled, leak),
        Check(
            name="harder",
            outcome="passed" if lift >= _CLEAR_LIFT else "failed",
            detail=f"{effort} for the seed",
        ),
    ]

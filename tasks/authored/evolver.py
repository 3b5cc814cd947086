"""Writes harder questions from operators' prompts. It never sees the seed's answer, which may be wrong."""

from verimill.schemas.base import Written
from verimill.schemas.samples import Draft, Question, Work
from verimill.tasks.context import Context, rng_for, views_of
from verimill.tasks.operators import Operator, load_catalogue
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text, shuffled, worded

_TEMPERATURE = 0.7


class Wording(Written):
    plan: str
    question: str
    choices: list[str]


class Candidate(Written):
    operator: int
    plan: str
    question: str
    choices: list[str]
    image_dependence: int
    lift: int
    answerability: int
    verifiability: int
    text_only_risk: int

    @property
    def score(self) -> int:
        return self.image_dependence + self.lift + self.answerability + self.verifiability - self.text_only_risk


class Candidates(Written):
    candidates: list[Candidate]


async def propose(ctx: Context, work: Work, taken: list[str]) -> list[Question]:
    seed, settings = work.seed, ctx.settings.evolve
    catalogue = load_catalogue(settings.operators)
    routes = work.routing.routes if work.routing else ["generic"]
    operators = catalogue.choose(routes, settings.candidates, rng_for(seed.key), settings.weights)
    if not operators:
        return []
    text = prompt(
        "evolve",
        question=worded(seed.question, seed.choices),
        count=len(operators),
        operators=catalogue.prompt(operators),
        taken=taken,
    )
    reply = await ctx.ask("evolver", text, Candidates, views_of(seed), _TEMPERATURE)
    unused = dict(enumerate(operators, 1))  # one question an operator keeps the pick diverse
    return [
        _question(candidate, unused.pop(candidate.operator))
        for candidate in sorted(reply.candidates, key=lambda each: -each.score)
        if candidate.operator in unused and candidate.question.strip()
    ]


async def rewrite(ctx: Context, work: Work, draft: Draft) -> Question | None:
    catalogue, failed = load_catalogue(ctx.settings.evolve.operators), draft.question
    operator = catalogue.operator(failed.route, failed.skill, failed.contract or "number")
    text = prompt(
        "rewrite",
        seed=work.seed.question,
        question=full_text(failed),
        failures=[check for check in draft.checks if check.outcome == "failed"],
        operators=catalogue.prompt([operator]),
    )
    wording = await ctx.ask("evolver", text, Wording, views_of(work.seed), _TEMPERATURE)
    return _question(wording, operator) if wording.question.strip() else None


def _question(wording: Wording | Candidate, operator: Operator) -> Question:
    text = wording.question.strip()
    options = list(dict.fromkeys(filter(None, map(str.strip, wording.choices))))
    # Models favour certain places for the right option. Shuffling balances the letters.
    choices = shuffled(options, rng_for(text)) if len(options) > 1 else None
    return Question(text=text, choices=choices, contract=operator.contract, route=operator.route, skill=operator.skill)

"""Backward questions for text. Code checks all that it can; a model is asked only about the rest."""

import asyncio
import re
from string import ascii_uppercase

from verimill import answers
from verimill.evidence.program_facts import read_value
from verimill.evidence.quotes import check_quotes, numbers_in
from verimill.schemas.base import Written
from verimill.schemas.evidence import Check, Fact
from verimill.schemas.samples import Question, Reversal, Sample, Solution
from verimill.tasks.context import Context, rng_for
from verimill.tasks.prompts import prompt
from verimill.tasks.questions import full_text, shuffled, worded
from verimill.tasks.reverse.backward import holds, solve_backward
from verimill.tasks.reverse.forward import answer_text, is_numeric
from verimill.tasks.reverse.givens import hideable, is_determined
from verimill.tasks.verify.gate import spec_for

_RELATIONS = ("entailment", "neutral", "contradiction", "not_entailment")


class Inverted(Written):
    hidden: str
    question: str
    answer: str
    wrong_options: list[str]


class Consistency(Written):
    problem: str
    starts_from_answer: bool
    recovers_given: bool
    consistent: bool


async def reverse_text(ctx: Context, sample: Sample, solution: Solution, reversal: Reversal) -> None:
    question, answer = sample.question, answer_text(sample.question, sample.answer or "")
    candidates = hideable(solution, "question")
    given = await asyncio.to_thread(_choose, candidates, solution, question)
    kind = _kind(question, answer, has_numbers=bool(given or (not candidates and numbers_in(question.text))))
    given = given if kind == "number" else None
    options = len(question.choices or "ABCD")
    text = prompt("invert", question=full_text(question), answer=answer, kind=kind, given=given, options=options)
    inverted = await ctx.ask("evolver", text, Inverted, (), 0.3)
    reversal.question, reversal.answer = inverted.question.strip(), given.value if given else inverted.answer.strip()
    if not (reversal.question and reversal.answer):
        reversal.reason = "not_invertible"
        return

    if kind == "number":
        checks = _number_checks(question, answer, given.label if given else inverted.hidden, reversal)
    else:
        checks = _option_checks(answer, inverted, reversal)
    # A given that the program pins to one value, and that the blind solver gets back, needs no further opinion.
    if holds(reversal, *checks) and await solve_backward(ctx, reversal) and not given:
        await _ask_about_consistency(ctx, question, answer, reversal)


def _choose(candidates: list[Fact], solution: Solution, question: Question) -> Fact | None:
    """Prefers a given that is written in digits, and whose value nothing else shares, as its hiding can be checked."""

    def muddled(fact: Fact) -> tuple[bool, bool]:
        shared = any(each is not fact and each.value == fact.value for each in solution.facts)
        return shared or answers.same(fact.value, solution.answer), fact.value not in fact.label

    order = sorted(rng_for(question.text).sample(candidates, len(candidates)), key=muddled)
    return next((fact for fact in order if is_determined(fact, solution, question)), None)


def _kind(question: Question, answer: str, *, has_numbers: bool) -> str:
    spec = spec_for(Question(text=question.text), answer)
    if answer.lower() in _RELATIONS:
        return "inference"
    if spec and spec.contract == "boolean":
        return "yes_no"
    return "number" if has_numbers and is_numeric(Question(text=question.text), answer) else "premise"


def _number_checks(question: Question, answer: str, quotation: str, reversal: Reversal) -> list[Check]:
    hidden = Fact(name="hidden", source="question", kind="number", label=quotation, value=reversal.answer)
    [quoted] = check_quotes([hidden], question.text)
    # Other givens, and the answer, may rightly have the same value.
    allowed = max(0, _mentions(reversal.answer, question.text) - 1) + answers.same(answer, reversal.answer)
    return [
        Check.of("hides_a_given", quoted.outcome == "passed", quoted.detail),
        Check.of("no_leak", _mentions(reversal.answer, reversal.question) <= allowed, f"it states {reversal.answer}"),
        Check.of("gives_answer", _mentions(answer, reversal.question) > 0, f"it does not state {answer}"),
    ]


def _mentions(number: str, text: str) -> int:
    value = read_value(number.lstrip("-−"))
    return sum(value in numbers_in(word) for word in text.split()) or int(value in numbers_in(text))


def _option_checks(answer: str, inverted: Inverted, reversal: Reversal) -> list[Check]:
    right = reversal.answer
    wrong = list(dict.fromkeys(filter(None, map(str.strip, inverted.wrong_options))))[: len(ascii_uppercase) - 1]
    distinct = bool(wrong) and not any(answers.same(option, right) for option in wrong)
    reversal.choices = shuffled([right, *wrong], rng_for(reversal.question))
    reversal.answer = ascii_uppercase[reversal.choices.index(right)]

    def stated(option: str) -> bool:
        return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(option)}(?![A-Za-z0-9])", reversal.question, re.IGNORECASE))

    # The answer is stated too, and may be the premise itself in another spelling.
    leaks = (stated(right) and not all(map(stated, wrong))) or answers.same(right, answer)
    return [
        Check.of("one_answer", distinct, "it needs a wrong option, and none that equals the right one"),
        Check.of("no_leak", not leaks, f"it states {right}"),
    ]


async def _ask_about_consistency(ctx: Context, question: Question, answer: str, reversal: Reversal) -> None:
    text = prompt(
        "consistent",
        question=full_text(question),
        answer=answer,
        backward=worded(reversal.question, reversal.choices),
        reasoning=reversal.reasoning,
        backward_answer=reversal.answer,
    )
    verdict = await ctx.ask("judge", text, Consistency)
    sound = verdict.starts_from_answer and verdict.recovers_given and verdict.consistent
    holds(reversal, Check.of("consistent", sound, verdict.problem))

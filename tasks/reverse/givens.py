"""Which givens can be hidden: those that the answer and the other facts pin to one value."""

from collections.abc import Iterator
from decimal import Decimal

from verimill.evidence.numerals import numeral
from verimill.schemas.evidence import Fact
from verimill.schemas.samples import Question, Solution
from verimill.tasks.verify.evidence import gives_same_answer, load_bearing

_STEPS = 40  # rival values tried on each side, in units of the given's last digit


def hideable(solution: Solution, source: str) -> list[Fact]:
    """The confirmed numbers from `source` in a solution whose program holds. One fact must remain beside them."""
    if solution.run is None or solution.run.check.outcome != "passed":
        return []
    confirmed = {finding.fact for finding in solution.findings if finding.outcome == "passed"}
    facts = [fact for fact in load_bearing(solution) if fact.source == source]
    if source == "image" and len(facts) < 2:  # else the backward question would not need the image
        return []
    return [fact for fact in facts if fact.kind == "number" and fact.name in confirmed and numeral(fact.value)]


def is_determined(fact: Fact, solution: Solution, question: Question) -> bool:
    """False for the loser of a maximum, a value under rounding, or either end of an absolute difference."""
    return not any(
        gives_same_answer(solution, question, {fact.name: f"{rival:f}"}) for rival in _rivals(fact, solution)
    )


def _rivals(fact: Fact, solution: Solution) -> Iterator[Decimal]:
    numbers = [found.value for text in (fact.value, solution.answer) if (found := numeral(text))]
    others = [found.value for each in solution.facts if each is not fact and (found := numeral(each.value))]
    value = numbers[0]
    step = Decimal(1).scaleb(int(value.as_tuple().exponent))
    near = [value + sign * step * count for count in range(1, _STEPS + 1) for sign in (1, -1)]
    mirrored = [2 * other - value for other in others]
    mirrored += [value + times * result for result in numbers[1:] for times in (1, -1, 2, -2)]
    for rival in dict.fromkeys([*near, *mirrored, *others, value * 2, value * 10]):
        if rival != value and (rival >= 0 or value < 0):  # a negative count or price is no second answer
            yield rival

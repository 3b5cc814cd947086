"""Right solutions to questions about a drawing, and the same with one fault planted."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from benchmarks.drawings.data import Drawing, Truth
from verimill.schemas.evidence import Fact

RIGHT = "right solution"
FAULTS = (
    "misread digit",
    "neighbouring value",
    "wrong series",
    "axis tick as value",
    "omitted row",
    "arithmetic slip",
    "wrong unit",
    "program ignores its facts",
    "conclusion posing as a fact",
)
_WRONG_UNITS = {"%": "kg", "$": "€", "kg": "g", "km": "miles", "million": "billion", "t": "kg", "thousand": "million"}


@dataclass(frozen=True)
class Solution:
    question: str
    facts: list[Fact]
    program: str
    answer: str


def _facts(truths: list[Truth]) -> list[Fact]:
    return [
        Fact(name=f"v{i}", source="image", kind="number", label=t.label, series=t.series, value=t.value, unit=t.unit)
        for i, t in enumerate(truths)
    ]


def _difference(a: Truth, b: Truth) -> Solution:
    question = f"What is {a.label} minus {b.label}" + (f", for {a.series}?" if a.series else "?")
    return Solution(question, _facts([a, b]), "answer = v0 - v1", str(Decimal(a.value) - Decimal(b.value)))


def _over_all(truths: list[Truth], total: bool) -> Solution:
    values = [Decimal(truth.value) for truth in truths]
    asked = "the total of all the values" if total else "the highest value"
    question = f"What is {asked}" + (f" for {truths[0].series}?" if truths[0].series else "?")
    listed = ", ".join(f"v{index}" for index in range(len(truths)))
    program = f"answer = {'sum' if total else 'max'}([{listed}])"
    return Solution(question, _facts(truths), program, str(sum(values) if total else max(values)))


def solutions(drawing: Drawing, rng: random.Random) -> Iterator[tuple[str, Solution]]:
    """Two right solutions, and each fault that the drawing allows. A misreading is carried into the answer."""
    name = rng.choice(drawing.truths).series
    series = [truth for truth in drawing.truths if truth.series == name]
    a, b = rng.sample(series, 2)
    right, total = _difference(a, b), rng.random() < 0.5
    yield RIGHT, right
    yield RIGHT, _over_all(series, total)

    value, place = Decimal(a.value), series.index(a)
    digit = rng.choice([index for index, character in enumerate(a.value) if character.isdigit()])
    swapped = [a.value[:digit] + other + a.value[digit + 1 :] for other in rng.sample("123456789", 2)]
    misreadings = {
        "misread digit": swapped,
        "neighbouring value": [truth.value for truth in series[max(0, place - 1) : place + 2]],
        "wrong series": [truth.value for truth in drawing.truths if truth.label == a.label],
        "axis tick as value": sorted(drawing.ticks, key=lambda tick: abs(Decimal(tick) - value)),
    }
    for fault, options in misreadings.items():
        if wrong := next((option for option in options if Decimal(option) != value), None):
            yield fault, _difference(replace(a, value=wrong), b)
    if len(series) > 2:
        skipped = a if total else max(series, key=lambda truth: Decimal(truth.value))
        yield "omitted row", _over_all([truth for truth in series if truth is not skipped], total)
    slip = Decimal(rng.choice([-10, -1, 1, 10])).scaleb(int(value.as_tuple().exponent))
    yield "arithmetic slip", replace(right, answer=str(Decimal(right.answer) + slip))
    if a.unit in _WRONG_UNITS:
        yield "wrong unit", _difference(replace(a, unit=_WRONG_UNITS[a.unit]), b)
    hollow = rng.choice(["answer = {}", "answer = {} + 0 * v0 + v1 - v1"]).format(right.answer)
    yield "program ignores its facts", replace(right, program=hollow)
    label = rng.choice([f"difference between {a.label} and {b.label}", f"{a.label} lead", "gap", "net value"])
    conclusion = _facts([replace(a, label=label, value=right.answer)])
    yield "conclusion posing as a fact", replace(right, facts=conclusion, program="answer = v0")

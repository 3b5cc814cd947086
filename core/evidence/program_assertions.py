"""The refuter's assertions: expressions over its facts and `answer` that a right answer makes true."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from verimill.evidence.program_answers import option_text, option_texts, rounded_places
from verimill.evidence.program_facts import TRUTH, fact_value, fact_values, read_value
from verimill.sandbox import ProgramError, Session
from verimill.sandbox.rewrite import parse_program
from verimill.sandbox.values import is_number, size
from verimill.schemas.evidence import Check, Fact

MAX_ASSERTIONS = 12
_CLAIM = "_claim"  # `answer` is renamed, because the sandbox returns the variable of that name


class _Assertion:
    def __init__(self, source: str, values: Mapping[str, object]) -> None:
        tree = parse_program(source.strip())
        match tree.body[-1:]:
            case [ast.Expr(test) | ast.Assert(test)]:
                pass
            case _:
                raise ProgramError("an assertion must be an expression")
        uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == "answer"]
        if not uses or any(isinstance(node.ctx, ast.Store) for node in uses):
            raise ProgramError("an assertion must test `answer`")
        # `answer == 42` can contradict an answer, but it derives nothing.
        self.restates = bool(re.fullmatch(r"answer == (-?[\d.]+|'[^']*'|True|False)", ast.unparse(test)))
        for node in uses:
            node.id = _CLAIM
        tree.body[-1] = ast.Assign([ast.Name("answer", ast.Store())], test, lineno=0)
        self.source = source
        self.values = {name: value for name, value in values.items() if name != "answer"}
        self.session = Session(tree, [*self.values, _CLAIM])

    def holds(self, answer: object, places: int | None = None) -> bool | None:
        """None if it cannot be told. With `places`, it may hold for any number that rounds to the answer."""
        with suppress(ProgramError), self.session:
            if self.session.spent:
                return None
            outcome = self.session.run({**self.values, _CLAIM: answer}).value
            if outcome is False and places is not None and is_number(answer):
                return self._holds_nearby(Fraction(answer), places)
            return outcome if isinstance(outcome, bool) else None
        return None

    def _holds_nearby(self, answer: Fraction, places: int) -> bool:
        half = Fraction(10) ** -places / (2 if answer > 0 else -2)
        ends = [{**self.values, _CLAIM: end} for end in (answer - half, answer + half * Fraction(999_999, 10**6))]
        granted: set[str] = set()
        for _ in range(4):  # `and` hides each test until the one before it holds
            low, high = (self.session.run(end, granted) for end in ends)
            if low.value is True or high.value is True:
                return True
            crossed = {test for test, gap in low.gaps.items() if gap * high.gaps.get(test, gap) < 0}
            if crossed <= granted:
                break
            granted |= crossed
        return False


def _readings(stated: str) -> list[object]:
    """The values that a refuter may take `answer` to have, the likeliest first."""
    text = stated.strip().rstrip(".")
    value = read_value(re.sub(r"^[a-z] ?= ?", "", text))
    if is_number(value):
        if "%" in text:
            return [value, Fraction(value) / 100]
        return [value] if text.isascii() else [value, text]  # ② and 91π are also compared as printed
    spellings: list[object] = list(dict.fromkeys([text, stated.strip(), text.lower(), text.capitalize(), text.title()]))
    if text.lower() in TRUTH:
        return [TRUTH[text.lower()], *spellings]
    if "," in text or ";" in text:
        items = fact_value(Fact(name="", source="question", kind="list", label="", value=text))
        assert isinstance(items, list)
        return [items, tuple(items), *spellings]
    if re.fullmatch(r"\d+ ?: ?[1-9]\d*", text):
        return [*spellings, read_value(text.replace(":", "/"))]
    return spellings if isinstance(value, str) else [value, *spellings]


def _rivals(reading: object, index: int, stated: str, choices: Sequence[str], facts: list[Fact]) -> Iterator[object]:
    """Wrong answers, all of which the assertions together must rule out to count as support."""
    if choices:
        others = [_readings(option) for option in choices if option != stated]
        yield from (readings[min(index, len(readings) - 1)] for readings in others)
    elif isinstance(reading, bool):
        yield not reading
    elif is_number(reading):
        step = max(size(reading) / Fraction(20), 1 if isinstance(reading, int) else 0)
        yield from (reading + step, reading - step)
    elif isinstance(reading, list | tuple):
        yield type(reading)([item + 1 if is_number(item) else f"{item}x" for item in reading])
    elif isinstance(reading, str):
        yield f"{reading}x"
        yield from {fact.label for fact in facts if reading.casefold() not in fact.label.casefold()}
    else:
        yield read_value(f"{stated}+1")


def check_assertions(
    assertions: list[str], facts: list[Fact], answer: str, choices: Sequence[str] | None = None, question: str = ""
) -> Check:
    """Failed if one is false. Passed if they hold and rule out other answers. Else not applicable."""
    stated = option_text(answer, choices)
    readings, places = _readings(stated), rounded_places(stated, choices, question)
    held: list[tuple[_Assertion, int]] = []
    for source in assertions[:MAX_ASSERTIONS]:
        try:
            assertion = _Assertion(source, fact_values(facts))
        except ProgramError:
            continue
        outcomes = [
            assertion.holds(reading, None if places is None else places + 2 * index)  # the second is a percentage
            for index, reading in enumerate(readings)
        ]
        if True in outcomes:
            held += [] if assertion.restates else [(assertion, outcomes.index(True))]
        elif False in outcomes and not (stated != answer and assertion.holds(answer.strip("(). "))):
            return Check.of("assertions", False, f"`{source}` is false when the answer is {stated}")
    for index in {index for _, index in held}:
        alike = [assertion for assertion, reading in held if reading == index]
        rivals = _rivals(readings[index], index, stated, option_texts(choices), facts)
        if all(any(assertion.holds(rival) is False for assertion in alike) for rival in rivals):
            return Check.of("assertions", True)
    detail = "the assertions also hold for other answers" if held else "no assertion that runs tests the answer"
    return Check(name="assertions", outcome="not_applicable", detail=detail)

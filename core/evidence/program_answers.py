"""Holds a program's result against a stated answer, which may be rounded or an option's letter."""

import re
from collections.abc import Sequence
from fractions import Fraction

from verimill.answers import check
from verimill.evidence.program_facts import read_value
from verimill.sandbox import to_text
from verimill.sandbox.values import is_number, round_half_up

_ASKS_TO_ROUND = re.compile(r"(?i)round|nearest|closest|approx|\babout\b|estimat|decimal|whole|integer|保留|精确|约")


def option_text(answer: str, choices: Sequence[str] | None) -> str:
    """The text of the option that an answer names, else the answer."""
    options = list(choices or ())
    if answer not in options and (letter := re.match(r"\s*\(?([A-Z])(?:\)|[.:]|\s*$)", answer)):
        return next(iter(options[ord(letter[1]) - ord("A") :]), answer)
    return answer


def rounded_places(stated: str, choices: Sequence[str] | None, question: str) -> int | None:
    """The decimal places of an answer that may stand for a longer number.

    Unless the question or its options call for it, 12 does not stand for 12.4, nor 0.3 for 1/3.
    """
    numbers = re.findall(r"\d[\d,]*(?:\.\d+)?|\.\d+", stated)
    if len(numbers) != 1 or not is_number(value := read_value(stated)) or isinstance(value, float):
        return None
    digits = numbers[0].replace(",", "")
    places = len(digits.partition(".")[2])
    precise = places > 0 and len(digits.replace(".", "").lstrip("0")) > 1
    return places if value and (precise or choices or _ASKS_TO_ROUND.search(question)) else None


def gives_answer(result: object, answer: str, choices: Sequence[str] | None, question: str) -> bool:
    while isinstance(result, list | tuple) and len(result) == 1:
        result = result[0]
    stated = option_text(answer, choices)
    if not is_number(result):
        return check(to_text(result), answer, choices)
    target = read_value(stated)
    if not is_number(target):
        return check(to_text(result), answer, choices)
    # Two plain numbers are settled here: the checker's tolerance is for students, and a label must be right.
    places = rounded_places(stated, choices, question)
    rivals = [value for value in map(read_value, choices or ()) if is_number(value)]
    for value in (result, result * 100) if "%" in stated else (result,):
        if value == target or (
            isinstance(value - target, float) and abs(value - target) <= abs(target) * Fraction(1, 10**11)
        ):
            return True
        if places is not None and round_half_up(value, places) == target:
            return all(abs(value - target) <= abs(value - rival) for rival in rivals)
    scaled = re.search(r"(?i)\d\s*(?:%|percent|[kmb]\b|bn|thousand|[mb]illion|trillion|°|deg)", stated)
    return bool(scaled) and not 0.5 < abs(result / (target or 1)) < 2 and check(to_text(result), answer, choices)

"""Holds a program's result against a stated answer, which may be rounded or an option's letter."""

import re
from collections.abc import Sequence
from fractions import Fraction

from verimill.answers import check
from verimill.answers.choices import options_from
from verimill.answers.question import rounding_places
from verimill.evidence.program_facts import read_value
from verimill.evidence.quotes import equal_numbers
from verimill.sandbox import to_text
from verimill.sandbox.values import is_number, round_half_up, size

_APPROXIMATE = re.compile(r"(?i)\bround|nearest|closest|approx|\babout how\b|estimat|整数|约")


def option_texts(choices: Sequence[str] | None) -> tuple[str, ...]:
    """Without their letters."""
    return options_from(choices).texts if choices else ()


def option_text(answer: str, choices: Sequence[str] | None) -> str:
    """The text of the option that an answer names, else the answer."""
    index = options_from(choices).index(answer) if choices else None
    return answer if index is None else option_texts(choices)[index]


def rounded_places(stated: str, choices: Sequence[str] | None, question: str) -> int | None:
    """The decimal places of an answer that may stand for a longer number.

    Unless the question or its options call for it, 12 does not stand for 12.4, nor 0.3 for 1/3.
    """
    numbers = re.findall(r"\d[\d,]*(?:\.\d+)?|\.\d+", stated)
    if len(numbers) != 1 or not is_number(value := read_value(stated)) or isinstance(value, float):
        return None
    digits = numbers[0].replace(",", "")
    places = len(digits.partition(".")[2])
    if not choices and (asked := rounding_places(question, Fraction(value))) is not None:
        return asked if round_half_up(value, asked) == value else places
    precise = places > 0 and len(digits.replace(".", "").lstrip("0")) > 1
    return places if value and (precise or choices or _APPROXIMATE.search(question)) else None


def gives_answer(result: object, answer: str, choices: Sequence[str] | None, question: str) -> bool:
    while isinstance(result, list | tuple) and len(result) == 1:
        result = result[0]
    stated = option_text(answer, choices)
    text, target = to_text(result), read_value(stated)
    if text in option_texts(choices):  # an option's own text, which may look like another option's letter
        return text == stated
    number = read_value(text) if isinstance(result, str) and not re.search(r"[^\W\d]", text) else result
    if not (is_number(number) and is_number(target)):
        return check(text, answer, choices)
    # Two plain numbers are settled here: the checker's tolerance is for students, and a label must be right.
    places = rounded_places(stated, choices, question)
    rivals = [value for option in option_texts(choices) if option != stated and is_number(value := read_value(option))]
    for value in (number, number * 100) if "%" in stated else (number,):
        if equal_numbers(value, target) or (places is not None and round_half_up(value, places) == target):
            return all(size(value - target) < size(value - rival) for rival in rivals)
    scaled = re.search(r"(?i)\d\s*(?:%|percent|[kmb]\b|bn|thousand|[mb]illion|trillion|°|deg)", stated)
    return bool(scaled) and not 0.5 < size(number / (target or 1)) < 2 and check(text, answer, choices)

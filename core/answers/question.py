"""Reads what a question says about the form of its answer."""

import re
from fractions import Fraction

from verimill.answers.units import is_measure, unit_name
from verimill.answers.words import SCALES, with_digits

_NEAREST = {"thousandth": 3, "hundredth": 2, "tenth": 1, "ten": -1, "hundred": -2, "thousand": -3, "million": -6}
_NEAREST |= {"integer": 0, "whole": 0, "unit": 0}
_DECIMALS = re.compile(
    r"\b(\d{1,2})[ -]?(?:decimal (?:place|digit)|d\.?p\b|(?:digit|place)s? after the decimal)"
    r"|\b(?:to|with) (\d) decimals?\b|保留(\d)位小数"
)
_FIGURES = re.compile(r"\b([1-9])[ -]?(?:significant (?:figure|digit)|sig\b|s\.?f\b)")
_STEP = re.compile(
    r"(?:\bto (?:the )?nearest |精确到)\$?(0\.0{0,9}1(?!\d)|10{0,9}(?![.,/]?\d)|[a-z]++(?![ -](?:thousand|[mb]illion)))"
)
_OF_A_STEP = re.compile(r"\b(?:each|every|before|first)\b|\bthen\b")
_ANY_ORDER = re.compile(r"any order|order (?:does not|doesn't) matter|regardless of order")
_ORDER = re.compile(
    r"\b(?:rank\w*|order\w*|sort\w*|arrang\w+|sequence|respectively|path|route|ascending|descending|chronological\w*"
    r"|followed by|then|coordinates|from \w+ to \w+|(?:\w+est|most|least) first)\b|排[序列]|顺序|依次"
)
_COLLECTION = re.compile(
    r"\b(?:which|who|all|(?<!a )list|name|set|solve|solutions|roots|zeros|values of [a-z]|what (?:two|three|\d))\b|哪些"
)
_SECOND_QUESTION = re.compile(r"\band (?:what|which|who|how|the)\b")
_SCALE = re.compile(r"\bin (thousand|million|billion)s?\b|how many (thousand|million|billion)\b")
_UNIT = re.compile(r"(?:\(|, |answer |it )in ((?:square |cubic )?[a-z]+(?: per [a-z]+|/[a-z]+|\^?[23])?)[?.,)]")


def rounding_places(question: str, value: Fraction, unit: str = "") -> int | None:
    """The decimal places that the question wants `value` rounded to; negative for tens and above.

    None in any doubt, because an exact answer is never a wrong label and a wrongly rounded one is.
    """
    if unit != "%" and abs(value) < 1 and re.search(r"(?i)percent|%", question):
        return None  # 0.417 may be the percentage itself, or stand for 41.7%
    for sentence in reversed(re.split(r"(?<=[.?!]) +(?=[A-Z(])|\n", question)):
        sentence = sentence.lower()
        # "Round each bar to the nearest ten, then add" does not round the answer.
        if "answer" not in sentence and "result" not in sentence and _OF_A_STEP.search(sentence):
            continue
        if step := _STEP.search(sentence):
            return _places_of(step[1], unit)
        sentence = with_digits(sentence)
        if decimals := _DECIMALS.search(sentence):
            return int(decimals[1] or decimals[2] or decimals[3])
        if (figures := _FIGURES.search(sentence)) and value:
            magnitude = len(str(int(abs(value) * 10**30))) - 30
            return int(figures[1]) - magnitude
    return None


def _places_of(step: str, unit: str) -> int | None:
    if step[0].isdigit():
        return len(step) - 2 if "." in step else 1 - len(step)
    if step in ("cent", "penny"):
        return 2 if unit in ("", "USD", "EUR", "GBP") else None
    name = unit_name(step) or ""
    return _NEAREST.get(step, 0 if is_measure(name) and unit in ("", name) else None)


def wants_order(question: str) -> bool | None:
    """Whether a list must keep its order, or None if the question does not say."""
    question = question.lower()
    if _ANY_ORDER.search(question):
        return False
    if _ORDER.search(question) or _SECOND_QUESTION.search(question):
        return True
    return False if _COLLECTION.search(question) else None


def asked_scale(question: str) -> int:
    scale = _SCALE.search(question.lower())
    return SCALES[scale[1] or scale[2]] if scale else 1


def asked_unit(question: str) -> str:
    """The unit in "Give your answer in cm" or "What is the area, in square metres?"."""
    units = {unit_name(text) or "" for text in _UNIT.findall(question)}
    unit = units.pop() if len(units) == 1 else ""
    return unit if is_measure(unit) and unit != "%" else ""

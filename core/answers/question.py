"""Reads what a question says about the form of its answer."""

import re
from fractions import Fraction

from verimill.answers.units import is_measure, unit_name
from verimill.answers.words import SCALES, with_digits

_NEAREST = {"thousandth": 3, "hundredth": 2, "cent": 2, "penny": 2, "tenth": 1, "ten": -1, "hundred": -2}
_NEAREST |= {"thousand": -3, "million": -6, "integer": 0, "whole": 0, "unit": 0, "percent": 0}
_DECIMALS = re.compile(r"\b(\d{1,2})[ -]?(?:decimals?\b|d\.?p\b|digits? after the decimal)|保留(\d)位小数")
_FIGURES = re.compile(r"\b([1-9])[ -]?(?:significant|sig\b|s\.?f\b)")
_STEP = re.compile(r"(?:\bnearest |精确到)\$?(0\.0*1(?!\d)|10*(?![\d.,]\d)|[a-z]+(?:[ -]thousandth)?)")
_OF_A_STEP = re.compile(r"\b(?:each|every|before|first)\b|\bthen\b")
_ANY_ORDER = re.compile(r"any order|order (?:does not|doesn't) matter|regardless of order")
_ORDER = re.compile(
    r"\b(?:rank\w*|order\w*|sort\w*|arrang\w+|sequence|respectively|path|route|ascending|descending|chronological\w*"
    r"|followed by|then|coordinates|from \w+ to \w+|(?:\w+est|most|least) first)\b|排[序列]|顺序|依次"
)
_COLLECTION = re.compile(r"\b(?:which|who|all|list|name|set|solve|solutions|roots|zeros|values of [a-z])\b|哪些")
_SECOND_QUESTION = re.compile(r"\band (?:what|which|who|how|the)\b")
_SCALE = re.compile(r"\bin (thousand|million|billion)s?\b|how many (thousand|million|billion)\b")
_UNIT = re.compile(r"(?:\(|, |answer |it )in ((?:square |cubic )?[a-z]+(?: per [a-z]+|/[a-z]+|\^?[23])?)[?.,)]")


def rounding_places(question: str, value: Fraction) -> int | None:
    """The decimal places that the question wants `value` rounded to; negative for tens and above."""
    for sentence in reversed(re.split(r"(?<=[.?!]) +(?=[A-Z(])|\n", question)):
        sentence = sentence.lower()
        # "Round each bar to the nearest ten, then add" does not round the answer.
        if "answer" not in sentence and "result" not in sentence and _OF_A_STEP.search(sentence):
            continue
        if step := _STEP.search(sentence):
            if step[1][0].isdigit():
                return len(step[1]) - 2 if "." in step[1] else 1 - len(step[1])
            if step[1] in _NEAREST:
                return _NEAREST[step[1]]
            return 0 if is_measure(unit_name(step[1]) or "") else None
        sentence = with_digits(sentence)
        if decimals := _DECIMALS.search(sentence):
            return int(decimals[1] or decimals[2])
        if (figures := _FIGURES.search(sentence)) and value:
            magnitude = len(str(int(abs(value) * 10**30))) - 30
            return int(figures[1]) - magnitude
    return None


def wants_order(question: str) -> bool | None:
    """Whether a list must keep its order. A question that does not clearly ask for a collection is ordered."""
    question = question.lower()
    if not question:
        return None
    if _ANY_ORDER.search(question):
        return False
    return bool(_ORDER.search(question) or _SECOND_QUESTION.search(question) or not _COLLECTION.search(question))


def asked_scale(question: str) -> int:
    scale = _SCALE.search(question.lower())
    return SCALES[scale[1] or scale[2]] if scale else 1


def asked_unit(question: str) -> str:
    """The unit in "Give your answer in cm" or "What is the area, in square metres?"."""
    units = {unit_name(text) or "" for text in _UNIT.findall(question)}
    unit = units.pop() if len(units) == 1 else ""
    return unit if is_measure(unit) and unit != "%" else ""

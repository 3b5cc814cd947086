"""The checker spec: all that a trainer needs to rebuild one row's check."""

import json
import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from string import ascii_uppercase
from typing import get_args

from verimill.answers.assertion import assertion_judge
from verimill.answers.checks import option_judge, value_judge
from verimill.answers.choices import options_from, split_options
from verimill.answers.compare import order_matters
from verimill.answers.contracts import ContractError, fitting_contract
from verimill.answers.extract import MAX_RESPONSE_CHARS, enclosures, judge_response
from verimill.answers.parse import APPROXIMATELY, MAX_ANSWER_CHARS, read
from verimill.answers.prose import Judge
from verimill.answers.question import asked_scale, asked_unit, rounding_places, wants_order
from verimill.answers.tolerance import Rules
from verimill.answers.values import Group, Quantity, core
from verimill.sandbox.values import round_half_up
from verimill.schemas.contracts import Contract

_WRAPPED = re.compile(r"\*\*(.+)\*\*|\$\$?([^$]+)\$?\$|\\\((.+)\\\)|\\text\{([^{}]+)\}|\"([^\"]+)\"|`([^`]+)`")
_LEADING_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?")


@dataclass(frozen=True)
class CheckerSpec:
    contract: Contract
    answer: str
    options: tuple[str, ...] = ()
    unit: str = ""  # the answer's own, or else the one that the question asks for
    places: int | None = None  # the rounding that the question asks for
    ordered: bool | None = None
    scale: int = 1  # a million, if the question asks for the answer "in millions"
    program: str = ""  # for the assertion contract

    def to_json(self) -> str:
        stored = {
            f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default or f.default is MISSING
        }
        return json.dumps(stored, ensure_ascii=False)

    @staticmethod
    @lru_cache(maxsize=4096)
    def from_json(text: str) -> "CheckerSpec":
        try:
            spec = CheckerSpec(**json.loads(text))
        except (ValueError, TypeError) as error:
            raise ContractError(f"{text[:80]!r} is not a checker spec ({error}). Build one with make_spec.") from None
        if spec.contract not in get_args(Contract) or not isinstance(spec.answer, str):
            raise ContractError(f"The checker spec {text[:80]!r} needs a known contract and an answer in text.")
        return replace(spec, options=tuple(spec.options))

    def matches(self, response: str) -> bool:
        return _matches(self, response)


@lru_cache(maxsize=64)  # trainers ask for a response's reward, and then for its accuracy
def _matches(spec: CheckerSpec, response: str) -> bool:
    return judge_response(response, _judge(spec))


@lru_cache(maxsize=4096)
def _judge(spec: CheckerSpec) -> Judge:
    if spec.contract == "free_form":
        raise ContractError("A free-form answer has no deterministic check. Use the row for SFT only.")
    if spec.contract == "choice":
        options = options_from(spec.options)
        if (index := options.index(spec.answer)) is None:
            raise ContractError(f"The answer {spec.answer!r} is not one of the spec's options.")
        return option_judge(options, index)
    gold = read(spec.answer)
    if spec.contract == "assertion":
        return assertion_judge(spec.program, gold)
    if isinstance(gold, Quantity) and spec.unit and not gold.unit:
        gold = replace(gold, unit=spec.unit)
    return value_judge(gold, Rules("guarded", spec.places, spec.ordered, spec.scale, spec.contract), spec.answer)


def make_spec(
    answer: str,
    *,
    contract: Contract | None = None,
    choices: Sequence[str] | None = None,
    question: str = "",
    program: str = "",
) -> CheckerSpec:
    """The spec for a bare answer. Raises `ContractError` if the answer does not fit the contract."""
    answer, question = _unwrapped(answer), question[-MAX_RESPONSE_CHARS:]
    if not answer:
        raise ContractError("The answer is empty.")
    if contract == "free_form":
        return CheckerSpec("free_form", answer)
    if not choices and (contract == "choice" or (contract is None and re.fullmatch(r"\(?[A-Z]\)?", answer))):
        choices = split_options(question)
    if choices or contract == "choice":
        return _choice_spec(answer, choices or ())
    if len(answer) > MAX_ANSWER_CHARS and contract:
        raise ContractError(f"The answer has {len(answer)} characters; a checked one has at most {MAX_ANSWER_CHARS}.")
    if program or contract == "assertion":
        spec = CheckerSpec("assertion", answer, program=program)
        if not program or not spec.matches(answer):
            raise ContractError(f"An assertion spec needs a program that sets `answer` to True for {answer!r}.")
        return spec
    value = core(read(answer))
    spec = CheckerSpec(fitting_contract(answer, contract), answer)
    if isinstance(value, bool):
        return replace(spec, answer=answer if answer.isascii() else ("yes" if value else "no"))
    if isinstance(value, Group) and spec.contract == "list":
        return replace(spec, ordered=_is_ordered(value, question))
    if isinstance(value, Quantity) and spec.contract != "expression":
        return _number_spec(spec, value, question)
    return replace(spec, places=rounding_places(question, Fraction(0))) if spec.contract == "point" else spec


def _is_ordered(group: Group, question: str) -> bool:
    if group.marks not in (",", "and", "[]"):
        return order_matters(group)
    if (asked := wants_order(question)) is not None:
        return asked
    # In doubt keep the order: a false reject costs less than a false accept.
    return order_matters(group) or bool(question and group.marks != "[]")


def _unwrapped(answer: str) -> str:
    answer = answer.strip()
    boxes = enclosures(answer)
    if len(boxes) == 1 and boxes[0].content and not (answer[: boxes[0].start] + answer[boxes[0].end :]).strip("$. "):
        answer = boxes[0].content
    if len(answer) > MAX_ANSWER_CHARS:
        return answer
    answer = re.sub(rf"(?i)^(?:{APPROXIMATELY}|≈) ?(?=[-$]?\d)", "", answer)
    while wrapped := _WRAPPED.fullmatch(answer):
        answer = wrapped[wrapped.lastindex or 0].strip()
    return answer.removesuffix(".") if answer.count(".") == 1 or re.search(r"\d\.$", answer) else answer


def _choice_spec(answer: str, choices: Sequence[str]) -> CheckerSpec:
    options = options_from(choices)
    index = options.index(answer)
    if index is None:
        raise ContractError(f"The answer {answer[:80]!r} is not exactly one of the {len(options.texts)} options.")
    return CheckerSpec("choice", ascii_uppercase[index], options.texts)


def _number_spec(spec: CheckerSpec, value: Quantity, question: str) -> CheckerSpec:
    number = value.number.value / value.scale
    places = rounding_places(question, number, value.unit)
    if places is not None and places < 0 and (value.scale > 1 or asked_scale(question) > 1):
        places = None  # "12 million" is already rounded to the nearest million
    if places is not None and number and not round_half_up(number, places):
        places = None  # more likely a misread question than an answer of zero
    answer = spec.answer
    if places is not None and (rounded := round_half_up(number, places)) != number:
        digits = f"{Decimal(f'{int(rounded * Fraction(10) ** places)}e{-places}'):f}"
        if value.places is not None and len(_LEADING_NUMBER.findall(answer)) == 1:
            answer = _LEADING_NUMBER.sub(digits, answer)
        else:
            answer = f"{digits} {value.unit}".strip()
    unit = value.unit or asked_unit(question)
    return replace(spec, answer=answer, unit=unit, places=places, scale=asked_scale(question))

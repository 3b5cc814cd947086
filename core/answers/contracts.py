"""Tells which contract an answer fits."""

import re

from verimill.answers.numeric import sample
from verimill.answers.parse import MAX_ANSWER_CHARS, read
from verimill.answers.prose import REFUSAL
from verimill.answers.text import plain
from verimill.answers.values import (
    INFINITY,
    MINUS_INFINITY,
    Expression,
    Group,
    Intervals,
    Label,
    Moment,
    Named,
    Quantity,
    Ratio,
    Relation,
    Span,
    Value,
    core,
)
from verimill.schemas.contracts import Contract

_MAX_NAME_WORDS = 8
_NO_ANSWER = re.compile(
    r"(?:unknown|unclear|unsure|not sure|undetermined|indeterminate|unanswerable|n/a|nan|null"
    r"|unreadable|not (?:given|shown|visible|provided|specified|available|applicable)|it depends)\W*",
    re.I,
)
_HEDGE = re.compile(r"\b(?:either|maybe|perhaps|possibly|probably|might be|could be)\b|\?$", re.I)
_CLAUSE = re.compile(r"(?i:^(?:the|it|there|this|they))\b.*\b(?:is|are|was|were|has|have)\b")
_OPEN_CLASS = re.compile(r"\bor (?:more|less|fewer|older|younger|over|under|above|below|higher|lower|other)\b", re.I)


class ContractError(ValueError):
    """An answer does not fit its contract, or a spec cannot be used."""


def fitting_contract(answer: str, wanted: Contract | None) -> Contract:
    """`wanted` if the answer fits it, or with none wanted the contract that fits best."""
    if len(answer) > MAX_ANSWER_CHARS:
        return "free_form"
    text, value = plain(answer), read(answer)
    if REFUSAL.search(text) or _NO_ANSWER.fullmatch(text):
        raise ContractError(f"{answer[:80]!r} declines to answer.")
    fitting = _contracts(value, text)
    if not fitting:
        raise ContractError(f"{answer[:80]!r} holds no value that can be checked.")
    if fitting != ["free_form"] and (_HEDGE.search(text) or _hedges(core(value), text, wanted)):
        raise ContractError(f"{answer[:80]!r} hedges between answers.")
    if wanted and wanted not in fitting:
        raise ContractError(f"{answer[:80]!r} does not fit the {wanted} contract; it reads as {fitting[0]}.")
    return wanted or fitting[0]


def _hedges(value: Value, text: str, wanted: Contract | None) -> bool:
    if not isinstance(value, Group) or value.marks != "or" or _OPEN_CLASS.search(text):
        return False
    # `x = 2 or x = 3` lists the solutions of an equation.
    solutions = all(isinstance(item, Named | Relation | Intervals) for item in value.items)
    return not solutions and not (wanted == "list" and all(isinstance(item, Quantity) for item in value.items))


def _contracts(value: Value, text: str) -> list[Contract]:
    """Every contract that `value` fits, the best first."""
    match value:
        case Named():
            inner = _contracts(core(value), text)
            return ["equation", *inner] if isinstance(value.value, Expression) else [*inner, "equation"]
        case bool():
            return ["boolean", "category"]
        case Quantity():
            is_ratio = value.unit == "%" or re.fullmatch(
                r"-?(?:\d+ ?)?(?:\d+/\d+|frac ?\{ ?\d+ ?\} ?\{ ?\d+ ?\})", text
            )
            best: list[Contract] = ["ratio", "number"] if is_ratio else ["number", "ratio"]
            return [*best, "expression", "category", "region", "list"]
        case Expression() if not any(sample(value.tree)):
            return []
        case Expression():
            return ["expression", "category", "region"] if len(text) < 12 else ["expression", "category"]
        case Relation():
            return ["equation"]
        case Intervals():
            return ["equation", "point", "region"] if value.variable else ["point", "equation", "region"]
        case Ratio():
            return ["category", "ratio"] if value.clock else ["ratio"]
        case Span():
            return ["region", "category", "point", "ratio"] if value.worded else ["region", "category", "point"]
        case Moment():
            return ["category"]
        case Group():
            return _group_contracts(value, text)
        case Label():
            return _label_contracts(value, text)
    return _contracts(core(value), text)


def _group_contracts(group: Group, text: str) -> list[Contract]:
    parts = [_contracts(item, "") for item in group.items]
    if not all(parts):
        return []
    if ["free_form"] in parts:
        return ["free_form"]
    if group.marks[0] == "(" or group.marks == "[)":
        return ["point", "list", "region"]
    if _OPEN_CLASS.search(text):
        return ["category"]
    if any(isinstance(item, Label) for item in group.items):
        return ["list", "category", "region"]
    return ["list", "point", "equation", "region"]


def _label_contracts(label: Label, text: str) -> list[Contract]:
    if label in (INFINITY, MINUS_INFINITY):
        return ["expression", "number"]
    if not label.text or not label.key:  # empty, or mathematics that we cannot compute
        return []
    if (
        _CLAUSE.search(label.text)
        or len(label.text.split()) > _MAX_NAME_WORDS
        or len(re.findall("[\u4e00-\u9fff]", label.text)) > 20
    ):
        return ["free_form"]
    best: list[Contract] = (
        ["region", "category"] if label.sort in ("cell", "region", "quadrant") else ["category", "region"]
    )
    return [*best, "list", "expression"] if re.fullmatch(r"[A-Za-z]{1,3}\d?", label.text) else [*best, "list"]

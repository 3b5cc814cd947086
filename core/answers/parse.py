"""Reads a bare answer as a value. What fits no other kind is a label."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

from verimill.answers.compare import as_intervals, equal
from verimill.answers.formula import FUNCTIONS, Call, parse_formula, variables
from verimill.answers.labels import read_cell, read_label
from verimill.answers.moments import read_date, read_time
from verimill.answers.quantities import THOUSANDS, read_compound, read_literal, read_scalar
from verimill.answers.text import closing_bracket, plain, split_outside_brackets
from verimill.answers.tolerance import EXACT, ROUNDING
from verimill.answers.values import (
    INFINITY,
    MINUS_INFINITY,
    Group,
    Interval,
    Intervals,
    Label,
    Named,
    Quantity,
    Ratio,
    Relation,
    Restated,
    Span,
    Value,
    core,
)
from verimill.answers.words import with_digits

MAX_ANSWER_CHARS = 1000
MAX_ITEMS = 64
_MAX_NESTING = 8

_WORDS: dict[str, Value] = {}
_WORDS |= dict.fromkeys(["yes", "true", "correct", "yeah", "yep", "是", "是的", "对", "对的", "正确"], True)
_WORDS |= dict.fromkeys(
    ["no", "false", "incorrect", "not true", "nope", "否", "不是", "不对", "错", "错误", "不正确"], False
)
_WORDS |= dict.fromkeys(["∞", "+∞", "oo", "inf", "infinity", "+infinity"], INFINITY)
_WORDS |= dict.fromkeys(["-∞", "- ∞", "-oo", "-inf", "-infinity", "negative infinity"], MINUS_INFINITY)
_WORDS |= dict.fromkeys(["∅", "{}", "{ }", "[]", "set()", "emptyset", "空集", "无解"], Group((), "{}"))
_WORDS |= dict.fromkeys(
    ["empty set", "the empty set", "no solution", "no solutions", "no real solution", "no real solutions"],
    Group((), "{}"),
)
_WORDS |= dict.fromkeys(["all real numbers", "all reals"], Intervals((Interval(MINUS_INFINITY, INFINITY, "()"),)))
APPROXIMATELY = r"approximately|approx\.?|about|around|roughly|exactly|precisely|a total of|equal to|大约|约为?"
_LEAD_IN = re.compile(rf"(?:(?:{APPROXIMATELY}|[=≈~]) ?)+(?=[-\d$€£(.√π]|frac)|[=≈→] ?(?=.)", re.I)
_LIST_SEPARATOR = re.compile(r"[,;] ?(?:and |or |then )?| (?:and|or|&|then) |[或和]者?|∪|(?<=[)\]]) ?U ?(?=[(\[])")
_RELATION = re.compile("[=≈<>≤≥≠∈→]")
_COLON = re.compile(":")
_SPAN = re.compile(
    r"(?:from )?(.*?\d[^-\d]{0,12}?) ?(-|~| to | through |到|至) ?([-$]?\d.*)|between (.+) (and) (.+)", re.I
)
_ASIDE = re.compile(rf"(.*[^-+*/^ ]) \((or |i\.e\.,? |[=≈] ?|(?:{APPROXIMATELY}) )?([^()]+)\)")
_NAME = re.compile(
    rf"(?:m? ?[∠△] ?\w+|[^\W\d][\w' ]*+(?:\{{[^{{}}]*\}})?|(?:{FUNCTIONS}) ?∠? ?\w+°?|\|\w+\|) ?(?:\([^()]*\))?"
    r"|\([a-z](?:, ?[a-z])+\)"
)
_FUNCTION_NAME = re.compile(r"[a-z] ?\( ?[a-z] ?\)")
_POINT_NAME = re.compile(r"[A-Z]'? ?(?=\([^()]*,)")
_SET_BUILDER = re.compile(r"\{ ?[a-z](?: ?∈ ?R)? ?[|:](.+)\}")
_PATH = re.compile(r"[A-Z]\d?(?: ?- ?[A-Z]\d?){2,}|\d+(?:-\d+){2,}")
_LONE_NAME = re.compile(
    r"[A-Za-z]+(?:[ /-][A-Za-z]+)*(?:'s?)?|\d{3}0s|[A-Z][A-Za-z]*[ -]?\d+|[a-z]\d+|\d+(?:st|nd|rd|th)\b.*"
)
_ALGEBRA = re.compile(rf"(?:{FUNCTIONS}) .+|[a-z]{{1,2}}(?:[ /-][a-z])+|[a-z][/-][a-z]{{2}}|pi\b.*|e")
_FLIPPED = {">": "<", "≥": "≤", "<": ">", "≤": "≥"}


@lru_cache(maxsize=8192)
def _read_short(text: str) -> Value:
    return _read(with_digits(plain(text)), 0)


def read(text: str) -> Value:
    return _read_short(text) if len(text) <= MAX_ANSWER_CHARS else Label("")


def _read(text: str, depth: int) -> Value:
    text = text.strip(" ,;").removesuffix(".").rstrip()
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"" and text.count(text[0]) == 2:
        text = text[1:-1].strip().removesuffix(".")
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    if not text or depth > _MAX_NESTING or len(text) > MAX_ANSWER_CHARS:
        return Label("")
    if (word := _WORDS.get(text.lower().rstrip("!"))) is not None:
        return word
    if simple := read_literal(text) or read_date(text) or read_cell(text) or read_compound(text):
        return simple
    if time := read_time(text):
        return _ratio(text, depth) or time
    for reader in (_list, _relation, _aside, _bracketed, _ratio, _span, _both_signs):
        if (value := reader(text, depth + 1)) is not None:
            return value
    if _LONE_NAME.fullmatch(text) and not _ALGEBRA.fullmatch(text):
        return read_label(text)
    if scalar := read_scalar(text):
        return scalar
    # Mathematics that we cannot compute matches only itself, sign for sign.
    if re.search(r"[\^√=]|\d ?[!*]|frac ?\{", text) or not re.search(r"[^\W\d]", text):
        return Label(re.sub(r"[{}]|(?<!\d) | (?!\d)", "", text) if re.search(r"[^\s.?!*_-]", text) else "")
    return read_label(text)


def _items(parts: list[str], depth: int) -> tuple[Value, ...]:
    if len(parts) > MAX_ITEMS:
        return (Label(""), Label(""))
    items: list[Value] = []
    for part in parts:
        item = _read(part, depth)
        items.extend(item.items if isinstance(item, Group) and item.marks == "±" else [item])
    return tuple(items)


def _list(text: str, depth: int) -> Value | None:
    if not _LIST_SEPARATOR.search(text) or text.lower().startswith("between "):
        return None
    # Outside brackets `1,234` is one number; inside them `_bracketed` decides.
    parts, joints = split_outside_brackets(text, _LIST_SEPARATOR)
    if "," in joints and re.search(r"\d,\d{3}", text) and "(" not in text and "[" not in text:
        text = THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)
        parts, joints = split_outside_brackets(text, _LIST_SEPARATOR)
    if not joints or not all(parts):
        return None
    items = _items(parts, depth)
    last = joints[-1].strip(",; ")
    marks = {"&": "and", "和": "and", "或": "or", "或者": "or", "then": "→", "": ","}.get(last, last)
    if last in ("∪", "U") or all(isinstance(item, Intervals) for item in items):
        return _combined(items, marks)
    if marks == "or" and _agree(items):
        return Restated(tuple(sorted(items, key=_is_decimal)))
    return Group(items, marks)


def _combined(items: tuple[Value, ...], marks: str) -> Value:
    """A union of intervals, or the overlap of `x > 1 and x < 3`."""
    sets = [found for item in items if (found := as_intervals(item))]
    if len(sets) < len(items) or len({found.variable for found in sets}) > 1:
        return Group(items, marks)
    parts = tuple(part for found in sets for part in found.parts)
    if marks == "and" and len(parts) == 2:
        lower, upper = parts if parts[0].high == INFINITY else parts[::-1]
        if lower.high == INFINITY and upper.low == MINUS_INFINITY:
            parts = (Interval(lower.low, upper.high, lower.brackets[0] + upper.brackets[1]),)
    return Intervals(parts, sets[0].variable)


def _is_decimal(value: Value) -> bool:
    value = core(value)
    return isinstance(value, Quantity) and value.places is not None


def _agree(forms: tuple[Value, ...]) -> bool:
    """Whether all are one value. A decimal may round a fraction or a radical, but not another decimal."""
    return len(forms) <= 4 and all(
        equal(a, b, EXACT if _is_decimal(a) else ROUNDING) for a, b in combinations(sorted(forms, key=_is_decimal), 2)
    )


def _aside(text: str, depth: int) -> Value | None:
    """`0.5 (50%)` restates a value, `6 (or 7)` hedges, and `2 (1 + √5)` is a product."""
    aside = text.endswith(")") and _ASIDE.fullmatch(text)
    if not aside or (not aside[2] and re.search(r"√|π|sqrt|\b[a-z]\b|\d[a-z]\b", aside[3])):
        return None
    forms = _items([aside[1], aside[3]], depth)
    if not isinstance(core(forms[0]), Quantity | Ratio):
        return None
    if _agree(forms):
        return Restated(forms)
    is_remark = not aside[2] and re.match(r"rounded|to (?:the nearest|\d+ (?:d|s))|\d ?d\.?p|approx", aside[3])
    return forms[0] if is_remark else Group(forms, "or")


def _bracketed(text: str, depth: int) -> Value | None:
    if name := _POINT_NAME.match(text):
        text = text[name.end() :]
    if text[0] not in "([{" or closing_bracket(text, 0) != len(text) - 1:
        return None
    if condition := _SET_BUILDER.fullmatch(text):
        return _read(condition[1], depth)
    inner, marks = text[1:-1], text[0] + text[-1]
    parts, _ = split_outside_brackets(
        inner, re.compile(", |;" if ", " in inner and THOUSANDS.search(inner) else "[,;]")
    )
    items = _items(parts, depth)
    return Group(items, marks) if len(items) > 1 else items[0]


def _ratio(text: str, depth: int) -> Value | None:
    parts, colons = split_outside_brackets(text, _COLON)
    if not colons:
        return None
    terms = [term for part in parts if isinstance(term := read_scalar(part), Quantity)]
    if len(terms) == len(parts) and len({term.unit for term in terms}) == 1 and not re.search("[ap]m", text):
        return Ratio(tuple(term.number for term in terms), read_time(text))
    if len(parts) == 2 and re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){0,2}", parts[0]) and re.match(r"[-$]?\d", parts[1]):
        return Named(read_label(parts[0]).key, _read(parts[1], depth + 1))
    return None


def _span(text: str, depth: int) -> Value | None:
    if _PATH.fullmatch(text):
        return Group(_items(text.split("-"), depth), "→")
    if not (span := len(text) < 80 and _SPAN.fullmatch(text)):
        return None
    first, joint, second = (part for part in span.groups() if part)
    start, end = read_scalar(first.strip()), read_scalar(second)
    if not (isinstance(start, Quantity) and isinstance(end, Quantity)):
        return None
    if joint == "-" and (start.places is None or end.places is None):
        return None
    return Span(start, end, joint == " to ")


def _both_signs(text: str, depth: int) -> Value | None:
    if text.count("±") != 1:
        return None
    # `5 + -2`, because `5 - 2` would read as a span.
    return Group(_items([re.sub("± ?", sign, text) for sign in ("+ ", "+ -" if text[0] != "±" else "-")], depth), "±")


def _relation(text: str, depth: int) -> Value | None:
    sides, signs = split_outside_brackets(text, _RELATION)
    if not signs or not all(sides):
        return None
    if set(signs) <= {"=", "≈"}:
        return _equality(sides, depth)
    if signs == ["∈"]:
        members = _read(sides[1], depth)
        found = as_intervals(members)
        return replace(found, variable=sides[0]) if found else members
    if len(set(signs)) == 1 and signs[0] in "<>→":
        items = _items(sides, depth)
        names = all(isinstance(item, Label) for item in items) and len("".join(sides)) > 2
        if names or signs[0] == "→" or all(isinstance(item, Quantity) for item in items):
            return Group(items, signs[0])
    if set(signs) <= {">", "≥"}:
        sides, signs = sides[::-1], [_FLIPPED[sign] for sign in reversed(signs)]
    if signs == ["≠"]:
        return _compared(sides[0], "≠", sides[1])
    return _inequality(sides, signs, depth) if set(signs) <= {"<", "≤"} and len(signs) <= 2 else None


def _compared(left: str, sign: str, right: str) -> Relation | None:
    tree = parse_formula(f"({'y' if _FUNCTION_NAME.fullmatch(left) else left})-({right})")
    if not isinstance(tree, Call) or not variables(tree):
        return None
    return Relation(sign, tree, against_zero=right == "0")


def _inequality(sides: list[str], signs: list[str], depth: int) -> Value | None:
    """Sides in rising order. A variable alone between bounds gives an interval."""
    relation = _compared(sides[0], signs[0], sides[1]) if len(signs) == 1 else None
    values = [_read(side, depth) for side in sides]
    unknown = [n for n, v in enumerate(values) if not isinstance(v, Quantity) and v not in (INFINITY, MINUS_INFINITY)]
    if len(unknown) == 1 and _NAME.fullmatch(variable := sides[unknown[0]]):
        if len(sides) == 2:
            values = [MINUS_INFINITY, *values] if unknown == [0] else [*values, INFINITY]
            signs = ["<", *signs] if unknown == [0] else [*signs, "<"]
        elif unknown != [1]:
            return None
        brackets = ("(" if signs[0] == "<" else "[") + (")" if signs[1] == "<" else "]")
        return Intervals((Interval(values[0], values[2], brackets),), variable, relation)
    if len(signs) == 1:
        return relation
    lower, upper = (_compared(sides[n], signs[n], sides[n + 1]) for n in (0, 1))
    return Group((lower, upper), "and") if lower and upper else None


def _equality(sides: list[str], depth: int) -> Value | None:
    """An equation, or a chain such as `x = 5 + 8 = 13`, whose last side is what it states."""
    if len(sides) == 2 and not _NAME.fullmatch(sides[0]) and re.fullmatch("[A-Za-z]", sides[1]):
        sides = sides[::-1]
    value = _read(sides[-1], depth)
    before = _read(sides[-2], depth)
    if isinstance(before, Quantity) and isinstance(value, Quantity) and equal(before, value, ROUNDING):
        value = Restated((before, value))
    stated = core(value)
    has_unit = isinstance(stated, Quantity) and len(stated.unit) > 1 and not re.fullmatch(r"\d+[a-z]", sides[-1])
    relation = None if has_unit else _compared(sides[0], "=", sides[-1])
    if _NAME.fullmatch(sides[0]):
        name = "y" if _FUNCTION_NAME.fullmatch(sides[0]) else re.sub(r"^m ?∠|[∠_{} ]|angle", "", sides[0])
        return Named(name, value, relation)
    if not relation or len(sides) > 2 or isinstance(before, Quantity):
        return relation if relation and not isinstance(core(value), Quantity) else value
    # `a + b = 7` may well answer "find a + b", but `2x = 10` is unfinished.
    return (
        Named(sides[0], value, relation)
        if re.fullmatch(r"(?:[a-z]|∠?[A-Z]+|∠\d)(?: ?[-+*/] ?(?:[a-z]|∠?[A-Z]+|∠\d))+", sides[0])
        else relation
    )

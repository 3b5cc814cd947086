"""Facts as the values of a program's variables."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from verimill.sandbox import ProgramError, Symbolic
from verimill.sandbox.notation import parse_math
from verimill.sandbox.values import Number, is_number
from verimill.schemas.evidence import Fact

TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_ORNAMENT = re.compile(r"^(?:[~≈]|about|approx\.?|US|Rs\.?)\s*|[$€£¥₹%°º¢\"″′]|\\%", re.IGNORECASE)
# A word, or a letter that is a usual unit or scale. Other letters are unknowns, as in "3x".
_UNIT = re.compile(
    r"(?<=[\dπ)}½¼¾])\s*(?!pi\b|theta|alpha|beta|sqrt|sin|cos|tan|log|ln|[a-cx-z]{2,3}\b)"
    r"(?:[^\W\d_π²³]{2,}|[KMBTCFLVWNJΩkmgsh]|(?<=\s)[A-Z]|[一-鿿])[²³]?(?:\^[23])?\.?(?:[ /][^\W\d_]+\.?)*$"
)


@lru_cache(maxsize=1024)
def read_value(text: str, unit: str = "") -> Number | Symbolic | str:
    """A printed number without its unit, else an algebraic label, else the text itself (a time, a date, a name)."""
    text = text.strip()
    if re.fullmatch(r"\d+([-/.])\d+\1\d+|\d+[-–]\d+", text):  # a date or a range, not a sum to work out
        return text
    bare = re.sub(r"\\(?:text|mathrm)\s*\{~?([^}]*)\}(?:\^\{([23])\})?", r" \1", text)
    bare = _ORNAMENT.sub("", bare.removesuffix(unit) or bare).strip()
    if not re.search(r"\d\s*[ap]\.?m\.?$", bare, re.IGNORECASE):
        with suppress(ValueError):
            if len(bare) < 80 and is_number(number := parse_math(_UNIT.sub("", bare))):
                return number
        if not re.search(
            r"[^\W\d_]{3,}|\b(to|of|or|by|in)\b",
            re.sub(r"sqrt|frac|theta|alpha|beta|sin|cos|tan|log|cdot|circ", "", bare),
        ):
            with suppress(ValueError):
                return parse_math(bare)
    return text


def _item(text: str, unit: str) -> object:
    """In a list, "A" and "3B" are names. Sympy's functions read such text as algebra when they are given it."""
    value = read_value(text, unit)
    return value if is_number(value) else text.strip().strip("'\"")


def fact_value(fact: Fact) -> object:
    text = fact.value.strip()
    if fact.kind == "number":
        return read_value(text, fact.unit)
    if fact.kind == "category":
        return text
    if fact.kind == "relation":
        return TRUTH.get(text.lower().rstrip("."), text)
    if text[:1] + text[-1:] in ("()", "[]") and not re.search(r"[)\]]", text[1:-1]):
        text = text[1:-1]
    # Models also split with commas. In "1,200" and "(1, 2)" a comma is no separator.
    thousands = fact.kind == "list" and re.fullmatch(r"\D?\d{1,3}(,\d{3})+(\.\d+)?(, .*)?", text)
    separator = ";" if ";" in text else ", " if thousands else r",(?![^(]*\))"
    parts = [part.strip() for part in re.split(separator, text) if part.strip()]
    if fact.kind == "point":
        return tuple(read_value(part, fact.unit) for part in parts)
    if len({match[0].strip() for match in map(_UNIT.search, parts) if match}) > 1:
        return parts  # "3 red; 4 blue": the words are no unit, and must not be lost
    return [
        tuple(_item(half, fact.unit) for half in part[1:-1].split(","))
        if re.fullmatch(r"\([^()]+,[^()]+\)", part)
        else _item(part, fact.unit)
        for part in parts
    ]


def fact_values(facts: list[Fact]) -> dict[str, object]:
    values: dict[str, object] = {}
    for fact in facts:
        value = fact_value(fact)
        if values.setdefault(fact.name, value) != value:
            raise ProgramError(f"two facts are called `{fact.name}` and have different values")
    return values


def leaves(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value

"""Values as the host sees them, and as they cross into the sandbox and the algebra process.

They cross as JSON trees. Whole numbers, floats, text, booleans and None stand for themselves. All else is
`[head, *arguments]`: `["Rational", 1, 3]`, `["list", 1, 2]`, `["Add", ["Symbol", "x"], 5]`.
"""

import json
import math
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeGuard

Number = int | Fraction | float
MAX_MESSAGE = 100_000  # characters in one value that leaves the sandbox


class ProgramError(Exception):
    """The program cannot run, or broke a limit. It is a verdict on the program, never on the machine."""


@dataclass(frozen=True)
class Symbolic:
    """An expression, equation or interval that is not a plain number."""

    tree: list[Any]
    text: str = field(compare=False)


def is_number(value: object) -> TypeGuard[Number]:
    return isinstance(value, int | Fraction | float) and not isinstance(value, bool)


def size(number: Number) -> Number:
    """abs(), in a form that keeps its type."""
    return -number if number < 0 else number


def round_half_up(value: Number, places: int) -> Fraction:
    scale = Fraction(10) ** places
    rounded = math.floor(abs(Fraction(value)) * scale + Fraction(1, 2)) / scale
    return rounded if value >= 0 else -rounded


def encode(value: object) -> Any:
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Fraction | Decimal):
        return ["Rational", *value.as_integer_ratio()]
    if isinstance(value, Symbolic):
        return value.tree
    if isinstance(value, dict):
        return ["dict", *map(encode, value.items())]
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return [kind.__name__, *map(encode, value)]
    raise ProgramError(f"a program cannot be given a {type(value).__name__}")


def decode(tree: Any) -> Any:
    if not isinstance(tree, list):
        return tree
    head, *arguments = tree
    if head == "Rational":
        return Fraction(*arguments)
    if head == "shown":
        return Symbolic(*arguments)
    items = [decode(argument) for argument in arguments]
    if head == "dict":
        return {to_text(key) if isinstance(key, Symbolic | list) else key: value for key, value in items}
    if head == "set":  # as a list in a fixed order, since its items need not be hashable here
        return sorted(items, key=lambda item: (0, item) if is_number(item) else (1, to_text(item)))
    return tuple(items) if head == "tuple" else items


def read_message(message: str) -> Any:
    if len(message) > MAX_MESSAGE:
        raise ProgramError(f"a value is longer than {MAX_MESSAGE:,} characters")
    try:
        return json.loads(message)
    except (ValueError, RecursionError) as error:
        raise ProgramError("a value is too large or too deeply nested") from error


def to_text(value: object) -> str:
    """A value as a person would write it in an answer."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Fraction):
        places = next((n for n in range(13) if 10**n % value.denominator == 0), None)
        return str(value) if places is None else format(Decimal(f"{value * 10**places}e-{places}"), "f")
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f")
    if isinstance(value, Symbolic):
        return value.text
    if isinstance(value, dict):
        return ", ".join(f"{to_text(key)} = {to_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        items = ", ".join(map(to_text, value))
        return f"({items})" if isinstance(value, tuple) and len(value) > 1 else items
    return str(value)

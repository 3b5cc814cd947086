"""The kinds of value that an answer can state."""

from dataclasses import dataclass
from typing import TypeAlias

from verimill.answers.formula import Tree
from verimill.answers.numeric import Real


@dataclass(frozen=True, slots=True)
class Quantity:
    number: Real
    unit: str = ""
    places: int | None = None  # decimal places as written; None unless it is a plain number
    scale: int = 1  # a written "million", already multiplied into `number`
    text: str = ""  # `5m` may yet turn out to be a formula


@dataclass(frozen=True, slots=True)
class Expression:
    tree: Tree
    unit: str = ""


@dataclass(frozen=True, slots=True)
class Relation:
    """`difference` compared with zero by `=`, `≠`, `<` or `≤`."""

    sign: str
    difference: Tree
    against_zero: bool = False


@dataclass(frozen=True, slots=True)
class Named:
    """`x = 5`, `y = 2x + 1` or `Area = 12 cm²`."""

    name: str
    value: "Value"
    relation: Relation | None = None


@dataclass(frozen=True, slots=True)
class Interval:
    low: "Value"
    high: "Value"
    brackets: str


@dataclass(frozen=True, slots=True)
class Intervals:
    parts: tuple[Interval, ...]
    variable: str = ""
    relation: Relation | None = None


@dataclass(frozen=True, slots=True)
class Group:
    """Several values. `marks` are the brackets, or else what joins them: `,`, `and`, `or`, `<`, `>` or `→`."""

    items: tuple["Value", ...]
    marks: str


@dataclass(frozen=True, slots=True)
class Ratio:
    parts: tuple[Real, ...]
    clock: "Moment | None" = None  # `3:45` is also a time of day


@dataclass(frozen=True, slots=True)
class Span:
    """`18-29` or `5 to 2`; the second is also a ratio."""

    start: Quantity
    end: Quantity
    worded: bool


@dataclass(frozen=True, slots=True)
class Moment:
    date: tuple[int | None, int | None, int | None] = (None, None, None)
    seconds: int | None = None
    half_known: bool = False  # whether morning is told from afternoon


@dataclass(frozen=True, slots=True)
class Label:
    key: str
    sort: str = ""  # "line" in "the blue line"
    text: str = ""


@dataclass(frozen=True, slots=True)
class Restated:
    """One value in several forms that agree, the most exact first: `1/3 ≈ 0.33`."""

    forms: tuple["Value", ...]


Value: TypeAlias = (
    bool | Quantity | Expression | Relation | Named | Intervals | Group | Ratio | Span | Moment | Label | Restated
)

INFINITY = Label("∞")
MINUS_INFINITY = Label("-∞")


def core(value: Value) -> Value:
    """`value` without its name and its restatements."""
    while isinstance(value, Named | Restated):
        value = value.value if isinstance(value, Named) else value.forms[0]
    return value

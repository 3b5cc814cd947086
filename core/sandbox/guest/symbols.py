"""Symbolic values. They are only trees here; the algebra process works on them when a result is needed."""

import json
import math
import re
from decimal import Decimal
from typing import Any

from verimill.sandbox.guest.arithmetic import NUMBER, fraction, ratio, settle

# By name, so that a fact's "3x+5" and the program's Symbol("x", positive=True) mean the same x.
ASSUMPTIONS: dict[str, Any] = {}
HOST: dict[str, Any] = {}  # the methods of verimill.sandbox.host.Host, set by the runner


class Expr:
    """Monty cannot call the host from a special method, so these only build trees."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def __add__(self, other: Any) -> Any:
        return build("add", self, other)

    def __radd__(self, other: Any) -> Any:
        return build("add", other, self)

    def __sub__(self, other: Any) -> Any:
        return build("sub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return build("sub", other, self)

    def __mul__(self, other: Any) -> Any:
        return build("mul", self, other)

    def __rmul__(self, other: Any) -> Any:
        return build("mul", other, self)

    def __truediv__(self, other: Any) -> Any:
        return build("div", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return build("div", other, self)

    def __pow__(self, other: Any) -> Any:
        return build("pow", self, other)

    def __rpow__(self, other: Any) -> Any:
        return build("pow", other, self)

    def __neg__(self) -> Any:
        return build("mul", -1, self)

    def __abs__(self) -> Any:
        return build("Abs", self)

    def __and__(self, other: Any) -> Any:
        return build("And", self, other)

    def __getitem__(self, index: Any) -> Any:
        return build("item", self, index)

    def __hash__(self) -> int:
        return hash(json.dumps(self.tree))

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Expr) and self.tree == other.tree


def dump(value: Any, leaf: Any) -> Any:
    """A value as a tree. `leaf` converts text and expressions, which differ by where the tree is going."""
    if isinstance(value, Decimal):
        return ["Rational", *ratio(value)]
    if value is None or isinstance(value, NUMBER):
        return value
    if isinstance(value, dict):
        return ["dict", *[dump(pair, leaf) for pair in value.items()]]
    for head, kind in (("tuple", tuple), ("set", set), ("list", list), ("list", range)):
        if isinstance(value, kind):
            return [head, *[dump(item, leaf) for item in value]]
    return leaf(value)


def load(tree: Any) -> Any:
    if not isinstance(tree, list):
        return settle(tree)
    head = tree[0]
    if head == "Rational":
        return fraction(tree[1], tree[2])
    if head not in ("list", "tuple", "set", "dict"):
        return Expr(tree)
    containers: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}
    return containers[head]([load(item) for item in tree[1:]])


def parse(value: Any, *_: Any, **__: Any) -> Any:
    """Stands in for sympify: text is read by our own parser, and all else is left as it is."""
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):  # needs no host, so it also works in a sort key
        return fraction(*Decimal(value).as_integer_ratio())
    return load(json.loads(HOST["parse"](value)))


def operand(value: Any) -> Any:
    if isinstance(value, str):
        return dump(parse(value), operand)
    if not isinstance(value, Expr):
        raise TypeError(f"sympy cannot use {value!r}")
    return value.tree


def build(head: str, *arguments: Any) -> Any:
    return Expr([head, *[dump(argument, operand) for argument in arguments]])


def ask(head: str, *arguments: Any, **options: Any) -> Any:
    settings = {name: dump(value, operand) for name, value in options.items()}
    request = [build(head, *arguments).tree, settings, ASSUMPTIONS]
    return load(json.loads(HOST["algebra"](json.dumps(request))))


def number(value: Any = 0) -> Any:
    """Stands in for float(), and keeps the value exact."""
    if isinstance(value, str) and value.strip().lower().lstrip("+-") in ("inf", "infinity"):
        return float(value)
    value = parse(value)
    if isinstance(value, Expr):
        value = ask("simplify", value)
    if not isinstance(value, NUMBER):
        raise TypeError(f"{value!r} is not a real number")
    return value


def symbol(name: str, **assumptions: Any) -> Any:
    ASSUMPTIONS[name] = assumptions
    return Expr(["Symbol", name])


def symbols(names: Any, **assumptions: Any) -> Any:
    listed = names.replace(",", " ").split() if isinstance(names, str) else names
    made = tuple([symbol(name, **assumptions) for name in listed])
    return made[0] if len(made) == 1 else made


def shown(value: Any) -> Any:
    """The leaves of a result."""
    if not isinstance(value, Expr):
        text = str(value)
        if not isinstance(value, str) and text.startswith("<"):
            raise TypeError("`answer` must be a number, text, a list or an expression")
        return text
    value = ask("value", value)
    return ["shown", value.tree, ask("text", value)] if isinstance(value, Expr) else dump(value, shown)


def finite(value: Any) -> bool:
    return isinstance(value, NUMBER) and (not isinstance(value, float) or math.isfinite(value))

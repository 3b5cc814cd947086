"""What a program may call. One table serves math, sympy, fractions, decimal and statistics."""

import bisect
import datetime
import itertools
import math
import statistics
from typing import Any

from verimill.sandbox.guest.arithmetic import (
    NUMBER,
    RATIONAL,
    add,
    div,
    floordiv,
    fraction,
    half_up,
    minutes,
    mod,
    mul,
    nearest_ratio,
    number_text,
    power,
    ratio,
    settle,
    sub,
)
from verimill.sandbox.guest.symbols import Expr, ask, build, number, parse, symbol, symbols


def elementary(head: str, function: Any, scale: float = 0.0) -> Any:
    """Computed here for numbers, so that only a program with unknowns pays for sympy."""

    def call(*arguments: Any) -> Any:
        values = [parse(argument) for argument in arguments]
        if any(isinstance(value, Expr) for value in values):
            return build(head, *values)
        return settle(function(*values), scale)

    return call


def fold(step: Any, items: Any, start: Any) -> Any:
    for item in items:
        start = step(start, item)
    return start


def mean(items: Any) -> Any:
    values = list(items)
    return div(fold(add, values, 0), len(values))


def median(items: Any) -> Any:
    values = sorted(items)
    return mean([values[(len(values) - 1) // 2], values[len(values) // 2]])


def variance(items: Any, lost: int) -> Any:
    values = list(items)
    centre = mean(values)
    return div(fold(add, [power(sub(value, centre), 2) for value in values], 0), len(values) - lost)


def root(x: Any) -> Any:
    return power(x, fraction(1, 2))


def hypot(*sides: Any) -> Any:
    return root(fold(add, [mul(side, side) for side in sides], 0))


def rounded(x: Any, ndigits: Any = None) -> Any:
    return half_up(number(x), ndigits or 0)


def quantize(x: Any, step: Any, rounding: str = "ROUND_HALF_UP") -> Any:
    ways: dict[str, Any] = {"ROUND_HALF_UP": rounded, "ROUND_DOWN": int}
    return mul(ways[rounding](div(x, step)), step)


def text(value: Any = "") -> str:
    if isinstance(value, Expr):
        return str(ask("text", value))
    return number_text(value) if isinstance(value, NUMBER) and not isinstance(value, int) else str(value)


def whole(value: Any = 0, *base: Any) -> int:
    return int(value, *base) if base else int(number(value))


def instance_of(value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(instance_of(value, kind) for kind in kinds)
    if kinds is number or kinds is quotient:
        return isinstance(value, NUMBER)
    return isinstance(value, str if kinds is text else int if kinds is whole else kinds)


def quotient(numerator: Any = 0, denominator: Any = 1) -> Any:
    return div(number(numerator), number(denominator))


def first(items: Any, *default: Any) -> Any:
    """Stands in for next(), since a generator expression is a list in Monty."""
    return next(iter(items), *default)


def equation(left: Any, right: Any = 0) -> Any:
    left, right = parse(left), parse(right)
    return build("Eq", left, right) if isinstance(left, Expr) or isinstance(right, Expr) else left == right


def algebra(head: str, keeps_numbers: bool = False) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        if keeps_numbers and isinstance(arguments[0], NUMBER):
            return arguments[0]
        return ask(head, *arguments, **options)

    return call


def clock(time: Any) -> str:
    hour, minute = divmod(rounded(time) % 1440, 60)
    return f"{(hour - 1) % 12 + 1}:{minute:02d} {'AM' if hour < 12 else 'PM'}"


def duration(days: Any = 0, seconds: Any = 0, **more: Any) -> Any:
    lengths = {"minutes": 60, "hours": 3600, "weeks": 604_800}
    total = fold(add, [mul(count, lengths[unit]) for unit, count in more.items()], add(mul(days, 86_400), seconds))
    return datetime.timedelta(seconds=rounded(total))


def logarithm(x: Any, base: Any = math.e) -> float:
    return math.log(x) / math.log(base)


def tangent(x: Any) -> Any:
    return div(settle(math.sin(x), 1.0), settle(math.cos(x), 1.0))


LIBRARY: dict[str, Any] = {
    "sum": lambda items, start=0: fold(add, items, start),
    "prod": lambda items, start=1: fold(mul, items, start),
    "accumulate": lambda items, func=add, initial=None: itertools.accumulate(items, func, initial=initial),
    "round": rounded, "float": number, "int": whole, "str": text, "isinstance": instance_of, "next": first,
    "pow": power, "divmod": lambda a, b: (floordiv(a, b), mod(a, b)),
    "print": lambda *_, **__: None,
    "Fraction": quotient, "ROUND_HALF_UP": "ROUND_HALF_UP", "ROUND_DOWN": "ROUND_DOWN",
    "mean": mean, "median": median, "mode": statistics.mode, "multimode": statistics.multimode,
    "variance": lambda items: variance(items, 1), "stdev": lambda items: root(variance(items, 1)),
    "pvariance": lambda items: variance(items, 0), "pstdev": lambda items: root(variance(items, 0)),
    "pi": math.pi, "tau": math.tau, "e": math.e, "inf": math.inf,
    "sqrt": elementary("sqrt", root),
    "cbrt": elementary("cbrt", math.cbrt),
    "hypot": hypot,
    "dist": lambda p, q: hypot(*[sub(p[i], q[i]) for i in range(len(p))]),
    "sin": elementary("sin", math.sin, 1.0), "cos": elementary("cos", math.cos, 1.0),
    "tan": elementary("tan", tangent), "cot": elementary("cot", lambda x: tangent(sub(math.pi / 2, x))),
    "asin": elementary("asin", math.asin), "acos": elementary("acos", math.acos),
    "atan": elementary("atan", math.atan), "atan2": elementary("atan2", math.atan2),
    "exp": elementary("exp", math.exp), "log": elementary("log", logarithm),
    "log2": lambda x: settle(logarithm(x, 2)), "log10": lambda x: settle(logarithm(x, 10)),
    "radians": lambda x: mul(x, math.pi / 180), "degrees": lambda x: div(x, math.pi / 180),
    "floor": elementary("floor", math.floor), "ceil": elementary("ceiling", math.ceil), "trunc": whole,
    "sign": elementary("sign", lambda x: int(x > 0) - int(x < 0)),
    "Abs": abs, "Max": elementary("Max", max), "Min": elementary("Min", min),
    "gcd": math.gcd, "lcm": math.lcm, "isqrt": math.isqrt,
    "factorial": math.factorial, "comb": math.comb, "perm": math.perm,
    "symbols": symbols, "Symbol": symbol, "sympify": parse, "Eq": equation,
    "nsimplify": lambda x, *_, **__: parse(x),
    "I": Expr(["I"]), "Reals": Expr(["Reals"]), "Half": fraction(1, 2),
    "itemgetter": lambda key: lambda item: item[key],
    "heappush": lambda heap, item: bisect.insort(heap, item), "heappop": lambda heap: heap.pop(0),
    "heapify": lambda heap: heap.sort(),
    "nlargest": lambda n, items, key=None: sorted(items, key=key, reverse=True)[:n],
    "nsmallest": lambda n, items, key=None: sorted(items, key=key)[:n],
    "add": add, "mul": mul,
    "minutes": minutes, "clock": clock, "timedelta": duration,
}  # fmt: skip

NUMBER_ATTRIBUTES: dict[str, Any] = {
    "numerator": lambda x: ratio(x)[0], "p": lambda x: ratio(x)[0],
    "denominator": lambda x: ratio(x)[1], "q": lambda x: ratio(x)[1],
    "is_real": lambda x: True, "is_number": lambda x: True, "is_rational": lambda x: isinstance(x, RATIONAL),
    "is_integer": lambda x: isinstance(x, int), "is_Integer": lambda x: isinstance(x, int),
    "is_positive": lambda x: x > 0, "is_negative": lambda x: x < 0, "is_nonnegative": lambda x: x >= 0,
    "free_symbols": lambda x: set(),
}  # fmt: skip
NUMBER_METHODS: dict[str, Any] = {
    "limit_denominator": nearest_ratio, "as_integer_ratio": ratio, "quantize": quantize, "round": rounded,
    "is_integer": lambda x: isinstance(x, int), "equals": lambda x, other: x == other, "sqrt": root,
}  # fmt: skip


def attribute(value: Any, name: str) -> Any:
    if isinstance(value, NUMBER):
        return NUMBER_ATTRIBUTES[name](value)
    return ask("." + name, value) if isinstance(value, Expr) else getattr(value, name)


def method(value: Any, name: str, *arguments: Any, **options: Any) -> Any:
    if isinstance(value, Expr):
        return ask("." + name, value, *arguments, **options)
    if name in ("subs", "evalf", "n", "simplify", "expand", "factor", "doit"):
        return value  # a number, which has nothing to substitute or simplify
    return NUMBER_METHODS[name](value, *arguments, **options)

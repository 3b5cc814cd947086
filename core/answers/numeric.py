"""Computes formulas within fixed bounds, so that no timeout is needed.

Rational arithmetic is exact. Anything else goes to mpmath, sympy's numerical core. Formulas with variables
are compared by their values at fixed points, which unlike symbolic simplification has a bounded cost.
"""

import math
import os
import random
import threading
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from verimill.answers.formula import Tree
from verimill.sandbox.values import round_half_up

MAX_BITS = 10_000
_PRECISION = 256
_AGREEMENT = Fraction(1, 10**40)
_NOISE = Fraction(1, 10**60)

# mpmath and Pint fill shared caches without locking. A fork waits, so that no child starts with the lock held.
LIBRARY_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LIBRARY_LOCK.acquire, after_in_parent=LIBRARY_LOCK.release, after_in_child=LIBRARY_LOCK.release
    )

# Start, width and denominator of each sample's range. Whole numbers give `(-1)^n` and `n!` a value, and
# negative ones tell `x` from `|x|`.
_RANGES = [(0, 3, 101), (0, 9, 103), (0, 1, 997), (1, 4, 107), (0, 30, 109)]
_RANGES += [(0, 1, 1009), (0, 1, 991), (1, 4, 113), (5, 20, 127), (30, 200, 7), (-1, 1, 983), (-200, 190, 11)]
_RANGES += [(2, 20, 1), (3, 20, 1), (4, 20, 1), (5, 20, 1)]


class Real(NamedTuple):
    value: Fraction
    exact: bool = True

    def equals(self, other: "Real") -> bool:
        if self.exact and other.exact:
            return self.value == other.value
        return abs(self.value - other.value) <= _AGREEMENT * abs(other.value)

    def times(self, factor: Fraction | int) -> "Real":
        return Real(self.value * factor, self.exact)


Samples = tuple[Real | None, ...]


def evaluate(tree: Tree, trial: int = 0) -> Real | None:
    """The value of `tree`, or None where it is undefined, complex or too large."""
    try:
        return _evaluate(tree, trial)
    except ArithmeticError:
        return None


@lru_cache(maxsize=1024)
def sample(tree: Tree) -> Samples:
    return tuple(evaluate(tree, trial) for trial in range(len(_RANGES)))


def shared_samples(a: Tree, b: Tree) -> list[tuple[Real, Real]]:
    """The values at the points where both formulas are defined; none if those are too few to judge by."""
    pairs = [(x, y) for x, y in zip(sample(a), sample(b), strict=True) if x and y]
    return pairs if len(pairs) >= 2 else []


@lru_cache(maxsize=4096)
def _sample_point(variable: str, trial: int) -> Fraction:
    start, width, denominator = _RANGES[trial]
    point = start + Fraction(random.Random(f"{variable} {trial}").randrange(1, width * denominator), denominator)
    # In the first trials each bit of a letter sets its sign, so any two letters get unlike signs at least once.
    return -point if trial < 5 and ord(variable[-1]) >> trial & 1 else point


def _evaluate(tree: Tree, trial: int) -> Real:
    if isinstance(tree, Fraction):
        return Real(tree)
    if isinstance(tree, str):
        return Real(_sample_point(tree, trial))
    arguments = [_evaluate(argument, trial) for argument in tree.arguments]
    values = [argument.value for argument in arguments]
    exact = all(argument.exact for argument in arguments)
    if tree.name in "+*":
        result = values[0]
        for value in values[1:]:
            result = _bounded(result + value if tree.name == "+" else result * value)
        cancelled = not exact and tree.name == "+" and abs(result) < _NOISE * max(map(abs, values))
        return Real(Fraction(0) if cancelled else result, exact)
    if tree.name == "/":
        return Real(_bounded(values[0] / values[1]), exact)
    if tree.name == "^":
        return _power(values[0], values[1], exact)
    if tree.name == "abs":
        return Real(abs(values[0]), exact)
    if tree.name in ("floor", "ceil"):
        value = values[0] if exact else round_half_up(values[0], 40)
        return Real(Fraction(math.floor(value) if tree.name == "floor" else math.ceil(value)))
    if tree.name in ("factorial", "binomial"):
        if any(value.denominator != 1 or not 0 <= value <= 3000 for value in values):
            raise OverflowError
        counts = [int(value) for value in values]
        return Real(_bounded(Fraction(math.comb(*counts) if counts[1:] else math.factorial(counts[0]))))
    if any(abs(value) > 10**6 for value in values) and tree.name not in ("ln", "log10", "atan"):
        raise OverflowError
    return _approximate(tree.name, *values)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _bounded(value: Fraction) -> Fraction:
    if _bits(value) > MAX_BITS:
        raise OverflowError
    return value


def _power(base: Fraction, exponent: Fraction, exact: bool) -> Real:
    if exponent.denominator == 1 and (_bits(base) - 1) * abs(exponent) <= MAX_BITS:
        return Real(_bounded(base**exponent.numerator), exact)
    if abs(exponent) > MAX_BITS or (exact and exponent.denominator == 1):
        raise OverflowError
    if base < 0 and exponent.denominator in (1, 3, 5, 7):  # an odd root of a negative number is real
        return _approximate("power", -base, exponent).times(-1 if exponent.numerator % 2 else 1)
    return _approximate("power", base, exponent)


@cache
def _context() -> Any:
    import mpmath

    context = mpmath.mp.clone()
    context.prec = _PRECISION
    return context


def _approximate(name: str, *values: Fraction) -> Real:
    with LIBRARY_LOCK:
        context = _context()
        result = getattr(context, name)(*(context.mpf(v.numerator) / v.denominator for v in values))
        if not isinstance(result, context.mpf) or not context.isfinite(result):
            raise ArithmeticError
        mantissa, exponent = context.frexp(result)
        if abs(exponent) > MAX_BITS:
            raise OverflowError
        value = int(context.ldexp(mantissa, _PRECISION)) * Fraction(2) ** (exponent - _PRECISION)
    if name in ("sin", "cos", "tan", "cot", "sec", "csc", "ln"):
        if abs(value) * _NOISE > 1:
            raise ZeroDivisionError
        if abs(value) < _NOISE:
            value = Fraction(0)
    return Real(value, exact=False)

"""Exact arithmetic.

Monty has no Fraction, and cannot order a class of ours. So a fraction travels as its 60-digit Decimal, which
sorts, hashes and formats natively, while RATIOS remembers its exact value for the next operation. Whole
numbers are ints. Only irrational numbers are floats.
"""

import decimal
import math
import re
from decimal import Decimal
from typing import Any

decimal.getcontext().prec = 60
decimal.getcontext().rounding = decimal.ROUND_HALF_UP

RATIOS: dict[Any, tuple[int, int]] = {}
NUMBER = (int, Decimal, float)
RATIONAL = (int, Decimal)
NOISE = 1e-14  # the relative error that a few float operations leave


def fraction(p: int, q: int) -> Any:
    if p % q == 0:
        return p // q
    common = math.gcd(p, q)
    size = Decimal(abs(p)) / Decimal(abs(q))
    RATIOS[size] = (abs(p) // common, abs(q) // common)
    return size if (p > 0) == (q > 0) else -size


def ratio(x: Any) -> tuple[int, int]:
    if isinstance(x, int):
        return int(x), 1
    if isinstance(x, float):
        return Decimal(f"{x:.15g}").as_integer_ratio()
    p, q = RATIOS.get(abs(x)) or abs(x).as_integer_ratio()
    return (p if x > 0 else -p), q


def settle(x: Any, scale: float = 0.0) -> Any:
    """A float that only noise keeps from a short decimal becomes that decimal, so sqrt(2) ** 2 == 2."""
    if not isinstance(x, float) or not math.isfinite(x):
        return x
    noise = NOISE * max(scale, abs(x))
    if abs(x) <= noise:
        return 0
    short = float(f"{x:.8g}")
    return fraction(*ratio(short)) if abs(short - x) <= noise else x


def rational(a: Any, b: Any) -> bool:
    return isinstance(a, RATIONAL) and isinstance(b, RATIONAL)


def real(a: Any, b: Any) -> bool:
    return isinstance(a, NUMBER) and isinstance(b, NUMBER)


def add(a: Any, b: Any) -> Any:
    if (isinstance(a, int) and isinstance(b, int)) or not real(a, b):
        return a + b
    if rational(a, b):
        (p, q), (r, s) = ratio(a), ratio(b)
        return fraction(p * s + r * q, q * s)
    return settle(float(a) + float(b), abs(float(a)))


def sub(a: Any, b: Any) -> Any:
    if isinstance(a, str) and isinstance(b, str):
        return sub(minutes(a), minutes(b))
    return add(a, -b) if real(a, b) else a - b


def mul(a: Any, b: Any) -> Any:
    if (isinstance(a, int) and isinstance(b, int)) or not real(a, b):
        return a * b
    if rational(a, b):
        (p, q), (r, s) = ratio(a), ratio(b)
        return fraction(p * r, q * s)
    return settle(float(a) * float(b))


def div(a: Any, b: Any) -> Any:
    if rational(a, b):
        (p, q), (r, s) = ratio(a), ratio(b)
        return fraction(p * s, q * r)
    return settle(float(a) / float(b)) if real(a, b) else settle(a / b)


def floordiv(a: Any, b: Any) -> Any:
    if (isinstance(a, int) and isinstance(b, int)) or not real(a, b):
        return a // b
    return math.floor(div(a, b))


def mod(a: Any, b: Any) -> Any:
    if (isinstance(a, int) and isinstance(b, int)) or not real(a, b):
        return a % b
    return sub(a, mul(b, floordiv(a, b)))


def power(a: Any, b: Any, modulus: Any = None) -> Any:
    if modulus is not None:
        return pow(a, b, modulus)
    if not real(a, b):
        return a**b
    if isinstance(a, RATIONAL) and isinstance(b, int):
        p, q = ratio(a)
        return fraction(p**b, q**b) if b >= 0 else fraction(q**-b, p**-b)
    if rational(a, b) and a > 0:
        top, degree = ratio(b)
        roots = [round(math.pow(part, 1 / degree)) for part in ratio(a)]
        if degree < 10 and (roots[0] ** degree, roots[1] ** degree) == ratio(a):
            return power(fraction(roots[0], roots[1]), top)
    return settle(math.pow(float(a), float(b)))


def half_up(x: Any, places: int) -> Any:
    p, q = ratio(mul(x, power(10, places)))
    size = (2 * abs(p) + q) // (2 * q)
    return div(size if p >= 0 else -size, power(10, places))


def nearest_ratio(x: Any, max_denominator: int = 1_000_000) -> Any:
    """The last convergent of x whose denominator is within the bound."""
    p, q = ratio(x)
    before, last = (0, 1), (1, 0)
    while q and before[1] + p // q * last[1] <= max_denominator:
        before, last = last, (before[0] + p // q * last[0], before[1] + p // q * last[1])
        p, q = q, p % q
    return fraction(last[0], last[1])


def number_text(x: Any) -> str:
    if isinstance(x, float):
        return f"{x:.15g}"
    p, q = ratio(x)
    return f"{Decimal(p) / Decimal(q):f}" if 10**12 % q == 0 else f"{p}/{q}"


def minutes(time: str) -> Any:
    """Minutes since midnight, from "15:40", "3:40 P.M." or "3 pm"."""
    plain = time.lower().replace("noon", "12pm").replace("midnight", "12am").replace(" ", "")
    found = re.fullmatch(r"(\d+)(?:[:.](\d\d))?(?::(\d\d))?(?:([ap])\.?m\.?)?", plain)
    if found is None or not (found.group(2) or found.group(4)):
        raise ValueError(f"{time!r} is not a time of day")
    hour, minute, second, half = found.groups()
    hours = int(hour) % 12 + (12 if half == "p" else 0) if half else int(hour)
    return add(hours * 60 + int(minute or 0), fraction(int(second or 0), 60))

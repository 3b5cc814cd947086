"""The numbers that everyone knows, which need no source."""

import math
import re
from fractions import Fraction

from verimill.sandbox.values import Number

# Conversions of time, angle, length, mass and scale, and physical constants.
_CONVERSIONS = frozenset(
    Fraction(text)
    for text in """60 90 100 180 270 360 365 366 540 720 1000 1024 1440 1760 3600 5280 10000 86400 1e6 1e9 1e12
    2.54 0.3048 1.609 1.60934 0.4536 2.205 273.15 9.8 9.81 3.14 3.142 3.1416 22/7""".split()  # noqa: SIM905
)
_IRRATIONALS = (math.pi, math.tau, math.e, math.sqrt(2), math.sqrt(3))
# The coefficients of common formulas.
COEFFICIENTS = frozenset(map(Fraction, "0 1 2 3 4 10 1/2 1/3 2/3 1/4 3/4 4/3 0.1 0.01 0.001".split()))  # noqa: SIM905
# These are as likely to be something read or counted, so the words around them must say why they are known.
_MEANINGS: dict[Number, str] = {
    3: "triangle|yard|quarter", 4: "quart|square|quadrilateral|rhomb|week",
    5: "nickel|pentagon|weekday|fahrenheit|°f", 6: r"hexagon|cube|\bdi[c]?e\b|clock", 7: "week|heptagon",
    8: "octagon|byte|cup|pint|cube", 9: "fahrenheit|°f|nonagon", 10: "decade|dime|decagon|gravit",
    12: r"month|dozen|inch|f(ee|oo)t|clock|cube|\d:\d\d|[ap]\.m", 14: "fortnight|stone", 16: r"ounce|\boz|cup",
    24: r"hour|\d:\d\d", 25: "quarter", 28: "feb", 29: "feb|leap", 30: r"month|clock|half an hour|\b(sin|cos|tan)\b",
    31: "month|days", 32: "fahrenheit|°f|freez", 36: r"inch|\bdi[c]?e\b", 45: r"isosceles|square|\b(sin|cos|tan)\b",
    52: "week|card", 60: r"hour|minute|second|\d:\d\d|equilateral|hexagon|\b(sin|cos|tan)\b", 108: "pentagon",
    120: "hexagon|equilateral", 135: "octagon", 2000: r"\btons?\b", Fraction(9, 5): "fahrenheit|°f",
    Fraction(36, 10): "km", Fraction(1, 20): "nickel", Fraction(1, 4): "quarter",
}  # fmt: skip


def is_conversion(number: Number) -> bool:
    return number in _CONVERSIONS or (number < 7 and any(abs(number - known) < 1e-4 for known in _IRRATIONALS))


def known_from(context: str, number: Number) -> bool:
    """Whether words such as "pentagon" or "months" account for the number."""
    return number in _MEANINGS and bool(re.search(_MEANINGS[number], context.replace("_", " ").lower()))

"""Decides whether two quantities are equal, and holds the rules that say how closely."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from verimill.answers.formula import Call
from verimill.answers.numeric import Real, evaluate
from verimill.answers.units import convert
from verimill.answers.values import Quantity
from verimill.sandbox.values import round_half_up
from verimill.schemas.contracts import Contract

# exact: nothing but the value itself. rounds: also what rounds to a decimal gold.
# guarded: as `rounds`, but a gold with one significant digit (0.5) takes no other decimal (0.54).
Tolerance = Literal["exact", "guarded", "rounds"]


@dataclass(frozen=True, slots=True)
class Rules:
    tolerance: Tolerance = "rounds"
    places: int | None = None  # the rounding that the question asks for; None takes the gold's own digits
    ordered: bool | None = None  # None judges by how the gold list is written
    scale: int = 1  # a million, if the question asks for the answer "in millions"
    contract: Contract | None = None


EXACT = Rules("exact")
ROUNDING = Rules()


def equal_quantities(value: Quantity, gold: Quantity, rules: Rules) -> bool:
    if rules.scale > 1:
        value, gold = (_unscaled(quantity, rules.scale) for quantity in (value, gold))
    number = value.number
    if value.unit and gold.unit and value.unit != gold.unit:
        converted = convert(number.value, value.unit, gold.unit)
        if converted is None:
            return False
        # Pint's π is shorter than ours.
        close = "radian" in (value.unit, gold.unit) and _within_float_error(converted, gold.number.value)
        return close or _numbers(Real(converted, number.exact), value, gold, rules, converted=True)
    if value.unit != gold.unit and not (value if value.unit else gold).text:
        return False  # `2 h 30 min` is not the bare number 150
    if _numbers(number, value, gold, rules, converted=False):
        return True
    units = (value.unit, gold.unit)
    if units in (("%", ""), ("", "%")):
        return _numbers(number.times(Fraction(1, 100) if value.unit else 100), value, gold, rules, converted=True)
    if units in (("degree", ""), ("", "degree")):
        degrees, radians = (value, gold) if value.unit else (gold, value)
        if re.search("π|pi", radians.text) and (pi := evaluate(Call("pi"))):
            return pi.times(degrees.number.value / 180).equals(radians.number)
    return False


def _unscaled(quantity: Quantity, scale: int) -> Quantity:
    if quantity.scale == 1:
        return quantity
    return replace(quantity, number=quantity.number.times(Fraction(1, scale)), scale=max(quantity.scale // scale, 1))


def _is_printed_float(quantity: Quantity) -> bool:
    """0.30000000000000004 and 1.41421356237310 stand for the values that they approximate."""
    places = quantity.places or 0
    return places >= 6 and abs(quantity.number.value) * 10**places >= 10**11


def _within_float_error(a: Fraction, b: Fraction) -> bool:
    return abs(a - b) * 10**11 <= abs(b)


def _numbers(number: Real, written: Quantity, gold: Quantity, rules: Rules, *, converted: bool) -> bool:
    target = gold.number.value
    if number.equals(gold.number):
        return True
    is_float = written.places != gold.places and (_is_printed_float(written) or _is_printed_float(gold))
    if is_float and _within_float_error(number.value, target):
        return True
    if rules.tolerance == "exact":
        return False
    places = rules.places
    if places is None:
        if not gold.places or target == 0:
            return False
        places = gold.places
        one_digit = abs(target) / gold.scale * 10**places < 10
        if one_digit and written.places is not None and (converted or rules.tolerance == "guarded"):
            return False
    return round_half_up(number.value / gold.scale, places) == round_half_up(target / gold.scale, places)

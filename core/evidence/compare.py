"""Whether a claimed value is the one that a reading shows."""

import math
import re
from decimal import Decimal

from verimill.evidence import names
from verimill.evidence.numerals import Numeral, numeral
from verimill.evidence.readings import Figure, Interval, Reading
from verimill.evidence.units import scale_of

SURE = 0.8  # below this OCR confidence, a printed value confirms a claim but does not contradict one


def agrees(value: str, unit: str, reading: Reading, figure: Figure) -> bool | None:
    """None where the reading cannot settle it."""
    claim = numeral(value)
    if not reading.printed:
        return _measured(claim, unit, reading.interval, figure) if claim and reading.interval else None
    # In a diagram 3x is an expression, not a number with a unit.
    numbers = [
        number for number in (claim, reading.number) if number and not re.match(r"[a-fi-jn-su-zπθ]\b", number.unit)
    ]
    same = _printed(numbers[0], unit, numbers[1]) if len(numbers) == 2 else _same_text(value, unit, reading.text)
    return None if same is False and reading.confidence < SURE else same


def _printed(claim: Numeral, unit: str, shown: Numeral) -> bool | None:
    if re.match(r"[ap]\.?m", shown.unit, re.IGNORECASE):
        return (claim.value == shown.value and names.tokens(claim.unit or unit) == names.tokens(shown.unit)) or None
    if claim.value == shown.value:
        return True
    if claim.value.scaleb(claim.power or scale_of(unit)) == shown.value.scaleb(shown.power):
        return True if shown.power else None
    # Written out from an axis "in millions", or a percentage as a fraction: a conversion, not a misreading.
    powers = [3, 6, 9] + [-2] * ("%" in shown.unit and "%" not in claim.unit + unit)
    converted = not (claim.power or scale_of(unit)) and any(
        claim.value == shown.value.scaleb(power) for power in powers
    )
    return None if converted else False


def _same_text(value: str, unit: str, shown: str) -> bool | None:
    signs = [
        re.findall(r"[-/:+^√()]", re.sub(r"[−–]|(?<=[a-z]{2})-(?=[a-z]{2})", lambda m: "-" * (m[0] != "-"), text))
        for text in (value, shown)
    ]
    claims = names.tokens(value), names.tokens(f"{value} {unit}")
    if signs[0] == signs[1] and any(names.equal(claim, names.tokens(shown)) for claim in claims):
        return True
    clocks = [re.fullmatch(r"(\d\d?):(\d\d) ?([ap])\.? ?m\.?", text.strip().lower()) for text in (value, shown)]
    if clocks[0] and clocks[1]:
        return clocks[0].group(2, 3) == clocks[1].group(2, 3) and int(clocks[0][1]) == int(clocks[1][1])
    return None


def _measured(claim: Numeral, unit: str, interval: Interval, figure: Figure) -> bool | None:
    ticks = max((scale_of(tick) for tick in figure.units), default=0)
    power = (claim.power or scale_of(unit)) if ticks else 0
    value = float(claim.value.scaleb(power))
    fine = 10.0 ** (int(claim.value.as_tuple().exponent) + power)
    # The zeros of 1200 are digits like any other, unless the axis is too coarse to show them.
    zeros = 10.0 ** (int((claim.value or Decimal(10**18)).normalize().as_tuple().exponent) + power)
    coarse = max(fine, min(zeros, 10.0 ** math.floor(math.log10(interval.tick_step / 10) + 1e-9)))
    if not interval.holds(value, slack=interval.error + coarse / 2):
        rescaled = any(interval.holds(value * 10.0**p, interval.error) for p in (-9, -6, -3, 3, 6, 9))
        return None if rescaled and value and abs(interval.centre) > 3 * interval.error else False
    return (interval.holds(value) and _is_told_apart(value, fine, interval, figure)) or None


def _is_told_apart(value: float, fine: float, interval: Interval, figure: Figure) -> bool:
    """Whether the values one step to either side of the claim lie well outside the interval.

    The step is that of the claim's last digit. It is larger only if all the figure's marks fall on its
    multiples, too many of them to do so by chance: then 1400 need be told only from 1300 and 1500.
    """
    printed = [reading.number.step for reading in figure.readings if reading.number]
    marks = [reading.interval for reading in figure.readings if reading.interval]
    for step in (fine * factor * 10**power for power in range(13) for factor in (1, 5)):
        if step > min([interval.tick_step * 2, *printed]) or abs(value / step - round(value / step)) > 1e-6:
            return False
        chance = math.prod(min(1.0, 2.5 * mark.error / step) for mark in marks)
        on_steps = all(mark.holds(round(mark.centre / step) * step, mark.error / 4) for mark in marks)
        alone = not any(interval.holds(value + sign * step, step / 4) for sign in (-1, 1))
        if alone and 4 * interval.error < interval.tick_step and (step == fine or (on_steps and chance < 0.01)):
            return True
    return False

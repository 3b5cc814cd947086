"""Numbers as figures print them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_low

SCALES = {
    "thousand": 3,
    "k": 3,
    "million": 6,
    "mn": 6,
    "mil": 6,
    "mill": 6,
    "billion": 9,
    "bn": 9,
    "trillion": 12,
    "tn": 12,
}
_NUMERAL = re.compile(
    r"""(?P<sign>[-+]?)\s?(?P<before>(?:[A-Z]{1,2})?[$€£¥₹]|USD|EUR|GBP)?\s?(?P<inner_sign>-?)
    (?: (?P<grouped>[1-9]\d{0,2}(?:(?:,\s?|\s)\d{3}){1,6}(?:\.\d{1,9})?)
      | (?P<continental>[1-9]\d{0,2}(?:\.\d{3}){1,6},\d{1,9}|\d{1,18},\d{1,2})
      | (?P<plain>\d{1,18}(?:\.\d{1,18})?|\.\d{1,18}) )
    \s?(?P<after>(?:[%°¢$€£/]|[^\W\d])[^\d]{0,30}?(?:(?<=[mtn])[23])?)?\**(?:\s?\(\d{4}\))?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Numeral:
    value: Decimal  # keeps the printed number of decimals
    unit: str

    @property
    def power(self) -> int:
        """6 for "2.5 million"."""
        word = re.search(r"[A-Za-z]+", self.unit.lstrip("ACEGPRSUDB$ ") or self.unit)
        return (SCALES.get(word[0].lower()) or {"M": 6, "B": 9}.get(word[0], 0)) if word else 0

    @property
    def amount(self) -> float:
        return float(self.value.scaleb(self.power))

    @property
    def step(self) -> float:
        """The worth of one in the last printed digit."""
        return 10.0 ** (int(self.value.as_tuple().exponent) + self.power)

    @property
    def is_year(self) -> bool:
        return not self.unit and self.step == 1 and 1500 <= self.value <= 2200


def finest_steps(numbers: Iterable[Numeral | None]) -> dict[str, float]:
    """How finely a figure rounds, by unit. Beside 118.94, a 119 means 119.00, or else has lost its end."""
    steps: dict[str, list[float]] = {}
    for number in filter(None, numbers):
        steps.setdefault(number.unit, []).append(number.step)
    return {unit: median_low(found) for unit, found in steps.items()}


def numeral(text: str) -> Numeral | None:
    """The one number that the text is, with any unit around it."""
    found = _NUMERAL.fullmatch(re.sub("[−–—]", "-", " ".join(text.split())))
    if not found:
        return None
    digits = re.sub(r"[,\s]", "", found["grouped"] or found["plain"] or "")
    digits = digits or found["continental"].replace(".", "").replace(",", ".")
    sign = "-" if "-" in found["sign"] + found["inner_sign"] else ""
    return Numeral(Decimal(sign + digits), " ".join(filter(None, (found["before"], found["after"]))).strip())

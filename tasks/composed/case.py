"""A recipe as operators see it, and the way its numbers and names are written."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from verimill.sandbox.values import round_half_up, to_text
from verimill.schemas.base import Model
from verimill.schemas.evidence import Box, Fact
from verimill.schemas.samples import Recipe
from verimill.tasks.composed.meaning import CURRENCY, is_year

AMOUNTS = ("limit", "target", "paid")  # the givens that are in the figure's unit


class Setting(Model):
    """What is known of a figure apart from its values. Solvers see this, so it must never hold one."""

    figure: str
    image: int = 0  # counted from 1 where the seed has several
    heading: str = ""
    labels: list[str] = []  # all that the figure has
    unit: str = ""
    scaled: bool = False  # a caption says that the values are in thousands or millions
    prices: bool = False
    places: int = 0  # decimals, as printed
    region: Box = (0, 0, 1000, 1000)
    size: tuple[int, int] = (512, 512)  # of the whole image, in pixels
    side: int = 512  # pixels at which the region is legible


@dataclass(frozen=True)
class Case:
    facts: list[Fact]  # from the image
    givens: dict[str, Fraction]  # numbers that the question states
    setting: Setting

    @classmethod
    def of(cls, recipe: Recipe) -> "Case":
        return cls(
            [fact for fact in recipe.facts if fact.source == "image"],
            {fact.name: Fraction(fact.value) for fact in recipe.facts if fact.source == "question"},
            Setting.model_validate({name: json.loads(value) for name, value in recipe.parameters.items()}),
        )

    def recipe(self, operator: str, program: str) -> Recipe:
        parameters = {name: json.dumps(value) for name, value in self.setting.model_dump().items()}
        return Recipe(operator=operator, facts=self.all_facts, program=program, parameters=parameters)

    @property
    def all_facts(self) -> list[Fact]:
        stated = {name: self.plain(value) if name in AMOUNTS else to_text(value) for name, value in self.givens.items()}
        return self.facts + [
            Fact(name=name, source="question", kind="number", label=text, value=text) for name, text in stated.items()
        ]

    @cached_property
    def values(self) -> list[Fraction]:
        return [Fraction(fact.value) for fact in self.facts]

    @property
    def labels(self) -> list[str]:
        return [fact.label for fact in self.facts]

    @property
    def keyed(self) -> bool:
        """Whether the labels are a column of numbers themselves, which a question must not mix up with the values."""
        worded = any(is_year(label) or re.search(r"[^\W\d]{2}", label) for label in self.labels)
        return bool(self.setting.heading) and not worded

    @cached_property
    def names(self) -> list[str]:
        """The labels as a sentence holds them: in quotes, unless all are years or names of one word."""
        if self.keyed:
            return [f"{self.setting.heading} = {label}" for label in self.labels]
        simple = all(is_year(label) or re.fullmatch(r"[A-Z][a-z]{2,}", label) for label in self.labels)
        return [label if simple else f'"{label}"' for label in self.labels]

    @property
    def variables(self) -> str:
        return f"[{', '.join(fact.name for fact in self.facts)}]"

    @property
    def table(self) -> str:
        """Program text for a dictionary from label to value."""
        return f"{{{', '.join(f'{fact.label!r}: {fact.name}' for fact in self.facts)}}}"

    @property
    def detail(self) -> int:
        """Decimals in the working: enough that rounding again gives the right answer."""
        return self.setting.places + 3

    def plain(self, value: Fraction) -> str:
        """A value, a sum or a difference, with the figure's decimals."""
        exact = Decimal(to_text(value))
        places = max(self.setting.places, -int(exact.as_tuple().exponent))
        return f"{exact:.{2 if places == 1 and self.setting.prices else places}f}"

    def term(self, value: Fraction) -> str:
        return f"({self.plain(value)})" if value < 0 else self.plain(value)

    def added(self, values: Iterable[Fraction]) -> str:
        return " + ".join(map(self.term, values))

    def minus(self, first: Fraction, second: Fraction) -> str:
        return f"{self.plain(first)} - {self.term(second)} = {self.plain(first - second)}"

    def amount(self, value: Fraction) -> str:
        """With its unit: -$75, 31% or $2.49 per kg."""
        currency = CURRENCY.match(self.setting.unit)
        after = self.setting.unit[currency.end() if currency else 0 :].strip()
        gap = " " if after[:1].isalpha() else ""
        return f"{'-' * (value < 0)}{currency[0] if currency else ''}{self.plain(abs(value))}{gap}{after}"


def equals(value: Fraction, places: int = 4) -> str:
    """The end of a calculation: "= 2.5", or "≈ 3.3333" where it does not come out even."""
    rounded = round_half_up(value, places)
    return f"{'=' if rounded == value else '≈'} {to_text(rounded)}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last

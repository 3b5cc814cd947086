"""What every operator provides."""

import math
import random
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import ClassVar, Literal

from verimill.schemas.contracts import Contract
from verimill.tasks.composed.case import Case
from verimill.tasks.composed.meaning import Trait


class Operator(ABC):
    """One kind of question. Its wordings stand under its name in wordings.yaml."""

    name: ClassVar[str]
    skill: ClassVar[str]
    steps: ClassVar[int]
    contract: ClassVar[Contract] = "number"
    sizes: ClassVar[tuple[int, ...]] = (3, 4, 5)  # how many labels it takes
    needs: ClassVar[tuple[Trait, ...]] = ()
    shuffled: ClassVar[bool] = False  # the labels play different parts, so any may come first
    # What the answer is in the figure's unit, if it is in that unit. Of percentages, a difference is in points.
    gives: ClassVar[Literal["level", "difference", "other"]] = "other"

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        return {}

    def places(self, case: Case) -> int | None:
        """The decimals that the answer is rounded to; None if it is exact."""
        return None

    def sound(self, case: Case) -> bool:
        """Whether these values give the question one answer that is worth asking for."""
        return True

    @abstractmethod
    def program(self, case: Case) -> str: ...

    @abstractmethod
    def explain(self, case: Case) -> list[str]:
        """The working, a sentence for each step. The case is sound."""

    @abstractmethod
    def holds(self, case: Case, answer: str) -> bool:
        """The inverse check: puts the answer back into the question, by another way than the program's."""


class Numeric(Operator):
    @abstractmethod
    def formula(self, case: Case) -> str:
        """Program lines, of which the last is the unrounded answer."""

    @abstractmethod
    def residual(self, case: Case, x: Fraction) -> Fraction:
        """How far `x` is from satisfying the question. It changes sign at the exact answer, and only there."""

    def program(self, case: Case) -> str:
        *lines, result = self.formula(case).splitlines()
        places = self.places(case)
        return "\n".join([*lines, f"answer = {result if places is None else f'round({result}, {places})'}"])

    def holds(self, case: Case, answer: str) -> bool:
        try:
            x, places = Fraction(answer), self.places(case)
        except ValueError:
            return False
        if places is None:
            return self.residual(case, x) == 0
        # Strictly inside: an exact half would be rounded up by some and to even by others.
        step = Fraction(1, 10**places)
        return x % step == 0 and self.residual(case, x - step / 2) * self.residual(case, x + step / 2) < 0


class Rounded(Numeric):
    """In the figure's unit, to tenths if the figure prints whole numbers, and otherwise to hundredths at least."""

    def places(self, case: Case) -> int:
        return max(case.setting.places, 2 if case.setting.places or case.setting.prices else 1)


class Tenths(Numeric):
    def places(self, case: Case) -> int:
        return 1


def round_between(low: Fraction, high: Fraction, rng: random.Random) -> Fraction:
    """One of the roundest numbers strictly between two others, or `low` if they are equal."""
    if low >= high:
        return low
    power = Fraction(10) ** math.ceil(math.log10(high - low))
    for step in (power, power / 2, power / 10, power / 20):
        if multiples := range(low // step + 1, math.ceil(high / step)):
            break
    return rng.choice(multiples) * step

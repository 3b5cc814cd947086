"""Facts, and what checking them yields."""

from typing import Literal

from verimill.schemas.base import Model, Written

Outcome = Literal["passed", "failed", "not_applicable"]
Tier = Literal["measured", "cross-model", "same-model"]
TIERS: tuple[Tier, ...] = ("measured", "cross-model", "same-model")  # strongest first

Box = tuple[int, int, int, int]  # left, top, right, bottom, in thousandths of the image's width and height


class Fact(Written):
    """A direct observation, never a conclusion. Models write this shape, so it stays flat and small."""

    name: str  # the variable that holds it in the program
    source: Literal["image", "question", "constant"]
    # number: "12.5" as printed, without its unit. category: any text. list: items split by ";".
    # point: "x; y". relation: "true" or "false", of the statement in `label`.
    kind: Literal["number", "category", "list", "point", "relation"]
    # From the image: the row, bar, slice or part, as printed. From the question: a quotation.
    label: str
    series: str = ""  # the column or legend entry, where the label alone is not enough
    value: str
    unit: str = ""
    image: int = 0  # index among the sample's images
    box: list[int] = []  # a Box around the evidence, or empty; models place it only roughly


class Finding(Model):
    """What looking for one fact in the image showed."""

    fact: str  # the fact's name
    outcome: Outcome
    tier: Tier | None = None
    observed: str = ""  # the value or interval that was seen
    image: int = 0
    boxes: list[Box] = []
    detail: str = ""


class Check(Model):
    """One gate's result. Not applicable is never support."""

    name: str
    outcome: Outcome
    detail: str = ""

    @classmethod
    def of(cls, name: str, passed: bool, failure: str = "") -> "Check":
        return cls(name=name, outcome="passed" if passed else "failed", detail="" if passed else failure)


class ProgramCheck(Model):
    """A program's run and its perturbation test."""

    check: Check
    result: str | None = None
    depends_on: list[str] = []  # names of the facts that the answer rests on


class View(Model):
    """A way of showing a stored image. The steps apply in the order listed."""

    image: str  # the stored image's name
    covers: list[Box] = []  # painted over, each with a question mark
    crop: Box | None = None
    scale: float = 1.0
    stamp: str = ""  # printed on a strip added below: a reader that cannot repeat it is not looking

    @property
    def whole(self) -> bool:
        """It shows the image as stored."""
        return not (self.covers or self.crop or self.stamp) and self.scale == 1

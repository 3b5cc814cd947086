"""What a page says by itself."""

from dataclasses import dataclass, field
from typing import Literal

from verimill.evidence.numerals import Numeral, numeral
from verimill.schemas.evidence import Box

Kind = Literal["bar", "line", "pie", "table", "stem-and-leaf", "diagram"]


@dataclass(frozen=True)
class Interval:
    """A value measured in pixels against a calibrated axis."""

    centre: float
    error: float
    tick_step: float

    def holds(self, value: float, slack: float = 0.0) -> bool:
        return abs(value - self.centre) <= self.error + slack

    def __str__(self) -> str:
        return f"{self.centre - self.error:,.6g} to {self.centre + self.error:,.6g}"


@dataclass(frozen=True)
class Reading:
    """One bar, point, slice or cell."""

    figure: Kind
    label: str
    series: str  # the legend entry or column header; empty where there is none
    text: str  # as printed, unit included; empty where nothing is printed
    label_box: Box
    value_box: Box  # around the printed value, or else the mark
    interval: Interval | None = None  # where an axis gives the value, whether or not it is also printed
    confidence: float = 1.0  # OCR's, in the printed value
    track: int = 0  # tells series apart, named or not

    @property
    def printed(self) -> bool:
        return bool(self.text)

    @property
    def number(self) -> Numeral | None:
        return numeral(self.text)

    @property
    def value(self) -> str:
        """A plain number where the reading is one ("1010" for "$1,010"), or else the cell's text."""
        if self.number:
            return f"{self.number.value:f}"
        return self.text or (f"{self.interval.centre:.4g}" if self.interval else "")

    @property
    def unit(self) -> str:
        return self.number.unit if self.number else ""


@dataclass
class Figure:
    kind: Kind
    readings: list[Reading]  # in the figure's order; one with no text and no interval could not be read
    complete: bool  # every row, bar or slice was found, with its label
    heading: str = ""  # what the labels are: a table's first column header
    hidden_series: bool = False  # something is drawn that no reading accounts for
    units: list[str] = field(default_factory=list)  # printed on the value axis's ticks

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(reading.label for reading in self.readings))

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(reading.series for reading in self.readings if reading.series))

    @property
    def tracks(self) -> set[int]:
        return {reading.track for reading in self.readings}

"""Picks, from what a page binds by itself, the few values that an image's questions will share."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verimill.evidence.numerals import numeral
from verimill.evidence.readings import Reading
from verimill.schemas.evidence import Box, Fact
from verimill.tasks.composed.case import Setting
from verimill.tasks.composed.meaning import SCALED, Trait, are_quantities, is_item, measure_alike, traits_of

if TYPE_CHECKING:
    from verimill.evidence.page import Page

FEWEST = 3  # values; with less, no operator makes a harder question
_SIDES = (512, 1024, 1536)  # one, two or three rows of a small model's tiles
_LEGIBLE = 10  # pixels of text height, below which it loses decimal points


@dataclass(frozen=True, slots=True)
class Panel:
    """Printed values of one series that can be compared with one another."""

    facts: list[Fact]  # in the figure's order
    partners: list[Fact]  # a second series, under the same labels
    traits: frozenset[Trait]
    setting: Setting


def find_panel(pages: "list[Page]", rng: random.Random) -> Panel | str:
    """The best panel of the first image that has one, or the reason why none has."""
    for index, page in enumerate(pages):
        if columns := _columns(page, index):
            rng.shuffle(columns)
            return _panel(page, columns, index, several=len(pages) > 1)
    if not any(page.figure for page in pages):
        return "no chart or table was recognised"
    if any(page.figure and page.figure.kind == "stem-and-leaf" for page in pages):
        return "no operator takes a stem-and-leaf plot"
    if not any(reading.number for page in pages for reading in page.readings):
        return "no printed number was found bound to a label"
    return f"no series has {FEWEST} different printed amounts of one thing, each under a label of its own"


def _columns(page: "Page", index: int) -> list[list[Reading]]:
    from verimill.evidence.visual import measure

    by_series: dict[str, list[Reading]] = defaultdict(list)
    for reading in page.readings:
        if reading.number and is_item(reading.label):
            by_series[reading.series].append(reading)
    columns = []
    for readings in by_series.values():
        [(unit, _)] = Counter(map(_unit, readings)).most_common(1)
        alike = [reading for reading in readings if _unit(reading) == unit]
        if page.figure and are_quantities(alike, page.figure.heading):
            # The answer gate will measure each fact by its name, so no call is spent on one that it would not pass.
            bound = [reading for reading in alike if measure(_fact(reading, index), page).outcome == "passed"]
            columns += [bound] if _variety(bound) >= FEWEST else []
    return columns


def _panel(page: "Page", columns: list[list[Reading]], index: int, *, several: bool) -> Panel:
    from verimill.evidence.binding import captions

    assert page.figure, "only a figure has columns"
    main = max(columns, key=lambda column: min(_variety(column), FEWEST + 1))
    heading, unit, labels = page.figure.heading, _unit(main[0]), {reading.label for reading in main}
    partners = next(
        (
            [reading for reading in column if reading.label in labels]
            for column in columns
            if column is not main and _unit(column[0]) == unit and measure_alike(main[0], column[0])
        ),
        [],
    )
    notes = " ; ".join(text for text in captions(page, page.figure) if text != heading and not numeral(text))
    traits = traits_of(main, unit, notes)
    if partners:
        traits.add("paired")
    if "years" in traits:
        main = sorted(main, key=lambda reading: reading.label)
    region = _region(page)
    setting = Setting(
        figure=page.figure.kind,
        image=index + 1 if several else 0,
        # OCR cannot tell a lone x from X. Beside a column y, it is x.
        heading=heading.lower() if len(heading) == 1 and main[0].series.islower() else heading,
        labels=page.figure.labels,
        unit=unit,
        scaled=bool(SCALED.search(f"{notes} {main[0].series}") or (main[0].number and main[0].number.power)),
        prices="prices" in traits,
        places=max(len(reading.value.partition(".")[2]) for reading in main + partners),
        region=region,
        size=page.image.size,
        side=_side(page, region),
    )
    facts, second = ([_fact(reading, index) for reading in column] for column in (main, partners))
    return Panel(facts, second, frozenset(traits), setting)


def _variety(column: list[Reading]) -> int:
    return len({float(reading.value) for reading in column})


def _unit(reading: Reading) -> str:
    return re.sub(r"\bIb", "lb", reading.unit)  # sans-serif type draws the two alike


def _fact(reading: Reading, image: int) -> Fact:
    label, series = (_bare(name) for name in (reading.label, reading.series))
    return Fact(name="a", source="image", kind="number", label=label, series=series, value=reading.value, image=image)


def _bare(name: str) -> str:
    """Without footnote marks or quotes around the whole, and with the space that OCR drops beside & or /."""
    name = re.sub(r" ([&/]) ?|([&/]) ", r" \1\2 ", name)
    return re.sub(r"""^['"‘“](.*)['"’”]$""", r"\1", name.strip("*†¹ "))


def _region(page: "Page") -> Box:
    """All labels and values, with the legend or headers. The reader must still find each value by itself."""
    names = {reading.series for reading in page.readings}
    boxes = [box for reading in page.readings for box in (reading.label_box, reading.value_box)]
    boxes += [
        page.canvas.box(text.rect)
        for text in page.canvas.texts
        if any(text.text == name or (len(text.text) > 3 and text.text in name) for name in names)
    ]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _side(page: "Page", region: Box) -> int:
    canvas, (left, top, right, bottom) = page.canvas, region
    extent = max((right - left) * canvas.rect.width, (bottom - top) * canvas.rect.height) / 1000
    return next((side for side in _SIDES if canvas.text_size * side >= _LEGIBLE * extent), _SIDES[-1])

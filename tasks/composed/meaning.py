"""What a figure's own words say about its numbers. Where they say nothing, the narrower reading is taken."""

import calendar
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from verimill.evidence.readings import Reading

Trait = Literal[
    "additive",  # a sum of the values means something
    "scalable",  # so does a ratio: the values are positive and zero means none
    "absolute",  # not percentages, of which "rises by 10%" has two readings
    "independent",  # one value can change while the others stay
    "slices",  # percentages that make up a pie
    "prices",
    "times",  # the labels follow one another in time
    "years",
    "paired",  # a second series measures the same thing
]

CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]")


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)({pattern})(?!\w)", re.IGNORECASE)


SCALED = _words(r"thousands?|[mb]illions?|trillions?|000s")
_SUMMARY = _words(r"(sub)?totals?|sum|average|avg|mean|median|overall|net|balance|^all")
_NO_QUANTITY = _words(
    r"rank(ing)?|position|place|id|code|zip|phone|isbn|date|leaf|leaves|founded|born|established|"
    r"^(no\.?|#|number|year)$|year (of|built|opened)|(start|end|release|birth) year|"
    r"(room|bus|flight|train|seat|jersey|shirt|page|serial|model|route|house|order|account|item) (number|no\.?|#)|"
    r"^(room|floor|gate|platform|track|route|channel)$|arriv\w+|depart(s|ure)|begins?|starts?|ends?"
)
_NO_UNIT = re.compile(r"st|nd|rd|th|[ap]\.? ?m\.?|o'clock|bce?|ad|ce|s", re.IGNORECASE)
_MEASURES = _words(r"metrics?|measures?|indicators?|statistics?|propert(y|ies)|parameters?|nutrients?|specifications?")
_MEASURE = _words(
    r"height|weight|length|width|depth|age|price|speed|area|volume|mass|population|temperature|revenue|employees|"
    r"calories|margin|rate|ratio|density|duration"
)
_INTENSIVE = _words(
    r"average|mean|median|per|rates?|ratio|shares?|percent(age)?|index|prices?|temperatures?|ages?|heights?|speeds?|"
    r"scores?|ratings?|cumulative|change|growth|expectancy|density|demanded|supplied"
)
_FLOW = _words(
    r"sold|sales|revenues?|made|produced|production|found|planted|borrowed|installed|collected|caught|baked|read|"
    r"written|sent|raised|spent|spending|earned|scored|visit(or)?s|votes|donations|rainfall|births|exports|imports"
)
_COUNT = _words(r"number of|frequency|count")
_NO_TRUE_ZERO = re.compile(r"°|temperature|degrees|celsius|fahrenheit|change|growth|elevation", re.IGNORECASE)
_CYCLES = [
    [name.lower() for name in names if name]
    for names in (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
]


def is_year(label: str) -> bool:
    return bool(re.fullmatch(r"(1[5-9]|2[01])\d\d", label))


def is_item(label: str) -> bool:
    """A label that a question can name as one among equals: whole, short, and no summary of the others."""
    return len(label) <= 60 and not label.endswith(("..", "…")) and not _SUMMARY.search(label)


def are_quantities(readings: Sequence[Reading], heading: str) -> bool:
    """Whether one series, all in one unit, holds amounts of one thing rather than years, ranks or assorted measures."""
    series, labels = readings[0].series, [reading.label for reading in readings]
    counted = _COUNT.search(series) or _FLOW.search(series)
    if _NO_UNIT.fullmatch(readings[0].unit) or (_NO_QUANTITY.search(series) and not counted):
        return False
    if all(is_year(reading.text) for reading in readings) and not counted and readings[0].figure == "table":
        return False
    if any(re.match(r"0\d", reading.text) for reading in readings):  # a code, or a 24-hour time
        return False
    if readings[0].figure != "table":
        return True
    if not heading and not any(re.search(r"[^\W\d]", label) or is_year(label) for label in labels):
        return False  # nothing says what rows named 3, 4 and 5 are
    bracketed = {found[1] for label in labels if (found := re.search(r"\((?:in )?([^\d()]{1,9})\)$", label))}
    measures = {found[1].lower() for label in labels if (found := _MEASURE.search(label))}
    return not (_MEASURES.search(heading) or len(bracketed) > 1 or len(measures) > 1)


def measure_alike(first: Reading, second: Reading) -> bool:
    """Whether two series can be subtracted. In a chart they share an axis; a table's columns need not."""
    if first.figure != "table":
        return True
    names = (first.series, second.series)
    openings = {name.lower().split()[0] for name in names}
    brackets = {name.partition("(")[2] for name in names}
    return all(map(is_year, names)) or _in_sequence(names) or len(openings) == len(brackets) == 1


def traits_of(readings: Sequence[Reading], unit: str, captions: str) -> set[Trait]:
    """`readings` are one whole series."""
    kind, series, labels = readings[0].figure, readings[0].series, [reading.label for reading in readings]
    values = [float(reading.value) for reading in readings]
    about = f"{series} ; {captions} ; {unit}"
    years = all(map(is_year, labels))
    times = years or _in_sequence(labels)
    percent = "%" in about or bool(re.search(r"(?i)percent|\bshare\b", about))
    whole = percent and abs(sum(values) - 100) <= 1
    # A title speaks for a column only if the column's header does not name a measure of its own.
    subject = series if kind == "table" and _MEASURE.search(series) else about
    # Stocks, such as the number of stores, add up across places but not across years.
    summable = _FLOW.search(subject) or (_COUNT.search(series or captions) and not times)
    named = all(re.search(r"[^\W\d]{3}", label) for label in labels) and not times
    priced = re.fullmatch(r"(?i)(unit )?(price|cost)( each| per \w+)?", series) or not (series or captions)
    holds: dict[Trait, object] = {
        "additive": kind == "pie" or (summable and not percent and not _INTENSIVE.search(about) and "/" not in unit),
        "scalable": min(values) > 0 and not _NO_TRUE_ZERO.search(about),
        "absolute": not percent,
        "independent": kind != "pie" and not whole,
        "slices": kind == "pie" and unit == "%" and whole,
        "prices": kind == "table" and CURRENCY.match(unit) and named and priced and min(values) > 0,
        "times": times,
        "years": years,
    }
    return {trait for trait, held in holds.items() if held}


def _in_sequence(labels: Sequence[str]) -> bool:
    """Months or weekdays, each the one after the last."""
    names = [label.lower().rstrip(".") for label in labels]
    return any(
        set(names) <= set(cycle)
        and all((cycle.index(b) - cycle.index(a)) % len(cycle) == 1 for a, b in pairwise(names))
        for cycle in _CYCLES
    )

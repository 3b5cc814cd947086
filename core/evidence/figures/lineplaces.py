"""Where along a line chart each label's points lie."""

import itertools
from dataclasses import replace

import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis, fit, rules_beside, snap
from verimill.evidence.figures.categories import Category, labels_below
from verimill.evidence.figures.traces import Trace
from verimill.evidence.pixels import Rect
from verimill.evidence.text import Text, rows


def places_below(canvas: Canvas, texts: list[Text], plot: Rect, axis: Axis | None) -> tuple[list[Category], float]:
    """The labels under the plot, and the error in their x positions."""
    if axis:
        plot = plot._replace(bottom=max(plot.bottom, max(tick.rect.y for tick in axis.ticks)))
    else:  # numbers printed under the lowest points are values, so look for the first row that is not
        under = rows(text for text in texts if text.rect.top > plot.bottom)
        row = next((r for r in under if len(r) > 1 and not any(t.number and not t.number.is_year for t in r)), None)
        plot = plot._replace(bottom=min(text.rect.top for text in row) - 1) if row else plot
    found = labels_below(canvas, texts, plot, [plot.left + 2, plot.right - 2], split=False)
    if len(found) < 2:
        return [], 0.0
    rules = rules_beside(canvas, Rect.around(category.label.rect for category in found), level=True)
    snapped = snap([category.position for category in found], rules, 0.6 * canvas.text_size)
    exact = len(snapped) >= 0.6 * len(found)
    if exact:
        found = [
            replace(category, position=snapped.get(index, category.position)) for index, category in enumerate(found)
        ]
    slanted = any(category.label.angle for category in found)
    return _years(found, plot) or _evened(found), 0.7 if exact else canvas.text_size if slanted else 1.5


def _evened(found: list[Category]) -> list[Category]:
    fitted = fit([(index, category.position) for index, category in enumerate(found)], 2.5)
    if not fitted or len(fitted[1]) < max(3, 0.7 * len(found)):
        return found
    even = [replace(category, position=fitted[0].pixel(index)) for index, category in enumerate(found)]
    moved = max(abs(a.position - b.position) for a, b in zip(even, found, strict=True))
    return even if moved < 0.3 * fitted[0].pixels_per_unit else found


def _years(found: list[Category], plot: Rect) -> list[Category]:
    """On a time axis every year has a place, printed or not."""
    years = {int(n.value): category for category in found if (n := category.label.number) and n.is_year}
    fitted = fit([(year, category.position) for year, category in years.items()], 2.5)
    if (
        not fitted
        or len(years) < len(found)
        or len(fitted[1]) < max(3, len(years) - 2)
        or fitted[0].pixels_per_unit < 6
    ):
        return []
    scale = fitted[0]
    places = []
    beyond = max(b - a for a, b in itertools.pairwise(sorted(years))) - 1  # or there would be another label
    first = max(round(scale.value(plot.left)), min(years) - beyond)
    for year in range(first, min(round(scale.value(plot.right)), max(years) + beyond) + 1):
        x, model = scale.pixel(year), found[0].label
        label = (
            years[year].label
            if year in years
            else Text(str(year), model.rect._replace(left=x - 2, right=x + 2), 1, model.size)
        )
        places.append(Category(label, x))
    return places


def onto_bends(places: list[Category], error: float, traces: list[Trace]) -> tuple[list[Category], float]:
    """A slanted label places its point only roughly. Where the lines bend, they show the offset."""

    def misfit(shift: float) -> float:
        xs, total = np.array([place.position + shift for place in places]), 0.0
        for trace in traces:
            columns, heights = trace.columns + 0.5, trace.heights[trace.columns]
            total += float(
                np.minimum(np.abs(np.interp(columns, xs, np.interp(xs, columns, heights)) - heights), 5).mean()
            )
        return total

    if error <= 2:
        return places, error
    shift: float = min(range(-12, 13), key=misfit)
    if min(misfit(shift - 4), misfit(shift + 4)) < 1.6 * misfit(shift):
        # No clear bends. Lines that are as long as the row of labels start and end at them.
        start, end = min(t.columns[0] for t in traces), max(t.columns[-1] + 1 for t in traces)
        shift = float(start + end - places[0].position - places[-1].position) / 2
        if abs(shift) > 12 or not 0 <= end - start - (places[-1].position - places[0].position) <= 10:
            return places, error
    return [replace(place, position=place.position + shift) for place in places], 1.2

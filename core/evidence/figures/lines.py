"""Line charts: a point's value is the number printed at it, or its height on the axis."""

import itertools
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis, find_axes, fit, rules_beside, snap
from verimill.evidence.figures.categories import Category, labels_below
from verimill.evidence.figures.legends import read_legend
from verimill.evidence.figures.traces import Trace, find_traces, likeness
from verimill.evidence.pixels import Rect, components, morph
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import Text, rows, wrapped


@dataclass(frozen=True)
class _Point:
    trace: Trace
    category: Category
    y: float
    error: float

    @property
    def rect(self) -> Rect:
        return Rect(self.category.position, self.y, self.category.position, self.y).grown(3)


def read_lines(canvas: Canvas) -> Figure | None:
    axes = find_axes(canvas, level=False)
    if len(axes) > 1 and len(axes[1].ticks) > 3:  # nothing says which axis is a line's
        return None
    axis = axes[0] if axes else None
    area = canvas.rect._replace(left=axis.rect.right if axis and axis.rect.x < canvas.rect.x else 0)
    traces = find_traces(canvas, area.grown(-3))
    names = _legend(canvas, traces)
    if axis:
        step = abs(axis.step * axis.pixels_per_unit)
        area = area._replace(top=axis.rect.top - step, bottom=axis.rect.bottom + step)
    traces, strays = _lines(canvas, traces, area)
    if not traces:
        return None
    plot = Rect.around(_extent(trace) for trace in traces)
    texts = [
        t
        for t in canvas.texts
        if not (axis and t in axis.ticks) and not any(n.rect.holds(t.rect) for n in names.values())
    ]
    categories, x_error = _categories(canvas, texts, plot, axis)
    if len(categories) < 2:
        return None
    points = [
        _Point(trace, category, *found)
        for category in categories
        for trace in traces
        if (found := trace.height_at(category.position, x_error))
    ]
    floor = min(category.label.rect.top for category in categories)
    texts = [text for text in texts if text.rect.y < floor]
    printed, agreed = _printed(canvas, texts, points, categories, axis)
    axis = axis if agreed else None
    names = _named_beside(canvas, [t for t in texts if not t.is_value], traces, plot) | names
    readings = [
        Reading(
            "line",
            point.category.label.text,
            names[point.trace].text if point.trace in names else "",
            value.text if value else "",
            canvas.box(point.category.label.rect),
            canvas.box(value.rect if value else point.rect),
            axis.interval(axis.value(point.y), point.error) if axis else None,
            value.confidence if value else 1.0,
            traces.index(point.trace),
        )
        for point in points
        for value in [printed.get(point)]
    ]
    if sum(bool(reading.value) for reading in readings) < 3:
        return None
    positions = [category.position for category in categories]
    steps = [b - a for a, b in itertools.pairwise(positions)]
    spare = [
        text for text in texts if text.is_value and plot.grown(20).holds(text.rect) and text not in printed.values()
    ]
    complete = (
        len(points) == len(categories) * len(traces)
        and not strays
        and max(steps) < 1.5 * min(steps)
        and max(positions[0] - plot.left, plot.right - positions[-1]) < 0.4 * min(steps)
        and all(
            _is_straight(a, b) for trace in traces for a, b in itertools.pairwise(p for p in points if p.trace is trace)
        )
        and (not spare or len(printed) < len(points))
    )
    return Figure("line", readings, complete, units=axis.units if axis else [], hidden_series=strays)


def _extent(trace: Trace) -> Rect:
    heights = trace.heights[trace.columns]
    return Rect(int(trace.columns[0]), float(heights.min()), int(trace.columns[-1]) + 1, float(heights.max()))


def _pieces(trace: Trace) -> list[Rect]:
    return [rect.grown(-2) for rect, _ in components(morph(trace.mask, cv2.MORPH_DILATE, 5, 5))]


def _legend(canvas: Canvas, traces: list[Trace]) -> dict[Trace, Text]:
    """Names from a legend, whose sample strokes are then rubbed out of the traces."""
    pieces = [(trace.colour, rect) for trace in traces for rect in _pieces(trace) if rect.width > 0.8 * rect.height]
    entries = read_legend(canvas, pieces)
    names = {}
    for trace, entry in itertools.product(traces, entries):
        if entry.colour == trace.colour and len(entries) >= min(2, len(traces)):
            trace.mask[entry.swatch.grown(2).slices] = False
            names[trace] = entry.name
    return names


def _lines(canvas: Canvas, traces: list[Trace], area: Rect) -> tuple[list[Trace], bool]:
    """The traces that are single lines, and whether any other might be a series."""
    lines, strays = [], False
    for trace in traces:
        pieces = [rect for rect in _pieces(trace) if area.holds(rect) and not _is_rule(rect, canvas, trace)]
        long = [rect for rect in pieces if rect.width > 4 * canvas.text_size]
        kept = np.zeros_like(trace.mask)
        for rect in pieces if long else []:
            # A short piece belongs to the line only where no long one does, and in reach of one.
            if rect in long or (
                all(rect.gap_x(other) > -4 for other in long)
                and rect.gap_x(Rect.around(long)) < 3 * canvas.text_size
                and min(rect.gap_y(other) for other in long) < 3 * canvas.text_size
            ):
                kept[rect.grown(1).slices] = True
        trace.mask &= kept
        trace.follow()
        if len(trace.columns) > max(0.1 * area.width, 3 * trace.doubled) and trace.mask.sum() < 14 * len(trace.columns):
            lines.append(trace)
        else:
            strays |= trace.doubled > 0.15 * area.width
    return lines, strays


def _is_rule(rect: Rect, canvas: Canvas, trace: Trace) -> bool:
    grey = max(trace.colour) - min(trace.colour) < 20
    return rect.height <= 3 and (grey or rect.left < 5 or rect.right > canvas.rect.right - 5)


def _categories(canvas: Canvas, texts: list[Text], plot: Rect, axis: Axis | None) -> tuple[list[Category], float]:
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
    return _years(found, plot) or _evened(found), 0.7 if exact else 4.0 if slanted else 1.5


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
    for year in range(round(scale.value(plot.left)), round(scale.value(plot.right)) + 1):
        x, model = scale.pixel(year), found[0].label
        label = (
            years[year].label
            if year in years
            else Text(str(year), model.rect._replace(left=x - 2, right=x + 2), 1, model.size)
        )
        places.append(Category(label, x))
    return places


def _is_straight(a: _Point, b: _Point) -> bool:
    """A bend between two labels is a point that has no label."""
    trace, (start, end) = a.trace, (a.category.position, b.category.position)
    columns = trace.columns[(trace.columns > start + 5) & (trace.columns < end - 5)]
    slope = (b.y - a.y) / (end - start)
    off = np.abs(a.y + slope * (columns + 0.5 - start) - trace.heights[columns])
    return not len(off) or float(np.quantile(off, 0.8)) < 1.5 + a.error + b.error


def _printed(
    canvas: Canvas, texts: list[Text], points: list[_Point], categories: list[Category], axis: Axis | None
) -> tuple[dict[_Point, Text], bool]:
    """The number at each point, where its height agrees; and whether the axis is the scale they agree with."""
    positions = [category.position for category in categories]
    pitch = median(b - a for a, b in itertools.pairwise(positions))
    cuts = [(a + b) / 2 for a, b in itertools.pairwise(positions)]
    numbers = [
        piece
        for text in texts
        for piece in (
            text.split(cuts)
            if sum(text.rect.left < x < text.rect.right for x in positions) > 1 and text.rect.width > 1.7 * pitch
            else [text]
        )
        if piece.is_value and not piece.angle
    ]
    pairs = []
    for text in numbers:
        category = min(categories, key=lambda category: abs(category.position - text.rect.x))
        at_end = category in (categories[0], categories[-1]) and not positions[0] < text.rect.x < positions[-1]
        reach = text.rect.width / 2 + (1.5 * text.size if at_end else 2)
        pairs += [
            (point, text)
            for point in points
            if point.category is category and abs(text.rect.x - category.position) <= reach
            if abs(text.rect.y - point.y) < 3.2 * text.size
        ]
    own = fit([(text.number.amount, point.y) for point, text in pairs if text.number], 2.5)
    scales = [axis] if axis else []
    if own and own[0].pixels_per_unit < 0 and len({pairs[index][1] for index in own[1]}) >= max(4, 0.6 * len(numbers)):
        scales.append(own[0])
    options = [[pair for pair in pairs if _fits(*pair, scale)] for scale in scales]
    best = max(options, key=len, default=[])
    agreed = axis is not None and 2 * len(options[0]) >= len(best)
    pairs = options[0] if agreed else best
    printed = {}
    for point, text in pairs:
        rivals = [p for p, t in pairs if t is text] if sum(p is point for p, _ in pairs) == 1 else []
        rivals = [p for p in rivals if p is point or not any(q is p and t is not text for q, t in pairs)]
        if rivals == [point]:
            printed[point] = text
    return printed if len(printed) > 1 else {}, agreed  # one alone is likelier a marker that OCR misread


def _fits(point: _Point, text: Text, scale: Axis) -> bool:
    assert text.number is not None
    rounding = text.number.step / 2 * abs(scale.pixels_per_unit)
    return abs(scale.pixel(text.number.amount) - point.y) <= 1.5 + scale.error + min(point.error, 6) + rounding


def _named_beside(canvas: Canvas, texts: list[Text], traces: list[Trace], plot: Rect) -> dict[Trace, Text]:
    """Names written by the lines: in their colours, or else right at their ends."""
    owners: dict[Trace, list[Text]] = {trace: [] for trace in traces}

    def distance(text: Text, trace: Trace) -> float:
        x, y = int(trace.columns[-1]), float(trace.heights[trace.columns[-1]])
        return max(text.rect.gap_x(Rect(x, y, x, y)) / 3, abs(text.rect.y - y)) / canvas.text_size

    for text in texts:
        if text.angle or text.rect.gap_y(plot) > 4.5 * text.size or text.rect.right < plot.left or len(text.text) < 2:
            continue
        background = np.array(canvas.colour_around(text.rect), np.float32)
        shades = canvas.pixels[text.words[0].rect.grown(1).slices].reshape(-1, 3) - background
        weights = np.linalg.norm(shades, axis=1)
        shade = shades[weights >= np.quantile(weights, 0.8)].mean(0)
        off = {trace: 1 - float(likeness(shade, np.array(trace.colour) - background)) for trace in traces}
        best, *others = sorted(traces, key=off.__getitem__)
        grey = np.ptp(shade) < 0.12 * np.abs(shade).max()
        if off[best] < 0.012 and all(off[other] > 3 * off[best] + 0.002 for other in others) and not grey:
            owners[best].append(text)
        elif len(ends := [trace for trace in traces if distance(text, trace) < 1.7]) == 1:
            owners[ends[0]] += [text] * bool(grey or ends[0] is best)
    names = {}
    for trace, found in owners.items():
        blocks = [Text.joined(block) for block in wrapped(found)]
        blocks = blocks if len(blocks) == 1 else [block for block in blocks if distance(block, trace) < 3]
        if len(blocks) == 1:
            names[trace] = blocks[0]
    return names

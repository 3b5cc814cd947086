"""Line charts: a point's value is the number printed at it, or its height on the axis."""

import itertools
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis, find_axes, fit
from verimill.evidence.figures.categories import Category
from verimill.evidence.figures.linenames import named_beside, named_in_legend
from verimill.evidence.figures.lineplaces import onto_bends, places_below
from verimill.evidence.figures.traces import Trace, find_traces, single_lines
from verimill.evidence.numerals import finest_steps
from verimill.evidence.pixels import Rect
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import Text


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
    names = named_in_legend(canvas, traces)
    if axis:
        step = abs(axis.step * axis.pixels_per_unit)
        area = area._replace(top=axis.rect.top - step, bottom=axis.rect.bottom + step)
    traces, strays = single_lines(canvas, traces, area)
    if not traces:
        return None
    plot = Rect.around(_extent(trace) for trace in traces)
    texts = [
        t
        for t in canvas.texts
        if not (axis and t in axis.ticks) and not any(n.rect.holds(t.rect) for n in names.values())
    ]
    # A lone character on a line is a marker that OCR misread.
    texts = [
        t for t in texts if len(t.text) > 1 or not any(trace.mask[t.rect.grown(8).slices].any() for trace in traces)
    ]
    categories, x_error = places_below(canvas, texts, plot, axis)
    if len(categories) < 2:
        return None
    categories, x_error = onto_bends(categories, x_error, traces)
    points = [
        _point(canvas, trace, category, *found)
        for category in categories
        for trace in traces
        if (found := trace.height_at(category.position, x_error))
    ]
    floor = min(category.label.rect.top for category in categories)
    texts = [text for text in texts if text.rect.y < floor]
    printed, agreed = _printed(canvas, texts, points, categories, axis)
    axis = axis if agreed else None
    names = named_beside(canvas, [t for t in texts if not t.is_value], traces, plot) | names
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


def _point(canvas: Canvas, trace: Trace, category: Category, y: float, error: float) -> _Point:
    point = _Point(trace, category, y, error)
    overprinted = canvas.text_mask[point.rect.slices].mean() > 0.3  # letters that touch a line bend its trace
    return replace(point, error=error + canvas.text_size / 2) if overprinted else point


def _extent(trace: Trace) -> Rect:
    heights = trace.heights[trace.columns]
    return Rect(int(trace.columns[0]), float(heights.min()), int(trace.columns[-1]) + 1, float(heights.max()))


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
    steps = finest_steps(text.number for _, text in pairs)
    options = [[pair for pair in pairs if _fits(*pair, scale, steps)] for scale in scales]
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


def _fits(point: _Point, text: Text, scale: Axis, steps: dict[str, float]) -> bool:
    assert text.number is not None
    rounding = steps[text.number.unit] / 2 * abs(scale.pixels_per_unit)
    return abs(scale.pixel(text.number.amount) - point.y) <= 1.5 + scale.error + min(point.error, 6) + rounding

"""Calibrating an axis from its tick labels, and from the ticks and gridlines beside them."""

import itertools
from dataclasses import dataclass
from statistics import median

import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Rect, clusters, runs
from verimill.evidence.readings import Interval
from verimill.evidence.text import Text

_ROUND_STEPS = {"1.00", "1.50", "2.00", "2.50", "3.00", "4.00", "5.00", "6.00", "7.50", "8.00"}


@dataclass(frozen=True)
class Axis:
    origin: float  # the pixel of zero
    pixels_per_unit: float  # negative where values grow upwards
    error: float  # in pixels
    step: float = 1.0  # between ticks
    ticks: tuple[Text, ...] = ()

    def pixel(self, value: float) -> float:
        return self.origin + value * self.pixels_per_unit

    def value(self, pixel: float) -> float:
        return (pixel - self.origin) / self.pixels_per_unit

    def interval(self, value: float, error: float) -> Interval:
        """`error` is the mark's own, in pixels."""
        return Interval(value, (self.error + error) / abs(self.pixels_per_unit), self.step)

    @property
    def rect(self) -> Rect:
        return Rect.around(tick.rect for tick in self.ticks)

    @property
    def units(self) -> list[str]:
        return sorted({tick.number.unit for tick in self.ticks if tick.number and tick.number.unit})


def fit(points: list[tuple[float, float]], tolerance: float) -> tuple[Axis, list[int]] | None:
    """The line that most (value, pixel) points lie on, and which do."""
    values, pixels = np.array(points, dtype=float).reshape(-1, 2).T
    best = np.zeros(len(points), bool)
    for a, b in itertools.combinations(range(0, len(points), 1 + len(points) // 16), 2):
        if values[a] != values[b] and abs(pixels[a] - pixels[b]) > 2 * tolerance:
            slope = (pixels[b] - pixels[a]) / (values[b] - values[a])
            near = np.abs(pixels[a] + slope * (values - values[a]) - pixels) <= tolerance
            best = max(best, near, key=lambda kept: int(kept.sum()))
    if not best.any():
        return None
    values, pixels = values[best], pixels[best]
    centred = values - values.mean()
    slope = float(centred @ pixels / (centred @ centred))
    error = float(np.abs(pixels.mean() + slope * centred - pixels).max())
    return Axis(float(pixels.mean() - slope * values.mean()), slope, error), np.flatnonzero(best).tolist()


def find_axes(canvas: Canvas, *, level: bool) -> list[Axis]:
    """Evenly stepped numbers in a column (or, if `level`, in a row); the longest first."""
    numbers = [text for text in canvas.texts if text.is_value and not text.angle]
    gap = 0.45 * canvas.text_size
    edges = (lambda t: t.rect.y,) if level else (lambda t: t.rect.right, lambda t: t.rect.left, lambda t: t.rect.x)
    found = [_axis(canvas, group, level) for edge in edges for group in clusters(numbers, edge, gap)]
    axes: list[Axis] = []
    for axis in sorted(filter(None, found), key=lambda axis: -len(axis.ticks)):
        if not any(set(axis.ticks) & set(other.ticks) for other in axes):
            axes.append(axis)
    return axes


def _axis(canvas: Canvas, texts: list[Text], level: bool) -> Axis | None:
    points = [(text.number.amount, text.rect.flipped(level).y) for text in texts if text.number]
    fitted = fit(points, 0.3 * canvas.text_size) if len(points) > 2 else None
    if fitted is None or len(fitted[1]) < max(3, 0.5 * len(texts)) or (fitted[0].pixels_per_unit > 0) != level:
        return None
    axis, kept = fitted
    values = sorted(points[index][0] for index in kept)
    steps = [b - a for a, b in itertools.pairwise(values)]
    step = min(steps)
    even = step > 0 and sum(abs(other / step - round(other / step)) < 0.02 and other < 3.5 * step for other in steps)
    if even < 0.75 * len(steps) or step * abs(axis.pixels_per_unit) < canvas.text_size:
        return None
    if len(values) < 5 and f"{step:.2e}"[:4] not in _ROUND_STEPS:  # three values may be in step by chance
        return None
    ticks = tuple(texts[index] for index in kept)
    rules = rules_beside(canvas, Rect.around(tick.rect for tick in ticks), level)
    snapped = snap([points[index][1] for index in kept], rules, 1.2 * canvas.text_size)
    exact = fit([(points[kept[index]][0], pixel) for index, pixel in snapped.items()], 1.0)
    if exact and len(exact[1]) >= max(3, 0.6 * len(kept)):
        return Axis(exact[0].origin, exact[0].pixels_per_unit, 0.5, step, ticks)
    return Axis(axis.origin, axis.pixels_per_unit, 1.5 + axis.error, step, ticks)


def rules_beside(canvas: Canvas, labels: Rect, level: bool) -> list[float]:
    """Where ticks and gridlines meet an axis with these labels."""
    grey = canvas.grey.T if level else canvas.grey
    text = canvas.text_mask.T if level else canvas.text_mask
    edge = round(labels.top if level else labels.right)
    columns = slice(0, max(0, edge)) if level else slice(edge, None)
    grey, text = (np.pad(a[:, columns][:, :: -1 if level else 1], ((2, 2), (0, 0)), "edge") for a in (grey, text))
    above, below = grey[2:-2] - grey[:-4], grey[2:-2] - grey[4:]
    thin = np.where(above * below > 0, np.minimum(np.abs(above), np.abs(below)), 0) * ~text[2:-2]
    marked = thin > 4
    near = round(1.6 * canvas.text_size)
    ruled = (marked[:, :near].sum(1) >= 3) | (marked.sum(1) > 0.15 * marked.shape[1])
    weight = thin.sum(1).astype(float)
    return [float(np.average(np.arange(a, b) + 0.5, weights=weight[a:b] + 1e-9)) for a, b in runs(ruled) if b - a <= 4]


def snap(positions: list[float], rules: list[float], reach: float) -> dict[int, float]:
    """The rule of each label that has one. All labels stand at the same offset from theirs."""
    nearest = {
        index: rule
        for index, position in enumerate(positions)
        if rules and abs((rule := min(rules, key=lambda rule: abs(rule - position))) - position) <= reach
    }
    offset = median([rule - positions[index] for index, rule in nearest.items()] or [0.0])
    return {index: rule for index, rule in nearest.items() if abs(rule - positions[index] - offset) <= 2}

"""Following each coloured line of a plot, column by column."""

from dataclasses import dataclass

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Array, Colour, Rect, components, morph

MAX_LINES = 8
REACH = 14  # pixels of line, on each side of a point, that fix its height


@dataclass(eq=False)
class Trace:
    colour: Colour
    mask: Array  # the line's core pixels
    weight: Array  # how strongly each pixel of the image differs from the background

    def __post_init__(self) -> None:
        self.follow()

    def follow(self) -> None:
        """Sets `heights`: the line's y in each column, or NaN where it is absent or in two places."""
        rows = np.arange(len(self.mask))[:, None] + 0.5
        band = morph(self.mask, cv2.MORPH_DILATE, 1, 3)
        weight = self.weight * band
        total = weight.sum(0)
        centre = (weight * rows).sum(0) / np.maximum(total, 1)
        span = len(band) - band[::-1].argmax(0) - band.argmax(0)
        self.heights = np.where((total > 0) & (span - band.sum(0) < 8), centre, np.nan)
        self.columns = np.flatnonzero(~np.isnan(self.heights))
        self.doubled = int((total > 0).sum()) - len(self.columns)

    def height_at(self, x: float, x_error: float) -> tuple[float, float] | None:
        """The line's y, and its error. Each side is fitted apart, since the line may bend at x."""
        sides = [side for sign in (-1, 1) if (side := self._side(x, sign))]
        if len(sides) == 2:
            (left, before), (right, after) = sides
            if abs(before - after) > 0.3 and abs(shift := (right - left) / (before - after)) <= x_error + 1:
                return left + before * shift, 0.7
        steepest = max((abs(slope) for _, slope in sides), default=2.0)
        near = self.columns[np.abs(self.columns + 0.5 - x) <= 1.5]
        estimates = [y for y, _ in sides] if len(sides) == 2 or len(near) else []
        if len(sides) < 2 and len(near):
            estimates.append(float(self.heights[near].mean()))
        if not estimates and sides and min(abs(self.columns[[0, -1]] - x)) < 7:  # the line ends here
            estimates = [sides[0][0]]
        if not estimates:
            return None
        return sum(estimates) / len(estimates), 0.6 + (max(estimates) - min(estimates)) / 2 + steepest * x_error

    def _side(self, x: float, sign: int) -> tuple[float, float] | None:
        for nearest, reach in ((5, REACH + 8), (2, REACH), (1, REACH // 2)):  # the first passes over a marker
            offsets = self.columns + 0.5 - x
            chosen = (sign * offsets >= nearest) & (sign * offsets <= reach)
            if chosen.sum() >= 0.5 * (reach - nearest) + 1:
                xs, ys = offsets[chosen], self.heights[self.columns[chosen]]
                slope = float((xs - xs.mean()) @ ys / ((xs - xs.mean()) ** 2).sum())
                y = float(ys.mean() - slope * xs.mean())
                if np.abs(y + slope * xs - ys).max() < 0.6 + 0.3 * abs(slope):
                    return y, slope
        return None


def likeness(shades: Array, colour: Array) -> Array:
    """The cosine between differences from the background: blending with it leaves that unchanged."""
    return np.asarray(shades @ colour / np.maximum(np.linalg.norm(shades, axis=-1) * np.linalg.norm(colour), 1))


def find_traces(canvas: Canvas, area: Rect) -> list[Trace]:
    background = np.array(canvas.colour_in(area), np.float32)
    shades = canvas.pixels.astype(np.float32) - background
    weight = np.sqrt(np.einsum("ijk,ijk->ij", shades, shades))
    inside = np.zeros(weight.shape, bool)
    inside[area.slices] = True
    # The core of a stroke is at least nearly as strong as the pixels above and below it.
    core = inside & (weight >= 0.85 * cv2.dilate(weight, np.ones((3, 1), np.uint8)))
    drawn = (weight > 60) & ~_frame(canvas, weight > 40, area)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(drawn.view(np.uint8))
    # A line may pass through a word's box.
    core &= drawn & (~canvas.text_mask | (stats[:, 2] > 8 * canvas.text_size)[parts])
    if not core.any() or core.sum() > 0.12 * area.area:
        return []
    points = shades[core]
    colours = _colours(points, area.width)
    if not colours:
        return []
    strength = weight[core][:, None] / np.linalg.norm(colours, axis=1)
    scores = np.stack([likeness(points, colour) for colour in colours], 1)
    scores -= 0.01 * np.abs(np.log(strength)) + ((strength < 0.4) | (strength > 1.5))
    traces = []
    for index, colour in enumerate(colours):
        mask = np.zeros_like(core)
        mask[core] = (scores.argmax(1) == index) & (scores[:, index] > 0.965)
        red, green, blue = (colour + background).round().astype(int).tolist()
        traces.append(Trace((red, green, blue), _without_specks(mask), weight))
    return traces


def _frame(canvas: Canvas, ink: Array, area: Rect) -> Array:
    """Axes and gridlines: grey, straight, and as long as the plot."""
    red, green, blue = cv2.split(canvas.pixels)
    ink = ink & (cv2.max(cv2.max(red, green), blue) - cv2.min(cv2.min(red, green), blue) < 32)
    rows = ink[:, area.slices[1]].sum(1) > 0.45 * area.width
    columns = ink[area.slices[0]].sum(0) > 0.45 * area.height
    return np.asarray(ink & (rows[:, None] | columns))


def _colours(points: Array, width: float) -> list[Array]:
    """Groups the pixels by hue, and gives each group's full-strength shade."""
    colours: list[Array] = []
    while len(points) > 0.12 * width and len(colours) < MAX_LINES:
        seeds = points[:: 1 + len(points) // 40]
        alike = max((likeness(points, seed) > 0.997 for seed in seeds), key=lambda group: int(group.sum()))
        if alike.sum() < 0.12 * width:
            break
        group = points[alike]
        colour = group[np.argsort(np.linalg.norm(group, axis=1))[int(0.75 * len(group))]]
        faint = np.linalg.norm(points, axis=1) < 0.4 * np.linalg.norm(colour)
        strong = np.linalg.norm(points, axis=1) > 1.6 * np.linalg.norm(colour)
        # A marker, or a legend's sample on another ground, gives a second shade of a line's colour.
        if alike.sum() > 0.4 * width or all(likeness(colour, other) < 0.975 for other in colours):
            colours.append(colour)
        points = points[(likeness(points, colour) < 0.988) | faint | strong]
    return colours


def _without_specks(mask: Array) -> Array:
    """Stray pixels where other lines cross, and letters that OCR did not box."""
    kept = np.zeros_like(mask)
    for rect, _ in components(morph(mask, cv2.MORPH_DILATE, 7, 7)):
        if max(rect.width, rect.height) > 18:
            kept[rect.slices] = mask[rect.slices]
    return kept


def pieces(trace: Trace, gap: int = 2) -> list[Rect]:
    return [rect.grown(-gap) for rect, _ in components(morph(trace.mask, cv2.MORPH_DILATE, 2 * gap + 1, 2 * gap + 1))]


def single_lines(canvas: Canvas, traces: list[Trace], area: Rect) -> tuple[list[Trace], bool]:
    """The traces that are single lines, and whether any other might be a series."""
    lines, strays = [], False
    for trace in traces:
        drawn, coloured = int(trace.mask[area.slices].sum()), max(trace.colour) - min(trace.colour) > 60
        parts = [rect for rect in pieces(trace, 4) if area.holds(rect) and not _is_rule(rect, canvas, trace)]
        long = [rect for rect in parts if rect.width > 4 * canvas.text_size]
        kept = np.zeros_like(trace.mask)
        for rect in parts if long else []:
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
            lettering = trace.mask[canvas.text_mask].sum() > 0.6 * trace.mask.sum()
            strays |= (trace.doubled > 0.15 * area.width and not lettering) or (coloured and drawn > 0.6 * area.width)
    return lines, strays


def _is_rule(rect: Rect, canvas: Canvas, trace: Trace) -> bool:
    grey = max(trace.colour) - min(trace.colour) < 20
    return rect.height <= 3 and (grey or rect.left < 5 or rect.right > canvas.rect.right - 5)

"""Finding bars in pixels. Rectangles here are upright: those of a level chart are flipped first."""

from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Array, Colour, Rect, clusters, components, morph

MAX_SHAPES = 600
SEAM = 4  # pixels: the widest outline or gridline between two parts of a bar


@dataclass(frozen=True)
class Segment:
    colour: Colour
    rect: Rect
    start: float  # the end nearer the baseline
    end: float
    stacked: bool  # on another segment


Bar = list[Segment]  # from the baseline outwards; a diverging bar has two, one on each side
Shape = tuple[Colour, Rect]


def solid_shapes(canvas: Canvas) -> list[tuple[Colour, Rect, float]]:
    """Each patch of flat colour, with the share of its box that it fills."""
    shapes = []
    for colour, mask in canvas.fills.items():
        # Gridlines drawn over a bar are closed up, but not the background between two bars.
        whole = _under_text(canvas, mask | (morph(mask, cv2.MORPH_CLOSE, 3, 3) & canvas.ink & ~canvas.text_mask))
        parts = components(morph(whole, cv2.MORPH_OPEN, 3, 3), 12)
        for rect, pixels in parts:
            small = max(rect.width, rect.height) < 2 * canvas.text_size  # an icon's details were closed up too
            shapes.append((colour, rect, float(mask[rect.slices].mean()) if small else pixels / rect.area))
    return shapes if len(shapes) <= MAX_SHAPES else []


def _under_text(canvas: Canvas, mask: Array) -> Array:
    """Paints over the text that is printed on the colour."""
    mask = mask.copy()
    for word in canvas.words:
        patch = mask[word.rect.grown(3).slices]
        if patch.size and np.count_nonzero(patch) > 0.25 * patch.size:
            rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
            if rim.mean() > 0.3:
                x, y, width, height = cv2.boundingRect(morph(patch, cv2.MORPH_OPEN, 3, 3).view(np.uint8))
                patch[y : y + height, x : x + width] = True
    return mask


def mended(shapes: list[Shape], canvas: Canvas) -> list[Shape]:
    """Rejoins the parts of a bar that gridlines cut up."""
    for flip in (False, True):
        whole: list[Shape] = []
        for colour, part in sorted(shapes, key=lambda shape: shape[1].flipped(flip).top):
            rect = part.flipped(flip)
            for index, (other_colour, other) in enumerate(whole):
                in_line = (
                    colour == other_colour and max(abs(rect.left - other.left), abs(rect.right - other.right)) <= 1
                )
                if in_line and (rect.top - other.bottom <= 2 or _text_between(other, rect, canvas, flip)):
                    whole[index] = colour, Rect.around((other, rect))
                    break
            else:
                whole.append((colour, rect))
        shapes = [(colour, rect.flipped(flip)) for colour, rect in whole]
    return shapes


def _text_between(a: Rect, b: Rect, canvas: Canvas, flip: bool) -> bool:
    gap = Rect(a.left, a.bottom, a.right, b.top).flipped(flip)
    return gap.area > 0 and bool(canvas.ink[gap.slices].mean() > 0.6 and canvas.text_mask[gap.slices].mean() > 0.6)


def find_bars(shapes: list[Shape], zero: float | None, direction: int) -> list[Bar]:
    """The largest set of equally wide rectangles that stand on shared baselines.

    `zero` is where an axis puts it, and `direction` is the sign of the usual way for a bar to grow.
    """
    options = [_bars(group, zero, direction) for group in clusters(shapes, lambda shape: shape[1].width, 2.5)]
    return max(options, key=lambda bars: sum(s.rect.area for bar in bars for s in bar), default=[])


def _bars(shapes: list[Shape], zero: float | None, direction: int) -> list[Bar]:
    slots = [sorted(slot, key=lambda s: s[1].top) for slot in clusters(shapes, lambda s: s[1].x, 2.5)]
    bars: list[Bar] = []
    while any(slots):  # side-by-side panels each have a baseline
        edges = {edge for slot in slots for _, rect in slot for edge in (rect.top, rect.bottom)}
        support = {
            edge: sum(any(min(abs(r.top - edge), abs(r.bottom - edge)) <= 2 for _, r in slot) for slot in slots)
            for edge in edges
        }
        baseline, count = max(
            support.items(), key=lambda e: (e[1], zero is not None and abs(e[0] - zero) <= SEAM, -direction * e[0])
        )
        if count < (max(2, 0.6 * len(slots)) if bars else 1):
            break
        found = [bar for slot in slots for sign in (-1, 1) if (bar := _stack(slot, baseline, sign))]
        taken = {segment.rect for bar in found for segment in bar}
        slots = [[shape for shape in slot if shape[1] not in taken] for slot in slots]
        bars += found
        if not found or zero is not None:
            break
    return bars


def slots_of(bars: list[Bar]) -> list[float]:
    """The x positions at which bars stand."""
    return [median(slot) for slot in clusters((segment.rect.x for bar in bars for segment in bar), float, 2)]


def shaded_alike(bars: list[Bar]) -> list[Bar]:
    """Gives a highlighted row the others' colours, where every row has the same places and no colour changes place."""
    places: dict[tuple[bool, int], list[Segment]] = {}
    for bar in bars:
        for index, segment in enumerate(bar):
            places.setdefault((segment.end > segment.start, index), []).append(segment)
    shades = [{segment.colour for segment in place} for place in places.values()]
    regular = {len(place) for place in places.values()} == {len(slots_of(bars))}
    if len(places) < 2 or not regular or sum(map(len, shades)) > len(set().union(*shades)):
        return bars
    colours = {segment: place[-1].colour for place in places.values() for segment in place}
    return [[replace(segment, colour=colours[segment]) for segment in bar] for bar in bars]


def _stack(slot: list[Shape], baseline: float, sign: int) -> Bar:
    bar: Bar = []
    reach = baseline
    for colour, rect in slot[::sign]:
        start, end = (rect.top, rect.bottom)[::sign]
        if -SEAM <= sign * (start - reach) <= (2 * SEAM if bar else SEAM) and sign * (end - baseline) > 0:
            bar.append(Segment(colour, rect, start, end, bool(bar)))
            reach = end
    return bar

"""Pies and rings. A printed number counts as a slice's only if the slice's angle agrees with it."""

import itertools
import math
import re
from dataclasses import dataclass, replace

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.barshapes import solid_shapes
from verimill.evidence.figures.legends import read_legend
from verimill.evidence.numerals import numeral
from verimill.evidence.pixels import Array, Colour, Rect, morph
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import Text, chains, wrapped

SAMPLES = 720


@dataclass(frozen=True)
class _Slice:
    colour: Colour
    middle: float  # degrees clockwise from the top
    span: float


@dataclass(frozen=True)
class _Tag:
    """A name, a number, or both printed together."""

    name: Text | None
    value: Text | None
    rect: Rect


def read_pie(canvas: Canvas) -> Figure | None:
    disc = _disc(canvas)
    slices = _slices(canvas, disc) if disc else []
    if disc is None or len(slices) < 2:
        return None
    shapes = [
        (colour, rect) for colour, rect, filled in solid_shapes(canvas) if filled > 0.68 and _reach(rect, disc) > 1
    ]
    legend = {entry.colour: entry.name for entry in read_legend(canvas, shapes)}
    legend = legend if len(legend) > 1 else {}
    texts = [
        text for text in canvas.texts if not text.angle and not any(n.rect.holds(text.rect) for n in legend.values())
    ]
    blocks = [part for block in wrapped(texts, 0.9) for part in chains(block, _lined_up)]
    tags = [tag for block in blocks for tag in _tags(block) if _reach(tag.rect, disc) < 2.1]
    keyed = {part: _tag(legend[part.colour]) for part in slices if part.colour in legend}
    scale = _scale([tag for tag in tags if tag.value], slices, disc, keyed)
    readings, box = [], canvas.box
    valued = {part: tag for part, tag in keyed.items() if _fits(tag, part, scale)}
    pairs = [
        (tag, part)
        for tag in tags
        for part in slices
        if _fits(tag, part, scale) and _off(tag, part, disc) < (45 if tag.name else 4)
    ]
    # Where a name is printed with the number, a leader line may have taken both far from their slice.
    cost = {(t, p): _misfit(t, p, scale) + max(_off(t, p, disc), -5) / (10 if t.name else 1) for t, p in pairs}
    for tag, part in sorted(cost, key=cost.__getitem__):
        if part not in valued and tag not in valued.values():
            valued[part] = tag
    for part in slices:
        name, value = (valued[part].name, valued[part].value) if part in valued else (None, None)
        name = name or legend.get(part.colour) or _name_at(part, tags, slices, disc)
        if name:
            text, sure = (value.text, value.confidence) if value else ("", 0.0)
            readings.append(Reading("pie", name.text, "", text, box(name.rect), box((value or name).rect), None, sure))
    printed = sum(reading.printed for reading in readings)
    spare = sum(bool(tag.value and tag.name and _reach(tag.rect, disc) < 1.3) for tag in tags) > printed
    return Figure("pie", readings, len(readings) == len(slices) and not spare) if printed else None


def _disc(canvas: Canvas) -> Rect | None:
    filled = morph(morph(canvas.ink, cv2.MORPH_OPEN, 3, 3), cv2.MORPH_CLOSE, 7, 7)
    outlines, _ = cv2.findContours(
        morph(filled, cv2.MORPH_OPEN, 11, 11).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True)[:3]:
        radius = cv2.minEnclosingCircle(outline)[1]
        if radius > 3 * canvas.text_size and cv2.contourArea(cv2.convexHull(outline)) > 0.87 * math.pi * radius**2:
            return _circle(outline.reshape(-1, 2) + 0.5)
    return None


def _circle(rim: Array) -> Rect:
    """The circle through most of the outline: a label or a rule may touch the disc, and a slice may be missing."""
    kept = rim
    for _ in range(5):
        x, y, rest = np.linalg.lstsq(np.c_[2 * kept, np.ones(len(kept))], (kept**2).sum(1))[0].tolist()
        radius = math.sqrt(max(1.0, rest + x * x + y * y))
        off = np.abs(np.hypot(*(rim - (x, y)).T) - radius)
        kept = rim[off <= np.quantile(off, 0.65)]
    return Rect(x, y, x, y).grown(radius)


def _slices(canvas: Canvas, disc: Rect) -> list[_Slice]:
    colours = list(canvas.fills)
    angles = np.radians((np.arange(SAMPLES) + 0.5) * 360 / SAMPLES)
    radii = np.linspace(0.72, 0.95, 9)[:, None] * disc.width / 2
    ys = np.clip(disc.y - radii * np.cos(angles), 0, canvas.rect.height - 1).astype(int)
    xs = np.clip(disc.x + radii * np.sin(angles), 0, canvas.rect.width - 1).astype(int)
    votes = np.array([(canvas.fills[c][ys, xs] & ~canvas.text_mask[ys, xs]).sum(0) for c in colours]).reshape(
        -1, SAMPLES
    )
    # A wide stretch of no colour is a slice too pale to tell from the page.
    pale = morph(votes.max(0, initial=0)[None] < 3, cv2.MORPH_OPEN, 15, 1)
    colours, votes = [*colours, canvas.backgrounds[0]], np.vstack([votes, 3 * pale])
    known = np.flatnonzero(votes.max(0, initial=0) >= 3)
    if len(known) < 0.85 * SAMPLES or pale.mean() > 0.3:
        return []
    owner = votes.argmax(0)[known]
    changes = np.flatnonzero(owner != np.roll(owner, 1))
    # An edge lies halfway across the seam between two colours.
    edges = [(known[i] - ((known[i] - known[i - 1]) % SAMPLES - 1) / 2) * 360 / SAMPLES for i in changes]
    found = [
        _Slice(colours[owner[index]], (start + (end - start) % 360 / 2) % 360, (end - start) % 360)
        for index, (start, end) in zip(changes, itertools.pairwise(edges + edges[:1]), strict=True)
    ]
    # A pale slice was measured with the seams on both its sides.
    found = [replace(part, span=part.span - 2.5) if part.colour == colours[-1] else part for part in found]
    return sorted((part for part in found if part.span > 1.2), key=lambda part: part.middle)


def _anchor(rect: Rect, disc: Rect) -> tuple[float, float]:
    """From the disc's centre to a text's own centre if that is on the disc, or else to its nearest point."""
    if math.hypot(rect.x - disc.x, rect.y - disc.y) < disc.width / 2:
        return rect.x - disc.x, rect.y - disc.y
    return min(max(disc.x, rect.left), rect.right) - disc.x, rect.y - disc.y


def _reach(rect: Rect, disc: Rect) -> float:
    return math.hypot(*_anchor(rect, disc)) / (disc.width / 2)


def _turn(tag: _Tag, part: _Slice, disc: Rect) -> float:
    x, y = _anchor(tag.rect, disc)
    return abs((math.degrees(math.atan2(x, -y)) - part.middle + 180) % 360 - 180)


def _off(tag: _Tag, part: _Slice, disc: Rect) -> float:
    """Degrees outside the slice; negative within it."""
    return _turn(tag, part, disc) - part.span / 2


def _lined_up(a: Text, b: Text) -> bool:
    """The lines of a label share an edge or a centre; a title just above it does not."""
    return (
        min(abs(a.rect.left - b.rect.left), abs(a.rect.x - b.rect.x), abs(a.rect.right - b.rect.right)) < 1.5 * a.size
    )


def _tag(line: Text) -> _Tag:
    """Parts "Other 4%", "4% Other" or "Other (4%)" into name and number."""
    if line.number and line.number.is_year:
        return _Tag(line, None, line.rect)
    if line.is_value and re.fullmatch(r"[^a-z]*", line.text):
        return _Tag(None, line, line.rect)
    number = r"[$€£]?\d{1,3}(?:[ ,]\d{3})+|[$€£]?\d+(?:[.,]\d+)? ?%?"
    line = replace(line, text=re.sub(r"(?<= 1) (?=\d(\.\d)?%$)", "", line.text))  # a narrow 1 reads as "1 "
    for pattern in (
        rf"(?P<name>.*?[^\d\s.,(/–-])[\s:,(]*(?:[–-] )?(?P<value>{number})\)?",
        rf"(?P<name>.*?\d)[\s:,]+\(?(?P<value>{number})\)?",
        r"(?P<value>[\d.]+%)\s*(?P<name>.+)",
    ):
        found = re.fullmatch(pattern, line.text.lstrip("-–— "))
        if found and (value := numeral(found["value"])) and not value.is_year:
            return _Tag(line.part(found["name"].rstrip(" :-–")), line.part(found["value"]), line.rect)
    return _Tag(line, None, line.rect)


def _tags(block: list[Text]) -> list[_Tag]:
    """A block of lines holds one tag for each number; names follow or precede their numbers throughout."""
    lines = [_tag(line) for line in block]
    if any(tag.name is None for tag in lines):  # where a number has a line to itself, the other lines are names
        lines = [
            tag if tag.name is None else _Tag(line, None, line.rect) for line, tag in zip(block, lines, strict=True)
        ]
    leading = lines[0].value is not None and lines[-1].value is None
    groups: list[list[tuple[Text, _Tag]]] = []
    for line, tag in zip(block, lines, strict=True):
        percent = any(other.value and "%" in other.value.text for other in lines)
        tag = tag if not percent or (tag.value and "%" in tag.value.text) else _Tag(line, None, line.rect)
        if not groups or (tag.value if leading else groups[-1][-1][1].value):
            groups.append([])
        groups[-1].append((line, tag))
    tags = []
    for group in groups:
        names = [tag.name for _, tag in group if tag.name]
        value = next((tag.value for _, tag in group if tag.value), None)
        rect = Rect.around(line.rect for line, _ in group)
        tags.append(_Tag(Text.joined(names) if names else None, value, rect))
        if value and names and "%" not in value.text:  # "Store 2" may be all name
            tags.append(_Tag(Text.joined([line for line, _ in group]), None, rect))
    return tags


def _scale(tags: list[_Tag], slices: list[_Slice], disc: Rect, keyed: dict[_Slice, _Tag]) -> float:
    """Degrees to the unit: the one that most slices agree on."""
    pairs = [(tag, part) for tag in tags for part in slices if _off(tag, part, disc) < 15]
    pairs += [(tag, part) for part, tag in keyed.items()]
    options = [
        part.span / amount
        for tag, part in pairs
        if tag.value and tag.value.number and (amount := tag.value.number.amount)
    ]
    agreeing = [{part: tag for tag, part in pairs if _fits(tag, part, scale)} for scale in options]
    best = max(agreeing, key=lambda found: (len(found), sum(part.span for part in found)), default={})
    total = sum(tag.value.number.amount for tag in best.values() if tag.value and tag.value.number)
    return sum(part.span for part in best) / total if len(best) >= max(2, len(slices) / 2) and total else 0.0


def _misfit(tag: _Tag, part: _Slice, scale: float) -> float:
    """Degrees between the slice's angle and its number's, beyond what rounding explains."""
    number = tag.value.number if tag.value else None
    return abs(number.amount * scale - part.span) - 0.6 * number.step * scale if number and scale else math.inf


def _fits(tag: _Tag, part: _Slice, scale: float) -> bool:
    return _misfit(tag, part, scale) <= 2 + 0.01 * part.span


def _name_at(part: _Slice, tags: list[_Tag], slices: list[_Slice], disc: Rect) -> Text | None:
    """A name with no number of its own must stand at the middle of its slice, alone."""
    near = [
        tag.name
        for tag in tags
        if tag.name and not tag.value and 0.25 < _reach(tag.rect, disc) < 1.35 and _off(tag, part, disc) < 3
        if part is min(slices, key=lambda other: _off(tag, other, disc))
        if _turn(tag, part, disc) < 14 or _reach(tag.rect, disc) < 1
    ]
    return near[0] if len(near) == 1 else None

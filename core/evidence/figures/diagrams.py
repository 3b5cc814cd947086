"""Marked diagrams: which lettered segment or angle a piece of text belongs to, where nothing else is possible.

Diagrams are not to scale, so no length is measured. Text near a leader line, an arc, a dimension arrow or a
second segment is left unbound.
"""

import itertools
import math
import re
from dataclasses import dataclass

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Array, Rect, difference
from verimill.evidence.text import Text, same_line

MAX_STROKES = 30


@dataclass(frozen=True)
class _Stroke:
    """Points are complex numbers."""

    start: complex
    end: complex

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    def local(self, point: complex) -> complex:
        """The distance along the stroke, and from its line."""
        return (point - self.start) * self.length / (self.end - self.start)

    def distance(self, point: complex) -> float:
        at = self.local(point)
        return abs(at - min(max(at.real, 0), self.length))


def part_name(label: str) -> str:
    """One spelling for a part: "AB" for "side BA", "∠ABC" for "angle CBA". Empty for anything else."""
    angle = re.search(r"∠|\bangle\b", label, re.IGNORECASE)
    filler = r"m?∠|\\?\b(?i:angle|at|vertex|side|segment|length|measure|of|the|line|edge|label|on|leg|hypotenuse)\b"
    letters = re.sub(rf"{filler}|[\s|_]", "", label)
    if not re.fullmatch(r"[A-Z]|[A-Z]{3}" if angle else r"[A-Z]{2}|[a-z]", letters):
        return ""
    return ("∠" if angle else "") + min(letters, letters[::-1])


def read_diagram(canvas: Canvas) -> dict[str, Text]:
    """The text that marks each part, by `part_name`."""
    marks = [
        (part_name(found[1]), text.part(found[2]))
        for text in canvas.texts
        if (found := re.fullmatch(r"(.{1,8}?) ?= ?([^=]+)", text.text))
    ]
    letters = [text for text in canvas.texts if re.fullmatch("[A-Z]", text.text)]
    ink = (difference(canvas.pixels, canvas.backgrounds[0]) > 110) & ~canvas.text_mask
    strokes = _strokes(ink.view(np.uint8), canvas.text_size) if letters else []
    corners = _corners(strokes)
    names = _names(letters, corners)
    for stroke in strokes:  # what is left is arcs, arrows, leaders and ticks
        ends = [(round(point.real), round(point.imag)) for point in (stroke.start, stroke.end)]
        cv2.line(ink.view(np.uint8), ends[0], ends[1], 0, 9)
    for text in canvas.texts if names else []:
        # OCR may part the terms of "3x + 1".
        beside = [
            t
            for t in canvas.texts
            if same_line(t, text) and t.rect.gap_x(text.rect) < 1.5 * text.size and t not in letters
        ]
        if (
            len(beside) == 1
            and re.search(r"\d|^[a-z]°?$", text.text)
            and not text.angle
            and not ink[text.rect.grown(0.6 * text.size).slices].any()
        ):
            parts = (
                _angle(text, strokes, corners, names)
                if text.text.endswith("°")
                else _segment(text, strokes, corners, names, letters)
            )
            marks += [(name, text) for name in parts]
    return {name: text for name, text in marks if name and sum(name == other for other, _ in marks) == 1}


def _centre(rect: Rect) -> complex:
    return complex(rect.x, rect.y)


def _strokes(ink: Array, size: float) -> list[_Stroke]:
    shortest = max(24, round(1.5 * size))
    found = cv2.HoughLinesP(ink, 1, math.pi / 360, shortest, minLineLength=shortest, maxLineGap=5)
    parts = [
        _Stroke(complex(a, b), complex(c, d)) for a, b, c, d in ([] if found is None else found.reshape(-1, 4).tolist())
    ]
    strokes: list[_Stroke] = []
    for part in sorted(parts, key=lambda part: -part.length)[:400]:
        for index, stroke in enumerate(strokes):
            ends = [stroke.local(part.start), stroke.local(part.end)]
            low, high = sorted(end.real for end in ends)
            if all(abs(end.imag) < 5 for end in ends) and high > -8 and low < stroke.length + 8:
                unit = (stroke.end - stroke.start) / stroke.length
                strokes[index] = _Stroke(
                    stroke.start + unit * min(low, 0), stroke.start + unit * max(high, stroke.length)
                )
                break
        else:
            strokes.append(part)
    strokes = [stroke for stroke in strokes if stroke.length > 2.2 * size]
    return strokes if len(strokes) <= MAX_STROKES else []


def _corners(strokes: list[_Stroke]) -> list[complex]:
    corners: list[complex] = []
    for a, b in itertools.combinations(strokes, 2):
        start, end = a.local(b.start), a.local(b.end)
        if abs(start.imag - end.imag) > 0.12 * b.length:
            point = b.start + (b.end - b.start) * start.imag / (start.imag - end.imag)
            if max(a.distance(point), b.distance(point)) < 12 and all(abs(point - other) > 12 for other in corners):
                corners.append(point)
    return corners


def _names(letters: list[Text], corners: list[complex]) -> dict[complex, str]:
    named = []
    for letter in letters:
        (near, corner), (rival, _) = sorted(
            [(abs(corner - _centre(letter.rect)), corner) for corner in corners] + [(math.inf, 0j)] * 2,
            key=lambda c: c[0],
        )[:2]
        if near < 1.7 * letter.size + 4 and rival > 1.5 * near:
            named.append((corner, letter.text))
    return {corner: name for corner, name in named if sum(corner == c or name == n for c, n in named) == 1}


def _gap(text: Text, stroke: _Stroke) -> float:
    rect = text.rect
    return min(
        stroke.distance(complex(x, y)) for x in (rect.left, rect.x, rect.right) for y in (rect.top, rect.y, rect.bottom)
    )


def _segment(
    text: Text, strokes: list[_Stroke], corners: list[complex], names: dict[complex, str], letters: list[Text]
) -> list[str]:
    stroke, *others = sorted(strokes, key=lambda stroke: _gap(text, stroke))
    gap = _gap(text, stroke)
    if gap > 1.4 * text.size or any(_gap(text, other) < 2 * gap + 0.5 * text.size for other in others):
        return []
    points = sorted((corner for corner in corners if stroke.distance(corner) < 12), key=lambda c: stroke.local(c).real)
    stops = sorted({0.0, stroke.length, *(stroke.local(point).real for point in points)})
    along = stroke.local(_centre(text.rect)).real
    for a, b in itertools.pairwise(points):
        low, high = stroke.local(a).real, stroke.local(b).real
        off = abs(along - (low + high) / 2)
        if a not in names or b not in names or off > 0.2 * (high - low):
            continue
        # It could as well mark a longer span with the same middle, or a shorter one up to a lettered dot.
        longer = [
            (s + t) / 2
            for s, t in itertools.combinations(stops, 2)
            if s <= low and t >= high and t - s > high - low + 25
        ]
        dotted = any(
            _Stroke(a, b).distance(_centre(t.rect)) < 1.7 * t.size
            for t in letters
            if t.text not in (names[a], names[b])
        )
        if not dotted and all(abs(along - middle) > 2 * off + text.size for middle in longer):
            return [part_name(names[a] + names[b])]
    return []


def _angle(text: Text, strokes: list[_Stroke], corners: list[complex], names: dict[complex, str]) -> list[str]:
    centre = _centre(text.rect)
    vertex, *others = sorted(corners, key=lambda corner: abs(corner - centre))
    reach = abs(vertex - centre)
    if vertex not in names or reach > 6 * text.size or any(abs(other - centre) < 1.4 * reach for other in others):
        return []
    rays = sorted(
        (
            (float(np.angle((end - vertex) / (centre - vertex), deg=True)) % 360, _Stroke(vertex, end))
            for stroke in strokes
            if stroke.distance(vertex) < 12
            for end in (stroke.start, stroke.end)
            if abs(end - vertex) > 20
        ),
        key=lambda ray: ray[0],
    )
    if len(rays) < 2:
        return []
    opening = rays[0][0] + 360 - rays[-1][0]
    if opening > 170 or (text.number and abs(float(text.number.value) - opening) > 25):
        return []
    first, second = (
        [n for point, n in names.items() if point != vertex and ray.distance(point) < 12]
        for _, ray in (rays[0], rays[-1])
    )
    spelled = [a + names[vertex] + b for a in first for b in second] + [names[vertex]] * (len(rays) == 2)
    return [part_name("∠" + name) for name in spelled]

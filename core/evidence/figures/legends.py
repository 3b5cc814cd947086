"""Naming a colour by the swatch that shows it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Colour, Rect
from verimill.evidence.text import Text, phrases, rows


@dataclass(frozen=True)
class Entry:
    colour: Colour
    swatch: Rect
    name: Text


def read_legend(canvas: Canvas, shapes: Sequence[tuple[Colour, Rect]]) -> list[Entry]:
    """`shapes` are the drawn things that carry no data. Those of a swatch's size, with text after them, count."""
    size = canvas.text_size
    swatches = [
        (colour, rect)
        for colour, rect in shapes
        if rect.height <= 2.4 * size and max(0.45 * size, 0.7 * rect.height) <= rect.width <= 6 * size
        if not any(_is_lettering(rect, word) for word in canvas.words)
    ]
    rects = [rect for _, rect in swatches]
    words = [
        piece
        for word in canvas.words
        if not word.angle and not any(rect.holds(word.rect) for rect in rects if len(word.text) < 3)
        for piece in word.split([rect.x for rect in rects if word.rect.holds(rect)])
    ]

    def parted(a: Text, b: Text) -> bool:
        return any(a.rect.x < rect.x < b.rect.x and abs(rect.y - b.rect.y) < size for rect in rects)

    lines = phrases(words, parted, 1.4) if swatches else []
    entries = [Entry(colour, rect, name) for colour, rect in swatches if (name := _name(rect, lines, rects, size))]
    # Entries stand in a row or a column; an icon before a link elsewhere does not.
    entries = [entry for entry in entries if any(_in_line(entry, other) for other in entries)] or entries
    # Two swatches of one colour, or two colours before one name, name nothing.
    return [
        entry
        for entry in entries
        if sum(other.colour == entry.colour or other.name.rect == entry.name.rect for other in entries) == 1
    ]


def _in_line(a: Entry, b: Entry) -> bool:
    return a.colour != b.colour and min(abs(a.swatch.x - b.swatch.x), abs(a.swatch.y - b.swatch.y)) < 4


def _is_lettering(rect: Rect, word: Text) -> bool:
    """Bold letters have flat colour too. OCR may take a swatch into a word, but then a capital follows it."""
    inside = word.rect.holds(rect) and len(word.text) > 1 and rect.left > word.rect.left + 1
    return inside and not (re.search("[a-z][A-Z]", word.text) and abs(rect.width - rect.height) <= 1)


def _name(swatch: Rect, lines: list[Text], swatches: list[Rect], size: float) -> Text | None:
    after = [
        line
        for line in lines
        if swatch.left - 1 <= line.rect.left < swatch.right + (1.9 if swatch.height > 3 else 3.2) * size
        and line.rect.right > swatch.right
        if abs(line.rect.y - swatch.y) < 1.05 * max(size, line.size)
    ]
    if not after:
        return None
    first = min(after, key=lambda line: abs(line.rect.y - swatch.y))
    # A two-line name may be centred on its swatch.
    block = sorted(after, key=lambda line: line.rect.y) if abs(first.rect.y - swatch.y) > 0.45 * size else [first]
    # In a column of entries, a line one step further down is another entry, even if its swatch was not found.
    step = min(
        (abs(s.y - swatch.y) for s in swatches if s != swatch and abs(s.left - swatch.left) < 3), default=math.inf
    )
    for row in rows(line for line in lines if line.rect.y > block[-1].rect.bottom):
        for line in row:
            keyed = any(
                abs(s.y - line.rect.y) < 0.7 * size and 0 < line.rect.left - s.left < s.width + 2 * size
                for s in swatches
            )
            close = (
                line.rect.top - block[-1].rect.bottom < 0.8 * size
                and not line.is_value
                and line.rect.y - block[-1].rect.y < 0.85 * step
            )
            if close and not keyed and abs(line.rect.left - max(first.rect.left, swatch.right)) < 0.7 * size:
                block.append(line)
    name = Text.joined(block)
    return None if name.number and not name.number.is_year and not name.number.unit.strip("%$€£") else name

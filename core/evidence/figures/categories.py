"""The labels along a chart's category axis: level, wrapped or slanted."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Rect
from verimill.evidence.text import Text, in_reading_order, phrases, rows, wrapped


@dataclass(frozen=True)
class Category:
    label: Text
    position: float


def labels_below(
    canvas: Canvas, texts: Sequence[Text], plot: Rect, marks: Sequence[float], split: bool = True
) -> list[Category]:
    """`marks` are x positions at which something is drawn; they settle what the labels alone leave open."""
    size = canvas.text_size
    under = [text for text in texts if text.rect.top > plot.bottom - 0.3 * size and text.rect.gap_x(plot) < 3 * size]
    top = min((text.rect.top for text in under), default=0.0)
    first = [text for text in under if text.rect.top < top + 0.9 * size]
    slanted = [text for text in under if text.angle and text.rect.top < top + 5 * size]
    if len(slanted) > 1 and 2 * len(slanted) >= len(first):
        return _slanted(slanted + [text for text in first if not text.angle], marks, size)
    cuts = [(a + b) / 2 for a, b in itertools.pairwise(marks)]
    lines = [
        piece
        for text in under
        for piece in (text.split(cuts) if split and _spans_marks(text, marks) and not text.angle else [text])
    ]
    if split:  # wide spaces part a label as surely as narrow ones join two
        cells = itertools.groupby(
            (t for row in rows(lines) for t in row), key=lambda t: sum(c < t.rect.x for c in cuts)
        )
        lines = [line for _, cell in cells for line in phrases(cell, lambda a, b: False, 1.5)]
    blocks = [
        _centred(block, size)
        for block in wrapped(lines if split else _parted(first) + [line for line in lines if line not in first])
        if block[0].rect.top < top + 0.9 * size
    ]
    labels = [Text.joined(_without_title(block, blocks)) for block in blocks]
    return sorted((Category(label, label.rect.x) for label in labels), key=lambda category: category.position)


def _centred(block: list[Text], size: float) -> list[Text]:
    """A label's further lines are centred under its first; a footnote is not."""
    return list(itertools.takewhile(lambda line: abs(line.rect.x - block[0].rect.x) < 1.5 * size, block))


def _parted(row: list[Text]) -> list[Text]:
    """Labels a space apart read as one phrase. If equal runs of words stand evenly, those are the labels."""
    row = sorted(row, key=lambda text: text.rect.left)
    words = [word for text in row for word in text.words]
    runs = [
        [Text.joined(words[start : start + count]) for start in range(0, len(words), count)]
        for count in (3, 2, 1)
        if len(words) % count == 0 and all(len(text.words) % count == 0 for text in row)
    ]
    for labels in (row, *runs):
        steps = [b.rect.x - a.rect.x for a, b in itertools.pairwise(labels)]
        if len(steps) > 1 and max(steps) < 1.15 * min(steps) + 2:
            return labels
    return row


def _spans_marks(text: Text, marks: Sequence[float]) -> bool:
    covered = [mark for mark in marks if text.rect.left < mark < text.rect.right]
    return len(covered) > 1 and len(re.findall(r" |[a-z][A-Z]", text.text)) + 1 >= len(covered)


def _without_title(block: list[Text], blocks: list[list[Text]]) -> list[Text]:
    """The axis title hangs under the middle label just as a second line would."""
    others = [other for other in blocks if other is not block]
    if len(block) < 2 or not others or any(len(other) >= len(block) for other in others):
        return block
    middle = Rect.around(other[0].rect for other in blocks).x
    title = block[-1]
    centred = abs(title.rect.x - middle) < 2 * title.size
    apart = title.rect.top - block[-2].rect.bottom > 0.55 * title.size or abs(title.rect.x - block[0].rect.x) > 3
    return block[:-1] if centred and (apart or all(other[0].number for other in blocks)) else block


def _slanted(labels: list[Text], marks: Sequence[float], size: float) -> list[Category]:
    """A slanted label either ends at its mark or is centred under it."""
    angle = median(label.angle for label in labels if label.angle)
    ends = [label.rect.right - 0.5 * size if angle > 0 else label.rect.left + 0.5 * size for label in labels]
    centres = [label.rect.x for label in labels]

    def misfit(positions: list[float]) -> float:
        gaps = [b - a for a, b in itertools.pairwise(sorted(positions))]
        uneven = median(abs(gap - median(gaps)) for gap in gaps)
        few, many = sorted((marks, positions), key=len)
        return uneven + sum(min(abs(a - b) for b in many) for a in few) / len(few)

    positions = centres if abs(angle) > 75 else min((ends, centres), key=misfit)
    found = [Category(label, position) for label, position in zip(labels, positions, strict=True)]
    return sorted(found, key=lambda category: category.position)


def labels_beside(canvas: Canvas, texts: Sequence[Text], plot: Rect, marks: Sequence[float]) -> list[Category]:
    """The labels to the left of level bars, which lie at the y positions in `marks`."""
    size = canvas.text_size
    pitch = min((b - a for a, b in itertools.pairwise(marks)), default=plot.height)
    left = [t for t in texts if not t.angle and t.rect.x < plot.left and t.rect.right < plot.left + 4 * size]
    lines = [Text.joined(row) for row in rows(left)]
    facing = [line for line in lines if any(abs(line.rect.y - mark) < min(pitch / 2, 2 * size) for mark in marks)]
    if not facing:
        return []
    right, start = median(line.rect.right for line in facing), median(line.rect.left for line in facing)
    flush_right = sum(abs(line.rect.right - right) < size for line in facing) >= 0.7 * len(facing)
    labels = [label for block in wrapped(lines, 0.9) for label in _split_among(block, marks, pitch)]
    found: list[Category] = []
    for label in sorted(labels, key=lambda label: abs(label.rect.y - plot.y)):
        y = label.rect.y
        aligned = abs(label.rect.right - right) < size if flush_right else abs(label.rect.left - start) < size
        # Rows with no bar to see go on past the last bar, in step with the others.
        in_step = flush_right and any(abs(abs(y - other.position) - pitch) < 0.15 * pitch for other in found)
        if min(abs(y - mark) for mark in marks) < 0.3 * pitch or (aligned and (plot.top < y < plot.bottom or in_step)):
            found.append(Category(label, y))
    return sorted(found, key=lambda category: category.position)


def _split_among(block: list[Text], marks: Sequence[float], pitch: float) -> list[Text]:
    """Tightly set labels run together; each line then goes to the nearest bar, or to a place with no bar."""
    nearest = min(marks, key=lambda mark: abs(mark - Rect.around(line.rect for line in block).y))
    places = itertools.groupby(block, key=lambda line: round((line.rect.y - nearest) / pitch))
    return [in_reading_order(lines) for _, lines in places]

"""Tables, with or without rules and headers, and stem-and-leaf plots."""

import itertools
import re
from collections import Counter
from statistics import median

import cv2
import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.pixels import Rect, apart, components, difference, morph, runs
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import Text, in_reading_order, rows

Row = list[Text | None]


def read_table(canvas: Canvas) -> Figure | None:
    lines = rows(text for text in canvas.texts if not text.angle)
    columns = _columns(lines)
    if not columns:
        return None
    placed = [_place(line, columns) for line in lines]
    full = [index for index, row in enumerate(placed) if row and all(row)]
    start, end = full[0], full[-1] + 1
    while start and (above := placed[start - 1]) and _is_header_line(canvas, above, placed[start]):
        start -= 1
    while end < len(placed) and (below := placed[end]) and _near(below, placed[end - 1], 3):
        end += 1
    grid = _unwrapped(canvas, [row for row in placed[start:end] if row])
    if len(grid) < 2:
        return None
    if [cell.text.lower()[:4] for cell in grid[0] if cell] == ["stem", "leaf"]:
        return _stem_and_leaf(canvas, grid[1:])
    outside = [t for i, line in enumerate(lines) for t in line if t.is_value and not (start <= i < end and placed[i])]
    filled = sum(cell is not None for row in grid for cell in row)
    if filled < 0.8 * len(grid) * len(columns) or len(outside) > 2 or not _is_plain(canvas):
        return None
    header: Row = grid.pop(0) if _has_header(canvas, grid) else [None] * len(columns)
    if not any(header) and not _is_list(grid):
        return None
    readings = [
        Reading(
            "table",
            label.text,
            name.text if name else "",
            cell.text if cell else "",
            canvas.box(label.rect),
            canvas.box((cell or label).rect),
            confidence=cell.confidence if cell else 0.0,
            track=track,
        )
        for label, *cells in grid
        if label
        for track, (name, cell) in enumerate(zip(header[1:], cells, strict=True))
    ]
    complete = all(placed[start:end]) and all(row[0] for row in grid) and not outside and _evenly_spaced(grid)
    return Figure("table", readings, complete, header[0].text if header[0] else "") if readings else None


def _columns(lines: list[list[Text]]) -> list[Rect]:
    """The extent of each column, from the lines that have the usual number of cells."""
    counts = Counter(len(line) for line in lines if len(line) > 1)
    if not counts:
        return []
    count = max(counts, key=lambda count: (counts[count], count))
    usual = [line for line in lines if len(line) == count]
    model = usual[len(usual) // 2]
    usual = [line for line in usual if all(_aligned(a, b) for a, b in zip(line, model, strict=True))]
    columns = [Rect.around(text.rect for text in column) for column in zip(*usual, strict=True)]
    return columns if len(usual) > 1 and all(a.right < b.left for a, b in itertools.pairwise(columns)) else []


def _aligned(a: Text, b: Text) -> bool:
    return a.rect.gap_x(b.rect) < a.size


def _place(line: list[Text], columns: list[Rect]) -> Row | None:
    """The line's cells by column; None if it does not keep to the columns, as a title does not."""
    cells: list[list[Text]] = [[] for _ in columns]
    for text in line:
        gaps = [text.rect.gap_x(column) for column in columns]
        if sum(gap < 0 for gap in gaps) > 1:
            return None
        if min(gaps) < text.size:
            cells[gaps.index(min(gaps))].append(text)
        elif len(text.text) > 2 or text.rect.x > columns[0].x:  # anything else is an icon before the row
            return None
    return [Text.joined(cell) if cell else None for cell in cells] if any(cells) else None


def _extent(row: Row) -> Rect:
    return Rect.around(cell.rect for cell in row if cell)


def _near(a: Row, b: Row | None, lines: float) -> bool:
    return b is not None and _extent(a).gap_y(_extent(b)) < lines * max(cell.size for cell in a + b if cell)


def _is_header_line(canvas: Canvas, row: Row, below: Row | None) -> bool:
    """A header with an empty corner, or the upper line of a wrapped one."""
    if below is None or not any(row[1:]) or not _near(row, below, 4):
        return False
    if all(row[1:]) and len(row) > 2:
        return True
    return _near(row, below, 0.9) and not canvas.ruled(_extent(row), _extent(below), flip=True)


def _unwrapped(canvas: Canvas, lines: list[Row]) -> list[Row]:
    """Joins the lines of rows whose cells wrap."""
    groups: list[list[Row]] = []
    gaps = [_extent(a).gap_y(_extent(b)) for a, b in itertools.pairwise(lines)]
    rules = [canvas.ruled(_extent(a), _extent(b), flip=True) for a, b in itertools.pairwise(lines)]
    for index, line in enumerate(lines):
        last = groups[-1][-1] if groups else None
        if last and _near(line, last, 0.9) and not rules[index - 1] and gaps[index - 1] < 0.7 * max(gaps):
            values = [cell for row in (*groups[-1], line) for cell in row[-1:] if cell and cell.number]
            if len(values) < 2 and not (values and all(line) and all(last)):
                groups[-1].append(line)
                continue
        groups.append([line])
    return [
        [in_reading_order(filter(None, column)) if any(column) else None for column in zip(*group, strict=True)]
        for group in groups
    ]


def _is_plain(canvas: Canvas) -> bool:
    """Nothing slanted or curved is drawn, icons aside, so this is no diagram or plot."""
    grey = canvas.grey
    steep = (np.abs(np.diff(grey, axis=0))[:, 1:] > 20) & (np.abs(np.diff(grey, axis=1))[1:] > 20)
    strokes = components(morph(steep & ~canvas.text_mask[1:, 1:], cv2.MORPH_DILATE, 5, 3))
    return all(min(rect.width, rect.height) < 3 * canvas.text_size for rect, _ in strokes)


def _has_header(canvas: Canvas, grid: list[Row]) -> bool:
    first, *body = grid
    if first[0] is None:
        return True
    for name, *cells in zip(first, *body, strict=True):
        numbers = [cell.number for cell in cells if cell and re.search(r"\d", cell.text)]
        if name and 2 * len(numbers) > len(cells) and name is not first[0]:
            if not re.search(r"\d", name.text) or (all(numbers) and not name.number):
                return True
            if name.number and name.number.is_year and not any(n and 1900 < n.value < 2100 for n in numbers):
                return True
    if len(body) == 1 and len(first) > 3 and not first[0].number:  # laid on its side: x above, y below
        return True
    fills = [canvas.colour_around(next(cell for cell in row[::-1] if cell).rect) for row in grid]
    striped = len(fills) < 3 and len(first) == 2
    return not striped and all(apart(fills[0], fill) > 10 for fill in fills[1:])


def _is_list(grid: list[Row]) -> bool:
    """Names with numbers. Without a header, anything else may be a puzzle or the letters of a diagram."""
    named = sum(bool(row[0] and re.search(r"[^\W\d]{2}|^[A-Z]$", row[0].text)) for row in grid)
    valued = sum(bool(row[-1] and re.match(r"\W{0,2}\d", row[-1].text)) for row in grid)
    return min(named, valued) > 0.6 * len(grid)


def _evenly_spaced(grid: list[Row]) -> bool:
    """A row that OCR missed leaves a hole."""
    gaps = [_extent(a).gap_y(_extent(b)) for a, b in itertools.pairwise(grid)]
    return not gaps or max(gaps) < 2 * median(gaps) + 0.6 * min(_extent(row).height for row in grid)


def _stem_and_leaf(canvas: Canvas, grid: list[Row]) -> Figure:
    readings = []
    for stem, leaves in grid:
        if stem and stem.text.isdecimal():
            digits = re.sub(r"[\s,]", "", leaves.text) if leaves else ""
            rect = (leaves or stem).rect
            # OCR drops one of a run of equal digits now and then, so they are counted in pixels too.
            ink = difference(canvas.pixels[rect.slices], canvas.colour_around(rect)) > 80
            sure = digits.isdecimal() and len(runs(ink.sum(0) > 0)) == len(digits)
            text = "; ".join(digits) if sure else ""
            readings.append(Reading("stem-and-leaf", stem.text, "Leaf", text, canvas.box(stem.rect), canvas.box(rect)))
    return Figure("stem-and-leaf", readings, len(readings) == len(grid) and _evenly_spaced(grid), "Stem")

"""Naming the lines of a chart."""

import itertools

import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.legends import read_legend
from verimill.evidence.figures.traces import Trace, likeness, pieces
from verimill.evidence.pixels import Rect
from verimill.evidence.text import Text, wrapped


def named_in_legend(canvas: Canvas, traces: list[Trace]) -> dict[Trace, Text]:
    """Names from a legend, whose sample strokes are then rubbed out of the traces."""
    shapes = [(trace.colour, rect) for trace in traces for rect in pieces(trace) if rect.width > 0.8 * rect.height]
    entries = read_legend(canvas, shapes)
    names = {}
    for trace, entry in itertools.product(traces, entries):
        if entry.colour == trace.colour and len(entries) >= min(2, len(traces)):
            trace.mask[entry.swatch.grown(2).slices] = False
            names[trace] = entry.name
    return names


def named_beside(canvas: Canvas, texts: list[Text], traces: list[Trace], plot: Rect) -> dict[Trace, Text]:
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

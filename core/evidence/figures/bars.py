"""Plain, grouped, stacked and diverging bars, upright or level: which label and series each belongs to."""

import itertools
from dataclasses import dataclass
from statistics import median

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis, find_axes
from verimill.evidence.figures.barshapes import Segment, Shape, find_bars, mended, shaded_alike, slots_of, solid_shapes
from verimill.evidence.figures.barvalues import BarValues
from verimill.evidence.figures.categories import Category, labels_below, labels_beside
from verimill.evidence.figures.legends import read_legend
from verimill.evidence.pixels import Colour, Rect, clusters
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import GUESSED, Text, in_reading_order, rows, wrapped


def read_bars(canvas: Canvas) -> Figure | None:
    solid = solid_shapes(canvas)
    shapes = mended([(colour, rect) for colour, rect, filled in solid if filled > 0.8], canvas)
    round_ones = [(colour, rect) for colour, rect, filled in solid if 0.68 < filled <= 0.8]
    figures = [_Chart(canvas, shapes, round_ones, level).read() for level in (False, True) if shapes]
    return max(filter(None, figures), key=lambda f: sum(bool(r.value) for r in f.readings), default=None)


@dataclass
class _Chart:
    canvas: Canvas
    shapes: list[Shape]
    round_ones: list[Shape]  # may be swatches, but not bars
    level: bool

    def read(self) -> Figure | None:
        axes = find_axes(self.canvas, level=self.level)
        upright = [(colour, rect.flipped(self.level)) for colour, rect in self.shapes]
        self.bars = find_bars(upright, axes[0].origin if axes else None, 1 if self.level else -1)
        self.segments = [segment for bar in self.bars for segment in bar]
        longest = max((abs(bar[-1].end - bar[0].start) for bar in self.bars), default=0)
        if len(self.segments) < 2 or longest < 3.5 * self.canvas.text_size:
            return None
        self.plot = Rect.around(segment.rect for segment in self.segments)
        self.width = median(segment.rect.width for segment in self.segments)
        self.slots = slots_of(self.bars)
        axes = [axis for axis in axes if self._serves(axis)]
        axis = axes[0] if len(axes) == 1 else None  # of two axes, nothing says which is a bar's
        if axis and not self._is_grounded(axis):
            return None
        drawn = {segment.rect.flipped(self.level) for segment in self.segments}
        legend = read_legend(self.canvas, [shape for shape in self.shapes + self.round_ones if shape[1] not in drawn])
        if self.level and len(legend) < 2:
            self.bars = shaded_alike(self.bars)
            self.segments = [segment for bar in self.bars for segment in bar]
        colours = list(dict.fromkeys(segment.colour for segment in self.segments))
        names = {entry.colour: entry.name for entry in legend if entry.colour in colours}
        taken = [tick.rect for axis in axes for tick in axis.ticks] + [name.rect for name in names.values()]
        texts = [text for text in self.canvas.texts if not any(rect.holds(text.rect) for rect in taken)]
        self.values = BarValues(self.canvas, self.bars, texts, axis, self.level)
        self.axis, self.printed = self.values.axis, self.values.printed
        texts = [t for t in texts if not any(t.rect.holds(value.rect) for value in self.printed.values())]
        if not self.printed and not self.axis:
            return None
        groups = self._groups()
        categories = self._categories(texts, groups)
        if not categories and len(colours) == len(self.segments):  # the legend names each bar
            found = [self._reading(s, names[s.colour], "", 0) for s in self.segments if s.colour in names]
            return self._figure(found, len(found) == len(colours))
        if len(groups) < len(self.segments) and not names:
            names = self._headers(texts, categories)
        return self._assemble(categories, groups, colours, names, texts)

    def _serves(self, axis: Axis) -> bool:
        """The ticks stand beside the bars and along them."""
        rect = axis.rect.flipped(self.level)
        return rect.gap_x(self.plot) > -2 and rect.gap_y(self.plot) < 0

    def _is_grounded(self, axis: Axis) -> bool:
        """Bars start at zero or where the axis does. Box plots and waterfalls float."""
        ticks = [tick.rect.flipped(self.level).y for tick in axis.ticks]
        start, margin = self.bars[0][0].start, 1.2 * self.canvas.text_size
        return abs(start - axis.origin) <= 6 or not min(ticks) + margin < start < max(ticks) - margin

    def _groups(self) -> list[list[float]]:
        """The slots that stand together over one label."""
        gaps = [b - a - self.width for a, b in itertools.pairwise(self.slots)]
        colours = [{s.colour for s in self.segments if abs(s.rect.x - slot) <= 2} for slot in self.slots]
        mixed = [gap for gap, (a, b) in zip(gaps, itertools.pairwise(colours), strict=True) if not a & b]
        repeats = len(set().union(*colours)) < len(self.slots)
        if not mixed or not repeats or min(mixed) > 0.5 * self.width or max(gaps) < 1.3 * min(mixed) + 3:
            return [[slot] for slot in self.slots]
        return clusters(self.slots, float, self.width + min(mixed) + 2.5)

    def _categories(self, texts: list[Text], groups: list[list[float]]) -> list[Category]:
        marks = [(group[0] + group[-1]) / 2 for group in groups]
        plot = self.plot.flipped(self.level)
        if self.level:
            ends = [text.rect for text in self.printed.values()]
            return labels_beside(self.canvas, texts, Rect.around([plot, *ends]), marks)
        if self.axis:
            lowest = max(plot.bottom, max(tick.rect.y for tick in self.axis.ticks))
            plot = Rect.around([plot._replace(bottom=lowest), self.axis.rect._replace(bottom=lowest)])
        pitch = min((b - a for a, b in itertools.pairwise(marks)), default=self.width)
        found = labels_below(self.canvas, texts, plot._replace(right=plot.right + 3 * pitch), marks)
        return [c for c in found if not self.axis or c.position > self.axis.rect.right or self.axis.rect.x > plot.x]

    def _headers(self, texts: list[Text], categories: list[Category]) -> dict[Colour, Text]:
        """Series named over the first row of level bars, as columns are in a table."""
        size, plot = self.canvas.text_size, self.plot.flipped()
        labels = [category.label.rect for category in categories]
        above = [
            text
            for text in texts
            if self.level and 0 < plot.top - text.rect.y < 4.5 * size and not any(r.holds(text.rect) for r in labels)
        ]
        lowest = rows(above)[-1:]
        blocks = [block for block in wrapped(above, 0.6) if block[-1] in lowest[0]]
        spans = {
            segment.colour: Rect.around([segment.rect.flipped(), *([value.rect] if value else [])])
            for segment in self.segments
            if abs(segment.rect.x - self.slots[0]) <= 2
            for value in [self.printed.get(segment)]
        }
        claims: dict[Colour, list[Text]] = {}
        for block in blocks:
            name = (
                block[-1]
                if Text.joined(block).rect.width > 2 * block[-1].rect.width + 4 * size
                else in_reading_order(block)
            )
            over = sorted(spans, key=lambda colour: spans[colour].gap_x(name.rect))
            shares = [max(0.0, -spans[colour].gap_x(name.rect)) for colour in over] + [0.0]
            if shares[0] > 2 * shares[1] and not self.canvas.keyed(name):
                claims.setdefault(over[0], []).append(name)
        names = {colour: found[0] for colour, found in claims.items() if len(found) == 1}
        return names if len(names) > 1 else {}

    def _assemble(
        self,
        categories: list[Category],
        groups: list[list[float]],
        colours: list[Colour],
        names: dict[Colour, Text],
        texts: list[Text],
    ) -> Figure | None:
        positions = [category.position for category in categories]
        pitch = median([b - a for a, b in itertools.pairwise(positions)] or [self.plot.width])
        grouped = any(len(group) > 1 for group in groups)
        slot_pitch = min((b - a for a, b in itertools.pairwise(self.slots)), default=self.width)
        reach = 0.5 * pitch if grouped or len(names) > 1 else 0.42 * min(pitch, slot_pitch)
        owned: dict[Category, list[Segment]] = {category: [] for category in categories}
        for group in groups:
            # A label may stand under its group's first bar, nearer to the last bar of the group before.
            within = [c for c in categories if group[0] - self.width / 2 < c.position < group[-1] + self.width / 2]
            for segment in (s for s in self.segments if group[0] - 3 <= s.rect.x <= group[-1] + 3):
                category = min(within or categories, key=lambda c: abs(c.position - segment.rect.x), default=None)
                if category and ((grouped and len(within) == 1) or abs(category.position - segment.rect.x) < reach):
                    owned[category].append(segment)
        beside = {(a.colour, b.colour) for own in owned.values() for a in own for b in own if a.rect.x + 3 < b.rect.x}
        if any((second, first) in beside for first, second in beside):  # series keep one order in every group
            return None
        # Without a legend, colours that never share a label only decorate.
        several = len(names) > 1 or any(len(segments) > 1 for segments in owned.values())
        readings, complete = [], sum(map(len, owned.values())) == len(self.segments)
        self.spare = [text for text in texts if text.is_value and not any(c.label.rect.holds(text.rect) for c in owned)]
        for category, segments in owned.items():
            if len({segment.colour for segment in segments}) < len(segments):
                complete = False
                continue
            for segment in segments:
                name = names.get(segment.colour)
                track = colours.index(segment.colour) if several else 0
                readings.append(self._reading(segment, category.label, name.text if name else "", track))
            if not segments and not several:
                readings.append(self._barless(category, 0, next(iter(names.values()), None), 0))
            for track, colour in enumerate(colours if several and grouped else []):
                offsets = [s.rect.x - c.position for c, own in owned.items() for s in own if s.colour == colour]
                if offsets and all(segment.colour != colour for segment in segments):
                    found = self._barless(category, median(offsets), names.get(colour), track)
                    readings += [found] * found.printed
        if several and len(readings) < len(categories) * len(colours):
            # A series may have no value here; or one too thin to see, whose number is then left over.
            around = self.plot.grown(2 * self.canvas.text_size)
            complete &= bool(self.printed) and not any(around.holds(t.rect.flipped(self.level)) for t in self.spare)
        steps = [b - a for a, b in itertools.pairwise(positions)]
        complete &= not steps or max(steps) < 1.6 * median(steps) or self.level
        return self._figure(readings, complete) if 2 * len(readings) > len(self.segments) else None

    def _reading(self, segment: Segment, label: Text, series: str, track: int) -> Reading:
        value, box = self.printed.get(segment), self.canvas.box
        return Reading(
            "bar",
            label.text,
            series,
            value.text if value else "",
            box(label.rect),
            box(value.rect if value else segment.rect.flipped(self.level)),
            None if segment in self.values.doubted else self.values.interval(segment),
            value.confidence if value else 1.0,
            track,
        )

    def _barless(self, category: Category, offset: float, series: Text | None, track: int) -> Reading:
        """A bar too short to see still has its number at the baseline."""
        baseline, size = self.bars[0][0].start, self.canvas.text_size
        lengths = [(abs(s.end - s.start), abs(t.number.amount)) for s, t in self.printed.items() if t.number]
        pixels, amount = max(lengths, default=(1.0, 0.0))
        near = [
            text
            for text in self.spare
            for rect in [text.rect.flipped(self.level)]
            if text.number and abs(rect.x - category.position - offset) < max(0.45 * self.width, 0.4 * size)
            if abs(rect.y - baseline) < rect.height / 2 + 2 * size and abs(text.number.amount) <= 5 * amount / pixels
        ]
        value, box = near[0] if len(near) == 1 else None, self.canvas.box
        self.spare = [text for text in self.spare if text is not value]
        return Reading(
            "bar",
            category.label.text,
            series.text if series else "",
            value.text if value else "",
            box(category.label.rect),
            box((value or category.label).rect),
            confidence=min(value.confidence, GUESSED) if value else 0.0,
            track=track,
        )

    def _figure(self, readings: list[Reading], complete: bool) -> Figure | None:
        units = self.axis.units if self.axis else sorted({reading.unit for reading in readings} - {""})
        return Figure("bar", readings, complete, units=units) if any(r.value for r in readings) else None

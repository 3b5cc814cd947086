"""Plain, grouped, stacked and diverging bars, upright or level.

A printed number counts as a bar's value only if it stands at that bar and the bar's length agrees with it.
"""

import itertools
from dataclasses import dataclass, field
from statistics import median

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis, find_axes
from verimill.evidence.figures.barshapes import Bar, Segment, Shape, find_bars, mended, solid_shapes
from verimill.evidence.figures.categories import Category, labels_below, labels_beside
from verimill.evidence.figures.legends import read_legend
from verimill.evidence.pixels import Colour, Rect, clusters
from verimill.evidence.readings import Figure, Interval, Reading
from verimill.evidence.text import GUESSED, Text, in_reading_order, rows, wrapped


def read_bars(canvas: Canvas) -> Figure | None:
    solid = solid_shapes(canvas)
    shapes = mended([(colour, rect) for colour, rect, filled in solid if filled > 0.8], canvas)
    round_ones = [(colour, rect) for colour, rect, filled in solid if 0.55 < filled <= 0.8]
    figures = [_Chart(canvas, shapes, round_ones, level).read() for level in (False, True) if shapes]
    return max(filter(None, figures), key=lambda f: sum(bool(r.value) for r in f.readings), default=None)


@dataclass
class _Chart:
    canvas: Canvas
    shapes: list[Shape]
    round_ones: list[Shape]  # may be swatches, but not bars
    level: bool
    axis: Axis | None = None
    printed: dict[Segment, Text] = field(default_factory=dict)
    doubted: set[Segment] = field(default_factory=set)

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
        self.slots = [median(s.rect.x for s in slot) for slot in clusters(self.segments, lambda s: s.rect.x, 2)]
        axes = [axis for axis in axes if self._serves(axis)]
        self.axis = axes[0] if len(axes) == 1 else None  # of two axes, nothing says which is a bar's
        drawn = {segment.rect.flipped(self.level) for segment in self.segments}
        legend = read_legend(self.canvas, [shape for shape in self.shapes + self.round_ones if shape[1] not in drawn])
        colours = list(dict.fromkeys(segment.colour for segment in self.segments))
        names = {entry.colour: entry.name for entry in legend if entry.colour in colours}
        taken = [tick.rect for axis in axes for tick in axis.ticks] + [name.rect for name in names.values()]
        texts = [text for text in self.canvas.texts if not any(rect.holds(text.rect) for rect in taken)]
        self._bind_values(texts)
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

    def _bind_values(self, texts: list[Text]) -> None:
        candidates = [(segment, text) for bar in self.bars for segment, text in self._candidates(bar, texts)]
        fitting = [pair for pair in candidates if self.axis and self._fits(*pair, None)]
        if 2 * len(fitting) < len({segment for segment, _ in candidates}):
            # No axis, or one in other units: the bars must at least be in proportion to their numbers.
            scales = {abs(s.end - s.start) / abs(t.number.amount) for s, t in candidates if t.number and t.number.value}
            options = [[pair for pair in candidates if self._fits(*pair, scale)] for scale in sorted(scales)[:80]]
            best = max(options, key=len, default=[])
            if len({segment for segment, _ in best}) >= max(2, 0.6 * len(self.segments)):
                fitting, self.axis = best, None
        for segment in self.segments:
            own = [text for other, text in fitting if other == segment]
            if own:
                self.printed[segment] = min(own, key=lambda t: t.rect.flipped(self.level).gap_y(segment.rect))
        used = set(self.printed.values())
        self.doubted = {s for s, text in candidates if s not in self.printed and text not in used and not s.stacked}

    def _candidates(self, bar: Bar, texts: list[Text]) -> list[tuple[Segment, Text]]:
        """The numbers on a bar's segments, and those just past its end."""
        found = []
        slot, size = bar[0].rect, self.canvas.text_size
        cuts = (
            sorted(s.end for s in bar[:-1]) if self.level else [(a + b) / 2 for a, b in itertools.pairwise(self.slots)]
        )
        outward = 1 if bar[-1].end > bar[-1].start else -1
        for whole in texts:
            if whole.rect.flipped(self.level).gap_x(slot) >= 0 or not any(map(str.isdigit, whole.text)):
                continue
            pieces = whole.split(cuts)
            for text in dict.fromkeys([whole, *(pieces if len(pieces) > 1 else [])]):
                rect = text.rect.flipped(self.level)
                if not text.is_value or abs(rect.x - slot.x) > max(0.45 * slot.width, 0.4 * size):
                    continue
                past = outward * (rect.y - bar[-1].end)
                found += [
                    (segment, text) for segment in bar if segment.rect.top - 1 <= rect.y <= segment.rect.bottom + 1
                ]
                if 1 < past < rect.height / 2 + 2.5 * size:
                    found.append((bar[-1], text))
        return found

    def _fits(self, segment: Segment, text: Text, scale: float | None) -> bool:
        assert text.number is not None
        amount, step, length = text.number.amount, text.number.step, abs(segment.end - segment.start)
        if scale is not None:
            return abs(length - abs(amount) * scale) <= 2 + 0.6 * step * scale + 0.02 * length and not (
                amount > 0 and not self.level and segment.end > segment.start  # OCR lost a minus sign
            )
        interval = self._interval(segment)
        if interval is None:
            return False
        leftwards = self.level and interval.centre < 0 < amount and not self._signed
        return interval.holds(-amount if leftwards else amount, 1.5 * interval.error + step / 2)

    @property
    def _signed(self) -> bool:
        return self.axis is not None and any(tick.number and tick.number.value < 0 for tick in self.axis.ticks)

    def _interval(self, segment: Segment) -> Interval | None:
        if self.axis is None:
            return None
        end = self._edge(segment, segment.end)
        if segment.stacked:
            return self.axis.interval(self.axis.value(end) - self.axis.value(self._edge(segment, segment.start)), 0.9)
        return self.axis.interval(self.axis.value(end), 0.7)

    def _edge(self, segment: Segment, edge: float) -> float:
        """Where the bar truly ends: halfway through its outline or blurred rim."""
        grey = self.canvas.grey.T if self.level else self.canvas.grey
        rect = segment.rect
        sign = 1 if edge == rect.bottom else -1
        first = int(edge) - (sign < 0)
        steps = [first + sign * offset for offset in range(-1, 4)]
        if not all(0 <= step < len(grey) for step in steps):
            return edge
        inside, *rim, outside = (median(grey[step, int(rect.left) : int(rect.right) : 2].tolist()) for step in steps)
        blurred = 0.0
        for shade in rim:
            if abs(shade - outside) <= 6:
                break
            between = min(inside, outside) <= shade <= max(inside, outside)
            blurred += (shade - outside) / (inside - outside) if between else 0.5
        return edge + sign * min(blurred, 1.5)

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
        # A value printed where no bar is, or one that OCR misread, is no label.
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
        for segment in self.segments:
            category = min(categories, key=lambda c: abs(c.position - segment.rect.x), default=None)
            if category and abs(category.position - segment.rect.x) < reach:
                owned[category].append(segment)
        # Without a legend, colours that never share a label only decorate.
        several = len(names) > 1 or any(len(segments) > 1 for segments in owned.values())
        readings, complete = [], sum(map(len, owned.values())) == len(self.segments)
        for category, segments in owned.items():
            if len({segment.colour for segment in segments}) < len(segments):
                segments, complete = [], False
            for segment in segments:
                name = names.get(segment.colour)
                track = colours.index(segment.colour) if several else 0
                readings.append(self._reading(segment, category.label, name.text if name else "", track))
            if not segments and not several:
                readings.append(self._barless(category, texts, next(iter(names.values()), None)))
            complete &= bool(segments) or not several
        if several and len(readings) < len(categories) * len(colours) and len(readings) > len(categories):
            complete = False  # a segment may be too thin to see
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
            None if segment in self.doubted and self.printed else self._interval(segment),
            value.confidence if value else 1.0,
            track,
        )

    def _barless(self, category: Category, texts: list[Text], series: Text | None) -> Reading:
        """A bar too short to see still has its number at the baseline."""
        baseline, size = self.bars[0][0].start, self.canvas.text_size
        lengths = [(abs(s.end - s.start), abs(t.number.amount)) for s, t in self.printed.items() if t.number]
        pixels, amount = max(lengths, default=(1.0, 0.0))
        near = [
            text
            for text in texts
            for rect in [text.rect.flipped(self.level)]
            if text.number and text.is_value and not category.label.rect.holds(text.rect)
            if abs(rect.x - category.position) < max(0.45 * self.width, 0.4 * size)
            if abs(rect.y - baseline) < rect.height / 2 + 2 * size and abs(text.number.amount) <= 5 * amount / pixels
        ]
        value, box = near[0] if len(near) == 1 else None, self.canvas.box
        return Reading(
            "bar",
            category.label.text,
            series.text if series else "",
            value.text if value else "",
            box(category.label.rect),
            box((value or category.label).rect),
            confidence=min(value.confidence, GUESSED) if value else 0.0,
        )

    def _figure(self, readings: list[Reading], complete: bool) -> Figure | None:
        units = self.axis.units if self.axis else sorted({reading.unit for reading in readings} - {""})
        return Figure("bar", readings, complete, units=units) if any(r.value for r in readings) else None

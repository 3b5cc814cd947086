"""Each bar's value. A printed number counts only if it stands at the bar and the bar's length agrees with it."""

import itertools
from statistics import median

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.axes import Axis
from verimill.evidence.figures.barshapes import Bar, Segment, slots_of
from verimill.evidence.numerals import finest_steps
from verimill.evidence.readings import Interval
from verimill.evidence.text import Text


class BarValues:
    """`printed` holds the numbers bound to segments. `axis` is dropped if those contradict it."""

    def __init__(self, canvas: Canvas, bars: list[Bar], texts: list[Text], axis: Axis | None, level: bool) -> None:
        self.canvas, self.axis, self.level = canvas, axis, level
        self.slots = slots_of(bars)
        self.printed: dict[Segment, Text] = {}
        segments = [segment for bar in bars for segment in bar]
        candidates = [(segment, text) for bar in bars for segment, text in self._candidates(bar, texts)]
        self.steps = finest_steps(text.number for _, text in candidates)
        fitting = [pair for pair in candidates if self.axis and self._fits(*pair, None)]
        if 2 * len(fitting) < len({segment for segment, _ in candidates}):
            # No axis, or one in other units: the bars must at least be in proportion to their numbers.
            scales = {abs(s.end - s.start) / abs(t.number.amount) for s, t in candidates if t.number and t.number.value}
            options = [[pair for pair in candidates if self._fits(*pair, scale)] for scale in sorted(scales)[:80]]
            best = max(options, key=len, default=[])
            if len({segment for segment, _ in best}) >= max(2, 0.6 * len(segments)):
                fitting, self.axis = best, None
        for segment in segments:
            own = [text for other, text in fitting if other == segment]
            if own:
                self.printed[segment] = min(own, key=lambda t: t.rect.flipped(self.level).gap_y(segment.rect))
        used = set(self.printed.values())
        # A number that its bar contradicts puts the bar's length in doubt too. One alone may be a stray mark.
        doubted = {s for s, text in candidates if s not in self.printed and text not in used and not s.stacked}
        self.doubted = doubted if len(doubted) + len(used) > 1 else set()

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
        amount, step, length = text.number.amount, self.steps[text.number.unit], abs(segment.end - segment.start)
        if scale is not None:
            return abs(length - abs(amount) * scale) <= 2 + 0.6 * step * scale + 0.02 * length and not (
                amount > 0 and not self.level and segment.end > segment.start  # OCR lost a minus sign
            )
        interval = self.interval(segment)
        if interval is None:
            return False
        leftwards = self.level and interval.centre < 0 < amount and not self._signed
        return interval.holds(-amount if leftwards else amount, 1.5 * interval.error + step / 2)

    @property
    def _signed(self) -> bool:
        return self.axis is not None and any(tick.number and tick.number.value < 0 for tick in self.axis.ticks)

    def interval(self, segment: Segment) -> Interval | None:
        if self.axis is None:
            return None
        end = self._edge(segment, segment.end)
        if segment.stacked:
            return self.axis.interval(self.axis.value(end) - self.axis.value(self._edge(segment, segment.start)), 1.2)
        return self.axis.interval(self.axis.value(end), 0.8)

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

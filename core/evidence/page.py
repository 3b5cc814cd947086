"""An image with its words, analysed on first use."""

from collections import Counter
from functools import cached_property

from PIL import Image

from verimill.evidence.canvas import Canvas
from verimill.evidence.figures.bars import read_bars
from verimill.evidence.figures.diagrams import read_diagram
from verimill.evidence.figures.lines import read_lines
from verimill.evidence.figures.pies import read_pie
from verimill.evidence.figures.tables import read_table
from verimill.evidence.ocr import Word
from verimill.evidence.readings import Figure, Reading

__all__ = ["Page", "Reading", "Word"]

READERS = (read_pie, read_bars, read_lines, read_table)


class Page:
    def __init__(self, image: Image.Image, words: list[Word]) -> None:
        self.image = image
        self.words = words

    @cached_property
    def canvas(self) -> Canvas:
        return Canvas(self.image, self.words)

    @cached_property
    def figure(self) -> Figure | None:
        if self.canvas.crowded or len(self.canvas.words) < 3:
            return None
        return next(filter(None, (read(self.canvas) for read in READERS)), None)

    @cached_property
    def parts(self) -> dict[str, Reading]:
        """The marked segments and angles of a diagram, by `part_name`."""
        return {
            name: Reading("diagram", name, "", text.text, box, box, confidence=text.confidence)
            for name, text in (read_diagram(self.canvas) if self.figure is None else {}).items()
            for box in [self.canvas.box(text.rect)]
        }

    @cached_property
    def readings(self) -> list[Reading]:
        """The values that the page binds by itself, each under a label and series that name it alone."""
        found = self.figure.readings if self.figure else []
        named = Counter((reading.label, reading.series) for reading in found)
        several = self.figure is not None and (len(self.figure.tracks) > 1 or self.figure.hidden_series)
        return [
            reading
            for reading in found
            if reading.value and named[reading.label, reading.series] == 1 and (reading.series or not several)
        ]

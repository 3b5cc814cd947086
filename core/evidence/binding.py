"""Which of a figure's readings a fact speaks of."""

import re
from dataclasses import dataclass

from verimill.evidence import names
from verimill.evidence.names import DERIVED, QUALIFIERS, STRUCTURE, Tokens, tokens
from verimill.evidence.page import Page
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.text import Text
from verimill.schemas.evidence import Fact


@dataclass(frozen=True)
class Binding:
    readings: list[Reading]  # several where the fact's words do not single one out
    labels: list[str]
    series: list[str]
    rest: Tokens  # the fact's words that named neither
    doubt: str = ""  # why these readings may not be what the fact means

    @property
    def exact(self) -> bool:
        return len(self.labels) == 1 and len(self.readings) == 1 and not self.doubt


def bind(fact: Fact, page: Page, figure: Figure) -> Binding:
    fields = tokens(fact.label[:300]), tokens(fact.series[:300])
    options = []
    for first, second in (fields, fields[::-1], (fields[0] + fields[1], ())):
        labels, rest = names.find(first, figure.labels)
        series, unused = names.find(second, figure.series)
        if not series:
            series, rest = names.find(rest, figure.series)
        options.append((labels, series, rest + unused))
    labels, series, rest = min(options, key=lambda o: (len(o[0]) != 1, len(o[1]) != 1, len(o[2])))
    readings = [
        reading
        for reading in figure.readings
        if (reading.label in labels or not labels) and (reading.series in series or not series)
    ]
    return Binding(readings if labels or series else [], labels, series, rest, _doubt(rest, series, page, figure))


def captions(page: Page, figure: Figure) -> list[str]:
    """Titles and notes: the page's text that is no label, series or value."""
    taken = {tokens(name) for name in figure.labels + figure.series}
    return [text.text for text in page.canvas.texts if not text.is_value and tokens(text.text) not in taken]


def unprinted(words: Tokens, page: Page, figure: Figure) -> set[str]:
    return set(words) - set(tokens(" ".join([*captions(page, figure), figure.heading])))


def _doubt(rest: Tokens, series: list[str], page: Page, figure: Figure) -> str:
    if figure.hidden_series and not series:
        return "the figure has a series that could not be read"
    if not rest:
        return ""
    strange = unprinted(rest, page, figure) - set(tokens(" ".join(series)))
    if odd := {word for word in strange if word[0].isdigit()} | strange & (QUALIFIERS | DERIVED | STRUCTURE):
        return f'the figure does not say "{min(odd)}" of this value'
    phrase = len(rest) > 1 and any(names.spans(tokens(caption), rest) for caption in captions(page, figure))
    if set(rest) & QUALIFIERS and not phrase:
        return f'"{min(set(rest) & QUALIFIERS)}" may make this another label'
    if names.mentions(rest, figure.labels + figure.series):
        return "the fact names more than one thing"
    for text in page.canvas.texts:
        # A legend entry or column header that no mark was matched to: the value found is another series'.
        named = figure.kind != "table" and names.spans(rest, tokens(text.text))
        if named and (page.canvas.keyed(text) or _heads_numbers(text, page, figure)):
            return f'no mark was matched to "{text.text}"'
    if not series and figure.series and (len(figure.tracks) > 1 or figure.kind == "line") and strange - _FILLER:
        return "the fact names no series of this figure"
    return ""


def _heads_numbers(header: Text, page: Page, figure: Figure) -> bool:
    """Whether the text stands over a column of numbers that belong to no mark, one for each label."""
    canvas = page.canvas
    bound = {reading.value_box for reading in figure.readings}
    under = [
        canvas.box(text.rect)
        for text in canvas.texts
        if text.is_value and text.rect.y > header.rect.y and abs(text.rect.x - header.rect.x) < 2 * text.size
    ]
    labels = {reading.label_box for reading in figure.readings}
    rows = {
        label
        for label in labels
        for box in under
        if box not in bound | labels and label[1] < (box[1] + box[3]) / 2 < label[3]
    }
    return len(rows) > 1


_FILLER = names.vocabulary("the a of in for at on value bar point row column line year number share percent")


def items(value: str) -> list[str]:
    return [item.strip() for item in re.split(";" if ";" in value else r",\s", value.strip("[]() ")) if item.strip()]

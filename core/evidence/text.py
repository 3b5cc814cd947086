"""Words gathered into phrases and wrapped blocks."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verimill.evidence.numerals import Numeral, numeral
from verimill.evidence.pixels import Rect


@dataclass(frozen=True, eq=False)
class Text:
    text: str
    rect: Rect
    confidence: float
    size: float  # the height of a line
    angle: int = 0
    parts: tuple["Text", ...] = ()

    @classmethod
    def joined(cls, parts: Sequence["Text"]) -> "Text":
        if len(parts) == 1:
            return parts[0]
        return cls(
            " ".join(part.text for part in parts),
            Rect.around(part.rect for part in parts),
            min(part.confidence for part in parts),
            max(part.size for part in parts),
            parts[0].angle,
            tuple(parts),
        )

    @cached_property
    def number(self) -> Numeral | None:
        return numeral(self.text)

    @property
    def is_value(self) -> bool:
        """A number with at most a short unit, unlike "18 to 24" or "5 years or more"."""
        return self.number is not None and len(self.number.unit.split()) <= 2

    @cached_property
    def words(self) -> list["Text"]:
        return [word for part in self.parts for word in part.words] or [self]

    def part(self, text: str) -> "Text":
        """A stretch of this line, with its share of the box."""
        start = self.text.rfind(text)
        left, right = (self.rect.left + self.rect.width * at / len(self.text) for at in (start, start + len(text)))
        return Text(text, self.rect._replace(left=left, right=right), self.confidence, self.size)

    def split(self, cuts: Sequence[float]) -> list["Text"]:
        """Cut at these x positions: OCR runs neighbouring labels together. A near space is preferred."""
        cuts = [cut for cut in cuts if self.rect.left < cut < self.rect.right]
        if self.angle or not cuts:
            return [self]
        pieces: dict[int, list[Text]] = {}
        for word in self.words:
            for piece in word._split_word(cuts):
                pieces.setdefault(sum(cut < piece.rect.x for cut in cuts), []).append(piece)
        return [Text.joined(piece) for piece in pieces.values()]

    def _split_word(self, cuts: Sequence[float]) -> list["Text"]:
        rect = self.rect
        for cut in cuts:
            if rect.left + 0.45 * self.size < cut < rect.right - 0.45 * self.size and len(self.text) > 1:
                at = min(len(self.text) - 1, max(1, round(len(self.text) * (cut - rect.left) / rect.width)))
                capitals = [
                    found.end() for found in re.finditer(r"[a-z](?=[A-Z])", self.text) if abs(found.end() - at) < 3
                ]
                at = capitals[0] if capitals else at
                first = Text(self.text[:at], rect._replace(right=cut), min(self.confidence, GUESSED), self.size)
                rest = Text(self.text[at:], rect._replace(left=cut), first.confidence, self.size)
                return [first, *rest._split_word(cuts)]
        return [self]


GUESSED = 0.7  # the confidence of text that may confirm a claim but not contradict one


def same_line(a: Text, b: Text) -> bool:
    return a.rect.gap_y(b.rect) < -0.5 * min(a.rect.height, b.rect.height)


def chains(texts: Iterable[Text], follows: Callable[[Text, Text], bool]) -> list[list[Text]]:
    """Appends each text to the latest chain whose last member it follows."""
    found: list[list[Text]] = []
    for text in texts:
        chain = next((chain for chain in reversed(found) if follows(chain[-1], text)), None)
        if chain is None:
            found.append([text])
        else:
            chain.append(text)
    return found


def rows(texts: Iterable[Text]) -> list[list[Text]]:
    found = chains(sorted(texts, key=lambda text: text.rect.y), same_line)
    return [sorted(row, key=lambda text: text.rect.left) for row in found]


def phrases(words: Iterable[Text], parted: Callable[[Text, Text], bool], space: float = 0.95) -> list[Text]:
    """Joins the words of a line that are a space apart, unless they are `parted` or two numbers."""

    def follows(a: Text, b: Text) -> bool:
        gap, size = b.rect.left - a.rect.right, max(a.size, b.size)
        if (
            not (
                -0.5 * size < gap < (1.6 if a.text[-1] in ":+=" or b.text[0] in "+=" else space) * size + 1
                and same_line(a, b)
            )
            or a.angle
            or b.angle
        ):
            return False
        if a.number and b.number and not (a.number.is_year or a.text.endswith(",")):
            thousands = re.fullmatch(r"\D?\d{1,3}", a.text) and re.match(r"\d{3}(?!\d)", b.text)
            if not (thousands or (a.text == "1" and gap < 0.6 * size and b.text.endswith("%"))):
                return False
        elif a.number and b.number and b.number.is_year:
            return False
        return not parted(a, b)

    ordered = sorted(words, key=lambda word: word.rect.left)
    return [Text.joined(chain) for chain in chains(_with_fragments_doubted(ordered), follows)]


def _with_fragments_doubted(words: list[Text]) -> list[Text]:
    """Where a line hides the point of 21.2%, OCR is sure of "21" and of "2%"."""
    numbers = [word for word in words if re.fullmatch(r"\D?\d+%?|[.,]\d+%?", word.text)]
    doubted = {
        word
        for line in rows(numbers)
        for a, b in itertools.pairwise(line)
        if a.rect.gap_x(b.rect) < 0.9 * a.size and len(b.text.strip(".%")) < 3 and a.text[-1] != "%"
        for word in (a, b)
    }
    return [replace(word, confidence=min(word.confidence, GUESSED)) if word in doubted else word for word in words]


def wrapped(lines: Iterable[Text], spacing: float = 0.85) -> list[list[Text]]:
    """Groups lines that stand closely under one another."""

    def follows(a: Text, b: Text) -> bool:
        close = a.rect.gap_y(b.rect) < spacing * max(a.size, b.size) and not same_line(a, b)
        return close and a.rect.gap_x(b.rect) < 0 and not a.angle and not b.angle

    return chains(sorted(lines, key=lambda line: line.rect.y), follows)


def in_reading_order(texts: Iterable[Text]) -> Text:
    return Text.joined([text for row in rows(texts) for text in row])

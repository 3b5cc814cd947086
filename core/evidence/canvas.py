"""What every figure reader starts from: pixels, flat colours and phrases."""

import re
from collections.abc import Iterator
from functools import cached_property
from statistics import median

import cv2
import numpy as np
from PIL import Image

from verimill.evidence.ocr import Word
from verimill.evidence.pixels import Array, Colour, Rect, apart, components, difference, morph
from verimill.evidence.text import GUESSED, Text, phrases, same_line
from verimill.schemas.evidence import Box

MAX_SIDE = 1600  # larger images are analysed at this size
MAX_WORDS = 1500  # a page with more is prose or a spreadsheet, and is left to a model
MAX_COLOURS = 24


class Canvas:
    def __init__(self, image: Image.Image, words: list[Word]) -> None:
        scale = min(1.0, MAX_SIDE / max(image.size))
        size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        self.pixels: Array = np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX))
        self.rect = Rect(0, 0, *size)
        self.words = [text for word in words[:MAX_WORDS] for text in _cleaned(word, scale)]
        self.crowded = len(words) > MAX_WORDS
        self.text_size = median([word.size for word in self.words if not word.angle] or [10.0])
        # OCR reads a letter into a marker, a slice or a stretch of line now and then, though never surely.
        self.words = [
            word
            for word in self.words
            if (word.confidence > 0.9 and (len(word.text) > 1 or word.size < 4 * self.text_size))
            or (
                len(word.text) == 2
                and word.confidence > 0.7
                and word.size < 1.5 * self.text_size
                and self._goes_on(word)
            )
            or (word.size < 2.5 * self.text_size and not re.fullmatch(r"[^\W\d][^\W\da-z]?['.]?", word.text))
        ]
        # A dash with nothing after it is a tick mark.
        self.words = [word for word in self.words if word.text.strip("-–—_") or self._goes_on(word)]
        if not any("(" in word.text for word in self.words):  # a loudspeaker icon reads as "1)"
            self.words = [word for word in self.words if not re.fullmatch(r".?\)+", word.text)]

    def _goes_on(self, word: Text) -> bool:
        return any(
            0 < other.rect.left - word.rect.x < 1.2 * other.size and same_line(word, other) for other in self.words
        )

    def box(self, rect: Rect) -> Box:
        sides = (self.rect.width, self.rect.height) * 2
        a, b, c, d = (min(1000, max(0, round(1000 * edge / side))) for edge, side in zip(rect, sides, strict=True))
        return a, b, c, d

    @cached_property
    def texts(self) -> list[Text]:
        return phrases(self.words, self._parted)

    def _parted(self, a: Text, b: Text) -> bool:
        """A gridline may pass through a space, but a table's rule has more room around it."""
        return a.rect.gap_x(b.rect) > 0.55 * self.text_size and self.ruled(a.rect, b.rect)

    def ruled(self, a: Rect, b: Rect, flip: bool = False) -> bool:
        """Whether a rule or an edge passes between a and, to its right (or below, if flipped), b."""
        a, b = a.flipped(flip), b.flipped(flip)
        between = Rect(a.right, min(a.top, b.top) - 2, b.left, max(a.bottom, b.bottom) + 2)
        strip = self.pixels[between.flipped(flip).slices].astype(np.int16)
        if min(strip.shape[:2]) < 2:
            return False
        return bool(((np.abs(np.diff(strip, axis=int(not flip))).max(2) > 24).mean(int(flip)) > 0.9).any())

    @cached_property
    def grey(self) -> Array:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY).astype(np.int32)

    @cached_property
    def text_mask(self) -> Array:
        mask = np.zeros(self.pixels.shape[:2], bool)
        for word in self.words:
            mask[word.rect.grown(1).slices] = True
        return mask

    @cached_property
    def palette(self) -> list[Colour]:
        """The colours of flat areas, commonest first."""
        spread = cv2.morphologyEx(self.pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        flat = self.pixels[difference(spread, (0, 0, 0)) <= 10]
        if not len(flat):
            return [(255, 255, 255)]
        keys = (flat[:, 0] >> 2).astype(np.int32) << 12 | (flat[:, 1] >> 2).astype(np.int32) << 6 | flat[:, 2] >> 2
        counts = np.bincount(keys)
        colours: list[Colour] = []
        for key in sorted(np.flatnonzero(counts >= 12), key=lambda key: -counts[key])[:200]:
            rough = (int(key >> 12) * 4 + 2, int(key >> 6 & 63) * 4 + 2, int(key & 63) * 4 + 2)
            if all(apart(rough, colour) > 12 for colour in colours):
                colours.append(rough)
        return colours[:MAX_COLOURS] or [(255, 255, 255)]

    @cached_property
    def backgrounds(self) -> list[Colour]:
        """The page's colour, then any panel's."""
        rim = np.concatenate([self.pixels[[0, -1]].reshape(-1, 3), self.pixels[:, [0, -1]].reshape(-1, 3)])
        around = [self.colour_around(word.rect) for word in self.words[:60]]
        page = max(
            self.palette,
            key=lambda colour: (
                (difference(rim[None], colour) <= 12).mean()
                + sum(apart(colour, other) <= 12 for other in around) / (len(around) + 1)
            ),
        )
        return [page] + [
            colour
            for colour in self.palette[:4]
            if 0 < apart(colour, page) < 50
            and any(
                rect.area > 0.3 * self.rect.area
                for rect, _ in components(morph(difference(self.pixels, colour) <= 6, cv2.MORPH_CLOSE, 5, 5), 500)
            )
        ]

    @cached_property
    def ink(self) -> Array:
        return np.asarray(np.minimum.reduce([difference(self.pixels, c) for c in self.backgrounds]) > 10)

    @cached_property
    def fills(self) -> dict[Colour, Array]:
        """Where each flat colour lies, backgrounds aside."""
        return {
            colour: difference(self.pixels, colour)
            <= min(24, *(apart(colour, other) // 2 for other in self.palette if other != colour))
            for colour in self.palette
            if colour not in self.backgrounds
        }

    def keyed(self, text: Text) -> bool:
        """Whether a mark stands just before the text, as in a legend or at the end of a line."""
        before = text.rect._replace(left=text.rect.left - 2.5 * text.size, right=text.rect.left - 1).slices
        return not text.angle and bool((self.ink[before] & ~self.text_mask[before]).sum() > text.size)

    def colour_in(self, rect: Rect) -> Colour:
        """The background that covers most of the rectangle."""
        sample = self.pixels[rect.slices][::4, ::4]
        return max(self.backgrounds, key=lambda colour: (np.abs(sample - np.array(colour)).max(2) <= 12).sum())

    def colour_around(self, rect: Rect) -> Colour:
        patch = self.pixels[rect.grown(2).slices]
        if not patch.size:
            return (255, 255, 255)
        rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
        red, green, blue = np.sort(rim, axis=0)[len(rim) // 2].tolist()
        return red, green, blue


def _cleaned(word: Word, scale: float) -> Iterator[Text]:
    """Drops icons, markers and bullets that OCR took for characters."""
    text = word.text.strip("•·●■□▪◆▲○|")
    text = re.sub(r"(?<=\d)-$|(?<=\.\d)\.$", "", re.sub(r"^0(?=[a-z]{3})", "O", text))
    text = re.sub(r"^[sS](?=\d{3}$|\d+[.,]\d)", "$", text) if word.confidence < 0.95 else text
    rect = Rect(*(edge * scale for edge in word.box))
    confidence = word.confidence
    if re.fullmatch(r"[$€£]?[Oo](%|t|kg)?", text) and confidence < 0.9 and rect.height > 1.15 * rect.width / len(text):
        text, confidence = re.sub("[Oo]", "0", text, count=1), min(confidence, GUESSED)
    text = re.sub(r"(?<![A-Za-z])Ib(?=s?\b)", "lb", text)
    icon = len(text) <= 2 and confidence < 0.97 and re.search(r"[^\x00-ɏ–−€]|\)$", text)
    if text and confidence >= 0.5 and not icon and rect.width > 0 and rect.height > 0:
        if not word.angle and re.fullmatch(r"[acemnorsuvwxz]{2,}[.,]?|[acegmnopqrsuvwxyz]{3,}", text):
            rect = rect._replace(top=rect.top - 0.3 * rect.height)  # as if it had a tall letter like the rest
        slanted = min(rect.width, rect.height, 1.6 * max(rect.width, rect.height) / len(text))
        yield Text(text, rect, confidence, slanted if word.angle else rect.height, word.angle)

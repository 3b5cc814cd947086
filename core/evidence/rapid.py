"""rapidocr's bundled models, driven line by line.

Its own pipeline pads every line to 320 pixels, which makes a chart's short numbers cost five times what they
need to. It also reads across table rules, and has no answer for text that runs upwards.
"""

import itertools
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from statistics import median
from typing import Any

import cv2
import numpy as np
import onnxruntime
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from verimill.evidence.pixels import Array, Rect, components, difference, morph, runs

Found = tuple[str, tuple[int, int, int, int], float, int]  # text, box, confidence, angle

DETECTION_PIXELS = 650_000  # small images are enlarged towards this, and large ones reduced to it
MAX_SIDE = 3000
MAX_LINES, MAX_OVERLOOKED = 600, 40
LINE_HEIGHT, STRIDE = 48, 8  # the recogniser's input height, and its pixels per output step
_SMALL_LINE = 20_000  # bytes
_loading = threading.Lock()


@dataclass(frozen=True)
class _Letter:
    text: str
    x: float  # along the line, in the image's pixels
    confidence: float


@cache
def _models() -> tuple[Any, Any, list[str]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # no two inputs have the same shape
    detector, recogniser = (
        onnxruntime.InferenceSession(
            str(files("rapidocr") / "models" / f"PP-OCRv6_{name}_small.onnx"),
            options,
            providers=["CPUExecutionProvider"],
        )
        for name in ("det", "rec")
    )
    letters = recogniser.get_modelmeta().custom_metadata_map["character"].splitlines()
    return detector, recogniser, ["", *letters, " "]


def read_lines(image: Image.Image) -> list[Found]:
    with _loading:
        _models()
    shrink = max(1.0, max(image.size) / MAX_SIDE)
    if shrink > 1:
        image = image.resize((math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
    pixels = np.ascontiguousarray(np.asarray(image)[:, :, ::-1])
    found = [word for corners in _detect(pixels) for word in _read(pixels, corners)]
    found += _overlooked(pixels, found)
    return [
        (text, (round(a * shrink), round(b * shrink), round(c * shrink), round(d * shrink)), sure, angle)
        for text, (a, b, c, d), sure, angle in found
    ]


def _run(model: Any, pixels: Array) -> Array:
    batch = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    return np.asarray(model.run(None, {"x": batch})[0])


def _detect(pixels: Array) -> list[Array]:
    margin = 8  # text that touches the edge is otherwise missed
    padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    height, width = padded.shape[:2]
    scale = min(2.0, math.sqrt(DETECTION_PIXELS / (height * width)))
    size = [max(32, round(side * scale / 32) * 32) for side in (width, height)]
    resized = cv2.resize(padded, size, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    outline = DBPostProcess(thresh=0.25, box_thresh=0.4, unclip_ratio=1.5, max_candidates=MAX_LINES)
    boxes, _ = outline(_run(_models()[0], resized), (height, width))
    return [corners.astype(np.float32) - margin for corners in boxes[::-1]]


def _recognise(line: Array) -> list[_Letter]:
    recognise = _letters if line.size > _SMALL_LINE else _remembered
    return recognise(line.tobytes(), line.shape)


def _letters(pixels: bytes, shape: tuple[int, ...]) -> list[_Letter]:
    line = np.frombuffer(pixels, np.uint8).reshape(shape)
    _, recogniser, alphabet = _models()
    scale = LINE_HEIGHT / line.shape[0]
    width = min(4000, max(16, round(line.shape[1] * scale)))
    resized = cv2.resize(line, (width, LINE_HEIGHT), interpolation=cv2.INTER_CUBIC)
    scores = _run(recogniser, cv2.copyMakeBorder(resized, 0, 0, 0, 16, cv2.BORDER_CONSTANT, value=(127,) * 3))[0]
    letters = []
    for index, group in itertools.groupby(enumerate(scores.argmax(1)), key=lambda step: step[1]):
        steps = [step for step, _ in group]
        if index:
            x = (sum(steps) / len(steps) + 0.5) * STRIDE * line.shape[1] / width
            letters.append(_Letter(alphabet[index], x, float(scores[steps, index].max())))
    return letters


# Charts from one source repeat their ticks, years and footers pixel for pixel.
_remembered = lru_cache(2048)(_letters)


def _confidence(letters: list[_Letter]) -> float:
    """A number is as sure as its weakest digit; other text is judged as a whole."""
    digits = [letter.confidence for letter in letters if letter.text.isdigit()]
    marks = [letter.confidence for letter in letters if letter.text != " "]
    digits *= 2 * len(digits) >= len(marks)
    return round(min([*digits, sum(marks) / len(marks)]), 3) if marks else 0.0


def _read(pixels: Array, corners: Array) -> list[Found]:
    left, top = np.maximum(corners.min(0), 0).astype(int).tolist()
    right, bottom = np.minimum(corners.max(0) + 1, pixels.shape[1::-1]).astype(int).tolist()
    if right - left < 3 or bottom - top < 3:
        return []
    along, across = sorted((corners[1] - corners[0], corners[3] - corners[0]), key=lambda v: -np.hypot(*v))
    length, height = float(np.hypot(*along)), float(np.hypot(*across))
    angle = (math.degrees(math.atan2(-along[1], along[0])) + 80) % 180 - 80
    level: list[Found] = []
    if abs(angle) < 12 or length < 2.2 * height:
        level = list(_words(pixels[top:bottom, left:right], left, top))
        sure = bool(level) and min(word[2] for word in level) > 0.9
        # A short box says little about its text's direction: a lone digit is taller than it is wide.
        if abs(angle) < 12 or length < 1.3 * height or (sure and (angle > 75 or length < 1.5 * height)):
            return level
    best = max((word[2] for word in level), default=0.0)
    for turn in (angle, angle - 180) if angle > 75 else (angle,):
        matrix = cv2.getRotationMatrix2D(corners.mean(0).tolist(), -turn, 2)
        matrix[:, 2] += np.array([length, height]) - corners.mean(0)
        size = (round(2 * length), round(2 * height))
        letters = _recognise(
            cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        )
        text = "".join(letter.text for letter in letters).strip()
        if len(text) > 1 and _confidence(letters) > best:
            best = _confidence(letters)
            level = [(text, (left, top, right, bottom), best, round(turn))]
        if best > 0.93:
            break
    return level


def _overlooked(pixels: Array, found: list[Found]) -> list[Found]:
    """The detector passes over short, isolated text at random. Marks of a letter's size that it left are read too."""
    size = median([box[3] - box[1] for _, box, _, angle in found if not angle] or [12])
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    kernel = np.ones((int(size / 4) * 2 + 3,) * 2, np.uint8)
    known = np.zeros(grey.shape, bool)
    for text, (left, top, right, bottom), confidence, _ in found:
        if confidence > 0.5 or len(text) > 2:  # what touches a word is the rest of it, and no word of its own
            known[Rect(left - size / 2, top - 1, right + size / 2, bottom + 1).slices] = True
    words: list[Found] = []
    for strokes in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT):  # dark on light, then light on dark
        ink = cv2.morphologyEx(grey, strokes, kernel) > 45
        letters = np.zeros_like(ink)
        for rect, area in components(ink, 6):
            upright = max(5, 0.5 * size) <= rect.height <= 1.7 * size and 3 <= rect.width <= 3 * size
            if upright and area < 0.75 * rect.area and not known[rect.slices].any():
                letters[rect.slices] = True
        reach, margin = int(0.65 * size), int(0.45 * size)
        for rect, _ in components(morph(letters, cv2.MORPH_DILATE, 2 * reach + 1, 1))[:MAX_OVERLOOKED]:
            line = rect._replace(top=max(0, rect.top - margin), bottom=rect.bottom + margin)
            for word in _words(pixels[line.slices], int(line.left), int(line.top)):
                text, box, confidence, _ = word
                ring = len(text) == 1 and box[2] - box[0] > 0.85 * (box[3] - box[1])  # a marker or an icon
                if confidence > 0.9 and text[-1].isascii() and not ring and not known[Rect(*box).slices].any():
                    known[Rect(*box).slices] = True
                    words += [word] * (len(text) > 2 or any(map(str.isdigit, text)))
    return words


def _words(line: Array, left: int, top: int) -> Iterator[Found]:
    """Splits a level line at its spaces, wide gaps and table rules, and fits each box to its ink."""
    height = line.shape[0]
    background = np.median(line, axis=(0, 1))
    contrast = difference(line, background)
    ruled = (contrast > 30).mean(0)
    rules = (ruled > 0.9) | ((ruled > 0.75) & ((contrast[0] > 30) | (contrast[-1] > 30)))
    ink = contrast > 0.4 * contrast[:, ~rules].max(initial=0)
    ink[ink.mean(1) > 0.9] = False  # rules, and the edges of bars
    ink[:, rules] = False
    blanks = runs(~ink.any(0))
    gaps = [(a, b) for a, b in blanks if b - a > (0.36 if rules[a:b].any() else 0.55) * height]
    line = line.copy()
    for a, b in gaps:
        line[:, a:b][:, rules[a:b]] = background  # or the rule is read as a 1
    words: list[list[_Letter]] = [[]]
    for letter in _recognise(line):
        if letter.text == " " or (
            words[-1]
            and any(words[-1][-1].x < (a + b) / 2 < letter.x for a, b in gaps)
            and not {letter.text, words[-1][-1].text} & {".", ",", ":"}
        ):
            words.append([])
        if letter.text != " ":
            words[-1].append(letter)
    words = [word for word in words if word]
    limits = [0.0, *((a[-1].x + b[0].x) / 2 for a, b in itertools.pairwise(words)), line.shape[1]]
    # A plotted line or a marker that runs into the box is no part of any word.
    shapes = [
        shape
        for shape, _ in components(ink)
        if shape.width < 1.2 * height or (shape.top > 0 < shape.left and shape.bottom < height)
        if shape.height < height
    ]
    for word, (low, high) in zip(words, itertools.pairwise(limits), strict=False):
        first, last = word[0].x, word[-1].x
        rect = Rect(max(low, first - 0.3 * height), 0.2 * height, min(high, last + 0.3 * height), 0.8 * height)
        own = [
            shape
            for shape in shapes
            if shape.gap_y(rect) < 0 and first - 0.15 * height < shape.right and shape.left < last + 0.2 * height
        ]
        if own and (inked := Rect.around(own)).width > 0.6 * (last - first):
            rect = rect._replace(
                left=max(inked.left, low, first - 0.5 * height), right=min(inked.right, high, last + 0.55 * height)
            )
            if inked.height > 0.3 * height:  # a dash or a dot stands on its line like any other word
                rect = rect._replace(top=inked.top, bottom=inked.bottom)
        a, b, c, d = map(round, rect)
        yield "".join(letter.text for letter in word), (left + a, top + b, left + c, top + d), _confidence(word), 0

"""The words on an image, from either OCR engine."""

from dataclasses import dataclass
from typing import Literal

from PIL import Image

from verimill.schemas.errors import VerimillError

Engine = Literal["rapidocr", "tesseract"]


@dataclass
class Word:
    text: str
    box: tuple[int, int, int, int]  # left, top, right, bottom, in pixels
    confidence: float  # from 0 to 1
    angle: int = 0  # degrees anticlockwise; slanted text comes as one Word a line


def read_words(image: Image.Image, engine: Engine = "rapidocr") -> list[Word]:
    """Safe to call from several threads. Each call computes on its own thread only."""
    if engine == "tesseract":
        return _tesseract(image)
    from verimill.evidence.rapid import read_lines

    return [Word(*found) for found in read_lines(image.convert("RGB"))]


def _without_rules(image: Image.Image) -> Image.Image:
    """Tesseract takes a ruled table for a picture, and reads nothing in it."""
    import cv2
    import numpy as np

    from verimill.evidence.pixels import morph

    grey = np.asarray(image.convert("L"))
    ground = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    strokes = ground - grey > 15
    rules = morph(strokes, cv2.MORPH_OPEN, 51, 1) | morph(strokes, cv2.MORPH_OPEN, 1, 51)
    return Image.fromarray(np.where(rules, ground, grey))


def _tesseract(image: Image.Image) -> list[Word]:
    import os

    import pytesseract

    # For tesseract alone: a process that inherits this limit computes garbage in torch's multi-threaded kernels.
    pytesseract.pytesseract.environ = os.environ | {"OMP_THREAD_LIMIT": "1"}
    scale = min(3.0, 2000 / max(image.size))  # tesseract wants letters about 30 pixels high
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    try:
        found = pytesseract.image_to_data(
            _without_rules(image).resize(size, Image.Resampling.LANCZOS),
            config="--psm 11",
            output_type=pytesseract.Output.DICT,
        )
    except pytesseract.TesseractNotFoundError as error:
        raise VerimillError(
            "The OCR engine is set to tesseract, but that program is not on the PATH. "
            "Install it (apt install tesseract-ocr), or use rapidocr."
        ) from error
    columns = (found[key] for key in ("text", "conf", "left", "top", "width", "height"))
    return [
        Word(
            str(text).strip(),
            (round(x / scale), round(y / scale), round((x + w) / scale), round((y + h) / scale)),
            float(confidence) / 100,
        )
        for text, confidence, x, y, w, h in zip(*columns, strict=True)
        if str(text).strip()
    ]

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from decimal import Decimal

import pytesseract
import pytest
from PIL import Image, ImageDraw

from tests.evidence.pages import FONT, outcome, tabled
from verimill.evidence.numerals import numeral
from verimill.evidence.ocr import Word, read_words
from verimill.evidence.page import Page
from verimill.evidence.probes import probe
from verimill.schemas.errors import VerimillError

TABLE = "Month|Tractors;December|885;January|859;February|895"


@pytest.mark.parametrize("engine", ["rapidocr", "tesseract"])
def test_either_engine_reads_a_table_and_its_words_survive_json(engine):
    read = tabled(TABLE, engine)
    page = Page(read.image, [Word(**fields) for fields in json.loads(json.dumps(list(map(asdict, read.words))))])
    assert [outcome(page, "January", value) for value in ("859", "895")] == ["passed", "failed"]


def test_threads_read_the_same_words():
    page = tabled(TABLE)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read_words, [page.image] * 3)) == [page.words] * 3


def test_a_large_image_is_read_in_its_own_pixels():
    image = tabled(TABLE).image
    large = image.resize((image.width * 9, image.height * 9), Image.Resampling.LANCZOS)
    assert outcome(Page(large, read_words(large)), "January", "859") == "passed"


@pytest.mark.parametrize("angle", [45, 90, -90])
def test_slanted_text(angle):
    image = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(image).text((100, 100), "New Zealand", "black", FONT, "mm")
    (word,) = read_words(image.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white"))
    assert word.text == "New Zealand"
    assert abs(word.angle - angle) < 6


def test_a_missing_tesseract_is_named(monkeypatch):
    monkeypatch.setattr(pytesseract.pytesseract, "tesseract_cmd", "no-such-tesseract")
    with pytest.raises(VerimillError, match="not on the PATH"):
        read_words(Image.new("RGB", (20, 20)), "tesseract")


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("$1,010", "1010", "$"),
        ("262 507", "262507", ""),
        ("−3.50%", "-3.50", "%"),
        ("-$4", "-4", "$"),
        ("1.234,5", "1234.5", ""),
        ("12,5", "12.5", ""),
        ("9.29% (2002)", "9.29", "%"),
        ("$2.49 per kg", "2.49", "$ per kg"),
    ],
)
def test_numerals(text, value, unit):
    assert (numeral(text).value, numeral(text).unit) == (Decimal(value), unit)


@pytest.mark.parametrize("text", ["<1", "18-24", "3/4", "1/2", "2:25", "77 77", "1e999", "x2", "", "9" * 5000])
def test_what_is_not_one_number(text):
    assert numeral(text) is None


def test_probes():
    image = Image.new("RGB", (200, 100), "white")
    pen = ImageDraw.Draw(image)
    pen.rectangle((20, 50, 39, 99), "#ff0000")
    pen.rectangle((100, 20, 139, 99), "#0000ff")
    page, whole = Page(image, []), (0, 0, 1000, 1000)
    assert probe(page, "components", whole).splitlines()[1:] == [
        "[500, 200, 700, 1000]: 3200 pixels, fills 100% of its box, #0000ff",
        "[100, 500, 200, 1000]: 1000 pixels, fills 100% of its box, #ff0000",
    ]
    assert "x 100-200: mean 50%" in probe(page, "column_profile", whole)
    assert "y 500-1000" in probe(page, "row_profile", (0, 0, 400, 1000))
    assert "#ff0000 50%" in probe(page, "box_stats", (100, 0, 200, 1000))
    assert "empty" in probe(page, "box_stats", (900, 0, 100, 5000))
    seen = probe(tabled(TABLE), "ocr", (500, 0, 1000, 500))
    assert '"885"' in seen and "December" not in seen and "895" not in seen


def test_tesseracts_thread_limit_reaches_no_other_process(monkeypatch):
    monkeypatch.delenv("OMP_THREAD_LIMIT", raising=False)
    assert read_words(tabled(TABLE).image, "tesseract")
    assert "OMP_THREAD_LIMIT" not in os.environ

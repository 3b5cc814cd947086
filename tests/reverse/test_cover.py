"""A covered bar leaves neither its number nor its length in sight."""

import io

import pytest
from PIL import Image

from verimill.evidence.ocr import read_words
from verimill.evidence.page import Page
from verimill.evidence.views import render
from verimill.schemas.evidence import View
from verimill.tasks.examples import draw_examples
from verimill.tasks.reverse.visual import _cover


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return draw_examples(tmp_path_factory.mktemp("examples")).parent


def page_of(png):
    image = Image.open(io.BytesIO(png)).convert("RGB")
    return Page(image, read_words(image))


def ink_of_bars(image):
    return sum(count for count, colour in image.getcolors(1 << 24) if max(colour) - min(colour) > 60)


@pytest.mark.parametrize(
    ("name", "hidden", "longest"), [("orchard", "Plums", "Apples"), ("library", "Travel", "Mystery")]
)
def test_a_bars_whole_strip_is_covered(examples, name, hidden, longest):
    png = next(examples.rglob(f"{name}.png")).read_bytes()
    page = page_of(png)
    bars = {reading.label: reading for reading in page.readings}
    covered = page_of(render(View(image="", covers=[_cover(bars[hidden], page)]), png))

    words = {word.text for word in covered.words}
    assert bars[hidden].text not in words and {hidden, bars[longest].text} <= words
    share = float(bars[hidden].value) / sum(float(bar.value) for bar in bars.values())
    assert ink_of_bars(covered.image) == pytest.approx(ink_of_bars(page.image) * (1 - share), rel=0.01)
    assert _cover(bars[longest], page) is None  # the cover's own length would give it away

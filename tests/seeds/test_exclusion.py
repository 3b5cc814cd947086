import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.seeds.helpers import encoded, write
from verimill.schemas.errors import VerimillError
from verimill.seeds.exclusion import Exclusions

STORY = "Mira packs 14 lanterns into crates at the harbour, and sells 3 crates to Tomas. How many lanterns remain?"
CAPTION = "What share of Estonian households owned a heat pump in 2021?"
TEMPLATE = "A caterer tallied the napkins folded at each banquet. How many banquets had exactly 41 napkins?"


def chart(first=35, colour="steelblue"):
    """The bars stay as they are, so two charts differ in one printed number."""
    image = Image.new("RGB", (400, 300), "white")
    draw = ImageDraw.Draw(image)
    for at, (height, value) in enumerate([(120, first), (200, 58), (80, 23)]):
        draw.rectangle((50 + 110 * at, 270 - height, 120 + 110 * at, 270), colour)
        draw.text((75 + 110 * at, 250 - height), str(value), "black", ImageFont.load_default(14))
    return image


@pytest.fixture(scope="module")
def exclusions(tmp_path_factory):
    files = {f"{n}.png": encoded(chart(n)) for n in range(20, 60, 2)}
    rows = [{"id": f"c{n}", "question": "Find x.", "image": f"{n}.png"} for n in range(20, 60, 2)]
    rows[0]["question"], rows[1]["question"], rows[2]["question"] = CAPTION, TEMPLATE, TEMPLATE
    rows[3]["question"] = (
        "What is the difference between the highest and the lowest blue bar? Round to the nearest tenth."
    )
    rows += [{"id": "story", "question": STORY}, {"id": "short", "question": "Can owls swim?"}]
    rows += [{"id": "embedded", "question": "Why?", "image": base64.b64encode(encoded(chart(77))).decode()}]
    return Exclusions([str(write(tmp_path_factory.mktemp("benchmark"), {"test.jsonl": rows} | files))])


COPIES = [
    lambda image: encoded(image),
    lambda image: encoded(image.convert("RGBA")),
    lambda image: encoded(image.convert("L")),
    lambda image: encoded(image, "JPEG", quality=60),
    lambda image: encoded(image, "WEBP"),
    lambda image: encoded(image.resize((280, 210)), "JPEG"),
    lambda image: encoded(image.resize((280, 210), Image.Resampling.NEAREST)),
    lambda image: encoded(image.resize((800, 600))),
    lambda image: encoded(image.resize((336, 336))),
]


@pytest.mark.parametrize("copy", COPIES)
def test_copies_match_their_own_row_and_look_alikes_none(exclusions, copy):
    assert exclusions.match("Other?", [copy(chart(36))]).startswith("the image of c36 ")
    assert exclusions.match("Other?", [copy(chart(71))]) is None


def test_another_colour_is_another_image(exclusions):
    assert exclusions.match("Other?", [encoded(chart(36, (160, 100, 100)))]) is None


@pytest.mark.parametrize(
    ("question", "pictured", "row"),
    [
        (STORY.upper(), False, "story"),
        (f"Solve this. {STORY} Put the final answer in \\boxed{{}}.", False, "story"),
        (STORY.replace("14", "15"), False, None),
        ("can owls swim", False, "short"),
        ("Can owls swim?", True, None),
        (CAPTION, True, "c20"),
        (TEMPLATE, True, None),
        ("Find x.", True, None),
        ("What is the difference between the highest and the lowest blue bar? Round to the nearest tenth.", True, None),
        ("", True, None),
    ],
)
def test_questions(exclusions, question, pictured, row):
    match = exclusions.match(question, [encoded(Image.new("RGB", (50, 50)))] * pictured)
    assert match.startswith(f"the question of {row} ") if row else match is None


def test_threads(exclusions):
    copies = [encoded(chart(n), "JPEG") for n in (77, 40)] * 6
    with ThreadPoolExecutor(6) as pool:
        matches = pool.map(lambda raw: exclusions.match("", [raw]).split()[3], copies)
    assert list(matches) == ["embedded", "c40"] * 6


def test_a_benchmark_without_its_images_is_refused(tmp_path):
    source = write(tmp_path, {"test.jsonl": [{"question": "Find x.", "image": "gone.png"}]})
    with pytest.raises(VerimillError, match=r"1 of the 1 rows.*gone\.png"):
        Exclusions([str(source)])


def test_a_known_benchmark_is_decoded_only_when_asked_and_any_change_is_noticed(tmp_path, monkeypatch):
    sources = [str(write(tmp_path, {"b.jsonl": [{"question": "Why?", "image": "a.png"}], "a.png": encoded(chart(30))}))]
    digest, opened, real = Exclusions(sources).digest, [], Image.open
    monkeypatch.setattr(Image, "open", lambda *given, **named: opened.append(given) or real(*given, **named))
    again = Exclusions(sources, known=digest)
    assert (again.digest, opened) == (digest, [])
    assert again.match("", [encoded(chart(30), "JPEG")]).startswith("the image of b-1")
    digests = {digest}
    for change in ({"a.png": encoded(chart(31))}, {"b.jsonl": [{"question": "How?", "image": "a.png"}]}):
        write(tmp_path, change)
        digests.add(Exclusions(sources, known=digest).digest)
    assert len(digests) == 3

"""Facts that OCR cannot settle earn the tier of whoever re-read them."""

import io
import re

import pytest
from PIL import Image, ImageDraw

from tests.runs import run_stages, write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import fact
from verimill.evidence.ocr import read_words


def count_dots(tmp_path, seen, config=None, more=(), solution=None):
    image = Image.new("RGB", (320, 200), "white")
    for place in range(5):
        ImageDraw.Draw(image).ellipse((20 + place * 55, 80, 60 + place * 55, 120), "red" if place < 3 else "blue")
    image.save(tmp_path / "dots.png")
    seeds = write_jsonl(tmp_path / "s.jsonl", [{"image": "dots.png", "question": "Multiply the red by the blue dots."}])

    def teacher(asked):
        if asked.shape == "Reading":
            words = read_words(Image.open(io.BytesIO(asked.images[0])), "rapidocr")
            return {"code": re.search(r"\d{4}", " ".join(word.text for word in words))[0], "values": seen}
        facts = [fact("red", "the 3 red dots", 3), fact("blue", "number of blue dots", 2), *more]
        solved = {"facts": facts, "reasoning": "3 x 2.", "program": "answer = red * blue", "answer": "6"}
        return solved | {"looks": [], "assertions": []} | (solution or {})

    with Server(teacher) as server:
        [group] = run_stages("verify", seeds, tmp_path / "out", config, **server.flags)
    return group.works[0].samples[0], server.asked[-1]


def test_the_same_models_reread_is_good_for_sft_only(tmp_path):
    sample, reread = count_dots(tmp_path, ["3", "2"])
    assert (sample.accepted, sample.tier, sample.sft_only) == (True, "same-model", "same_model")
    assert "3 red" not in reread.text and "Multiply" not in reread.text


def test_a_second_model_unlocks_rl(tmp_path):
    sample, reread = count_dots(tmp_path, ["3", "2"], {"roles": {"reader": {"model": "other"}}})
    assert (sample.tier, sample.sft_only, reread.body["model"]) == ("cross-model", None, "other")


@pytest.mark.parametrize("seen", [["4", "2"], ["3", None], ["3"]])
def test_a_reread_that_differs_rejects(tmp_path, seen):
    assert count_dots(tmp_path, seen)[0].reason == "evidence_failed"


@pytest.mark.parametrize(("seen", "accepted"), [("true", True), ("false", False)])
def test_a_relation_is_reread_even_if_the_program_never_names_it(tmp_path, seen, accepted):
    in_line = fact("in_line", "the dots lie on one line", "true", kind="relation")
    assert count_dots(tmp_path, ["3", "2", seen], more=[in_line])[0].accepted is accepted


@pytest.mark.parametrize(
    ("program", "answer", "seen", "accepted"),
    [
        ("answer = 'red' if red > blue else 'blue'", "red", "3.1", True),
        ("answer = 'red' if red > blue else 'blue'", "red", "4", False),
        ("answer = red * blue", "6", "3.1", False),
    ],
)
def test_a_near_estimate_passes_only_if_the_answer_follows_from_it_too(tmp_path, program, answer, seen, accepted):
    assert count_dots(tmp_path, [seen, "2"], solution={"program": program, "answer": answer})[0].accepted is accepted

"""The composed style through the stages, with real OCR and a simulated reader behind HTTP."""

import json
import re
from collections import Counter

import pytest
from PIL import Image

from tests.composed.oracle import wrong_rows
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server
from verimill.evidence import ocr
from verimill.evidence.page import Page
from verimill.schemas.calls import Reply
from verimill.schemas.samples import Sample
from verimill.tasks.composed.judge import _grounded
from verimill.tasks.examples import EXAMPLE_SETTINGS, EXAMPLES, draw_examples

TRUTH = {(label, each.headers[1]): value for each in EXAMPLES for label, value in each.values.items()}
CONFIG = EXAMPLE_SETTINGS | {"style": "composed"}
ROLES = ("evolver", "solver1", "solver2", "solver3")


def asked_for(text):
    return re.findall(r'"([^"]+)"(?: in "([^"]+)")?', text)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """The demo's seed file. Each image is read by OCR only once."""
    read, known = ocr.read_words, {}

    def read_once(image, engine="rapidocr"):
        key = image.tobytes()
        return known[key] if key in known else known.setdefault(key, read(image, engine))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ocr, "read_words", read_once)
        yield draw_examples(tmp_path_factory.mktemp("examples"))


@pytest.fixture
def run(examples, tmp_path):
    def run(see=lambda role, label, value: value, seeds=examples, config=CONFIG, **flags):
        def reader(asked):
            return {"values": [see(asked.body["model"], key[0], TRUTH[key]) for key in asked_for(asked.text)]}

        with Server(reader, models=("simulated", *ROLES)) as server:
            roles = {"roles": {role: {"model": role} for role in ROLES}}
            groups = run_stages("run", seeds, tmp_path / "out", config | roles, **server.flags, **flags)
        assert not [group.pending for group in groups if group.pending]
        return [work for group in groups for work in group.works], server.asked

    return run


def samples(works):
    return [sample for work in works for sample in work.samples]


def test_the_demos_labels_agree_with_what_was_drawn(run, tmp_path):
    _, asked = run()
    out = tmp_path / "out"
    assert len(rows(out, "sft")) == len(rows(out, "rl")) == 4 * len(EXAMPLES)
    assert not wrong_rows(rows(out, "traces"))
    assert {row["tier"] for row in rows(out, "rl")} == {"measured"}
    assert len({row["skill"] for row in rows(out, "rl")}) >= 8
    # Readers are blind, and each role has a picture of its own.
    for each in asked:
        unquoted = re.sub(r'"[^"]+"|^\d\. ', "", each.text, flags=re.MULTILINE)
        assert not re.search(r"\d", unquoted)
    pictures = {(each.body["model"], each.images[0]) for each in asked}
    assert len({picture for _, picture in pictures}) == len(pictures) == 3 * len(EXAMPLES)


def test_drawing_is_deterministic(examples, tmp_path):
    draw_examples(tmp_path)
    assert all(file.read_bytes() == (tmp_path / file.name).read_bytes() for file in examples.parent.iterdir())


def test_a_value_that_ocr_does_not_confirm_is_never_used(run):
    [work], _ = run(lambda role, label, value: value + (label == "Pears"), limit=1)
    assert any(sample.accepted for sample in work.samples)
    assert not any("Pears" in sample.question.text for sample in work.samples)


@pytest.mark.parametrize("nonsense", [None, 7, 1e300])
def test_a_reader_of_nonsense_gets_nothing_accepted(run, nonsense):
    works, _ = run(lambda *_: nonsense, limit=2)
    assert [(work.reason, work.samples) for work in works] == [("values_misread", [])] * 2


def test_the_third_solver_outvotes_a_misreading(run, tmp_path):
    works, _ = run(lambda role, label, value: value * 3 + 1 if role == "solver1" else value, limit=2)
    assert all(sample.accepted for sample in samples(works))
    assert any(len(sample.hypotheses[0].solutions) == 3 for sample in samples(works))
    assert all(sample.witness.branch != "solver1" for sample in samples(works))
    assert not wrong_rows(rows(tmp_path / "out", "traces"))


@pytest.mark.parametrize("error", [0.01, 1, 20])
def test_a_misreading_that_all_solvers_share_is_rejected(run, error):
    works, _ = run(lambda role, label, value: value + error * (role != "evolver"), limit=2)
    assert samples(works) and not any(sample.accepted for sample in samples(works))


def test_seeds_without_usable_values_cost_no_call(run, examples, tmp_path):
    Image.new("RGB", (64, 64), "teal").save(tmp_path / "plain.png")
    lines = [
        {"image": str(tmp_path / "plain.png"), "question": "What colour is this?"},
        {"image": str(examples.with_name("orchard.png")), "question": "苹果卖了多少箱?"},
    ]
    works, asked = run(seeds=write_jsonl(tmp_path / "seeds.jsonl", lines))
    assert [work.reason for work in works] == ["no_usable_values", "not_english"] and not asked
    assert works[0].detail == "no chart or table was recognised"


def test_the_mix_is_obeyed_and_a_repeat_is_rewritten(run, examples, tmp_path):
    from verimill.tasks.operators import load_catalogue

    # With one operator and four labels there are five possible questions, so six seeds must collide.
    weights = {f"skill.{skill}": 0 for skill in load_catalogue().skills if skill != "multi_hop"}
    lines = [{"image": str(examples.with_name("commute.png")), "question": f"Slice {n}?"} for n in "ABCDEF"]
    config = {"style": "composed", "evolve": {"weights": weights}}
    works, _ = run(seeds=write_jsonl(tmp_path / "seeds.jsonl", lines), config=config)
    accepted = [sample for sample in samples(works) if sample.accepted]
    assert {sample.question.skill for sample in accepted} == {"multi_hop"}
    asked = Counter(frozenset(fact.label for fact in each.question.recipe.facts) for each in accepted)
    assert max(asked.values()) == 1
    assert any(len(sample.drafts) == 2 for sample in samples(works))


def test_a_question_names_the_image_that_it_is_about(run, examples, tmp_path):
    Image.new("RGB", (64, 64), "teal").save(tmp_path / "plain.png")
    line = {"images": [str(tmp_path / "plain.png"), str(examples.with_name("orchard.png"))]}
    [work], _ = run(seeds=write_jsonl(tmp_path / "seeds.jsonl", [line]))
    assert work.samples and all(each.accepted and "in image 2" in each.question.text for each in work.samples)


def test_review_refuses_a_question_about_another_figure(run, examples, tmp_path):
    run(limit=1)
    question = Sample.model_validate_json(rows(tmp_path / "out", "traces")[0]["trace"]).question
    for name, outcome in (("orchard", "passed"), ("library", "failed")):
        image = Image.open(examples.with_name(f"{name}.png")).convert("RGB")
        assert _grounded(question, [Page(image, ocr.read_words(image))]).outcome == outcome


def test_the_embedded_teacher_reads_each_value_once_for_each_role(examples, tmp_path, monkeypatch):
    calls = Counter()

    async def complete(self, call):
        [key] = asked_for(call.request.text)
        calls[call.request.role, key] += 1
        return Reply(text="", fault="truncated") if key[0] == "Figs" else Reply(text=json.dumps({"value": TRUTH[key]}))

    monkeypatch.setattr("verimill.teacher.embedded.EmbeddedBackend.complete", complete)
    [group] = run_stages("run", examples, tmp_path, EXAMPLE_SETTINGS, model="embedded", limit=1)
    assert [sample.accepted for sample in group.works[0].samples] == [True] * 4
    assert set(calls.values()) == {1} and len(calls) == 5 + 4 + 4

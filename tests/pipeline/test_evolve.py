"""Routing, the question gate and its rewrite loop, over HTTP."""

import json

import pytest

import verimill
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import evolved_question, write_seeds
from verimill.tasks.questions import as_given
from verimill.tasks.quota import Quota


@pytest.fixture
def evolve(tmp_path):
    seeds, tables = write_seeds(tmp_path, 1)
    honest = Teacher(tables)

    def run(settings=None, **changes):
        def teacher(asked):
            return changes[asked.shape](asked, honest) if asked.shape in changes else honest(asked)

        settings = {"candidates": 1} | (settings or {})
        with Server(teacher) as run.server:
            [group] = run_stages("run", seeds, tmp_path / "out", numbers_only(), evolve=settings, **run.server.flags)
        assert group.pending is None
        return group.works

    run.seeds, run.table = seeds, tables["seed-0"]
    return run


def judged(**verdict):
    def change(asked, honest):
        reply = honest(asked)
        return reply | {"reviews": [review | verdict for review in reply["reviews"]]}

    return change


@pytest.mark.parametrize(
    ("changes", "reason", "told"),
    [
        ({"Reviews": judged(grounded=False, problem="No oak is listed.")}, "ungrounded", "No oak is listed."),
        ({"Reviews": judged(one_answer=False, problem="Two rows tie.")}, "ill_posed", "Two rows tie."),
        ({"Reviews": judged(facts=0, steps=5)}, "text_only", "no fact from the image"),
        ({"Reviews": judged(facts=1, steps=1)}, "not_harder", "1 facts and 1 steps"),
        ({"Probe": lambda *_: {"missing": "", "answer": "12"}}, "text_only", "without the image"),
    ],
)
def test_a_bad_question_is_rewritten_with_the_reason_then_rejected(evolve, changes, reason, told):
    [work] = evolve(**changes)
    [sample] = work.samples
    assert (sample.stage, sample.reason, len(sample.drafts)) == ("question_gate", reason, 2)
    assert told in next(asked.text for asked in evolve.server.asked if asked.shape == "Wording")
    assert "Solved" not in evolve.server.shapes()


def test_a_rewrite_can_pass(evolve):
    verdicts = iter([False, True])
    [work] = evolve(Reviews=lambda asked, honest: judged(grounded=next(verdicts))(asked, honest))
    assert work.samples[0].accepted and work.samples[0].question == work.samples[0].drafts[1].question


def test_a_guess_is_no_leak_and_the_probe_sees_no_image(evolve):
    [work] = evolve(Probe=lambda *_: {"missing": "the stocks", "answer": "yes"})
    assert work.samples[0].accepted
    assert [asked.images for asked in evolve.server.asked if asked.shape == "Probe"] == [[]]


def test_no_model_sees_the_seeds_answer_and_the_judge_sees_no_score(evolve):
    row = json.loads(evolve.seeds.read_text()) | {"answer": "987654"}
    write_jsonl(evolve.seeds, [row])
    evolve()
    assert not any("987654" in asked.text for asked in evolve.server.asked)
    assert "three cells" not in next(asked.text for asked in evolve.server.asked if asked.shape == "Reviews")


def test_the_best_scored_candidates_go_on(evolve):
    def second_is_best(asked, honest):
        reply = honest(asked)
        reply["candidates"][1] |= {"lift": 5, "question": evolved_question(*list(evolve.table.values)[:3])}
        return reply

    [work] = evolve({"candidates": 3, "keep": 1}, Candidates=second_is_best)
    assert [sample.reason for sample in work.samples] == [None, "outranked", "outranked"]
    assert work.samples[0].question.text == evolved_question(*list(evolve.table.values)[:3])


def test_duplicates_lose_to_earlier_seeds_and_to_published_rows(evolve, tmp_path):
    first = json.loads(evolve.seeds.read_text())
    same = {"question": evolved_question(*list(evolve.table.values)[:3])}

    def repeat(asked, honest):
        return {"candidates": [candidate | same for candidate in honest(asked)["candidates"]]}

    write_jsonl(evolve.seeds, [first, first | {"question": "Which tree is listed last?"}, first])
    works = evolve({"rewrites": 0}, Candidates=repeat)
    assert [[sample.reason for sample in work.samples] for work in works] == [[None], ["duplicate"], []]
    assert works[2].reason == "duplicate_seed" and evolve.server.shapes().count("Solved") == 2

    write_jsonl(evolve.seeds, [first | {"question": "How many trees are listed?"}])
    [work] = evolve({"rewrites": 0}, Candidates=repeat)
    assert work.samples[0].reason == "duplicate" and len(rows(tmp_path / "out", "sft")) == 1


def test_an_unsure_router_gets_a_caption_then_falls_back(evolve):
    [work] = evolve(
        Tag=lambda asked, honest: honest(asked) | {"confidence": 0.2}, Caption=lambda *_: {"caption": "A grid."}
    )
    assert work.routing.routes == ["generic"] and evolve.server.shapes()[:3] == ["Tag", "Caption", "Tag"]
    assert "A grid." in evolve.server.asked[2].text


def test_a_seed_with_nothing_quantitative_is_skipped(evolve):
    [work] = evolve(Tag=lambda asked, honest: honest(asked) | {"routes": []})
    assert work.reason == "nothing_quantitative" and len(evolve.server.asked) == 1


def test_several_images_and_no_question_work(evolve, tmp_path):
    write_seeds(tmp_path / "more", 2)
    write_jsonl(evolve.seeds, [{"images": ["0.png", "more/1.png"]}])
    evolve()
    assert [len(row["images"]) for row in rows(tmp_path / "out", "rl")] == [2]


def test_canaries_measure_precision_and_reach_no_shard(evolve, tmp_path):
    evolve({"canaries": 1})
    status = verimill.status(tmp_path / "out")
    assert (status.canaries.hits, status.canaries.count, status.accepted) == (1, 1, 1)


def test_guessable_rows_are_capped_and_balanced():
    quota = Quota(target=None, guessable_share=0.2)
    for number in range(1000):
        quota.admit(*(("number", "1") if number % 2 else ("boolean", "no" if number % 10 == 0 else "yes")))
    yes, no = quota.guessable["boolean", "yes"], quota.guessable["boolean", "no"]
    assert 0.15 < (yes + no) / quota.rows < 0.205 and abs(yes - no) <= 5


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("Which is it?  (A) heap (B) stack (C) binary tree ", ["heap", "stack", "binary tree"]),
        ("Which is it?\nA. 1\nB. 2", ["1", "2"]),
        ("How much longer is bar (A) than bar (B) here?", None),
        ("Add the areas of (A) and (B) in the figure.", None),
        ("Find P(A) given P(B) = 0.2.", None),
    ],
)
def test_options_that_end_a_question_become_choices(text, choices):
    assert as_given(text, None).choices == choices

"""The verifier over HTTP, with real OCR and the real sandbox."""

import re
from dataclasses import astuple
from pathlib import Path

import pytest
import yaml

import verimill
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server, completion
from tests.simulated.teacher import Teacher, fact, nonsense, numbers_only
from tests.simulated.world import write_seeds
from verimill.answers import CheckerSpec
from verimill.schemas.evidence import Fact
from verimill.seeds.images import normalise
from verimill.tasks.verify.ablation import ablation
from verimill.tasks.verify.reread import control_code


@pytest.fixture
def verify(tmp_path):
    """Verifies one three-fact question; `changes` rewrite the honest teacher's replies, by shape."""
    seeds, tables = write_seeds(tmp_path / "seeds", 1, evolved=True)

    def run(config=None, rates=None, **changes):
        honest = Teacher(tables, **rates or {})

        def teacher(asked):
            return changes[asked.shape](asked, honest) if asked.shape in changes else honest(asked)

        with Server(teacher) as server:
            [group] = run_stages("verify", seeds, tmp_path / "out", config, **server.flags)
        assert group.pending is None
        run.server, run.truth = server, group.works[0].seed.answer
        return group.works[0].samples[0]

    return run


def test_an_easy_sample_takes_three_calls_and_reaches_rl(verify, tmp_path):
    sample = verify()
    assert (sample.accepted, sample.answer, sample.tier, sample.audit) == (True, verify.truth, "measured", "confirmed")
    assert sorted(verify.server.shapes()) == ["DerivedOrLooking", "Solved", "Solved"]
    assert not any(re.search(rf"\b{verify.truth}\b", asked.text) for asked in verify.server.asked)
    [row] = rows(tmp_path / "out", "rl")
    assert "reasoning" not in row and CheckerSpec.from_json(row["checker"]).matches(f"So \\boxed{{{verify.truth}}}")


def test_a_unanimous_misread_is_caught_before_the_refuter_is_paid(verify):
    sample = verify(rates={"shared_misread": 1})
    assert (sample.reason, sample.audit) == ("evidence_failed", None)
    assert verify.server.shapes() == ["Solved", "Solved"]


@pytest.mark.parametrize(
    "change", [{"answer": "1000"}, {"answer": "1000", "program": "answer = 1000"}, {"program": "import os"}]
)
def test_a_program_must_give_the_answer_from_the_facts(verify, change):
    assert verify(Solved=lambda asked, honest: honest(asked) | change).reason == "program_failed"


def test_the_third_solver_breaks_a_tie(verify):
    def second_slips(asked, honest):
        return honest(asked) | ({"answer": "1000"} if asked.body["temperature"] == 0.6 else {})

    sample = verify(Solved=second_slips)
    assert sample.answer == verify.truth and verify.server.shapes().count("Solved") == 3


def test_three_different_answers_are_no_consensus(verify):
    sample = verify(Solved=lambda asked, honest: honest(asked) | {"answer": str(asked.body["temperature"])})
    assert sample.reason == "no_consensus"


def test_two_refusals_to_answer_buy_no_third(verify):
    sample = verify(Solved=lambda asked, honest: honest(asked) | {"answer": "cannot tell"})
    assert sample.reason == "no_usable_answer" and len(verify.server.asked) == 2


def wrong_formula(asked, honest):
    reply = honest(asked)
    total = sum(int(each["value"]) for each in reply["facts"])
    return reply | {"program": reply["program"].replace("-", "+"), "answer": str(total)}


def at_first(count, change):
    calls = iter(range(1000))
    return lambda asked, honest: change(asked, honest) if next(calls) < count else honest(asked)


def refuter_slips(asked, honest):
    return honest(asked) | {"answer": "1000"}


def test_a_revised_answer_needs_new_solvers_and_a_new_refuter(verify):
    sample = verify(Solved=at_first(2, wrong_formula))
    first, second = sample.hypotheses
    assert first.decision.verdict == "revise" and sample.answer == second.answer == verify.truth
    assert (verify.server.shapes().count("Solved"), verify.server.shapes().count("DerivedOrLooking")) == (4, 2)


def test_the_deciders_word_alone_accepts_nothing(verify):
    assert verify(Solved=wrong_formula).reason == "no_consensus"


def test_a_yielding_refuter_and_decider_cannot_pass_a_wrong_formula(verify):
    sample = verify(
        Solved=wrong_formula,
        Objection=lambda *_: {"objection": "You are right.", "withdrawn": True},
        Ruling=lambda *_: {"rationale": "Two against one.", "verdict": "keep", "answer": ""},
    )
    assert sample.reason == "refuted"


def test_a_refuters_slip_is_overcome(verify):
    sample = verify(DerivedOrLooking=at_first(1, refuter_slips))
    assert sample.answer == verify.truth and sample.hypotheses[0].decision.verdict == "keep"


def test_abstention_rejects(verify):
    abstain = {"rationale": "Unclear.", "verdict": "abstain", "answer": ""}
    assert verify(DerivedOrLooking=refuter_slips, Ruling=lambda *_: abstain).reason == "abstained"


def test_a_false_assertion_is_a_conflict(verify):
    sample = verify(DerivedOrLooking=lambda asked, honest: honest(asked) | {"assertions": ["answer > 5000"]})
    assert sample.reason == "refuted"


def test_the_refuter_can_look_closer_but_not_for_ever(verify):
    looks = [{"tool": tool, "image": 0, "box": [0, 0, 1000, 400]} for tool in ("ocr", "crop")]
    sample = verify(DerivedOrLooking=lambda asked, honest: honest(asked) | {"looks": looks})
    last = verify.server.asked[-1]
    assert sample.accepted and last.shape == "Derived" and len(last.images) == 2 and "Stock" in last.text


def test_a_truncated_reply_is_a_typed_reason(verify):
    sample = verify(DerivedOrLooking=lambda *_: completion("{", finish="length"))
    assert (sample.stage, sample.reason) == ("refute", "truncated")


def test_the_channel_in_the_manual_works(verify, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    (tmp_path / "plausible.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    sample = verify(config, Opinion=lambda *_: {"reason": "Too many trees.", "plausible": False})
    assert (sample.reason, sample.detail) == ("channel:plausible", "Too many trees.")


def test_a_wrong_label_is_contradicted_with_evidence_and_reaches_no_shard(tmp_path):
    seeds, tables = write_seeds(tmp_path, 2, evolved=True)
    seeds.write_text(re.sub(r'"answer": "[^"]*"', '"answer": "1000"', seeds.read_text(), count=1))
    with Server(Teacher(tables)) as server:
        run_stages("verify", seeds, tmp_path / "out", **server.flags)
    assert verimill.status(tmp_path / "out").audit == {"confirmed": 1, "contradicted": 1}
    assert [row["seed_id"] for row in rows(tmp_path / "out", "sft")] == ["seed-1"]
    [wrong] = [row for row in rows(tmp_path / "out", "traces") if row["audit"] == "contradicted"]
    label, value = next(iter(tables["seed-0"].values.items()))
    assert f"{label} = {value}" in wrong["detail"]


def test_the_ablation_credits_each_channel_with_its_own_catch(tmp_path):
    seeds, tables = write_seeds(tmp_path, 4, evolved=True)
    honest, misreading = Teacher(tables), Teacher(tables, shared_misread=1)
    faults = {
        tables["seed-0"].png: misreading,
        tables["seed-1"].png: lambda asked: honest(asked) | {"answer": "1000"},
        tables["seed-2"].png: lambda asked: wrong_formula(asked, honest),
    }

    def teacher(asked):
        return faults.get(asked.images[0], honest)(asked) if asked.shape == "Solved" else honest(asked)

    with Server(teacher) as server:
        run_stages("verify", seeds, tmp_path / "out", **server.flags)
    assert {policy: astuple(tally) for policy, tally in ablation(tmp_path / "out").items()} == {
        "one call": (1, 3, 0, 0),
        "vote": (1, 3, 0, 0),
        "vote + program": (1, 2, 1, 0),
        "vote + measurement": (1, 2, 1, 0),
        "vote + refuter": (1, 0, 1, 2),
        "full gate": (1, 0, 3, 0),
    }


def text_teacher(facts, program, answer):
    def teacher(asked):
        said = answer(asked) if callable(answer) else answer
        return {"facts": facts, "reasoning": "Thus.", "program": program, "answer": said, "assertions": []}

    return teacher


@pytest.mark.parametrize(("boxes", "accepted"), [(4, 1), (5, 0)])
def test_text_is_verified_against_quotations(tmp_path, boxes, accepted):
    seeds = write_jsonl(tmp_path / "seeds.jsonl", [{"question": "There are 4 boxes of 13 pens. How many pens?"}])
    facts = [fact("boxes", "4 boxes", boxes, "question"), fact("pens", "13 pens", 13, "question")]
    with Server(text_teacher(facts, "answer = boxes * pens", str(boxes * 13))) as server:
        run_stages("verify", seeds, tmp_path / "out", **server.flags)
    assert [row["answer"] for row in rows(tmp_path / "out", "rl")] == ["52"] * accepted


def test_the_refuters_shuffled_letter_is_mapped_back(tmp_path):
    question = "There are 4 boxes of 13 pens. How many pens? (A) 17 (B) 52 (C) 9 (D) 48 (E) 60"
    facts = [fact("boxes", "4 boxes", 4, "question"), fact("pens", "13 pens", 13, "question")]
    teacher = text_teacher(facts, "answer = boxes * pens", lambda asked: re.search(r"\((.)\) 52", asked.text)[1])
    with Server(teacher) as server:
        run_stages(
            "verify", write_jsonl(tmp_path / "s.jsonl", [{"question": question}]), tmp_path / "out", **server.flags
        )
    assert "(B) 52" not in server.asked[-1].text
    assert [row["answer"] for row in rows(tmp_path / "out", "rl")] == ["B"]


@pytest.mark.parametrize("source", ["image", "question", "constant"])
@pytest.mark.parametrize("kind", ["number", "category"])
def test_an_endpoint_that_always_says_the_same_and_approves_gets_nothing(tmp_path, source, kind):
    same = {
        "facts": [fact("x", "the mark in the corner", 42, source, kind)],
        "reasoning": "Plainly 42.",
        "program": "answer = x",
        "answer": "42",
        "looks": [],
        "assertions": [],
        "code": "42",
        "values": ["42"],
        "objection": "",
        "withdrawn": True,
        "rationale": "",
        "verdict": "keep",
    }
    seeds, _ = write_seeds(tmp_path, 1)
    with Server(lambda _: same) as server:
        [group] = run_stages("verify", seeds, tmp_path / "out", **server.flags)
    assert group.works[0].samples[0].reason in ("program_failed", "evidence_failed")


@pytest.mark.parametrize("job", ["run", "verify"])
def test_schema_valid_nonsense_gets_nothing_and_every_seed_is_done(tmp_path, job):
    seeds, _ = write_seeds(tmp_path, 40)
    with Server(nonsense) as server:
        run_stages(job, seeds, tmp_path / "out", **server.flags)
    status = verimill.status(tmp_path / "out")
    assert (status.accepted, status.seeds.done) == (0, 40) and sum(status.rejected.values()) >= 40


def test_no_error_of_a_sloppy_teacher_gets_through(tmp_path):
    seeds, tables = write_seeds(tmp_path, 10)
    with Server(Teacher(tables, misread=0.2, shared_misread=0.2, slip=0.2, refuter_slip=0.2)) as server:
        run_stages("run", seeds, tmp_path / "out", numbers_only(), **server.flags)
    accepted = rows(tmp_path / "out", "sft")
    assert len(accepted) >= 5
    assert [row["answer"] for row in accepted] == [tables[row["seed_id"]].truth(row["question"]) for row in accepted]


@pytest.mark.parametrize(("skipping", "reason"), [({0.6}, None), ({0.2, 0.6}, "evidence_failed")])
def test_a_row_that_one_branch_skips_does_not_count_against_the_other(tmp_path, skipping, reason):
    seeds, tables = write_seeds(tmp_path, 1)
    values = tables["seed-0"].values
    write_jsonl(seeds, [{"image": "0.png", "question": "What is the highest stock?"}])
    facts = [fact(name, name, values[name]) for name in sorted(values, key=values.get)]
    top = facts[-1]
    top["label"] += " net value"  # the table does not say so, which leaves this fact to a re-read

    def teacher(asked):
        read = facts[asked.body["temperature"] in skipping :]
        if asked.shape == "Reading":
            code = control_code([normalise(tables["seed-0"].png).name], [Fact(**top)])
            return {"code": code, "values": [top["value"]]}
        return {
            "facts": read,
            "program": f"answer = max({', '.join(each['name'] for each in read)})",
            "reasoning": "It is the last.",
            "answer": top["value"],
            "looks": [],
            "assertions": [],
        }

    with Server(teacher) as server:
        [group] = run_stages("verify", seeds, tmp_path / "out", **server.flags)
    [sample] = group.works[0].samples
    assert (sample.accepted, sample.reason) == (reason is None, reason)

"""RevThink over HTTP, with scripted replies."""

import io
import re

import pytest
from PIL import Image

import verimill
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server, completion
from tests.simulated.teacher import Teacher, fact, numbers_only
from tests.simulated.world import names_in, write_seeds
from verimill.evidence.ocr import read_words
from verimill.schemas.samples import Question, Solution
from verimill.tasks.reverse.givens import is_determined

PENS = {"question": "A shop has 6 boxes of 13 pens. How many pens is that?", "answer": "78"}
DATE = {
    "question": "Today is New Year's Day of 2001. What was yesterday?",
    "choices": ["12/31/2000", "01/02/2001"],
    "answer": "A",
}


def reverse(tmp_path, seed, **replies):
    """`replies` are by shape: a reply, or a function of the request."""

    def teacher(asked):
        reply = replies[asked.shape]
        return reply(asked) if callable(reply) else reply

    with Server(teacher) as reverse.server:
        [group] = run_stages(
            "reverse", write_jsonl(tmp_path / "s.jsonl", [seed]), tmp_path / "out", **reverse.server.flags
        )
    assert group.pending is None
    return rows(tmp_path / "out", "sft")


def pens(tmp_path, seed=PENS, *, wording="{other} and 78 pens in all. What is x?", forward="78", **backward):
    hidden = {}

    def invert(asked):
        hidden["value"] = re.search(r'the given ".*" \((\d+)\)', asked.text)[1]
        other = "There are x boxes of 13 pens" if hidden["value"] == "6" else "There are 6 boxes of x pens"
        return {"hidden": "", "question": wording.format(other=other, **hidden), "answer": "", "wrong_options": []}

    facts = [fact("boxes", "6 boxes", 6, "question"), fact("pens", "13 pens", 13, "question")]
    solved = {"facts": facts, "reasoning": "6 x 13.", "program": "answer = boxes * pens", "answer": forward}
    return reverse(
        tmp_path,
        seed,
        Solved=solved,
        Derived=solved | {"assertions": []},
        Inverted=invert,
        Backward=lambda _: {"reasoning": "Divide.", "answer": hidden["value"], "only_answer": True} | backward,
    )


def test_a_word_problem_gives_a_full_row_in_three_calls(tmp_path):
    [row] = pens(tmp_path)
    assert (row["reasoning"], row["backward_reasoning"], row["backward_failure"]) == ("6 x 13.", "Divide.", None)
    assert row["backward_answer"] in ("6", "13") and "78" in row["backward_question"]
    forward, _, backward = reverse.server.asked
    assert "78" not in forward.text and "shop" not in backward.text
    assert verimill.status(tmp_path / "out").reversals == {"full": 1}


def test_a_seed_without_an_answer_gets_one_from_the_verifier(tmp_path):
    [row] = pens(tmp_path, {"question": PENS["question"]})
    assert row["answer"] == "78" and row["backward_answer"] and "Derived" in reverse.server.shapes()


def test_a_wrong_forward_answer_gives_no_row(tmp_path):
    assert pens(tmp_path, forward="77") == [] and reverse.server.shapes() == ["Solved"]


@pytest.mark.parametrize(
    ("planted", "failure"),
    [
        ({"wording": "{other} (x = {value}) and 78 pens in all. What is x?"}, "leaks"),
        ({"wording": "{other} and 90 pens in all. What is x?"}, "answer_not_given"),
        ({"wording": ""}, "not_invertible"),
        ({"only_answer": False}, "ambiguous"),
        ({"answer": "7"}, "not_recovered"),
    ],
)
def test_a_bad_backward_half_leaves_a_marked_forward_row(tmp_path, planted, failure):
    [row] = pens(tmp_path, **planted)
    assert (row["answer"], row["backward_failure"], row["backward_question"]) == ("78", failure, None)


def date(tmp_path, inverted=None, **changes):
    question = "Yesterday was 12/31/2000. What is today?"
    good = {"hidden": "", "question": question, "answer": "01/01/2001", "wrong_options": ["12/30/2000", "01/02/2001"]}
    replies = {
        "Forward": {"reasoning": "One day back.", "answer": "A"},
        "Inverted": good | (inverted or {}),
        "Backward": lambda asked: {"reasoning": "On a day.", "answer": "01/01/2001", "only_answer": True},
        "Consistency": {"problem": "", "starts_from_answer": True, "recovers_given": True, "consistent": True},
    }
    [row] = reverse(tmp_path, DATE, **replies | changes)
    return row


def test_a_premise_is_asked_for_among_shuffled_options(tmp_path):
    row = date(tmp_path)
    assert f"({row['backward_answer']}) 01/01/2001" in row["backward_question"]
    assert "Answer: 12/31/2000" in reverse.server.asked[1].text


@pytest.mark.parametrize(
    ("planted", "failure"),
    [
        ({"inverted": {"question": "The day before 01/01/2001 has passed. What is today?"}}, "leaks"),
        ({"inverted": {"answer": "Dec 31, 2000"}}, "leaks"),
        ({"inverted": {"wrong_options": ["January 1, 2001"]}}, "ambiguous"),
        (
            {"Consistency": {"problem": "", "starts_from_answer": True, "recovers_given": False, "consistent": True}},
            "inconsistent",
        ),
        ({"Consistency": completion("{", finish="length")}, "truncated"),
    ],
)
def test_a_bad_premise_question_is_dropped(tmp_path, planted, failure):
    assert date(tmp_path, **planted)["backward_failure"] == failure


@pytest.mark.parametrize(
    ("answer", "way"), [("yes", "which of two options"), ("entailment", "relation to an unstated premise")]
)
def test_each_kind_of_answer_has_its_way_to_invert(tmp_path, answer, way):
    nothing = {"hidden": "", "question": "", "answer": "", "wrong_options": []}
    reverse(
        tmp_path,
        {"question": "Is it so?", "answer": answer},
        Forward={"reasoning": "So.", "answer": answer},
        Inverted=nothing,
    )
    assert way in reverse.server.asked[-1].text


@pytest.mark.parametrize(
    ("program", "answer", "determined"),
    [
        ("answer = a * b", "2000", True),
        ("answer = max(a, b)", "100", False),
        ("answer = abs(a - b)", "80", False),
        ("answer = a // 7 + b", "102", False),
    ],
)
def test_only_a_given_with_one_possible_value_is_hidden(program, answer, determined):
    facts = [fact("a", "20", 20, "question"), fact("b", "100", 100, "question")]
    solution = Solution(branch="", model="", facts=facts, program=program, reasoning="", answer=answer)
    assert is_determined(solution.facts[0], solution, Question(text="")) is determined


def test_a_right_answer_from_misread_values_gives_no_row(tmp_path):
    seeds, tables = write_seeds(tmp_path, 1, evolved=True)

    def two_slips_that_cancel(asked):
        reply = Teacher(tables)(asked)
        for each, slip in zip(reply["facts"], (1, -1), strict=False):
            each["value"] = str(int(each["value"]) + slip)
        return reply

    with Server(two_slips_that_cancel) as server:
        [group] = run_stages("reverse", seeds, tmp_path / "out", **server.flags)
    assert group.works[0].samples[0].reason == "evidence_failed"


def working_back(table, *, wrong_formula=False):
    """Solves a covered table honestly: OCR says which value is gone, and arithmetic gives it back."""
    honest = Teacher({"": table})

    def teacher(asked):
        if asked.shape == "Backward":
            visible = {word.text for word in read_words(Image.open(io.BytesIO(asked.images[0])), "rapidocr")}
            signs = dict(zip(names_in(asked.text), (1, 1, -1), strict=True))
            [covered] = [name for name, value in table.values.items() if str(value) not in visible]
            rest = sum(sign * table.values[name] for name, sign in signs.items() if name != covered)
            given = int(re.search(r"question was (-?\d+)", asked.text)[1])
            return {"reasoning": "Undo the sum.", "answer": (given - rest) * signs[covered], "only_answer": True}
        reply = honest(asked)
        if wrong_formula and "facts" in reply:
            total = str(sum(int(each["value"]) for each in reply["facts"]))
            reply |= {"program": reply.get("program", "").replace("-", "+"), "answer": total, "assertions": []}
        return reply

    return teacher


def test_run_reverse_covers_one_value_and_gets_it_back(tmp_path):
    seeds, tables = write_seeds(tmp_path, 1)
    with Server(working_back(tables["seed-0"])) as server:
        run_stages("run", seeds, tmp_path / "out", numbers_only(), evolve={"reverse": True, "keep": 1}, **server.flags)
    [row] = rows(tmp_path / "out", "sft")
    assert int(row["backward_answer"]) in tables["seed-0"].values.values() and row["answer"] in row["backward_question"]
    assert row["backward_images"][0]["bytes"] == server.asked[-1].images[0] != row["images"][0]["bytes"]


@pytest.mark.parametrize(("wrong_formula", "reason"), [(False, None), (True, "channel:reversal")])
def test_as_a_channel_it_catches_a_formula_that_everyone_got_wrong(tmp_path, wrong_formula, reason):
    seeds, tables = write_seeds(tmp_path, 1, evolved=True)
    config = {"verify": {"channels": ["verimill.tasks.reverse.visual:channel"]}}
    with Server(working_back(tables["seed-0"], wrong_formula=wrong_formula)) as server:
        [group] = run_stages("verify", seeds, tmp_path / "out", config, **server.flags)
    assert group.works[0].samples[0].reason == reason and server.shapes()[-1] == "Backward"

"""What goes ahead of the images, and what follows them."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runs import run_stages, write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, fact, numbers_only
from tests.simulated.world import names_in, write_seeds
from verimill.tasks.prompts import prompt


def test_a_role_has_one_system_text_for_all_samples(tmp_path):
    seeds, tables = write_seeds(tmp_path, 3)
    with Server(Teacher(tables, refuter_slip=0.5)) as server:
        run_stages("run", seeds, tmp_path / "out", numbers_only(), **server.flags)
    texts = defaultdict(set)
    for asked in server.asked:
        texts[asked.shape].add(asked.body["messages"][0]["content"])
        assert names_in(asked.text) and "Fields" not in asked.text
    assert texts.keys() >= {"Tag", "Candidates", "Reviews", "Probe", "Solved", "DerivedOrLooking", "Ruling"}
    for [text] in texts.values():
        assert "Fields" in text and not names_in(text)


@given(st.lists(st.text() | st.sampled_from(["{% filter fixed %}", "{% endfilter %}", "\x00", "\n\n"])).map("".join))
def test_no_question_reaches_the_system_text(question):
    text, layout = prompt("probe", question=question)
    assert layout.fixed == prompt("probe", question="Why?").layout.fixed
    assert layout.own == f"Question: {question}".strip()
    assert text == f"Question: {question}\n\n{layout.fixed}"


def test_the_users_turn_is_never_empty():
    text, layout = prompt("route", question="", caption="", menu="chart: bars")
    assert layout is None and text.startswith("Classify")


@pytest.mark.parametrize(
    ("images", "solver", "refuter"),
    [(0, "", ""), (1, "series box", "series"), (2, "series image box", "series image")],
)
def test_facts_have_only_the_fields_that_something_reads(tmp_path, images, solver, refuter):
    seeds, _ = write_seeds(tmp_path, 2)
    write_jsonl(seeds, [{"images": ["0.png", "1.png"][:images], "question": "What is twice 21?"}])
    reply = {"facts": [fact("n", "21", 21, "question")], "program": "answer = 2 * n", "answer": "42"}
    with Server(lambda asked: reply | {"reasoning": "Double it.", "looks": [], "assertions": []}) as server:
        [group] = run_stages("verify", seeds, tmp_path / "out", **server.flags)
    assert group.works[0].samples[0].accepted
    for asked, further in zip(server.asked, (solver, solver, refuter), strict=True):
        fields = asked.format["schema"]["properties"]
        expected = {"name", "source", "kind", "label", "value", "unit", *further.split()}
        assert set(fields["facts"]["items"]["required"]) == set(fields["facts"]["items"]["properties"]) == expected
    if images:
        assert fields["looks"]["items"]["required"] == ["tool", "image", "box"]

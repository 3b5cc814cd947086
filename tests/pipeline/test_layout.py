"""What goes ahead of the images, and what follows them."""

from collections import defaultdict

from hypothesis import given
from hypothesis import strategies as st

from tests.runs import run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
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

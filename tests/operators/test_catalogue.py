"""The built-in operator space."""

import random
import re
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from verimill.cli.operators import operators
from verimill.schemas.contracts import Contract
from verimill.schemas.errors import VerimillError
from verimill.tasks.operators import load_catalogue

CATALOGUE = load_catalogue()
TOPICS = [
    "OCR", "description", "detection", "analysis", "content creation", "suggestions", "summarisation", "logic",
    "science", "concept extraction", "medical imaging", "scenes",
]  # fmt: skip


def command(*arguments):
    app = typer.Typer()
    app.command()(operators)
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False).output


def test_the_whole_space_is_there():
    assert (len(CATALOGUE.routes), len(CATALOGUE.skills)) == (17, 18)
    assert set(CATALOGUE.contracts) == set(get_args(Contract))
    assert sorted(topic for route in CATALOGUE.routes.values() for topic in route.topics) == sorted(TOPICS)
    assert [line.split(":")[0] for line in CATALOGUE.route_menu().splitlines()] == list(CATALOGUE.routes)


def test_every_part_can_be_chosen():
    weights, rng = dict.fromkeys(CATALOGUE.parts, 1.0), random.Random(0)
    chosen = {each for route in CATALOGUE.routes for each in CATALOGUE.choose([route], 100, rng, weights)}
    assert chosen == set(CATALOGUE.permitted)
    assert {f"{kind}.{name}" for each in chosen for kind, name in vars(each).items()} == set(CATALOGUE.parts)


def test_every_permitted_composition_is_consistent():
    """Checked on the words, apart from the traits that permit it."""
    for each in CATALOGUE.permitted:
        route, skill = CATALOGUE.routes[each.route], CATALOGUE.skills[each.skill]
        text = CATALOGUE.prompt([CATALOGUE.operator(each.route, each.skill, each.contract)])
        named = [name for name, form in CATALOGUE.contracts.items() if form.answer in text]
        assert named == [each.contract]
        assert len(text) < 850
        # Only the contract may set the answer's form.
        others = " ".join([*route.moves, route.evidence, skill.ask])
        assert not re.search(r"multiple choice|yes or no|options|decimal|explain|justif", others), each
        if "asking for a plotted value" in route.avoid:
            assert not re.search(r"target|per step|conversion|value it implies|measure", skill.ask), each
            assert each.contract not in ("point", "expression", "equation", "assertion"), each
        assert ("variable" in skill.ask) == (each.contract in ("expression", "equation")) or each.contract == "choice"
        if skill.ask.startswith("Count"):
            assert each.contract in ("number", "ratio", "choice"), each
        if each.contract == "point":
            assert re.search("coordinate|grid", route.evidence), each


def test_by_default_answers_are_open_and_checkable():
    rng = random.Random(0)
    drawn = [each for route in CATALOGUE.routes for _ in range(20) for each in CATALOGUE.choose([route], 3, rng, {})]
    counts = Counter(each.contract for each in drawn)
    assert 0 < counts["choice"] + counts["boolean"] < 0.06 * len(drawn)
    assert not {"free_form", "region", "assertion"} & set(counts)


@given(st.lists(st.sampled_from(list(CATALOGUE.routes)), min_size=1, max_size=2), st.integers(2, 8), st.integers())
def test_a_choice_is_diverse_and_repeatable(routes, count, seed):
    chosen = CATALOGUE.choose(routes, count, random.Random(seed), {})
    assert len({each.skill for each in chosen}) == count
    assert {each.route for each in chosen} == set(routes)
    assert chosen == CATALOGUE.choose(routes, count, random.Random(seed), {})


def test_weights_steer_the_mix():
    rng, weights = random.Random(0), {"skill.extremum": 1000, "contract.number": 0, "route.table": 0}
    drawn = [CATALOGUE.choose(["chart", "table"], 1, rng, weights)[0] for _ in range(50)]
    assert sum(each.skill == "extremum" for each in drawn) > 45
    assert not any(each.contract == "number" or each.route == "table" for each in drawn)
    assert CATALOGUE.choose(["table"], 3, rng, weights) == []
    assert CATALOGUE.choose(["no such route"], 1, rng, {})[0].route == "generic"


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"skill.extremun": 1}, "did you mean skill.extremum"),
        ({"extremum": 1}, "did you mean skill.extremum"),
        ({"route.chart": -1}, "positive"),
        ({"route.chart": float("nan")}, "positive"),
        ({f"contract.{name}": 0 for name in CATALOGUE.contracts}, "every operator"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(VerimillError, match=message):
        CATALOGUE.check_weights(weights)


def test_a_prompt_says_each_thing_once():
    parts = [("chart", "rate", "number"), ("document", "inverse", "number"), ("chart", "extremum", "category")]
    text = CATALOGUE.prompt([CATALOGUE.operator(*each) for each in parts])
    assert text.count(CATALOGUE.routes["chart"].avoid) == text.count(CATALOGUE.contracts["number"].answer) == 1
    assert re.findall(r"(?m)^(\d)\. \((\w+)\)", text) == [("1", "chart"), ("2", "document"), ("3", "chart")]


def test_the_command_prints_prompts_and_refuses_a_contradiction():
    assert "3. " in command("chart")
    assert CATALOGUE.contracts["expression"].answer in command("geometry", "symbolic")
    for arguments, message in [
        (("uncertain", "rate"), "does not support the skill rate"),
        (("chart", "counting", "list"), "use one of number, ratio, choice"),
        (("charts",), "did you mean route.chart"),
    ]:
        with pytest.raises(VerimillError, match=message):
            command(*arguments)


def test_the_docs_hold_the_current_catalogue():
    page = (Path(__file__).parents[2] / "docs/operators.md").read_text(encoding="utf-8")
    assert page.endswith("\n\n" + command()), "replace the tables in docs/operators.md with `verimill operators | cat`"

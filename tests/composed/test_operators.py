import random
import re
from decimal import Decimal
from fractions import Fraction

import pytest

from tests.composed.oracle import expected, is_right
from verimill import answers
from verimill.evidence.program import check_program, evaluate
from verimill.evidence.quotes import check_quotes
from verimill.schemas.evidence import Fact
from verimill.schemas.seeds import Seed
from verimill.tasks.composed.case import Case, Setting
from verimill.tasks.composed.compose import compose
from verimill.tasks.composed.judge import check_question
from verimill.tasks.composed.operators import OPERATORS
from verimill.tasks.composed.operators.base import round_between
from verimill.tasks.composed.panels import Panel
from verimill.tasks.composed.wording import author_of, word_answer, word_reasoning, wordings
from verimill.tasks.operators import load_catalogue

NAMES = ["Oslo", "Lima", "Cairo", "Quito", "Hanoi", "Perth"]
each_operator = pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)


def seed(question="What is the value for Oslo?"):
    return Seed(key="k", id="s", group="g", question=question)


def panel(values, second=None, **setting):
    def facts(column, series):
        fields = {"name": "a", "source": "image", "kind": "number", "series": series}
        return [Fact(**fields, label=label, value=str(value)) for label, value in column.items()]

    setting = Setting(figure="bar", labels=list(values), **setting)
    return Panel(facts(values, "North" if second else ""), facts(second or {}, "South"), frozenset(), setting)


def drawn(operator, count):
    """Questions that pass review, from random figures with ties, zeros, decimals and negative values."""
    rng, made = random.Random(operator.name), 0
    for _ in range(count * 30):
        timed, priced = {"years", "times"} & set(operator.needs), "prices" in operator.needs
        labels = [str(year) for year in sorted(rng.sample(range(2001, 2020), 6))] if timed else NAMES
        places, top = rng.choice((0, 0, 1, 2)), rng.choice((9, 90, 900))
        low = rng.choice((0, -top)) if not {"scalable", "prices", "slices"} & set(operator.needs) else 1
        first, second = ({label: Decimal(rng.randint(low, top)).scaleb(-places) for label in labels} for _ in "ab")
        second = second if "paired" in operator.needs else None
        unit = rng.choice(("$", "$ per kg")) if priced else rng.choice(("", "kg", "$"))
        question = compose(operator, panel(first, second, places=places, unit=unit, prices=priced), rng)
        if question and all(check.outcome == "passed" for check in check_question(seed(), question)):
            case = Case.of(question.recipe)
            answer = word_answer(operator, case, evaluate(question.recipe.program, question.recipe.facts))
            yield question, case, answer, expected(operator.name, question.text, first, second)
            if (made := made + 1) == count:
                return
    raise AssertionError(f"{operator.name} gave only {made} questions")


@each_operator
def test_the_answer_is_what_the_words_ask_for_and_the_inverse_check_takes_no_other(operator):
    for question, case, answer, wanted in drawn(operator, 40):
        assert is_right(answer, wanted), question.text
        assert operator.holds(case, answer)
        if operator.contract == "number":
            step = Decimal(10) ** -(operator.places(case) or case.setting.places)
            others = [str(wanted + step), str(wanted - step), str(-wanted), "cannot tell"]
        elif operator.contract == "list":
            first, second, *rest = answer.split(", ")
            others = [", ".join([second, first, *rest]), ", ".join([first, second, *rest[:-1]])]
        else:
            others = [label for label in [*case.labels, "Nowhere"] if label != answer]
        assert not any(operator.holds(case, other) for other in others), question.text


@each_operator
def test_the_working_reaches_the_answer_and_its_arithmetic_is_true(operator):
    for _, case, answer, _ in drawn(operator, 15):
        *working, last, close = word_reasoning(operator, case, answer).splitlines()
        assert close.endswith(f"answer is {answer}.")
        if operator.contract == "number":
            reached = Fraction(re.findall(r"-?\d+(?:\.\d+)?", last)[-1])
            assert abs(reached - Fraction(answer)) * 2 <= Fraction(1, 10 ** (operator.places(case) or 9))
        else:
            assert answer in last
        for left, sign, right in re.findall(
            r"([-(]*\d[-+×/() .\d]*) ([=≈]) (-?[\d.]*\d)(?![.\d]* /)", " ".join(working)
        ):
            if re.search(r" [-+×/] ", left) and left.count("(") == left.count(")"):
                value = Fraction(evaluate(f"answer = {left.replace('×', '*')}", []))
                assert abs(value - Fraction(right)) <= (Fraction(1, 1000) if sign == "≈" else 0), left


@each_operator
def test_the_other_gates_accept_what_an_operator_writes(operator):
    for question, _, answer, _ in drawn(operator, 4):
        recipe = question.recipe
        run = check_program(recipe.program, recipe.facts, answer, question=question.text)
        assert run.check.outcome == "passed", run.check.detail
        assert set(run.depends_on) == {fact.name for fact in recipe.facts}
        assert all(finding.outcome == "passed" for finding in check_quotes(recipe.facts, question.text))
        spec = answers.make_spec(answer, contract=question.contract, question=question.text)
        assert spec.matches(answers.format_answer(answer))
        assert author_of(question.text) is operator


def test_operators_are_in_the_catalogue_and_cover_ten_skills():
    for operator in OPERATORS.values():
        for route in ("chart", "table"):
            load_catalogue().operator(route, operator.skill, operator.contract)
    assert len({operator.skill for operator in OPERATORS.values()}) >= 10
    assert set(wordings()) == set(OPERATORS)


def test_a_threshold_lies_strictly_between():
    rng = random.Random(0)
    for _ in range(500):
        low = Fraction(rng.randint(-5000, 5000), rng.choice((1, 10, 100)))
        high = low + Fraction(rng.choice((1, 10, 100, rng.randint(1, 999))), rng.choice((1, 10, 100)))
        assert low < round_between(low, high, rng) < high


def failed_checks(operator, values, question="What is the value for Oslo?"):
    labelled = dict(zip(NAMES, values, strict=False)) if isinstance(values, list) else values
    draws = (compose(OPERATORS[operator], panel(labelled), random.Random(n)) for n in range(200))
    whole = next(each for each in draws if each and len(Case.of(each.recipe).facts) == len(values))
    return [check.name for check in check_question(seed(question), whole) if check.outcome == "failed"]


def test_review_refuses_an_exact_half():
    assert failed_checks("mean", [1, 2, 4, 6]) == ["consistent"]  # 3.25, to one decimal
    assert failed_checks("mean", [1, 2, 4, 7]) == []


def test_review_refuses_a_question_that_states_its_values():
    assert failed_checks("spread", {"2011": 2011, "2014": 2014, "2019": 2019}) == ["needs_image"]


def test_review_refuses_a_ranking_of_years_that_only_ever_rise():
    assert failed_checks("ranking", {"2011": 1, "2012": 3, "2013": 6, "2014": 8}) == ["needs_image"]


@pytest.mark.parametrize(
    "question",
    [
        "What is the average of all the bars?",
        "Is the sum of Oslo and Lima more than Cairo?",
        "What is the range of the values for Oslo, Lima and Cairo?",  # an earlier round's
    ],
)
def test_review_refuses_a_question_no_harder_than_its_seed(question):
    assert failed_checks("spread", [3, 9, 5], question) == ["harder"]


@pytest.mark.parametrize("operator", ["ranking", "nearest_mean", "lead", "without_top"])
def test_ties_give_no_question(operator):
    tied = panel(dict(zip(NAMES, [7, 7, 7, 7], strict=False)))
    assert not any(compose(OPERATORS[operator], tied, random.Random(n)) for n in range(20))


def test_labels_stay_text():
    labels = ["{all}", 'it\'s "x"', "a\\", "'); answer = 1 #"]
    question = compose(OPERATORS["spread"], panel(dict(zip(labels, [3, 9, 5, 4], strict=True))), random.Random(1))
    case = Case.of(question.recipe)
    assert all(label in question.text for label in case.labels)
    assert Fraction(evaluate(question.recipe.program, case.facts)) == max(case.values) - min(case.values)

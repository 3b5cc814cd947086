import pytest
from hypothesis import given
from hypothesis import strategies as st

from verimill.evidence.quotes import check_constants, check_quotes
from verimill.schemas.evidence import Fact


def outcome(question, label, value, kind="number"):
    [finding] = check_quotes([Fact(name="v", source="question", kind=kind, label=label, value=value)], question)
    return finding.outcome


@pytest.mark.parametrize(
    ("quotation", "value"),
    [
        ("$1,200.50", "1200.5"), ("15%", "15"), ("15%", "0.15"), ("fifteen percent", "0.15"), ("twenty-five", "25"),
        ("two hundred and five", "205"), ("one thousand two hundred", "1200"), ("half", "0.5"), ("half", "2"),
        ("a dozen", "12"), ("two dozen", "24"), ("half a dozen", "6"), ("twice", "2"), ("tripled", "3"),
        ("two thirds", "2/3"), ("three-quarters", "0.75"), ("two and a half", "2.5"), ("2 and a half", "2.5"),
        ("1 1/2", "1.5"), ("2½", "2.5"), (r"$\frac{3}{4}$", "0.75"), ("2.5 million", "2500000"), ("80k", "80000"),
        ("third", "3"), ("-4", "-4"), ("2√3", "2√3"), ("3,4,5", "4"), ("50 cents", "0.5"), ("3:40 pm", "3:40 pm"),
        ("x = 3y+5", "3y + 5"), ("三个", "3"), ("二十五个", "25"),
        ("one", "1"), ("zero", "0"), ("the first one", "1"), ("one of them", "1"),
         ("一半", "0.5"), ("12,5 kg", "12.5"),
    ],
)  # fmt: skip
def test_a_value_follows_from_its_quotation(quotation, value):
    assert outcome(f"Suppose it is {quotation}, then what?", quotation, value) == "passed"


@pytest.mark.parametrize(
    ("quotation", "value"),
    [
        ("15 pens", "5"), ("2.5 kg", "25"), ("2.5 kg", "5"), ("1,200 pens", "200"), ("twenty-five pens", "5"),
        ("15 pens", "0.15"), ("a rise of 15%", "1.15"), ("3 boxes of 4", "12"), ("the tallest bar", "40"),
        ("a loss of 4", "40"), ("someone", "1"),
    ],
)  # fmt: skip
def test_a_number_that_the_question_does_not_give_fails(quotation, value):
    assert outcome(f"Take {quotation}.", quotation, value) == "failed"


QUESTION = "Ann buys 5 apples and Tom buys 15 pears. AB is parallel to CD. What is the “total cost” in March?"


@pytest.mark.parametrize(
    ("label", "value", "kind", "expected"),
    [
        ("ann  buys 5 apples.", "5", "number", "passed"),
        ("Tom ... 15 pears", "15", "number", "passed"),
        ("Tom buys 5", "5", "number", "failed"),
        ("5 pears", "5", "number", "failed"),
        ("Ann buys 5 apples", "15", "number", "failed"),
        ("number of apples", "5", "number", "not_applicable"),
        ("", "5", "number", "not_applicable"),
        ("5 apples and Tom buys 15", "5; 15", "list", "passed"),
        ("5 apples and Tom buys 15", "5; 16", "list", "failed"),
        ('"total cost" in March', "March", "category", "passed"),
        ("in March", "April", "category", "failed"),
        ("AB is parallel to CD", "true", "relation", "passed"),
        ("AB is parallel to CD", "false", "relation", "failed"),
        ("AB is equal to CD", "true", "relation", "failed"),
    ],
)
def test_the_quotation_must_be_in_the_question(label, value, kind, expected):
    assert outcome(QUESTION, label, value, kind) == expected


@given(st.integers(0, 10**9), st.integers(1, 1000))
def test_only_the_stated_number_passes(number, error):
    question = f"She has {number:,} coins."
    assert outcome(question, f"{number} coins", str(number)) == "passed"
    assert outcome(question, f"{number} coins", str(number + error)) == "failed"


@pytest.mark.parametrize(
    ("label", "value", "expected"),
    [
        ("minutes in an hour", "60", "passed"), ("angle sum", "180", "passed"), ("percent", "100", "passed"),
        ("months in a year", "12", "passed"), ("days in a week", "7", "passed"), ("pi", "3.14159", "passed"),
        ("pi", "π", "passed"), ("side AB", "12", "not_applicable"), ("apples", "3", "not_applicable"),
        ("minutes in an hour", "61", "not_applicable"), ("capital", "Paris", "not_applicable"),
    ],
)  # fmt: skip
def test_constants(label, value, expected):
    facts = [Fact(name="k", source=source, kind="number", label=label, value=value) for source in ("constant", "image")]
    assert [finding.outcome for finding in check_constants(facts)] == [expected]

import pytest

from verimill.evidence.program import check_assertions
from verimill.schemas.evidence import Fact

FACTS = [
    Fact(name="a", source="image", kind="number", label="Spain", value="12"),
    Fact(name="b", source="image", kind="number", label="France", value="35"),
]


@pytest.mark.parametrize(
    ("assertions", "answer", "expected"),
    [
        (["answer - a == b"], "47", "passed"),
        (["assert answer**2 == a**2 + b**2, 'Pythagoras'"], "37 cm", "passed"),
        (["answer > b", "answer - a == b", "oops("], "47", "passed"),
        (["answer >= a + b", "answer <= a + b"], "47", "passed"),
        (["answer - a == b"], "48", "failed"),
        (["answer - a == b", "answer < b"], "47", "failed"),
        (["answer * a == b"], "2.92", "passed"),
        (["answer * a == b and answer / b == 1 / a"], "2.92", "passed"),
        (["abs(answer * a - b) < 1e-9"], "2.917", "passed"),
        (["math.isclose(answer, b / a)"], "2.92", "passed"),
        (["answer == round(b / a, 2)"], "2.92", "passed"),
        (["answer * a == b"], "2.91", "failed"),
        (["answer * a == b"], "3", "failed"),
        (["answer == a / b * 100"], "34.3%", "passed"),
        (["answer == a / b"], "34.3%", "passed"),
        (["answer == a / b"], "34.4%", "failed"),
        (["answer**2 == a"], "2√3", "passed"),
        (["answer == a / b"], "12:35", "passed"),
        (["answer == (a > b)"], "No", "passed"),
        (["answer == ('yes' if a > b else 'no')"], "Yes", "failed"),
        (["answer == ('Spain' if a > b else 'France')"], "france", "passed"),
        (["answer == ('Spain' if a > b else 'France')"], "Spain", "failed"),
        (["answer == (a, b)"], "(12, 35)", "passed"),
        (["answer.subs(x, 1) == a + b"], "12x + 35", "passed"),
        ([], "47", "not_applicable"),
        (["a < b"], "47", "not_applicable"),
        (["a > b"], "47", "not_applicable"),
        (["answer == answer", "answer * 0 == 0", "answer > 0"], "47", "not_applicable"),
        (["0 < answer < 180"], "47", "not_applicable"),
        (["answer in ('Spain', 'France')"], "Spain", "not_applicable"),
        (["answer == 47"], "47", "not_applicable"),
        (["answer == 46"], "47", "failed"),
        (["answer == missing", "answer / 0 == 1", "answer + 1"], "47", "not_applicable"),
        (["answer = 47"], "47", "not_applicable"),
    ],
)
def test_outcomes(assertions, answer, expected):
    assert check_assertions(assertions, FACTS, answer).outcome == expected


def test_a_whole_number_is_rounded_only_if_the_question_says_so():
    check = check_assertions(["answer * a == b"], FACTS, "3", question="Round to the nearest whole number.")
    assert check.outcome == "passed"


@pytest.mark.parametrize(
    ("assertion", "letter", "expected"),
    [
        ("answer + a == b", "B", "passed"),
        ("answer + a == b", "A", "failed"),
        ("answer < b", "B", "not_applicable"),
        ("answer == 'B'", "B", "not_applicable"),
    ],
)
def test_answer_is_the_options_value(assertion, letter, expected):
    assert check_assertions([assertion], FACTS, letter, ["12", "23", "47"]).outcome == expected


@pytest.mark.parametrize("options", [["1:10 P.M.", "3:50 P.M."], ["②", "③"], ["91π", "9π"]])
def test_an_option_can_be_compared_exactly_as_it_is_printed(options):
    seen = [Fact(name="seen", source="image", kind="category", label="the marked one", value=options[0])]
    outcomes = [check_assertions(["answer == seen"], seen, letter, options).outcome for letter in "AB"]
    assert outcomes == ["passed", "failed"]

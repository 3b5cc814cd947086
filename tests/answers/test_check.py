import pytest

from tests.answers.cases import load_cases
from verimill.answers import check, same

CASES = load_cases()
TREES = ["oak", "elm", "ash"]


@pytest.mark.parametrize("kind", sorted({case.kind for case in CASES}))
def test_written_cases(kind):
    cases = [case for case in CASES if case.kind == kind]
    assert [case for case in cases if check(case.response, case.gold, case.choices) != case.equal] == []


@pytest.mark.parametrize(
    ("a", "b", "choices"),
    [
        ("100/3", "\\frac{100}{3}", None),
        ("2*sqrt(3)", "\\sqrt{12}", None),
        ("3.30", "3.3", None),
        ("$1,010", "1010", None),
        ("25%", "0.25", None),
        ("1.5 m", "150 cm", None),
        ("True", "yes", None),
        ("x = 5", "5", None),
        ("\\boxed{7}", "7 apples", None),
        ("Peru, Chile", "[Peru, Chile]", None),
        ("{2, 3}", "3, 2", None),
        ("[0, 3]", "0 <= x <= 3", None),
        ("B", "Elm", TREES),
        ("(B) elm", "b", TREES),
        ("B", "stack", "(A) heap (B) stack"),
        ("pine", "Pine", TREES),
    ],
)
def test_same_in_both_directions(a, b, choices):
    assert same(a, b, choices)
    assert same(b, a, choices)


@pytest.mark.parametrize(
    ("a", "b", "choices"),
    [
        ("3.3", "3.33", None),
        ("100/3", "33.33", None),
        ("", "", None),
        ("?", "?", None),
        ("5 m", "5 cm", None),
        ("Peru, Chile", "Chile, Peru", None),
        ("(1, 2)", "(2, 1)", None),
        ("(1, 2)", "{1, 2}", None),
        ("6 or 7", "7", None),
        ("A", "elm", TREES),
        ("A", "pine", TREES),
        ("(A) elm", "A", TREES),
    ],
)
def test_different_in_both_directions(a, b, choices):
    assert not same(a, b, choices)
    assert not same(b, a, choices)


def test_the_question_says_whether_two_lists_need_one_order():
    assert same("Peru, Chile", "Chile and Peru", question="Which countries exceed 5%?")
    assert not same("Peru, Chile", "Chile, Peru", question="Which countries exceed 5%? Rank them.")


def test_a_gold_that_is_no_option_is_compared_as_a_value():
    assert check("\\boxed{pine}", "pine", TREES)
    assert not check("\\boxed{A}", "pine", TREES)


def test_more_options_than_letters_are_refused():
    with pytest.raises(ValueError, match="at most 26"):
        check("A", "A", [str(n) for n in range(27)])

import json
import pickle

import pytest

from verimill.answers import CheckerSpec, ContractError, make_spec
from verimill.answers.choices import split_options


@pytest.mark.parametrize(
    ("answer", "contract", "right", "wrong"),
    [
        ("12.5 kg", "number", "12500 g", "12.5 g"),
        ("3/8", "ratio", "37.5%", "0.38"),
        ("2:5", "ratio", "4:10", "5:2"),
        ("x**2 - 1", "expression", "(x-1)(x+1)", "x^2+1"),
        ("y = 2x + 1", "equation", "2x - y = -1", "y = 2x"),
        ("x > 3", "equation", "(3, \\infty)", "x \\ge 3"),
        ("(2, -1)", "point", "x=2, y=-1", "(-1, 2)"),
        ("[0, 4)", "point", "0 \\le x < 4", "[0, 4]"),
        ("{1, 4}", "list", "4, 1", "1"),
        ("Yes", "boolean", "true", "no"),
        ("row 2, column 3", "region", "R2C3", "row 3, column 2"),
        ("2010-2015", "region", "from 2010 to 2015", "2010-2014"),
        ("Light blue", "category", "light-blue", "blue"),
        ("3:45 pm", "category", "15:45", "3:45 am"),
    ],
)
def test_each_contract_is_inferred_and_survives_storage(answer, contract, right, wrong):
    spec = make_spec(answer)
    assert spec.contract == contract
    assert make_spec(answer, contract=contract) == spec == pickle.loads(pickle.dumps(spec))
    stored = CheckerSpec.from_json(spec.to_json())
    assert stored == spec
    assert stored.matches(f"\\boxed{{{right}}}")
    assert not stored.matches(f"\\boxed{{{wrong}}}")


@pytest.mark.parametrize("answer", ["elm", "B", "(b)", "B. elm", "\\boxed{B}"])
@pytest.mark.parametrize("choices", [["oak", "elm"], ["(A) oak", "(B) elm"], ["A. oak B. elm"]])
def test_a_choice_is_stored_as_its_letter(answer, choices):
    spec = make_spec(answer, choices=choices)
    assert spec == CheckerSpec("choice", "B", ("oak", "elm")) == CheckerSpec.from_json(spec.to_json())


def test_options_inside_the_question_are_found():
    spec = make_spec("B", question="Point A. Which structure is shown? Choices: (A) heap (B) stack")
    assert spec.options == ("heap", "stack")
    assert spec.matches("It is a stack.")
    assert split_options("Is (B) left of (C)?") == []


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (" ", {}, "empty"),
        ("?", {}, "no value"),
        ("6 or 7", {}, "hedges"),
        ("Peru or Chile", {"contract": "list"}, "hedges"),
        ("maybe 6", {}, "hedges"),
        ("Cannot be determined", {}, "declines"),
        ("I cannot tell", {"contract": "category"}, "declines"),
        ("unknown", {}, "declines"),
        ("pine", {"choices": ["oak", "elm"]}, "options"),
        ("C", {"choices": ["oak", "elm"]}, "options"),
        ("A or B", {"choices": ["oak", "elm"]}, "options"),
        ("A", {"contract": "choice"}, "options"),
        ("tall", {"contract": "number"}, "number contract"),
        ("5 to 7", {"contract": "number"}, "number contract"),
        ("5", {"contract": "boolean"}, "boolean contract"),
        ("1/0", {}, "no value"),
        ("9^{9^{9^9}}", {}, "no value"),
        ("1" * 1001, {"contract": "number"}, "at most 1000"),
        ("5", {"contract": "assertion"}, "program"),
    ],
)
def test_an_unfit_answer_is_refused_with_its_cause(answer, options, cause):
    with pytest.raises(ContractError, match=cause):
        make_spec(answer, **options)


def test_what_looks_like_a_hedge_or_refusal_may_be_an_answer():
    assert make_spec("cannot be determined", choices=["4", "Cannot be determined"]).answer == "B"
    assert make_spec("65 or older").contract == "category"
    assert make_spec("x = 2 or x = 3").matches("\\boxed{3, 2}")


@pytest.mark.parametrize("answer", ["Sales rise steadily in every region over the whole decade", "It is higher"])
def test_a_sentence_is_free_form_and_has_no_check(answer):
    spec = make_spec(answer)
    assert spec.contract == "free_form"
    with pytest.raises(ContractError, match="SFT only"):
        spec.matches(spec.answer)


@pytest.mark.parametrize(
    ("answer", "question", "stored", "right", "wrong"),
    [
        ("100/3", "Give the mean to 2 decimal places.", "33.33", "100/3", "33.3"),
        ("33.333 cm", "Round your answer to one decimal place.", "33.3 cm", "33.33", "33.4"),
        ("2*sqrt(3)", "Find x to the nearest tenth.", "3.5", "\\sqrt{12}", "3.4"),
        ("13", "Round to the nearest whole number.", "13", "12.5", "12.4"),
        ("1,234", "Answer to the nearest hundred.", "1200", "1234", "1250"),
        ("0.012345", "Give 3 significant figures.", "0.0123", "0.01234", "0.012"),
        ("$4.567", "What is the cost, to the nearest cent?", "$4.57", "4.57", "4.56"),
        ("41.67%", "What share is it, to the nearest percent?", "42%", "5/12", "41%"),
        ("5/12", "What percentage is it, to the nearest percent?", "5/12", "5/12", "0"),
        ("250 cm", "How long is it, to the nearest metre?", "250 cm", "2.5 m", "250.4 cm"),
        ("43,210", "Round to the nearest ten thousand.", "43,210", "43210", "43214"),
        ("12.5", "Round each bar to the nearest ten, then take the mean.", "12.5", "25/2", "10"),
        ("2.5", "Which value is nearest 10?", "2.5", "5/2", "0"),
        ("7.5", "How far is it to the nearest station?", "7.5", "7.5", "8"),
        ("7.25", "How many of the 3 decimals are larger, on average?", "7.25", "7.25", "7.3"),
        ("33.33", "What is the mean?", "33.33", "100/3", "33.3"),
        ("0.3", "What share is red?", "0.3", "1/3", "0.34"),
        ("about 12", "What is the mean?", "12", "12.0", "12.4"),
        ("2.5 million", "What is the total, in millions?", "2.5 million", "2.5", "2.5 billion"),
        ("2.5", "What is the total, in millions?", "2.5", "2.5 million", "25"),
        ("120", "How long is it? Give your answer in cm.", "120", "1.2 m", "120 m"),
    ],
)
def test_the_question_sets_rounding_and_units(answer, question, stored, right, wrong):
    spec = CheckerSpec.from_json(make_spec(answer, question=question).to_json())
    assert spec.answer == stored
    assert spec.matches(stored)
    assert spec.matches(right)
    assert not spec.matches(wrong)


@pytest.mark.parametrize(
    ("question", "ordered"),
    [
        ("Rank the countries by area.", True),
        ("Which are the two largest, from largest to smallest?", True),
        ("Which is the largest and which is the smallest?", True),
        ("Give the winner and runner-up.", True),
        ("Which countries exceed 5%?", False),
        ("Give the two largest, in any order.", False),
    ],
)
def test_the_question_sets_order(question, ordered):
    spec = make_spec("Peru, Chile", question=question)
    assert spec.matches("\\boxed{Peru, Chile}")
    assert spec.matches("\\boxed{Chile, Peru}") != ordered


def test_the_contract_settles_an_ambiguous_answer():
    assert make_spec("2:30", contract="ratio").matches("1:15")
    assert not make_spec("2:30").matches("1:15")
    assert make_spec("2m").matches("2")
    assert not make_spec("2m", contract="expression").matches("2")


def test_an_assertion_spec_takes_any_value_that_its_program_approves():
    program = "answer = len(candidate) == 2 and candidate[0] * candidate[1] == 12"
    spec = CheckerSpec.from_json(make_spec("(3, 4)", program=program).to_json())
    assert spec.contract == "assertion"
    assert spec.matches("So \\boxed{(1/2, 24)}.")
    assert not spec.matches("\\boxed{(3, 5)}")
    assert not spec.matches("\\boxed{twelve}")
    assert not spec.matches("\\boxed{(3, 4) or (2, 7)}")
    with pytest.raises(ContractError, match="True"):
        make_spec("(3, 5)", program=program)


@pytest.mark.parametrize(
    "text",
    [
        "42",
        "not json",
        json.dumps({"contract": "number"}),
        json.dumps({"contract": "guess", "answer": "1"}),
        json.dumps({"contract": "number", "answer": 1}),
        json.dumps({"contract": "number", "answer": "1", "slack": 0.05}),
    ],
)
def test_a_damaged_spec_is_refused(text):
    with pytest.raises(ContractError, match="checker spec"):
        CheckerSpec.from_json(text)

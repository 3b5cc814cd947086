"""The program check: right programs pass, and no number gets round the evidence gate."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verimill.evidence.program import check_program, evaluate
from verimill.evidence.program_facts import fact_value
from verimill.sandbox import ProgramError, to_text
from verimill.schemas.evidence import Fact


def fact(name, value, kind="number", label=None, source="image", **more):
    return Fact(name=name, source=source, kind=kind, label=label or name, value=value, **more)


BARS = [fact("a", "12", label="Spain"), fact("b", "30", label="France"), fact("c", "17.5", label="Peru")]


def outcome(*args, **kwargs):
    return check_program(*args, **kwargs).check.outcome


@pytest.mark.parametrize(
    ("program", "answer", "depends_on"),
    [
        ("answer = b - a", "18", "ab"),
        ("answer = max(a, b, c)", "30", "abc"),
        ("answer = sorted([a, b, c])[1]", "17.5", "abc"),
        ("answer = sum(v > a for v in [b, c])", "2", "abc"),
        ("n = 0\nfor v in (a, b, c):\n    if v < b:\n        n += 1\nanswer = n", "2", "abc"),
        ("answer = (a + b + c) / 3", "19.83", "abc"),
        ("answer = round(a / b * 100, 1)", "40%", "ab"),
        ("answer = a / c", "68.6%", "ac"),
        ("answer = f'{a / c:.1%}'", "68.6%", "ac"),
        ("answer = a / b", "2/5", "ab"),
        ("answer = 180 - a - b", "138°", "ab"),
        ("answer = a * sp.sqrt(3) / 2", "6√3", "a"),
        ("answer = solve(2 * x + a - b, x)", "9", "ab"),
        ("d = {'Spain': a, 'France': b, 'Peru': c}\nanswer = min(d, key=d.get)", "Spain", "abc"),
        ("answer = a + c > b", "no", "abc"),
        ("answer = a == b", "no", "ab"),
        ("answer = 'yes' if a * a + c * c == b * b else 'no'", "no", "abc"),
        ("answer = abs(a * a + c * c - b * b) < 1e-9", "no", "abc"),
        ("a = 12\nb, half = 30, 0.5 * c\nanswer = a + b + half", "50.75", "abc"),
        ("a = a * 1000\nanswer = a + b", "12,030", "ab"),
    ],
)
def test_sound_programs_pass_and_name_every_fact_that_counts(program, answer, depends_on):
    report = check_program(program, BARS, answer)
    assert (report.check.outcome, report.check.detail, "".join(report.depends_on)) == ("passed", "", depends_on)


@pytest.mark.parametrize(
    "program",
    [
        "answer = 42",
        "answer = 12 + 30",
        "answer = a * 0 + 42",
        "answer = a - a + 42",
        "answer = 42 if a == 12 else None",
        "answer = 42 if a == 12 else 0",
        "answer = 42 if a > 0 else 'unknown'",
        "assert a + b == 42\nanswer = 42",
        "if a == 12 and b == 30:\n    answer = 42\nelse:\n    answer = -1",
        "if a + b == 42:\n    answer = 42",
        "total = a + b\nanswer = 42",
        "answer = {12: 42}[a]",
        "answer = 42 if a - a == 1 else 42",
    ],
)
def test_a_constant_fails_even_if_the_question_holds_its_number(program):
    check = check_program(program, BARS, "42", question="What do they add up to? Is it 42?").check
    assert check.outcome == "failed"
    assert "constant" in check.detail


def test_image_facts_that_are_only_for_show_fail():
    facts = [*BARS, fact("price", "5", source="question")]
    assert outcome("answer = price * 2 + 0 * a", facts, "10") == "failed"


@pytest.mark.parametrize("program", ["answer = b", "x = float(b)\nanswer = round(x, 1)", "answer = b + a - a"])
def test_returning_a_fact_is_not_applicable(program):
    report = check_program(program, BARS, "30")
    assert report.check.outcome == "not_applicable"
    assert "b" in report.depends_on
    assert outcome(program, BARS, "31") == "failed"


@pytest.mark.parametrize(
    "program",
    [
        "answer = a + 37",
        "answer = a + 7",
        "answer = a * 24",
        "width = 3\nanswer = a * width",
        "answer = max([a, b, 100])",
        "answer = 180 - a - 60",
        "answer = a + float('37')",
        "answer = a + Fraction(37, 2)",
        "answer = sum([a, b], start=37)",
        "answer = min([a, b], key=lambda v: abs(v - 19))",
        "answer = sum(v > 14 for v in [a, b, c])",
        "answer = solve(sp.sympify('7x + 5') - a)",
        "answer = minutes('9:45') + a",
        "def f(v=37):\n    return v + a\nanswer = f()",
        "if a:\n    b = 31\nanswer = a + b",
        "b = Fraction(31)\nanswer = a + b",
    ],
)
def test_a_number_from_nowhere_fails(program):
    check = check_program(program, BARS, evaluate(program, BARS)).check
    assert check.outcome == "failed"
    assert "no fact" in check.detail


@pytest.mark.parametrize("program", ["b = 31\nanswer = a + b", "a, b = 12, 31\nanswer = a + b"])
def test_overwriting_a_fact_fails(program):
    assert "sets `b` to 31" in check_program(program, BARS, "43").check.detail


@pytest.mark.parametrize("program", ["answer = a + 30", "v = [a, 30.0]\nanswer = sum(v)", "answer = a + int('30')"])
def test_a_retyped_value_makes_its_fact_count(program):
    report = check_program(program, BARS, "42")
    assert (report.check.outcome, report.depends_on) == ("passed", ["a", "b"])


@pytest.mark.parametrize(
    ("program", "question"),
    [
        ("answer = sum(v > 14 for v in [a, b, c])", "How many exceed 14?"),
        ("answer = a * 1.15", "What is it after a rise of 15%?"),
        ("answer = a * 7 + b * 5", "Seven of one and five of the other cost how much?"),
        ("answer = a * 24", "How many hours is that?"),
        ("answer = (5 - 2) * 180 - a - b", "What do the other angles of the pentagon add up to?"),
    ],
)
def test_the_question_accounts_for_numbers(program, question):
    answer = evaluate(program, BARS)
    assert outcome(program, BARS, answer, question=question) == "passed"
    assert outcome(program, BARS, answer) == "failed"


def test_labels_account_for_years():
    facts = [fact("early", "12", label="2010"), fact("late", "30", label="2019")]
    assert outcome("answer = (late - early) / (2019 - 2010)", facts, "2") == "passed"
    assert outcome("answer = (late - early) / 9", facts, "2") == "passed"
    assert outcome("d = {2010: early, 2019: late}\nanswer = max(d, key=d.get)", facts, "2019") == "passed"
    assert outcome("answer = (late - early) / 6", facts, "3") == "failed"


def test_a_value_filed_under_the_wrong_label_fails():
    program = "d = {'France': a, 'Spain': b}\nanswer = max(d, key=d.get)"
    assert "another fact's label" in check_program(program, BARS, "Spain").check.detail


@pytest.mark.parametrize(
    ("answer", "choices", "question", "expected"),
    [
        ("1.46", None, "", "passed"),
        ("1.5", None, "", "passed"),
        ("1.45", None, "", "failed"),
        ("1.47", None, "", "failed"),
        ("1", None, "", "failed"),
        ("1", None, "Round to a whole number.", "passed"),
        ("1.5", None, "Give 2 decimal places.", "failed"),
        ("(B)", ["(A) 1.2", "(B) 1.5"], "", "passed"),
        ("B", ["1.2", "1.5", "2.5"], "", "passed"),
        ("A", ["1.2", "1.5", "2.5"], "", "failed"),
        ("A", ["1", "1.46"], "", "failed"),
        ("A", ["1.46 m", "1.46 km"], "", "failed"),
    ],
)
def test_a_rounded_answer(answer, choices, question, expected):
    assert outcome("answer = c / a", BARS, answer, choices, question) == expected  # 1.4583...


def test_rounding_to_tens():
    assert outcome("answer = a * b + c", BARS, "380", question="Give the answer to the nearest ten.") == "passed"
    assert outcome("answer = a * b + c", BARS, "380") == "failed"


def test_options_that_look_like_letters():
    program = "answer = 'A' if a < b else 'B'"
    assert outcome(program, BARS, "B", ["B", "A"]) == "passed"
    assert outcome(program, BARS, "A", ["B", "A"]) == "failed"


@pytest.mark.parametrize(
    ("facts", "program", "answer"),
    [
        ([fact("v", "3; 5; 5", "list")], "answer = v.count(max(v))", "2"),
        ([fact("v", "red; blue; red", "list")], "answer = v.count('red')", "2"),
        ([fact("p", "1; 2", "point"), fact("q", "(4, 6)", "point")], "answer = math.dist(p, q)", "5"),
        ([fact("p", "3x+5"), fact("q", "(2x+25)°")], "answer = solve(Eq(p + q, 180), x)[0]", "30"),
        ([fact("p", "3x+5", "category"), fact("q", "20")], "answer = solve(sympify(p) - q)[0]", "5"),
        ([fact("t", "9:45 A.M."), fact("u", "1:05 P.M.")], "answer = minutes(u) - minutes(t)", "200"),
        ([fact("r", "true", "relation"), fact("g", "50")], "answer = 180 - g if r else None", "130"),
        ([fact("top", "Peru", "category"), fact("low", "Peru", "category")], "answer = top == low", "yes"),
    ],
)
def test_every_kind_of_fact(facts, program, answer):
    report = check_program(program, facts, answer)
    assert (report.check.detail, report.depends_on) == ("", [each.name for each in facts])


@pytest.mark.parametrize(
    ("kind", "printed", "text"),
    [
        ("number", "1,200", "1200"), ("number", "12%", "12"), ("number", "-$5.50", "-5.5"), ("number", "3/4", "0.75"),
        ("number", "2√3 cm", "3.46410161513775"), ("number", "5 m²", "5"), ("number", "1.2M", "1.2"),
        ("number", "60 km/h", "60"), ("number", "$2.49 per kg", "2.49"), ("number", "≈ 40", "40"),
        ("number", r"$11 \mathrm{~cm}^{2}$", "11"), ("number", r"\frac { 1 } { 4 }", "0.25"),
        ("number", r"4\text{ and }5", r"4\text{ and }5"), ("number", "35 to 44", "35 to 44"),
        ("number", "3x", "3x"), ("number", "3:40 pm", "3:40 pm"), ("number", "3 pm", "3 pm"),
        ("number", "10-19", "10-19"), ("number", "3/4/2020", "3/4/2020"), ("number", "n/a", "n/a"),
        ("list", "1,200; 3", "1200, 3"), ("list", "[1, 2,3]", "1, 2, 3"), ("list", "1,200, 3,400", "1200, 3400"),
        ("list", "(1, 2); (3, 4)", "(1, 2), (3, 4)"), ("list", "3B; 4 red", "3B, 4 red"),
        ("point", "-1; 0.5", "(-1, 0.5)"), ("relation", "False", "no"), ("category", "2019", "2019"),
    ],
)  # fmt: skip
def test_values_are_read_as_printed(kind, printed, text):
    assert to_text(fact_value(fact("v", printed, kind))) == text


def test_faults_are_failures_with_a_cause():
    assert "gives 18, not 19" in check_program("answer = b - a", BARS, "19").check.detail
    assert "never assigns" in check_program("", BARS, "19").check.detail
    assert "two facts" in check_program("answer = a + b", [*BARS, fact("a", "13")], "42").check.detail
    assert outcome("answer = a * 10**400", BARS, "2√3") == "failed"
    with pytest.raises(ProgramError):
        evaluate("answer = None", BARS)


@settings(max_examples=30)
@given(st.lists(st.decimals(1, 10_000, places=1), min_size=2, max_size=8))
def test_a_range_rests_on_every_bar_and_a_slip_fails(numbers):
    facts = [fact(f"v{index}", str(number)) for index, number in enumerate(numbers)]
    names = [each.name for each in facts]
    program = f"bars = [{', '.join(names)}]\nanswer = max(bars) - min(bars)"
    spread = Fraction(max(numbers) - min(numbers))
    report = check_program(program, facts, to_text(spread))
    assert (report.check.outcome, report.depends_on) == ("passed", names)
    assert outcome(program, facts, to_text(spread + Fraction(1, 10))) == "failed"


def test_a_look_up_by_value_depends_on_its_facts():
    program = "bars = {'Spain': a, 'France': b, 'Peru': c}\nanswer = [name for name in bars if bars[name] == wanted][0]"
    facts = [*BARS, fact("wanted", "12", label="12%", source="question")]
    assert outcome(program, facts, "Spain") == "passed"


@pytest.mark.parametrize("printed", ["6.08 x 10^3", "6.08X10³", "6.08 × 10^3"])
def test_a_letter_x_before_a_power_of_ten_is_times(printed):
    assert fact_value(fact("volume", printed)) == 6080

import itertools
import random
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.fuzz_answers import exercise, hostile_texts, random_text
from tests.answers.cases import load_cases
from verimill.answers import check, same

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)
frames = st.sampled_from(
    ["%s", "\\boxed{%s}", "So the answer is $%s$.", "<think>9</think><answer>%s</answer>", "Final answer: **%s**"]
)
X, Y = sympy.symbols("x y")
formulas = st.recursive(
    st.sampled_from([X, Y, sympy.pi, sympy.sqrt(2), sympy.sin(X), sympy.Rational(2, 3), *map(sympy.Integer, (-4, 3))]),
    lambda inner: st.one_of(
        st.builds(lambda a, b: a + b, inner, inner),
        st.builds(lambda a, b: a * b, inner, inner),
        st.builds(lambda a: a**2, inner),
        st.builds(lambda a: a / (X**2 + 1), inner),
    ),
    max_leaves=5,
)


def spellings(thousandths):
    value, decimal = Fraction(thousandths, 1000), Decimal(thousandths).scaleb(-3)
    return [
        f"{decimal:f}",
        f"{decimal:,f}",
        f"{decimal:f}".replace("-", "−"),
        f"{decimal:e}",
        f"{thousandths}/1000",
        f"\\frac{{{value.numerator}}}{{{value.denominator}}}",
        f"{decimal.scaleb(2):f}\\%",
        f"{decimal:f} \\text{{ cm}}",
    ]


@seeded
@given(st.integers(-(10**9), 10**9), st.sampled_from([-1000, -1, 1, 10]), frames)
def test_every_spelling_of_a_number_matches_it_and_no_neighbour(thousandths, step, frame):
    for text in spellings(thousandths):
        assert check(frame % text, spellings(thousandths)[0])
        assert not check(frame % text, spellings(thousandths + step)[0])


@seeded
@given(formulas, frames)
def test_sympy_rewritings_match_and_perturbed_formulas_do_not(formula, frame):
    for text in (sympy.latex(sympy.expand(formula)), str(sympy.together(formula))):
        assert check(frame % text, str(formula))
        assert not check(frame % text, str(formula + sympy.Rational(1, 7)))
        assert not check(frame % text, str(formula + X * Y))


@seeded
@given(st.lists(st.integers(-99, 99), min_size=2, max_size=6, unique=True), st.data())
def test_sets_ignore_order_and_tuples_keep_it(items, data):
    shuffled = data.draw(st.permutations(items))
    ours, theirs = (", ".join(map(str, numbers)) for numbers in (shuffled, items))
    assert check(f"\\{{{ours}\\}}", f"{{{theirs}}}")
    assert not check(f"\\{{{ours}, 100\\}}", f"{{{theirs}}}")
    assert check(f"({ours})", f"({theirs})") == (shuffled == items)


def test_small_ratios_and_spans_are_never_taken_for_times():
    for a, b in itertools.product(range(1, 26), repeat=2):
        assert check(f"{a} to {b}", f"{100 * a}:{100 * b}")
        assert check(f"{a} to {b}", f"{a}-{b}")


def test_no_response_matches_two_options():
    rng, options = random.Random(1), ["1", "2 cm", "no", "oak"]
    for _ in range(1500):
        response = random_text(rng)
        assert sum(check(response, letter, options) for letter in "ABCD") <= 1, response


@pytest.mark.parametrize("golds", [["3", "4", "5"], ["Peru", "Chile", "Cuba"], ["yes", "no"]])
def test_no_wording_matches_two_golds(golds):
    words = "is are has in at of the or and but so not if wait Actually, this highest answer , . ; : - ( )"
    pieces = [*words.split(), "\n", *golds * 3, *(f"\\boxed{{{gold}}}" for gold in golds), "The answer is"]
    rng = random.Random(2)
    for _ in range(4000):
        response = " ".join(rng.choices(pieces, k=rng.randint(2, 9)))
        assert sum(check(response, gold) for gold in golds) <= 1, response


def test_same_is_symmetric_and_every_gold_matches_itself():
    for case in load_cases():
        assert same(case.response, case.gold, case.choices) == same(case.gold, case.response, case.choices), case
        assert check(f"\\boxed{{{case.gold}}}", case.gold, case.choices), case


def test_hostile_text_raises_nothing():
    rng = random.Random(7)
    for text in itertools.islice(hostile_texts(rng), 1000):
        exercise(text, rng)


@pytest.mark.parametrize(
    "content",
    ["(" * 5000 + "7" + ")" * 5000, "(" * 400 + "7" + ")" * 400, "\\sqrt{" * 120 + "7" + "}" * 120, "9^" * 400 + "9"],
    ids=["too long", "brackets", "roots", "tower"],
)
def test_text_past_the_limits_is_no_match(content):
    assert not check(f"\\boxed{{{content}}}", "7")


def test_the_answer_at_the_end_of_a_huge_response_counts():
    assert check("Let us count the bars again. " * 200_000 + "\\boxed{7}", "7")
    assert not check("<think>" + "Let us count the bars again. " * 200_000 + "\\boxed{7}", "7")


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.strip()


def test_common_checks_load_no_library():
    code = r"""
import sys
before = set(sys.modules)
from verimill.answers import check, make_spec, reward
assert check("It is 3/4.", "75%") and check("(B)", "elm", ["oak", "elm"]) and check("5 cm", "5 centimetres")
assert reward("\\boxed{(x+1)^2}", make_spec("x^2+2x+1")) == 1
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert run_python(code) == "verimill"


def test_verdicts_hold_when_threads_race_to_load_the_libraries():
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
from verimill.answers import check
sys.setswitchinterval(1e-5)
pairs = [p for n in range(2, 80) for p in [(f"sqrt({4 * n})*pi", f"2*pi*sqrt({n})"), (f"{n} km", f"{n}000 m")]]
with ThreadPoolExecutor(16) as pool:
    print(all(pool.map(lambda pair: check(*pair), pairs)))
"""
    assert run_python(code) == "True"

import math
from contextlib import suppress
from fractions import Fraction as F

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verimill.sandbox import run_program
from verimill.sandbox.notation import parse_math


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,200", 1200), ("1 200 000", 1_200_000), ("1,23,456", 123_456), ("12,5", F(25, 2)), ("0,125", F(1, 8)),
        ("−0.10", F(-1, 10)), ("3/4", F(3, 4)), ("1 1/2", F(3, 2)), ("-1½", F(-3, 2)), (r"2\frac{1}{4}", F(9, 4)),
        ("007", 7), ("3×10^4", 30_000), ("1.5e-2", F(3, 200)), ("2³", 8), (r"45^\circ", 45), ("3/100", F(3, 100)),
    ],
)  # fmt: skip
def test_rational_numbers_are_exact(text, number):
    assert parse_math(text) == number
    assert not isinstance(parse_math(text), float)


@pytest.mark.parametrize(
    ("text", "number"),
    [("2√3", 12**0.5), ("√3/2", 0.75**0.5), (r"\frac{5\sqrt{2}}{2}", 12.5**0.5), ("3π", 3 * math.pi)],
)
def test_roots_and_pi(text, number):
    assert parse_math(text) == pytest.approx(number)


@pytest.mark.parametrize(("text", "at_two"), [("3x+5", 11), ("(2x − 1)°", 3), ("x²/4", 1), ("2(x+1)x", 12)])
def test_algebraic_labels(text, at_two):
    assert run_program("answer = label.subs(x, 2)", {"label": parse_math(text)}) == at_two


@pytest.mark.parametrize("text", ["", "3:40", "1/0", "√-1", "(-8)^0.5", "9^9^9", "1 2", "1.2.3", "()", "f.__doc__"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError):
        parse_math(text)


@given(st.text("0123456789 .,/^()√πxe-+*=<{}\\½²", max_size=14))
def test_any_text_is_read_or_refused(text):
    with suppress(ValueError):
        assert parse_math(text) == parse_math(f" {text} ")

"""Programs as models write them."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verimill.sandbox import ProgramError, run_program, to_text
from verimill.sandbox.notation import parse_math

FACTS = {"a": 12, "b": F(5, 2), "xs": [3, F(1, 2), 7], "label": parse_math("3x+5"), "start": "9:45 A.M.", "max": 9}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("answer = 0.3 - 0.1 == 0.2", True),
        ("answer = 0.3 - 0.1 < 0.2", False),
        ("answer = 1 / 3 * 3", 1),
        ("answer = sum([1 / 3] * 3) + sum(x / 7 for x in xs)", F(5, 2)),
        ("answer = round(b), round(-b), round(2.675, 2), round(1250, -2)", (3, -3, F(268, 100), 1300)),
        ("answer = -7.5 // 2, -7.5 % 2, divmod(b, 2), int(-b), 2 ** -2", (-4, F(1, 2), (1, F(1, 2)), -2, F(1, 4))),
        ("answer = 1.1 ** 2, 27 ** (1 / 3), (4 / 9) ** 0.5, pow(b, 2)", (F(121, 100), 3, F(2, 3), F(25, 4))),
        ("answer = sorted([(1 / 3, 'p'), (0.3, 'q')]), abs(-1 / 3) * 3", ([(F(3, 10), "q"), (F(1, 3), "p")], 1)),
        ("d = {'p': a / 5, 'q': b}\nanswer = max(d, key=d.get), min(d.values()), max", ("q", F(12, 5), 9)),
        ("answer = len({0.1 + 0.2, 0.3}), 0.5 in xs, xs.index(1 / 2), xs[4 / 2]", (1, True, 1, 7)),
        ("answer = f'{b / 4:.2f} {a / 8} {a / 36} {1 / 8:.0%} {a * 100:,}'", "0.63 1.5 1/3 13% 1,200"),
        ("answer = '{:.1f} %.2f'.format(b) % b + str(b) + format(b, '.0f')", "2.5 2.502.53"),
        ("total = 0\nfor x in xs:\n    total += x / 3\nanswer = total", F(7, 2)),
        ("c = {'k': 0.1}\nc['k'] += 0.2\nanswer = c", {"k": F(3, 10)}),
        ("def area(r: float) -> float:\n    return r * r / 2\nanswer: float = area(b)\nprint(answer)", F(25, 8)),
        ("n = 0\ndef bump():\n    global n\n    n += 1\nbump()\nanswer = n", 1),
        ("answer = next(x for x in xs if x > 3), next((x for x in xs if x > 9), None)", (7, None)),
        ("answer = float('1,200') + float(b) + int('7'), isinstance(b, (int, float))", (F(2419, 2), True)),
        ("best = float('inf')\nfor x in xs:\n    best = min(best, x)\nanswer = best", F(1, 2)),
        ("answer = sorted(['10', '9.5'], key=float), sorted('bA', key=str.lower)", (["9.5", "10"], ["A", "b"])),
        ("answer = sum(map(int, '1 2'.split())), list(map(str, xs))", (3, ["3", "0.5", "7"])),
        ("answer = (a / 4).is_integer(), b.is_integer(), 1 < b <= 2.5", (True, False, True)),
        ("try:\n    answer = a / 0\nexcept ZeroDivisionError:\n    answer = 'none'", "none"),
        ("from fractions import Fraction\nr = Fraction(a, 16)\nanswer = f'{r.numerator}:{r.denominator}'", "3:4"),
        ("import fractions\nanswer = fractions.Fraction('0.333333').limit_denominator(100)", F(1, 3)),
        ("from decimal import *\nanswer = Decimal(str(b / 4)).quantize(Decimal('0.01'), ROUND_HALF_UP)", F(63, 100)),
        ("import math\nanswer = math.sqrt(2) ** 2, math.sin(math.radians(30)), math.cos(math.pi / 2)", (2, 0.5, 0)),
        ("from math import *\nanswer = degrees(atan(1)), hypot(a, 5), log(1000, 10), ceil(b)", (45, 13, 3, 3)),
        ("answer = math.floor(0.3 / 0.1), math.comb(a, 2), math.isclose(b, 2.5), sqrt(6.25)", (3, 66, True, 2.5)),
        ("answer = math.sqrt(8) == 2 * math.sqrt(2), math.sqrt(3) * a / math.sqrt(3)", (True, 12)),
        ("import statistics as s\nanswer = s.mean(xs), s.median([1, b]), s.mode([1, 1, 2])", (3.5, 1.75, 1)),
        ("from itertools import combinations\nanswer = sum(p + q > 4 for p, q in combinations(xs, 2))", 2),
        ("import itertools\nanswer = list(itertools.accumulate([1 / 3] * 3))[-1]", 1),
        ("from collections import Counter\nanswer = Counter([b, 2.5, 1]).most_common(1)", [(F(5, 2), 2)]),
        ("from datetime import date, timedelta\nanswer = date(2020, 2, 20) + timedelta(days=a)", "2020-03-03"),
        ("import heapq\nh = [b]\nheapq.heappush(h, 1 / 3)\nanswer = heapq.heappop(h), h[0]", (F(1, 3), F(5, 2))),
        ("import datetime as d\nanswer = d.timedelta(hours=b).total_seconds() / 60", 150),
        ("answer = '1:05 pm' - start, clock(minutes(start) + 150)", (200, "12:15 PM")),
        ("```python\n  answer = a\n```", 12),
        ("h = a / 2\\nanswer = h", 6),
    ],
)
def test_ordinary_python_is_exact(code, expected):
    assert run_program(code, FACTS) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import sympy as sp\nx = sp.symbols('x')\nanswer = sp.solve(sp.Eq(2 * x + b, a), x)[0]", "4.75"),
        (
            "from sympy import *\nx, y = symbols('x y')\ns = solve([x + y - a, x - y - b], [x, y])\nanswer = s[y]",
            "4.75",
        ),
        ("x = sp.Symbol('x', positive=True)\nanswer = sp.solve(x**2 - 144, x, dict=True)[0][x]", "12"),
        ("x = sp.Symbol('x')\nanswer = [r for r in sp.solve(x**3 - 8) if r.is_real and r > 0]", "2"),
        ("answer = label.subs(x, solve(Eq(label, 180 - label), x)[0])", "90"),
        ("from sympy.abc import x\nanswer = sp.solve(sp.sympify('2x + 3') - sp.S('x/2') - a, x)", "6"),
        ("answer = sp.solve('2*x - 7', 'x')", "3.5"),
        ("answer = sp.simplify(sp.sqrt(a) * sp.tan(sp.pi / 3) + sp.Rational(1, 2) + sp.S.Half)", "7"),
        ("answer = float(sp.N(sp.deg(sp.asin(sp.S(1) / 2)).evalf(), 5))", "30"),
        ("r = sp.symbols('r')\nanswer = sp.simplify(b * sp.pi * r**3 / r)", "5*pi*r^2/2"),
        ("answer = round(float(sp.solve(sp.Eq(sp.tan(sp.rad(37)), x / a), x)[0]), 2)", "9.04"),
        ("answer = sp.expand((x + b) ** 2), sp.diff(x**3, x).subs({x: 2})", "(x^2 + 5*x + 25/4, 12)"),
        ("answer = sp.integrate(x**2, (x, 0, a))", "576"),
        ("answer = sp.Eq(y, b * x + a)", "y = 5*x/2 + 12"),
        ("answer = sp.solve(x**2 < 4, x)", "(-2, 2)"),
        ("answer = list(sp.solveset(x**2 - 4, x, domain=sp.S.Reals))", "-2, 2"),
        ("answer = (x + 1) ** 2 == x**2 + 2 * x + 1, f'{x + x}', int(x - x + 3)", "(yes, 2*x, 3)"),
        ("answer = sp.Triangle(sp.Point(0, 0), sp.Point(a, 0), sp.Point(0, b)).area", "15"),
        ("answer = sp.Matrix([[1, 2], [b, a]]).det()", "7"),
    ],
)
def test_sympy_as_models_write_it(code, expected):
    assert to_text(run_program(code, FACTS)) == expected


def test_irrational_results_are_floats():
    assert run_program("answer = sp.sqrt(a) * sp.pi", FACTS) == pytest.approx(math.sqrt(12) * math.pi, rel=1e-14)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("answer = a +", "not valid Python"),
        ("result = a", "never assigns"),
        ("answer = a + missing", "`missing` is neither a fact"),
        ("answer = a * E", "`E` is neither a fact"),
        ("answer = a / (b - 2.5)", "ZeroDivisionError"),
        ("answer = math.tan(math.pi / 2)", "ZeroDivisionError"),
        ("answer = np.array(xs)", "numpy.array is not available"),
        ("answer = lambda: 1", "must be a number"),
    ],
)
def test_a_broken_program_names_its_fault(code, cause):
    with pytest.raises(ProgramError, match=cause):
        run_program(code, FACTS)


@settings(max_examples=60)
@given(st.lists(st.fractions(-1000, 1000, max_denominator=1000).filter(bool), min_size=3, max_size=3))
def test_arithmetic_agrees_with_fractions(numbers):
    p, q, r = numbers
    code = "answer = [p / q - r * p + q, -p % r, p // q, abs(p) ** -3, p < q, max(p, q) / r, sorted([p, q, r])]"
    expected = [p / q - r * p + q, -p % r, p // q, abs(p) ** -3, p < q, max(p, q) / r, sorted(numbers)]
    assert run_program(code, {"p": p, "q": q, "r": r}) == expected


def test_threads_get_their_own_results():
    def run(n):
        return run_program("answer = solve(3 * x - n)[0]" if n % 4 == 0 else "answer = n / 3", {"n": n})

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(80))) == [F(n, 3) for n in range(80)]


def test_one_program_leaves_nothing_for_the_next():
    assert run_program("x = Symbol('x', positive=True)\nanswer = solve(x**2 - 9)", {}) == [3]
    assert run_program("answer = solve(x**2 - 9)", {}) == [-3, 3]


@pytest.mark.parametrize(
    ("value", "text"),
    [(F(-1, 8), "-0.125"), (F(1, 3), "1/3"), (1e-7, "0.0000001"), (False, "no"), ([1, (2, 3)], "1, (2, 3)")],
)
def test_values_are_worded_as_answers(value, text):
    assert to_text(value) == text

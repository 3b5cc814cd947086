"""The names that a program may use, beyond its own variables."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILTINS = _words("""
    abs all any bin bool chr dict enumerate filter format frozenset iter len list map max min ord range
    repr reversed set sorted tuple type zip
    ArithmeticError AssertionError Exception IndexError KeyError StopIteration TypeError ValueError
    ZeroDivisionError
""")
# Monty's own modules. None of them reaches a file, the network, the time or chance.
NATIVE_MODULES = _words("bisect collections copy datetime functools itertools json re typing")
REPLACED = _words("accumulate timedelta")  # of those modules, but the library has versions that take fractions
# These all lead to the one table in guest/library.py.
LIBRARY_MODULES = _words("decimal fractions heapq math numpy operator statistics sympy")
USUAL_IMPORTS = {"sp": "sympy", "np": "numpy"} | {name: name for name in NATIVE_MODULES | LIBRARY_MODULES}
SYNONYMS = {
    "Rational": "Fraction", "Decimal": "Fraction", "Integer": "Fraction", "Float": "Fraction",
    "S": "sympify", "parse_expr": "sympify", "E": "e", "oo": "inf", "ln": "log", "ceiling": "ceil",
    "rad": "radians", "deg": "degrees", "deg2rad": "radians", "rad2deg": "degrees", "binomial": "comb",
    "fsum": "sum", "fabs": "Abs", "fmean": "mean", "arcsin": "asin", "arccos": "acos", "arctan": "atan",
}  # fmt: skip

# What the algebra process will call. Each takes and returns mathematics only: none prints, plots or parses.
SIMPLIFIERS = _words("N apart cancel collect expand factor radsimp simplify together trigsimp")
SYMPY_FUNCTIONS = SIMPLIFIERS | _words("""
    solve solveset linsolve nonlinsolve nsolve roots real_roots reduce_inequalities solve_univariate_inequality
    diff integrate limit summation interpolate maximum minimum isprime factorint divisors primefactors re im
    Lt Le Gt Ge Ne And Or Not Interval Union Intersection Piecewise Poly Matrix
    Point Point2D Point3D Line Line2D Segment Segment2D Circle Triangle Polygon
""")
SYMPY_ATTRIBUTES = _words("""
    numerator denominator p q is_real is_number is_rational is_integer is_Integer is_positive is_negative
    is_nonnegative free_symbols lhs rhs args start end inf sup measure T
    x y z area perimeter length slope midpoint centroid radius center circumference
""")
NUMBER_METHODS = _words("limit_denominator as_integer_ratio quantize round is_integer equals sqrt")
SYMPY_METHODS = _words("""
    subs evalf n simplify expand factor doit diff coeff all_coeffs as_numer_denom det inv dot cross norm
    distance angle_between
""")

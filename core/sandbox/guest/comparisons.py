"""Comparisons, with a record of how far each test of equality missed.

No small change of a fact makes `a*a + b*b == c*c` come true, and no rounded answer satisfies it exactly.
The host tells both from the gaps, then runs the program again with chosen tests granted.
"""

import json
import math
from typing import Any

from verimill.sandbox.guest.arithmetic import NOISE, rational, real, sub
from verimill.sandbox.guest.symbols import ASSUMPTIONS, Expr, ask, dump, finite, load, number, shown

GAPS: dict[str, float] = {}  # by "site.visit"
VISITS: dict[int, int] = {}
GRANTED: list[str] = []
MAX_VISITS = 20


def granted(site: int, a: Any, b: Any) -> bool:
    visit = VISITS.get(site, 0)
    if visit >= MAX_VISITS or not (finite(a) and finite(b)) or max(abs(a), abs(b)) > 1e100:
        return False
    VISITS[site] = visit + 1
    GAPS[f"{site}.{visit}"] = float(sub(a, b))
    return f"{site}.{visit}" in GRANTED


def equal(site: int, a: Any, b: Any) -> bool:
    if isinstance(a, Expr) or isinstance(b, Expr):
        return a == b or (a is not None and b is not None and ask("equal", a, b))
    if not real(a, b):
        return bool(a == b)
    return granted(site, a, b) or (a == b if rational(a, b) else math.isclose(a, b, rel_tol=100 * NOISE))


def close(site: int, a: Any, b: Any, rel_tol: Any = 1e-9, abs_tol: Any = 0) -> bool:
    a, b = number(a), number(b)
    return granted(site, a, b) or math.isclose(a, b, rel_tol=float(rel_tol), abs_tol=float(abs_tol))


def within(site: int, gap: Any, head: str, tolerance: Any) -> Any:
    """`abs(gap) < tolerance`, the usual way to write an equality."""
    return granted(site, gap, 0) or ordered(abs(gap), head, tolerance)


def ordered(a: Any, head: str, b: Any) -> Any:
    if isinstance(a, Expr) or isinstance(b, Expr):
        return ask(head, a, b)
    if head == "Lt":
        return a < b
    if head == "Le":
        return a <= b
    return a > b if head == "Gt" else a >= b


def run(program: Any, request: str) -> str:
    values, grants = json.loads(request)
    GAPS.clear()
    VISITS.clear()
    ASSUMPTIONS.clear()
    GRANTED.clear()
    GRANTED.extend(grants)
    result = program(*[load(value) for value in values])
    return json.dumps([dump(result, shown), GAPS])

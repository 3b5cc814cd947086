"""The process that runs sympy: one JSON request a line in, one reply a line out.

Trees become sympy objects through a fixed table of constructors. Text is refused as an argument, because
sympy would hand it to eval. The process ends when its input closes, so it cannot outlive its parent for
longer than one request, which the kernel cuts off.
"""

import json
import math
import operator
import resource
import signal
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy

from verimill.sandbox.host import ALGEBRA_SECONDS
from verimill.sandbox.values import MAX_MESSAGE
from verimill.sandbox.vocabulary import NUMBER_METHODS, SYMPY_ATTRIBUTES, SYMPY_FUNCTIONS, SYMPY_METHODS

MAX_MEMORY = 1 << 30
_NODES = """Add Mul Pow Eq Equality Unequality StrictLessThan LessThan StrictGreaterThan GreaterThan Abs Max Min
    sqrt cbrt sin cos tan cot asin acos atan atan2 exp log floor ceiling sign"""
_CONSTANTS = {"I": sympy.I, "Pi": sympy.pi, "Exp1": sympy.E, "Reals": sympy.S.Reals}


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, sympy.Expr) and isinstance(b, sympy.Expr):
        return bool(sympy.simplify(a - b) == 0)
    return bool(a == b)


def _text(value: Any) -> str:
    if isinstance(value, sympy.Equality):
        return f"{_text(value.lhs)} = {_text(value.rhs)}"
    if isinstance(value, sympy.And) and len(value.free_symbols) == 1:
        value = value.as_set()
    if isinstance(value, sympy.Interval):
        return f"{'[('[bool(value.left_open)]}{value.start}, {value.end}{'])'[bool(value.right_open)]}"
    if isinstance(value, sympy.Point):
        value = value.args
    return str(value).replace("**", "^")


_HEADS: dict[str, Any] = {name: getattr(sympy, name) for name in SYMPY_FUNCTIONS | set(_NODES.split())} | {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv,
    "pow": operator.pow, "item": operator.getitem, "equal": _equal, "text": _text, "value": lambda x: x,
    "Rational": sympy.Rational, "dict": lambda *pairs: dict(pairs),
    "list": lambda *items: list(items), "tuple": lambda *items: items, "set": lambda *items: set(items),
}  # fmt: skip


def _closed_form(x: float) -> Any:
    """The sandbox computes roots and multiples of pi as floats. Algebra is better done on their exact forms."""
    if math.isinf(x):
        return sympy.oo if x > 0 else -sympy.oo
    forms: tuple[tuple[float, Callable[[Any], Any]], ...] = (
        (x, lambda r: r),
        (x / math.pi, lambda r: r * sympy.pi),
        (x * math.pi, lambda r: r / sympy.pi),
        (x / math.e, lambda r: r * sympy.E),
        (x * x, lambda r: sympy.sqrt(r) * (1 if x > 0 else -1)),
    )
    for plain, restore in forms:
        near = Fraction(plain).limit_denominator(3600)
        if abs(near - plain) <= 1e-14 * abs(plain):
            return restore(sympy.Rational(near.numerator, near.denominator))
    return sympy.Float(x)


def _build(tree: Any, assumptions: dict[str, Any], options: dict[str, Any] | None = None) -> Any:
    if tree is None or isinstance(tree, bool):
        return tree
    if isinstance(tree, int | float):
        return sympy.Integer(tree) if isinstance(tree, int) else _closed_form(tree)
    if not isinstance(tree, list):
        raise TypeError("sympy is never given text")
    head, *rest = tree
    if head == "Symbol":
        if not rest[0].isidentifier():
            raise ValueError("a symbol's name must be one word")
        return sympy.Symbol(rest[0], **{key: bool(on) for key, on in assumptions.get(rest[0], {}).items()})
    if head in _CONSTANTS:
        return _CONSTANTS[head]
    arguments = [_build(argument, assumptions) for argument in rest]
    if any(isinstance(argument, str) for argument in arguments):
        raise TypeError("sympy is never given text")
    settings = {name: _build(value, assumptions) for name, value in (options or {}).items()}
    if any(isinstance(setting, str) for setting in settings.values()):
        raise TypeError("sympy is never given text")
    if head in _HEADS:
        return _HEADS[head](*arguments, **settings)
    if head[0] != "." or head[1:] not in SYMPY_ATTRIBUTES | SYMPY_METHODS | NUMBER_METHODS:
        raise ValueError(f"sympy's {head} is not available")
    member = getattr(arguments[0], head[1:])
    return member if head[1:] in SYMPY_ATTRIBUTES else member(*arguments[1:], **settings)


def _tree(value: Any, nested: bool = False) -> Any:
    """Inside an expression, roots and pi keep their form. On their own they become floats."""
    if value is None or isinstance(value, int | float | str):
        return value
    if value is sympy.true or value is sympy.false:
        return bool(value)
    if isinstance(value, dict):
        return ["dict", *map(_tree, value.items())]
    if isinstance(value, sympy.MatrixBase):
        return ["Matrix", _tree(value.tolist(), True)]
    if isinstance(value, tuple | sympy.Tuple | sympy.functions.elementary.piecewise.ExprCondPair):
        return ["tuple", *(_tree(item, nested) for item in value)]
    if isinstance(value, list | set | sympy.FiniteSet) or value is sympy.EmptySet:
        return ["list", *(_tree(item, nested) for item in value)]
    if value.is_Rational:
        return ["Rational", value.p, value.q]
    if value.is_Symbol:
        return ["Symbol", value.name]
    if isinstance(value, sympy.Expr) and value.is_number and (value.is_Number or not nested):
        approximate = value.evalf(20, chop=1e-18 if value.has(sympy.I) else False)
        if approximate.is_extended_real:
            return float(approximate)
    if value is sympy.I:
        return ["I"]
    return [type(value).__name__, *(_tree(argument, True) for argument in value.args)]


def _reply(line: str) -> str:
    try:
        tree, options, assumptions = json.loads(line)
        reply = json.dumps(_tree(_build(tree, assumptions, options)))
    except Exception as error:  # sympy raises all kinds, and each is the program's fault
        return "!" + json.dumps(f"{type(error).__name__}: {error}"[:200])
    return reply if len(reply) <= MAX_MESSAGE else '!"the result is too large"'


def main() -> None:
    if sys.platform == "linux":  # macOS does not enforce it; the time limit bounds memory there
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    print("ready", flush=True)
    for line in sys.stdin:
        # Left to its default action, the signal ends the process even inside one long multiplication.
        signal.setitimer(signal.ITIMER_PROF, ALGEBRA_SECONDS)
        start = time.process_time()
        reply = _reply(line)
        print(time.process_time() - start, reply, flush=True)


if __name__ == "__main__":
    main()

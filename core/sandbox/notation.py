"""Reads mathematics as it is printed ("1,200", "2√3", "3x+5") by walking a syntax tree. Nothing is run."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from verimill.sandbox.values import Number, Symbolic, encode

MAX_LENGTH = 300
MAX_BITS = 4000

_FUNCTIONS: dict[str, Callable[..., float]] = {
    "sqrt": math.sqrt, "sin": math.sin, "cos": math.cos, "tan": math.tan,
    "log": math.log, "exp": math.exp, "Abs": abs,
}  # fmt: skip
_OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("add", operator.add), ast.Sub: ("sub", operator.sub), ast.Mult: ("mul", operator.mul),
    ast.Div: ("div", operator.truediv), ast.Pow: ("pow", operator.pow),
}  # fmt: skip
_RELATIONS: dict[type, str] = {ast.Eq: "Eq", ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge"}
_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "⁄": "/", "π": " pi ", "√": " sqrt ", "^": "**"}
    | {"{": "(", "}": ")", "≤": "<=", "≥": ">=", "\\": " ", "$": "", "°": ""}
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\s*([{}])\s*", r"\1"),
        (r"\\left|\\right|\^\{?\\circ\}?|\\[,!;]", ""),
        (r"\\cdot|\\times|(?<=\d)\s*[xX]\s*(?=10\s*(?:\^|\*\*|[⁻⁰¹²³⁴-⁹]))", "*"),
        (r"(\d)\s*(?=\\[dt]?frac\{\d+\}\{\d+\}$)", r"\1 "),
        (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}$", r"\1/\2"),
        (r"\\[dt]?frac\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}", r"((\1)/(\2))"),
        (r"(\d)(?=[¼-¾⅐-⅞])", r"\1 "),
        (r"[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)"),
        (r"(?<![\d.,])[1-9]\d{0,2}(?:[,'\s]\d{3})+(?![\d/])|(?<![\d.,])\d{1,2}(?:,\d\d)+,\d{3}", None),
        (r"(?<=\d),(?=\d+$)", "."),
    ]
]
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
    r"|(?P<function>sqrt|sin|cos|tan|log|ln|exp|[aA]bs)"
    r"|(?P<name>pi|theta|alpha|beta|[^\W\d_](?:_\w+)?)"
    r"|(?P<sign>\*\*|[<>=]=|[-+*/()<>=])|(?P<other>\S)"
)


def parse_math(text: str) -> Number | Symbolic:
    """Raises ValueError for anything but a number, an expression or one relation."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an expression is longer than {MAX_LENGTH} characters")
    try:
        source, numbers = _as_python(text)
        value = _read(ast.parse(source, mode="eval").body, numbers)
    except (SyntaxError, ArithmeticError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"cannot read {text!r} as mathematics") from error
    if isinstance(value, list):
        return Symbolic(value, text)
    if isinstance(value, Fraction):
        return value.numerator if value.denominator == 1 else value
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError(f"{text!r} is not a real number")
    return value


def _as_python(text: str) -> tuple[str, list[Fraction]]:
    """Python syntax with each product spelled out. A number is its index in the list, so it stays exact."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(_digits if replacement is None else replacement, text.strip())
    if re.search(r"\\(?!sqrt|pi|sin|cos|tan|log|ln|theta|alpha|beta)[a-z]", text):
        raise SyntaxError("a LaTeX command that is not arithmetic")
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = re.sub(r"(?<![\d.])(\d+) +(\d+/\d+)", r"(\1+\2)", text)
    if re.search(r"\d\s+\d", text):
        raise SyntaxError("two numbers in a row")
    parts: list[str] = []
    numbers: list[Fraction] = []
    previous = ""
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup or "", match[0]
        if kind == "other" or previous == kind == "number":
            raise SyntaxError(token)
        if (kind != "sign" or token == "(") and previous in ("number", "name", ")"):
            parts.append("*")
        if kind == "number":
            numbers.append(Fraction(token))
            token = str(len(numbers) - 1)
        token = {"=": "==", "ln": "log", "abs": "Abs"}.get(token, token)
        parts.append(f"({token})" if previous == "function" and kind != "sign" else token)
        previous = token if kind == "sign" else kind
    return " ".join(parts), numbers


def _digits(match: re.Match[str]) -> str:
    return re.sub(r"\D", "", match[0])


def _read(node: ast.expr, numbers: list[Fraction]) -> Any:
    """A number where the node holds no unknown, else a tree."""
    match node:
        case ast.Constant(int(index)):
            return numbers[index]
        case ast.Name(name) if name not in _FUNCTIONS:
            return math.pi if name == "pi" else ["Symbol", name]
        case ast.UnaryOp(sign, operand):
            factor = Fraction(-1 if isinstance(sign, ast.USub) else 1)
            return _apply("mul", operator.mul, factor, _read(operand, numbers))
        case ast.BinOp(left, sign, right):
            return _apply(*_OPERATORS[type(sign)], _read(left, numbers), _read(right, numbers))
        case ast.Call(ast.Name(name), [argument]):
            return _apply(name, _FUNCTIONS[name], _read(argument, numbers))
        case ast.Compare(left, [relation], [right]):
            return [_RELATIONS[type(relation)], *(_tree(_read(side, numbers)) for side in (left, right))]
    raise SyntaxError(type(node).__name__)


def _apply(head: str, function: Callable[..., Any], *operands: Any) -> Any:
    if any(isinstance(operand, list) for operand in operands):
        return [head, *map(_tree, operands)]
    if head == "pow" and isinstance(base := operands[0], Fraction):
        bits = base.numerator.bit_length() + base.denominator.bit_length()
        if bits * abs(operands[1]) > MAX_BITS:
            raise OverflowError("the power is too large")
    return function(*operands)


def _tree(value: Any) -> Any:
    return value if isinstance(value, list) else encode(value)

"""Finds what a program knows without being told by a fact.

Only facts are checked against the image, so a reading typed straight into the program would go unchecked.
Each number in the source must be a fact's value (the answer then rests on that fact), be given by the
question, or be a constant that is usual in its place.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Literal

from verimill.evidence.program_constants import COEFFICIENTS, is_conversion, known_from
from verimill.evidence.program_facts import leaves
from verimill.evidence.quotes import equal_numbers, numbers_in
from verimill.sandbox.values import Number, is_number, size
from verimill.schemas.evidence import Fact

# structure: an index, exponent, precision or search range. factor: multiplies. divisor: divides. term: is added.
# bound: is compared with. key: names an entry. item: is listed. value: stands alone, as a reading would.
Role = Literal["structure", "factor", "divisor", "term", "bound", "key", "item", "value"]

_STRUCTURAL_CALLS = {"range", "print", "evalf", "n", "limit_denominator", "quantize", "most_common", "replace", "split"}
_STRUCTURAL_AFTER_FIRST = {
    "round", "pow", "N", "combinations", "permutations", "combinations_with_replacement", "enumerate",
    "comb", "binomial", "perm", "diff", "coeff", "log", "nsolve",
}  # fmt: skip
_NUMBER_CALLS = {"Fraction", "Rational", "Decimal", "Integer", "Float", "float", "int", "S"}
_TEXT_CALLS = _NUMBER_CALLS | {"sympify", "parse_expr", "minutes", "strptime", "Eq", "solve", "simplify"}


def literal(node: ast.expr) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.List(items) | ast.Tuple(items):
            found = [literal(item) for item in items]
            return None if None in found else found
    return None


def exact(value: object) -> object:
    return Fraction(repr(value)) if isinstance(value, float) and abs(value) < float("inf") else value


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _numbers(node: ast.AST, role: Role = "value") -> Iterator[tuple[Number, Role]]:
    """The size of each number written in the source, with what it does there."""
    match node:
        case ast.Constant(str(text)):
            if re.fullmatch(r"(?i)[-$\d.,:/% ]+(?:[ap]\.?m\.?)?", text):
                yield from _digits(text, role)
        case ast.Constant(value):
            if is_number(number := exact(value)):
                yield number, role
        case ast.Call(_, [ast.Constant(str(text)), *rest]) if _callee(node) in _TEXT_CALLS:
            yield from _numbers(ast.Tuple(rest), role)
            yield from _digits(text, role if role == "structure" or _callee(node) in _NUMBER_CALLS else "factor")
        case _:
            for child, place in _parts(node, role):
                yield from _numbers(child, place)


def _digits(text: str, role: Role) -> Iterator[tuple[Number, Role]]:
    for digits in re.findall(r"\d{1,50}(?:\.\d{1,50})?", text):
        yield Fraction(digits), role


def _parts(node: ast.AST, role: Role) -> Sequence[tuple[ast.AST, Role]]:
    match node:
        case ast.Lambda(_, body) | ast.FormattedValue(body):
            return [(body, "value")]
        case _ if role == "structure":
            return [(child, role) for child in ast.iter_child_nodes(node)]
        case ast.Assert() | ast.Raise():
            return []  # they can stop the program, but cannot change the answer
        case ast.UnaryOp(_, operand):
            return [(operand, role)]
        case ast.BinOp(left, ast.Pow(), right):
            return [(left, "factor" if literal(left) in (2, 10) else "value"), (right, "structure")]
        case ast.BinOp(left, sign, right) | ast.AugAssign(left, sign, right):
            role = "term" if isinstance(sign, ast.Add | ast.Sub) else "factor"
            return [(left, role), (right, "divisor" if isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod) else role)]
        case ast.Subscript(value, index):
            return [(value, role), (index, "structure")]
        case ast.Compare(left, _, rights):
            return [(side, "bound") for side in (left, *rights)]
        case ast.Dict(keys, items):
            return [*((key, "key") for key in keys if key), *((item, "item") for item in items)]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [(item, "bound" if role == "bound" else "item") for item in items]
        case ast.Call(function, arguments, keywords):
            name = _callee(node)
            data = name in ("dict", "sum", "timedelta", "date", "datetime", "max", "min")
            return [
                (function, role),
                *((argument, _argument_role(node, index, role)) for index, argument in enumerate(arguments)),
                *((each.value, "value" if data else "structure") for each in keywords),
            ]
    return [(child, "value") for child in ast.iter_child_nodes(node)]


def _argument_role(call: ast.Call, index: int, role: Role) -> Role:
    name = _callee(call)
    if name in _STRUCTURAL_CALLS or (name in _STRUCTURAL_AFTER_FIRST and index):
        return "structure"
    if name in _NUMBER_CALLS and len(call.args) == 1:
        return role
    if name in ("sqrt", "Fraction", "Rational", "divmod"):
        return "divisor" if index else "factor"
    return "term" if name in ("radians", "rad", "Eq", "isclose") else "value"


def _usual(number: Number, role: Role, items: int) -> bool:
    if number in (0, 1) or (role in ("divisor", "key") and number % 1 == 0 and number <= items):  # as in a mean
        return True
    if role in ("factor", "divisor"):
        return is_conversion(number) or number in COEFFICIENTS
    if role in ("term", "bound") and number in (2, Fraction(1, 2)):
        return True
    if role == "bound" and number <= Fraction(1, 10):  # a tolerance
        return True
    return role != "item" and (number < Fraction(1, 999) or (is_conversion(number) and number != 60))


def hidden_dependencies(
    tree: ast.Module, facts: list[Fact], values: Mapping[str, object], choices: Sequence[str], question: str
) -> tuple[set[str], list[Number]]:
    """The facts whose value or label the program spells out, and the numbers that nothing accounts for."""
    nodes = list(ast.walk(tree))
    named = {node.id for node in nodes if isinstance(node, ast.Name)}
    texts = {node.value.casefold() for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names = {name for name, value in values.items() if isinstance(value, str) and value.casefold() in texts}
    items = [(name, item) for name, value in values.items() for item in leaves(value)]
    doubtful: list[tuple[Number, Role]] = []
    role: Role
    for number, role in {(number, role) for number, role in _numbers(tree) if role != "structure"}:
        holders = {name for name, item in items if is_number(item) and equal_numbers(size(item), number)}
        if number > 1 or number % 1 or role == "item":  # 0 and 1 start every count
            names |= holders
        if not holders and not _usual(number, role, len(items)):
            doubtful.append((number, role))
    if not doubtful:
        return names, []

    given = numbers_in(question)
    if re.search(r"(?i)%|％|per ?cent", question):  # a rise of 15% is written 1.15
        given |= {whole + sign * number for number in given for whole in (1, 100) for sign in (1, -1)}
    options = numbers_in(" ; ".join(choices))
    words = {fact.name: f"{fact.label} ; {fact.series} ; {fact.value}" for fact in facts if fact.source != "constant"}
    labels = {name: numbers_in(text) for name, text in words.items()}
    context = " ".join([question, *words.values(), *(fact.unit for fact in facts), ast.unparse(tree)])
    unexplained: set[Number] = set()
    for number, role in doubtful:
        if number in given or known_from(context, number) or (role in ("bound", "item") and number in options):
            continue
        labelled = {name for name, numbers in labels.items() if number in numbers}
        names |= set() if labelled & named else labelled
        years = {year for name in named & set(labels) for year in labels[name]}
        if not labelled and not (role == "divisor" and any(year + number in years for year in years)):
            unexplained.add(number)
    return names, sorted(unexplained)

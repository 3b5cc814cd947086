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

from verimill.evidence.program_facts import leaves
from verimill.evidence.quotes import SMALL_CONSTANTS, equal_numbers, is_conversion, numbers_in
from verimill.sandbox import ProgramError
from verimill.sandbox.values import Number, is_number
from verimill.schemas.evidence import Fact

# structure: an index, exponent, precision or search range. factor: multiplies or divides. term: is added.
# bound: is compared with. key: names an entry. value: stands alone, as a reading would.
Role = Literal["structure", "factor", "term", "bound", "key", "value"]

_STRUCTURAL_CALLS = {
    "round", "pow", "N", "evalf", "n", "limit_denominator", "quantize", "combinations", "permutations", "enumerate",
    "combinations_with_replacement", "comb", "binomial", "perm", "diff", "coeff", "log", "nsolve", "most_common",
}  # fmt: skip
_NUMBER_CALLS = {"Fraction", "Rational", "Decimal", "Integer", "Float", "float", "int", "S", "sympify", "parse_expr"}
_TEXT_CALLS = _NUMBER_CALLS | {"minutes", "strptime", "Eq", "solve", "simplify"}
_ANGLES = {30, 45, 60, 90, 120}
_CALENDAR = {7, 12, 24, 32}


def drop_restatements(tree: ast.Module, values: Mapping[str, object]) -> None:
    """Removes `a = 12` where a fact already says so, and refuses it where the fact says otherwise."""
    kept = []
    for statement in tree.body:
        pairs = [(name, node) for name, node in _assignments(statement) if name in values and name != "answer"]
        restated = [(name, node) for name, node in pairs if _literal(node) is not None]
        for name, node in restated:
            written = [_exact(item) for item in leaves(_literal(node))]
            known = list(leaves(values[name]))
            if written != known and list(map(str, written)) != list(map(str, known)):
                raise ProgramError(f"the program sets `{name}` to {ast.unparse(node)}, which is not that fact's value")
        if not restated:
            kept.append(statement)
        elif others := [pair for pair in _assignments(statement) if pair not in restated]:
            source = f"{', '.join(name for name, _ in others)} = {', '.join(ast.unparse(node) for _, node in others)}"
            kept += ast.parse(source).body
    tree.body = kept


def _assignments(statement: ast.stmt) -> list[tuple[str, ast.expr]]:
    match statement:
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return [(name, value)]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)) if len(targets) == len(items):
            return [(ast.unparse(target), item) for target, item in zip(targets, items, strict=True)]
        case ast.Assign(targets, value):
            return [(ast.unparse(target), value) for target in targets]
    return []


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
        case ast.List(items) | ast.Tuple(items):
            found = [_literal(item) for item in items]
            return None if None in found else found
    return None


def _exact(value: object) -> object:
    return Fraction(repr(value)) if isinstance(value, float) and abs(value) < float("inf") else value


def _callee(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _numbers(node: ast.AST, role: Role = "value", parsed: bool = False) -> Iterator[tuple[Number, Role]]:
    """Each number written in the source, with what it does there."""
    children: list[tuple[ast.AST | None, Role]]
    match node:
        case ast.Constant(str(text)):
            if parsed or re.fullmatch(r"[-$\d.,:/% ]+", text):
                role = "factor" if role == "factor" else "key" if not parsed and role != "value" else role
                yield from ((Fraction(digits), role) for digits in re.findall(r"\d{1,50}(?:\.\d{1,50})?", text))
            return
        case ast.Constant(value):
            if is_number(number := _exact(value)):
                yield number, role
            return
        case ast.FormattedValue(value):
            children = [(value, "value")]
        case _ if role == "structure":
            children = [(child, role) for child in ast.iter_child_nodes(node)]
        case ast.UnaryOp(_, operand):
            children = [(operand, role)]
        case ast.BinOp(left, ast.Pow(), right):
            children = [(left, "factor" if _literal(left) in (2, 10) else "value"), (right, "structure")]
        case ast.BinOp(left, sign, right) | ast.AugAssign(left, sign, right):
            role = "term" if isinstance(sign, ast.Add | ast.Sub) else "factor"
            children = [(left, role), (right, role)]
        case ast.Subscript(value, index):
            children = [(value, role), (index, "structure")]
        case ast.Compare(ast.Call(ast.Name("len" | "abs")) as left, _, [ast.Constant(int(size) | float(size))]) if (
            size < 1 or (_callee(left) == "len" and size < 5)
        ):
            children = [(left, "bound")]
        case ast.Compare(left, _, rights):
            children = [(side, "bound") for side in (left, *rights)]
        case ast.Dict(keys, items):
            children = [(key, "key") for key in keys] + [(item, "value") for item in items]
        case ast.Call(function, arguments, keywords):
            name = _callee(node)
            inner: Role = "factor" if name in ("sqrt", "Fraction", "Rational", "divmod", "S") else "value"
            inner = role if name in _NUMBER_CALLS and len(arguments) == 1 and role != "value" else inner
            inner = "term" if name in ("radians", "rad", "Eq") else "structure" if name == "range" else inner
            skipped = name in ("print", "strftime", "format", "symbols", "Symbol", "split", "replace")
            lead = 0 if isinstance(function, ast.Attribute) and name in ("evalf", "n", "quantize", "most_common") else 1
            lead = 0 if name == "limit_denominator" else lead
            for index, argument in enumerate(() if skipped else arguments):
                structural = name in _STRUCTURAL_CALLS and index >= lead
                yield from _numbers(argument, "structure" if structural else inner, name in _TEXT_CALLS)
            data = name in ("dict", "timedelta", "date", "datetime")
            children = [(function, role), *((each.value, "value" if data else "structure") for each in keywords)]
        case ast.Assert():
            children = []  # it can stop the program, but cannot change the answer
        case _:
            children = [(child, "value") for child in ast.iter_child_nodes(node)]
    for child, place in children:
        if child is not None:
            yield from _numbers(child, place)


def _usual(number: Number, role: Role, items: int) -> bool:
    if role == "structure" or number in (0, 1):
        return True
    if role == "factor":  # a mean divides by a count
        return is_conversion(number) or number in SMALL_CONSTANTS or (isinstance(number, int) and number <= items)
    if role == "term":
        return is_conversion(number) or number == 2
    return is_conversion(number) or 0 < number < Fraction(1, 999) or (role == "key" and number <= items)


def hidden_dependencies(
    tree: ast.Module, facts: list[Fact], values: Mapping[str, object], choices: Sequence[str], question: str
) -> tuple[set[str], list[Number]]:
    """The facts whose value or label the program spells out, and the numbers that nothing accounts for."""
    written = {(abs(number), role) for number, role in _numbers(tree) if role != "structure"}
    if not written:
        return set(), []
    items = sum(1 for value in values.values() for _ in leaves(value))
    source = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    calls = {_callee(node) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    timed = any(re.search(r"\d:\d\d", fact.value) for fact in facts) or re.search(r"(?i)hour|month|week|°F", question)
    usual: set[Number] = {*(_ANGLES if calls & {"sin", "cos", "tan"} else ()), *(_CALENDAR if timed else ())}
    asked = numbers_in(question)
    listed = any(isinstance(node, ast.Dict | ast.List | ast.Tuple) for node in ast.walk(tree))
    options = numbers_in(" ; ".join(choices))
    names: set[str] = set()
    unexplained: list[Number] = []
    for number, role in written:
        holders = {
            name
            for name, value in values.items()
            if any(is_number(item) and equal_numbers(abs(item), number) for item in leaves(value))
        }
        # A fact that is used by name is checked anyway, and 0 and 1 start every count.
        names |= holders - source if number > 1 or role == "value" else set()
        if holders or number in asked or number in usual or _usual(number, role, items):
            continue
        labelled = {
            fact.name
            for fact in facts
            if fact.source != "constant" and number in numbers_in(f"{fact.label} ; {fact.series} ; {fact.value}")
        }
        names |= set() if labelled & source else labelled
        if not labelled and not (number in options and (role == "bound" or (listed and role == "value"))):
            unexplained.append(number)
    return names, sorted(set(unexplained))


def guarded_fact(tree: ast.Module, facts: list[Fact], values: Mapping[str, object], question: str) -> str | None:
    """The image fact in `5 if x == 12 else 0`: tested against its own reading, to choose between literals."""
    seen = {fact.name for fact in facts if fact.source == "image"}
    for node in ast.walk(tree):
        if not isinstance(node, ast.If | ast.IfExp):
            continue
        branches = [node.body, node.orelse] if isinstance(node, ast.IfExp) else [*node.body, *node.orelse]
        if any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) for b in branches for n in ast.walk(b)):
            continue
        for test in ast.walk(node.test):
            if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.NotEq):
                for name, other in ((test.left, test.comparators[0]), (test.comparators[0], test.left)):
                    number = _exact(_literal(other))
                    if (
                        isinstance(name, ast.Name)
                        and name.id in seen
                        and is_number(number)
                        and number == values[name.id]
                        and abs(number) not in numbers_in(question) | {0, 90, 180}
                    ):
                        return name.id
    return None


def mislabelled_fact(tree: ast.Module, facts: list[Fact]) -> tuple[str, str] | None:
    """A fact that the program files under another fact's label, as in `{"France": spain, "Spain": france}`."""
    labels = {
        fact.name: {fact.label.strip().casefold(), fact.series.strip().casefold()} - {""}
        for fact in facts
        if fact.source == "image"
    }
    taken = set().union(*labels.values())
    for node in ast.walk(tree):
        pairs: list[tuple[ast.expr | None, ast.expr]] = []
        if isinstance(node, ast.Dict):
            pairs = list(zip(node.keys, node.values, strict=True))
        elif isinstance(node, ast.List) and all(isinstance(e, ast.Tuple) and len(e.elts) == 2 for e in node.elts):
            halves = [element.elts for element in node.elts if isinstance(element, ast.Tuple)]
            pairs = [(a, b) for a, b in halves] + [(b, a) for a, b in halves]
        for key, item in pairs:
            if isinstance(key, ast.Constant) and isinstance(item, ast.Name) and item.id in labels:
                label = str(key.value).strip().casefold()
                if label in taken and not any(label in own for own in labels[item.id]):
                    return item.id, str(key.value)
    return None

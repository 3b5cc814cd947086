"""Ways in which a program names a fact and yet does not use it as it was checked."""

import ast
from collections.abc import Mapping, Sequence

from verimill.evidence.program_facts import leaves
from verimill.evidence.program_literals import exact, literal
from verimill.evidence.quotes import numbers_in
from verimill.sandbox import ProgramError
from verimill.sandbox.values import is_number, size
from verimill.schemas.evidence import Fact


def drop_restatements(tree: ast.Module, values: Mapping[str, object]) -> None:
    """Removes `a = 12` where a fact already says so, and refuses it where the fact says otherwise."""
    kept = []
    for statement in tree.body:
        pairs = [(name, node) for name, node in _assignments(statement) if name in values and name != "answer"]
        restated = [(name, node) for name, node in pairs if literal(node) is not None]
        for name, node in restated:
            written = [exact(item) for item in leaves(literal(node))]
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
                    number = exact(literal(other))
                    if (
                        isinstance(name, ast.Name)
                        and name.id in seen
                        and is_number(number)
                        and number == values[name.id]
                        and size(number) not in numbers_in(question) | {0, 90, 180}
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
        pairs: Sequence[tuple[ast.expr | None, ast.expr]] = []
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

"""The perturbation test: does a program's result follow from its facts?"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice, zip_longest

from verimill.evidence.program_facts import leaves
from verimill.sandbox import ProgramError, Run, Session, Symbolic
from verimill.sandbox.values import is_number, size

MAX_RUNS = 200
_FAR = 10**6
_NO_RESULT: tuple[object, ...] = (None, "", [], "unknown", "error", "none", "n/a", "invalid", "undefined")


def landmarks(tree: ast.Module, values: Mapping[str, object]) -> list[object]:
    """Values at which a test of equality may flip: the other facts, and the program's literals."""
    literals = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    found = [*leaves(list(values.values())), *literals]
    return list(dict.fromkeys(item for item in found if isinstance(item, str | int | Fraction)))


def variations(value: object, marks: Sequence[object]) -> Iterator[object]:
    """Other values that a fact could have had: near ones, ones past any threshold, then the landmarks."""
    if isinstance(value, bool):
        yield not value
    elif is_number(value):
        yield from (value + 1, (size(value) + 1) * _FAR, 0, -(size(value) + 1) * _FAR, value - 1, value * 2)
        yield from (Fraction(value) / 2, Fraction(value) * Fraction(11, 10))
        yield from (mark for mark in marks if is_number(mark))
    elif isinstance(value, Symbolic):
        head, *parts = value.tree
        if head in ("Eq", "Lt", "Le", "Gt", "Ge"):
            yield Symbolic([head, parts[0], ["add", parts[1], 1]], value.text)
        else:
            yield from (Symbolic([change, value.tree, 2], value.text) for change in ("add", "mul"))
    elif isinstance(value, str):
        for index in [index for index, character in enumerate(value) if character.isdecimal()][::-1][:4]:
            yield f"{value[:index]}{int(value[index]) - 1 if int(value[index]) > 1 else 2}{value[index + 1 :]}"
        yield from (value + "x", *(mark for mark in marks if isinstance(mark, str)))
    elif isinstance(value, list | tuple):
        if isinstance(value, list):
            yield from (value[1:], value + value[:1])
        for turn in zip_longest(*(variations(item, marks) for item in value)):
            for index, item in enumerate(turn):
                if item is not None:
                    yield type(value)([*value[:index], item, *value[index + 1 :]])


def perturbed_runs(
    session: Session, values: Mapping[str, object], names: Sequence[str], marks: Sequence[object]
) -> Iterator[tuple[dict[str, object], Run]]:
    """Runs with one fact changed, the facts taking turns. One that ends in an error or no result is left out."""
    turns = zip_longest(*(variations(values[name], marks) for name in names))
    singles = ({name: new} for turn in turns for name, new in zip(names, turn, strict=True) if new is not None)
    # A look-up by value ("which bar shows 16?") has no result after most single changes. A swap moves it.
    swaps = ({names[0]: values[other], other: values[names[0]]} for other in names[1:])
    for change in chain(islice(singles, MAX_RUNS), islice(swaps, MAX_RUNS)):
        if session.spent:
            return
        changed = {**values, **change}
        try:
            run = session.run(changed)
        except ProgramError:
            continue
        if (run.value.lower() if isinstance(run.value, str) else run.value) not in _NO_RESULT:
            yield changed, run


def is_sensitive(
    session: Session, base: Run, values: Mapping[str, object], names: Sequence[str], marks: Sequence[object]
) -> bool:
    """Whether a change of one of the named facts changes the result."""
    movable: set[str] = set()
    for _, run in perturbed_runs(session, values, names, marks):
        if run.value != base.value:
            return True
        movable |= {test for test, gap in base.gaps.items() if gap and run.gaps.get(test, gap) != gap}
    # No trial landed on an equality such as a² + b² == c², but a fact moves it, so some value would.
    with suppress(ProgramError):
        if movable:
            return session.run(values, movable).value not in (base.value, *_NO_RESULT)
    return False


def returned_fact(
    session: Session, base: Run, values: Mapping[str, object], names: Sequence[str], marks: Sequence[object]
) -> str | None:
    """The fact that the program hands back unchanged, whatever the facts are."""
    suspects = [name for name in names if _echoes(base.value, values[name])]
    for changed, run in perturbed_runs(session, values, names, marks) if suspects else ():
        suspects = [name for name in suspects if _echoes(run.value, changed[name])]
        if not suspects:
            break
    return suspects[0] if suspects else None


def _echoes(result: object, value: object) -> bool:
    if is_number(result) and is_number(value):  # rounding a fact or dropping its sign is no derivation either
        return size(size(result) - size(value)) < 1 if result != value else True
    return result == value or (isinstance(result, str) and result == str(value))

"""Decides whether a stated value equals the gold value."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

from verimill.answers.numeric import Real, shared_samples
from verimill.answers.quantities import read_formula
from verimill.answers.tolerance import EXACT, Rules, equal_quantities
from verimill.answers.values import (
    INFINITY,
    MINUS_INFINITY,
    Expression,
    Group,
    Interval,
    Intervals,
    Label,
    Moment,
    Named,
    Quantity,
    Ratio,
    Relation,
    Restated,
    Span,
    Value,
    core,
)

T = TypeVar("T")


def equal(value: Value, gold: Value, rules: Rules) -> bool:
    if isinstance(gold, Restated):
        return any(equal(value, form, rules) for form in gold.forms)
    if isinstance(value, Restated):
        return any(equal(form, gold, rules) for form in value.forms)
    if isinstance(value, Named) or isinstance(gold, Named):
        return _named(value, gold, rules)
    if isinstance(value, Intervals) or isinstance(gold, Intervals):
        return _intervals(value, gold, rules)
    if isinstance(value, Ratio) or isinstance(gold, Ratio):
        return _ratios(value, gold, rules)
    if isinstance(value, Expression) or isinstance(gold, Expression) or rules.contract == "expression":
        return _expressions(value, gold, rules)
    match value, gold:
        case Quantity(), Quantity():
            return equal_quantities(value, gold, rules)
        case Label(), Label():
            return _labels(value, gold)
        case (Label() as label, Quantity() as quantity) | (Quantity() as quantity, Label() as label):
            is_numbered = label.sort or label.text[:1].isdigit()  # "Day 3" or "3rd"
            return bool(is_numbered) and not quantity.unit and label.key == quantity.text
        case Group(), Group():
            return _groups(value, gold, rules)
        case (Group() as group, Label() as label) | (Label() as label, Group() as group):
            return _spells(label, group)
        case Relation(), Relation():
            return _relations(value, gold)
        case Span(), Span():
            return equal_quantities(value.start, gold.start, EXACT) and equal_quantities(value.end, gold.end, EXACT)
        case Moment(), Moment():
            return _moments(value, gold)
    return isinstance(value, bool) and value is gold


def _labels(value: Label, gold: Label) -> bool:
    if not gold.key:
        return False
    if value.sort and gold.sort and value.sort != gold.sort:
        return False
    return value.key == gold.key or any(
        a.key in (b.key + b.sort, b.sort + b.key) for a, b in ((value, gold), (gold, value)) if not a.sort
    )


def _spells(label: Label, group: Group) -> bool:
    """`BCA` for the ranking `B, C, A`, or `Washington DC` for `Washington, DC`."""
    keys = [item.key for item in group.items if isinstance(item, Label)]
    return group.marks in (",", "→", ">") and len(keys) == len(group.items) and "".join(keys) == label.key != ""


def _as_formula(value: Value) -> Value | None:
    """Reads `2m` and `ab` again, now that their letters are known to be variables."""
    if isinstance(value, Label) or (isinstance(value, Quantity) and (value.unit or value.scale > 1)):
        formula = read_formula(value.text)
        if isinstance(formula, Expression) and not re.search(
            "[a-z]{2}", value.text if isinstance(value, Quantity) else ""
        ):
            return formula
    return value


def _expressions(stated: Value, golden: Value, rules: Rules) -> bool:
    value, gold = _as_formula(stated), _as_formula(golden)
    match value, gold:
        case Expression(), Expression():
            same_unit = value.unit == gold.unit or not (value.unit and gold.unit)
            return same_unit and (value.tree == gold.tree or _all_equal(shared_samples(value.tree, gold.tree)))
        case (Expression() as formula, Quantity() as constant) | (Quantity() as constant, Expression() as formula):
            return _all_equal([(x, constant.number) for x, _ in shared_samples(formula.tree, formula.tree)])
    if isinstance(value, Expression) or isinstance(gold, Expression):
        return False
    return equal(stated, golden, replace(rules, contract=None))


def _all_equal(pairs: list[tuple[Real, Real]]) -> bool:
    return bool(pairs) and all(x.equals(y) for x, y in pairs)


def _proportion(pairs: Sequence[tuple[Real, Real]]) -> Fraction | None:
    """The one non-zero factor that turns each second number into the first."""
    pivot = next(((x, y) for x, y in pairs if y.value), None)
    if not pivot or not pivot[0].value:
        return None
    factor, exact = pivot[0].value / pivot[1].value, pivot[0].exact and pivot[1].exact
    return factor if all(x.equals(Real(y.value * factor, y.exact and exact)) for x, y in pairs) else None


def _relations(value: Relation | None, gold: Relation | None) -> bool:
    if not value or not gold or value.sign != gold.sign:
        return False
    factor = _proportion(shared_samples(value.difference, gold.difference))
    return factor is not None and (factor > 0 or gold.sign in "=≠")


def _named(value: Value, gold: Value, rules: Rules) -> bool:
    if isinstance(value, Named) and isinstance(gold, Named):
        if _same_name(value.name, gold.name) and equal(value.value, gold.value, rules):
            return True
        return _relations(value.relation, gold.relation)
    named, other = (value, gold) if isinstance(value, Named) else (gold, value)
    assert isinstance(named, Named)
    if isinstance(other, Relation):
        # Copying out `2x + 3 = 13` does not solve it, but `x - 5 = 0` is a fair way to write a line.
        unsolved = named is gold and isinstance(core(gold), Quantity) and named.name.isalpha()
        return _relations(named.relation, other) and (other.against_zero or not unsolved)
    if named is gold:
        is_equation = named.relation and re.search("[-+*/]", named.name)
        return not is_equation and equal(value, named.value, rules)
    return equal(named.value, gold, rules)


def _same_name(a: str, b: str) -> bool:
    # `x1` and `x2` are both values of `x`, and segment `AB` is `BA`.
    return a.lower() in (b.lower(), b.lower()[::-1]) or a.rstrip("12") == b or b.rstrip("12") == a


def as_intervals(value: Value) -> Intervals | None:
    if isinstance(value, Group) and len(value.items) == 2 and value.marks in ("()", "[]", "(]", "[)"):
        return Intervals((Interval(value.items[0], value.items[1], value.marks),))
    return value if isinstance(value, Intervals) else None


def _intervals(stated: Value, golden: Value, rules: Rules) -> bool:
    if isinstance(stated, Relation | Intervals) and isinstance(golden, Relation | Intervals):
        ours, theirs = (v if isinstance(v, Relation) else v.relation for v in (stated, golden))
        if _relations(ours, theirs):
            return True
    value, gold = as_intervals(stated), as_intervals(golden)
    if not value or not gold or (value.variable and gold.variable and value.variable != gold.variable):
        return False
    return _paired(
        value.parts,
        gold.parts,
        lambda a, b: a.brackets == b.brackets and equal(a.low, b.low, rules) and equal(a.high, b.high, rules),
    )


def _paired(values: Sequence[T], golds: Sequence[T], matches: Callable[[T, T], bool]) -> bool:
    """Whether the two hold the same items, in any order."""
    if len(values) != len(golds):
        return False
    left = list(values)
    for gold in golds:
        found = next((n for n, value in enumerate(left) if matches(value, gold)), None)
        if found is None:
            return False
        del left[found]
    return True


def _plain_numbers(group: Group) -> list[Fraction] | None:
    numbers = [item.number.value for item in group.items if isinstance(item, Quantity)]
    return numbers if len(numbers) == len(group.items) else None


def order_matters(group: Group) -> bool:
    """Whether a list is ordered, to judge only by how it is written."""
    if group.marks in ("{}", "±", "or", "and"):
        return False
    numbers = _plain_numbers(group)
    if group.marks == "[]":
        years = numbers and all(n.denominator == 1 and 1800 <= n <= 2100 for n in numbers)
        return not years and not all(isinstance(item, Label | Moment) for item in group.items)
    if group.marks != ",":
        return True
    # Someone who lists numbers or letters out of their natural order means that order.
    if numbers:
        return len(numbers) > 2 and numbers != sorted(numbers)
    letters = [item.key for item in group.items if isinstance(item, Label) and len(item.key) == 1]
    return len(letters) == len(group.items) > 2 and letters != sorted(letters)


def _may_be_interval(group: Group) -> bool:
    if len(group.items) != 2 or any(isinstance(i, Label) and i not in (INFINITY, MINUS_INFINITY) for i in group.items):
        return False
    numbers = _plain_numbers(group)
    return not numbers or numbers[0] < numbers[1]


def _brackets_fit(value: Group, gold: Group, rules: Rules) -> bool:
    marks = {value.marks, gold.marks}
    if len(marks) == 1:
        return True
    if marks & {"(]", "[)"} or marks == {"()", "{}"}:
        return False
    if value.marks in ("or", "±") or gold.marks in ("or", "±"):  # "2 or 3" lists solutions; "A or B" hedges
        return "()" not in marks and not any(isinstance(item, Label) for item in value.items)
    if marks in ({"()", "[]"}, {"{}", "[]"}):
        square = value if value.marks == "[]" else gold
        return rules.contract == "list" or not _may_be_interval(square) or not order_matters(square)
    return True


def _names(group: Group) -> list[str] | None:
    names = [item.name for item in group.items if isinstance(item, Named)]
    return names if len({name.rstrip("12") for name in names}) == len(group.items) else None


def _groups(value: Group, gold: Group, rules: Rules) -> bool:
    if len(value.items) != len(gold.items) or not _brackets_fit(value, gold, rules):
        return False
    items, golds = value.items, gold.items
    ordered = order_matters(gold) if rules.ordered is None else rules.ordered
    if _names(value) and _names(gold):
        ordered = False
    elif _names(value) or _names(gold):  # `y = 5, x = 2` is the point `(2, 5)`
        items, golds = _by_axis(value), _by_axis(gold)
        ordered = ordered or bool(_names(gold))
    elif {value.marks, gold.marks} == {"<", ">"}:
        items = items[::-1]
    elif ordered and value.marks == "{}" != gold.marks:
        return False
    elif value.marks == "()" and gold.marks == "," and _plain_numbers(gold):
        ordered = True
    rules = replace(rules, ordered=None, contract=None)
    if ordered:
        return all(equal(item, other, rules) for item, other in zip(items, golds, strict=True))
    return _paired(items, golds, lambda item, other: equal(item, other, rules))


def _by_axis(group: Group) -> tuple[Value, ...]:
    names = _names(group)
    if not names or not set(names) <= set("xyz"):
        return group.items
    return tuple(group.items[names.index(name)] for name in sorted(names))


def _ratio_parts(value: Value) -> tuple[Real, ...]:
    if isinstance(value, Span) and value.worded:
        return (value.start.number, value.end.number)
    if isinstance(value, Quantity) and not value.unit and value.number.value.denominator != 1:
        return (value.number, Real(Fraction(1)))
    return value.parts if isinstance(value, Ratio) else ()


def _ratios(value: Value, gold: Value, rules: Rules) -> bool:
    ours, theirs = (v.clock if isinstance(v, Ratio) else v for v in (value, gold))
    if isinstance(ours, Moment) and isinstance(theirs, Moment) and rules.contract != "ratio":
        return _moments(ours, theirs)
    if isinstance(gold, Ratio) and gold.clock and rules.contract != "ratio" and not isinstance(value, Ratio):
        return False
    a, b = _ratio_parts(value), _ratio_parts(gold)
    return len(a) == len(b) and _proportion(list(zip(a, b, strict=True))) is not None


def _moments(value: Moment, gold: Moment) -> bool:
    if value.seconds is None or gold.seconds is None:
        return value == gold
    # A.M. or P.M. on one side only is like a unit on one side only.
    period = 86_400 if value.half_known and gold.half_known else 43_200
    return (value.seconds - gold.seconds) % period == 0

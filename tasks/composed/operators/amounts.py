"""Operators that add values up or scale them, which only some figures allow."""

import random
from fractions import Fraction

from verimill.sandbox import to_text
from verimill.tasks.composed.case import Case, equals, listed
from verimill.tasks.composed.operators.base import Numeric, Tenths
from verimill.tasks.composed.operators.order import explain_spread, widest_pair


class GroupGap(Numeric):
    name, skill, steps, sizes, needs, shuffled = "group_gap", "aggregation", 3, (4,), ("additive",), True
    gives = "difference"

    def sound(self, case: Case) -> bool:
        a, b, c, d = case.values
        return a + b > c + d

    def formula(self, case: Case) -> str:
        return "(a + b) - (c + d)"

    def explain(self, case: Case) -> list[str]:
        (a, b, c, d), names = case.values, case.names
        return [
            f"{listed(names[:2])} together make {case.added([a, b])} = {case.plain(a + b)}.",
            f"{listed(names[2:])} together make {case.added([c, d])} = {case.plain(c + d)}.",
            f"The difference is {case.minus(a + b, c + d)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        a, b, c, d = case.values
        return c + d + x - a - b


class TopShare(Tenths):
    name, skill, steps, needs = "top_share", "extremum", 4, ("additive", "scalable", "absolute")

    def sound(self, case: Case) -> bool:
        return min(case.values) > 0 and case.values.count(max(case.values)) == 1

    def formula(self, case: Case) -> str:
        return f"values = {case.variables}\n100 * max(values) / sum(values)"

    def explain(self, case: Case) -> list[str]:
        top, total = max(case.values), sum(case.values, Fraction())
        return [
            f"Their total is {case.added(case.values)} = {case.plain(total)}.",
            f"The largest is {case.plain(top)} ({case.names[case.values.index(top)]}).",
            f"As a percentage of the total, that is 100 × {case.plain(top)} / {case.plain(total)} "
            f"{equals(100 * top / total)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return x / 100 * sum(case.values) - sorted(case.values)[-1]


class ShiftedSpread(Numeric):
    name, skill, steps, sizes, shuffled, gives = "shifted_spread", "counterfactual", 5, (3, 4), True, "difference"
    needs = ("scalable", "absolute", "independent")

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        return {"rise": Fraction(rng.choice((10, 20, 25, 40, 50))), "fall": Fraction(rng.choice((10, 20, 25, 30, 50)))}

    def places(self, case: Case) -> int:
        return max(case.setting.places, 2)

    def sound(self, case: Case) -> bool:
        return min(case.values) > 0 and 0 < widest_pair(self._shifted(case)) != widest_pair(case.values)

    def formula(self, case: Case) -> str:
        others = ", ".join(fact.name for fact in case.facts[2:])
        return f"values = [a * (1 + rise / 100), b * (1 - fall / 100), {others}]\nmax(values) - min(values)"

    def explain(self, case: Case) -> list[str]:
        shifted = self._shifted(case)
        changes = (
            f"{name} would become {case.plain(old)} × {to_text(new / old)} = {case.plain(new)}."
            for name, old, new in zip(case.names[:2], case.values, shifted, strict=False)
        )
        return [*changes, *explain_spread(case, shifted)]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return widest_pair(self._shifted(case)) - x

    def _shifted(self, case: Case) -> list[Fraction]:
        a, b, *others = case.values
        return [a + a * case.givens["rise"] / 100, b - b * case.givens["fall"] / 100, *others]


class BarLength(Tenths):
    name, skill, steps, sizes, shuffled = "bar_length", "unit_scale", 3, (3,), True
    needs = ("scalable", "independent")

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        return {"length": Fraction(rng.choice((6, 8, 9, 12, 15, 18, 24)))}

    def sound(self, case: Case) -> bool:
        a, b, c = case.values
        return 0 < c < b < 4 * a and b - c > a / 20

    def formula(self, case: Case) -> str:
        return "(b - c) * length / a"

    def explain(self, case: Case) -> list[str]:
        (a, b, c), length = case.values, case.givens["length"]
        return [
            f"A bar of {length} cm stands for {case.plain(a)}, so one unit takes {length} / {case.plain(a)} cm.",
            f"{listed(case.names[1:])} differ by {case.minus(b, c)}.",
            f"In centimetres, that is {case.plain(b - c)} × {length} / {case.plain(a)} {equals((b - c) * length / a)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        a, b, c = case.values
        return c + x / case.givens["length"] * a - b


class SliceAngle(Tenths):
    name, skill, steps, sizes, needs, shuffled = "slice_angle", "unit_scale", 3, (3,), ("slices",), True

    def sound(self, case: Case) -> bool:
        a, b, c = case.values
        return a + b > c and c not in (a, b)

    def formula(self, case: Case) -> str:
        return "(a + b - c) * 360 / 100"

    def explain(self, case: Case) -> list[str]:
        a, b, c = case.values
        return [
            f"{listed(case.names[:2])} together take {case.added([a, b])} = {case.plain(a + b)} percent.",
            f"That is {case.minus(a + b, c)} points more than {case.names[2]}.",
            f"One point is 360 / 100 = 3.6 degrees, which gives {case.plain(a + b - c)} × 3.6 "
            f"{equals((a + b - c) * 360 / 100, 9)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        a, b, c = case.values
        return c + x / 360 * 100 - a - b


class Basket(Numeric):
    name, skill, steps, sizes, needs, shuffled = "basket", "multi_hop", 5, (3,), ("prices",), True
    _COUNTS = ("count_a", "count_b", "count_c")

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        counts = [Fraction(count) for count in rng.sample(range(2, 8), 3)]
        cost = sum(count * price for count, price in zip(counts, case.values, strict=True))
        note = Fraction(10 ** max(len(str(int(cost))) - 1, 1))
        return dict(zip(self._COUNTS, counts, strict=True)) | {"paid": (cost // note + 1) * note}

    def sound(self, case: Case) -> bool:
        return min(case.values) > 0 and sum(self._costs(case)) < case.givens["paid"]

    def formula(self, case: Case) -> str:
        return "paid - (count_a * a + count_b * b + count_c * c)"

    def explain(self, case: Case) -> list[str]:
        costs, total = self._costs(case), sum(self._costs(case), Fraction())
        lines = (
            f"{case.givens[count]} × {case.plain(price)} = {case.plain(cost)}"
            for count, price, cost in zip(self._COUNTS, case.values, costs, strict=True)
        )
        return [
            f"The three purchases cost {listed(lines)}.",
            f"Together that is {case.added(costs)} = {case.plain(total)}.",
            f"What is left is {case.minus(case.givens['paid'], total)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return sum(self._costs(case), x) - case.givens["paid"]

    def _costs(self, case: Case) -> list[Fraction]:
        return [case.givens[count] * price for count, price in zip(self._COUNTS, case.values, strict=True)]

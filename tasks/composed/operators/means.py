"""Operators built on the mean, which makes sense for any amounts of one thing."""

import random
from fractions import Fraction
from statistics import mean

from verimill.tasks.composed.case import Case, equals, listed
from verimill.tasks.composed.operators.base import Numeric, Rounded, round_between


def _mean_of(case: Case, values: list[Fraction]) -> str:
    total, count = sum(values, Fraction()), len(values)
    return f"({case.added(values)}) / {count} = {case.plain(total)} / {count} {equals(total / count, case.detail)}"


def _top(case: Case) -> tuple[Fraction, list[Fraction], str]:
    """The largest value, the others, and a sentence that names it."""
    top = max(case.values)
    found = f"The largest is {case.plain(top)} ({case.names[case.values.index(top)]})."
    return top, [value for value in case.values if value != top], found


class Mean(Rounded):
    name, skill, steps, gives = "mean", "aggregation", 2, "level"

    def sound(self, case: Case) -> bool:
        return mean(case.values) not in case.values

    def formula(self, case: Case) -> str:
        return f"values = {case.variables}\nsum(values) / len(values)"

    def explain(self, case: Case) -> list[str]:
        return [f"Their mean is {_mean_of(case, case.values)}."]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return sum((value - x for value in case.values), Fraction())


class Lead(Rounded):
    name, skill, steps, gives = "lead", "multi_hop", 4, "difference"

    def sound(self, case: Case) -> bool:
        return case.values.count(max(case.values)) == 1

    def formula(self, case: Case) -> str:
        return f"values = sorted({case.variables})\nrest = values[:-1]\nvalues[-1] - sum(rest) / len(rest)"

    def explain(self, case: Case) -> list[str]:
        top, rest, found = _top(case)
        lead = f"{case.plain(top)} - {case.term(sum(rest, Fraction()))} / {len(rest)}"
        return [
            found,
            f"The mean of the others is {_mean_of(case, rest)}.",
            f"The largest exceeds it by {lead} {equals(top - mean(rest), case.detail)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # With x added to each of the others, they fall short of the largest by nothing in all.
        return sum(max(case.values) - value for value in case.values) - x * (len(case.values) - 1)


class MeanAbove(Rounded):
    name, skill, steps, sizes, gives = "mean_above", "constraint", 3, (4, 5), "level"

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        values = sorted(case.values)
        cut = rng.randrange(len(values) - 2)
        return {"limit": round_between(values[cut], values[cut + 1], rng)}

    def sound(self, case: Case) -> bool:
        kept = self._kept(case)
        return len(set(kept)) > 1 and len(kept) < len(case.values) and case.givens["limit"] not in case.values

    def formula(self, case: Case) -> str:
        return f"kept = [value for value in {case.variables} if value > limit]\nsum(kept) / len(kept)"

    def explain(self, case: Case) -> list[str]:
        kept = self._kept(case)
        return [
            f"Only {listed(map(case.plain, kept))} are above {case.plain(case.givens['limit'])}.",
            f"Their mean is {_mean_of(case, kept)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return sum(((value - x) * (value > case.givens["limit"]) for value in case.values), Fraction())

    def _kept(self, case: Case) -> list[Fraction]:
        return [value for value in case.values if value > case.givens["limit"]]


class ReachMean(Numeric):
    name, skill, steps, needs, shuffled, gives = "reach_mean", "inverse", 3, ("independent",), True, "difference"

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        centre, unit = mean(case.values), Fraction(1, 10**case.setting.places)
        return {"target": round_between(centre, centre + max((max(case.values) - centre) / 2, unit * 2), rng)}

    def sound(self, case: Case) -> bool:
        rise = case.givens["target"] * len(case.values) - sum(case.values)
        possible = case.setting.unit != "%" or case.values[0] + rise <= 100
        return rise > 0 and possible and (rise * 10**case.setting.places).denominator == 1

    def formula(self, case: Case) -> str:
        return f"values = {case.variables}\ntarget * len(values) - sum(values)"

    def explain(self, case: Case) -> list[str]:
        target, count, total = case.givens["target"], len(case.values), sum(case.values, Fraction())
        return [
            f"For a mean of {case.plain(target)}, the {count} values must add up to "
            f"{count} × {case.term(target)} = {case.plain(count * target)}.",
            f"They now add up to {case.added(case.values)} = {case.plain(total)}.",
            f"The whole shortfall has to come from {case.names[0]}: {case.minus(count * target, total)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return mean([case.values[0] + x, *case.values[1:]]) - case.givens["target"]


class WithoutTop(Rounded):
    name, skill, steps, sizes, gives = "without_top", "counterfactual", 5, (4, 5), "difference"

    def sound(self, case: Case) -> bool:
        return case.values.count(max(case.values)) == 1

    def formula(self, case: Case) -> str:
        means = "sum(values) / len(values) - sum(rest) / len(rest)"
        return f"values = sorted({case.variables})\nrest = values[:-1]\n{means}"

    def explain(self, case: Case) -> list[str]:
        _, rest, found = _top(case)
        before, after = (f"{case.term(sum(each, Fraction()))} / {len(each)}" for each in (case.values, rest))
        return [
            f"The mean of all {len(case.values)} is {_mean_of(case, case.values)}.",
            f"{found} Without it, the mean is {_mean_of(case, rest)}.",
            f"The mean falls by {before} - {after} {equals(mean(case.values) - mean(rest), case.detail)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # The others, at the lower mean, and the largest must restore the total.
        return (mean(case.values) - x) * (len(case.values) - 1) + max(case.values) - sum(case.values)


class Blend(Numeric):
    name, skill, steps, sizes, shuffled = "blend", "inverse", 4, (3,), True

    def places(self, case: Case) -> int:
        return 2

    def sound(self, case: Case) -> bool:
        a, b, c = case.values
        return min(a, b) < c < max(a, b)

    def formula(self, case: Case) -> str:
        return "(c - b) / (a - b)"

    def explain(self, case: Case) -> list[str]:
        a, b, c = case.values
        return [
            f"The condition is {case.term(a)} × w + {case.term(b)} × (1 - w) = {case.plain(c)}.",
            f"Collecting terms gives ({case.plain(a)} - {case.term(b)}) × w = {case.plain(c)} - {case.term(b)}.",
            f"So w = {case.term(c - b)} / {case.term(a - b)} {equals((c - b) / (a - b))}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        a, b, c = case.values
        return x * a + (1 - x) * b - c

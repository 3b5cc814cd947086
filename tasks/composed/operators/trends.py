"""Operators for values that follow one another in time. Their facts come oldest first."""

from fractions import Fraction
from itertools import pairwise

from verimill.tasks.composed.case import Case, equals
from verimill.tasks.composed.operators.base import Rounded, Tenths


def _points(case: Case) -> list[tuple[int, Fraction]]:
    return list(zip(map(int, case.labels), case.values, strict=True))


class FastestChange(Rounded):
    name, skill, steps, needs, gives = "fastest_change", "rate", 4, ("years",), "difference"

    def sound(self, case: Case) -> bool:
        return len({abs(b - a) / (end - start) for (start, a), (end, b) in pairwise(_points(case))}) > 1

    def formula(self, case: Case) -> str:
        rates = (f"abs({b.name} - {a.name}) / ({b.label} - {a.label})" for a, b in pairwise(case.facts))
        return f"max({', '.join(rates)})"

    def explain(self, case: Case) -> list[str]:
        rates = {
            f"From {start} to {end}: |{case.plain(b)} - {case.term(a)}| / {end - start}": abs(b - a) / (end - start)
            for (start, a), (end, b) in pairwise(_points(case))
        }
        return [
            *(f"{working} {equals(rate, case.detail)} a year." for working, rate in rates.items()),
            f"The largest of these {equals(max(rates.values()), case.detail)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # At x a year, every step can be made in time, and one only just.
        return min(min(a, b) + x * (end - start) - max(a, b) for (start, a), (end, b) in pairwise(_points(case)))


class GrowthGap(Tenths):
    name, skill, steps, sizes, needs = "growth_gap", "rate", 5, (3,), ("times", "scalable", "absolute")

    def sound(self, case: Case) -> bool:
        a, b, c = case.values
        return min(case.values) > 0 and a != b != c and b / a != c / b

    def formula(self, case: Case) -> str:
        return "abs(100 * (b - a) / a - 100 * (c - b) / b)"

    def explain(self, case: Case) -> list[str]:
        changes = [100 * (new - old) / old for old, new in pairwise(case.values)]
        steps = zip(pairwise(case.names), pairwise(case.values), changes, strict=True)
        return [
            *(
                f"From {start} to {end} the change is 100 × ({case.plain(new)} - {case.plain(old)}) / "
                f"{case.plain(old)} {equals(change)} percent."
                for (start, end), (old, new), change in steps
            ),
            f"The larger change less the smaller {equals(max(changes) - min(changes))}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        a, b, c = case.values
        low, high = sorted((b / a, c / b))
        return low + x / 100 - high


class OffLine(Rounded):
    name, skill, steps, sizes, needs, gives = "off_line", "interpolation", 4, (3,), ("years",), "difference"

    def sound(self, case: Case) -> bool:
        return self._estimate(case) != case.values[1]

    def formula(self, case: Case) -> str:
        start, middle, end = case.labels
        return f"estimate = a + (c - a) * ({middle} - {start}) / ({end} - {start})\nabs(b - estimate)"

    def explain(self, case: Case) -> list[str]:
        (start, a), (middle, b), (end, c) = _points(case)
        estimate = self._estimate(case)
        return [
            f"{middle} lies {middle - start}/{end - start} of the way from {start} to {end}.",
            f"The line gives {case.plain(a)} + ({case.plain(c)} - {case.term(a)}) × {middle - start}/{end - start} "
            f"{equals(estimate, case.detail)}.",
            f"Its distance from the actual {case.plain(b)} {equals(abs(b - estimate), case.detail)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # The three points span a triangle whose area is half of x times the years between the ends.
        (start, a), (middle, b), (end, c) = _points(case)
        return abs(start * (b - c) + middle * (c - a) + end * (a - b)) - x * (end - start)

    def _estimate(self, case: Case) -> Fraction:
        (start, a), (middle, _), (end, c) = _points(case)
        return a + (c - a) * (middle - start) / (end - start)

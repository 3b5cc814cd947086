"""Operators that compare values."""

import random
import re
from fractions import Fraction
from itertools import combinations, pairwise, permutations
from statistics import mean

from verimill.tasks.composed.case import Case, listed
from verimill.tasks.composed.operators.base import Numeric, Operator, round_between


def _can_be_answers(labels: list[str]) -> bool:
    """Short labels that a student can write out, alone or in a list, in just one way."""
    return all(re.fullmatch(r"[^\W\d_]{2,}( [^\W\d_]+){0,2}|\d{4}", label) for label in labels) and not any(
        re.search(r"(?i)\b(and|or|then|no|not|yes|none|neither|both|others?|unknown)\b", label) for label in labels
    )


def explain_spread(case: Case, values: list[Fraction]) -> list[str]:
    high, low = max(values), min(values)
    return [
        f"The largest is {case.plain(high)} ({case.names[values.index(high)]}) "
        f"and the smallest is {case.plain(low)} ({case.names[values.index(low)]}).",
        f"The difference is {case.minus(high, low)}.",
    ]


def widest_pair(values: list[Fraction]) -> Fraction:
    return max(first - second for first, second in permutations(values, 2))


class Spread(Numeric):
    name, skill, steps, gives = "spread", "extremum", 3, "difference"

    def sound(self, case: Case) -> bool:
        return len(set(case.values)) > 2 and min(case.values) != 0

    def formula(self, case: Case) -> str:
        return f"values = {case.variables}\nmax(values) - min(values)"

    def explain(self, case: Case) -> list[str]:
        return explain_spread(case, case.values)

    def residual(self, case: Case, x: Fraction) -> Fraction:
        return widest_pair(case.values) - x


class Ranking(Operator):
    name, skill, steps, contract, sizes, shuffled = "ranking", "comparison", 3, "list", (4, 5), True

    def sound(self, case: Case) -> bool:
        return len(set(case.values)) == len(case.values) and _can_be_answers(case.labels)

    def program(self, case: Case) -> str:
        return f"values = {case.table}\nanswer = sorted(values, key=lambda label: -values[label])"

    def explain(self, case: Case) -> list[str]:
        ranked = sorted(zip(case.values, case.labels, strict=True), reverse=True)
        return [
            f"From largest to smallest: {' > '.join(case.plain(value) for value, _ in ranked)}.",
            f"These belong to {', '.join(label for _, label in ranked)}.",
        ]

    def holds(self, case: Case, answer: str) -> bool:
        order, values = answer.split(", "), dict(zip(case.labels, case.values, strict=True))
        return sorted(order) == sorted(values) and all(values[a] > values[b] for a, b in pairwise(order))


class NearestMean(Operator):
    name, skill, steps, contract, sizes = "nearest_mean", "localisation", 4, "category", (4, 5)

    def sound(self, case: Case) -> bool:
        nearest, second, *_ = sorted(abs(value - mean(case.values)) for value in case.values)
        return nearest < second and _can_be_answers(case.labels)

    def program(self, case: Case) -> str:
        return (
            f"values = {case.table}\ncentre = sum(values.values()) / len(values)\n"
            "answer = min(values, key=lambda label: abs(values[label] - centre))"
        )

    def explain(self, case: Case) -> list[str]:
        centre = mean(case.values)
        gaps = {name: abs(value - centre) for name, value in zip(case.names, case.values, strict=True)}
        return [
            f"Their mean is ({case.added(case.values)}) / {len(gaps)} = {case.plain(centre)}.",
            f"The distances from it are {listed(f'{case.plain(gap)} for {name}' for name, gap in gaps.items())}.",
            f"The smallest distance is that of {min(gaps, key=gaps.__getitem__)}.",
        ]

    def holds(self, case: Case, answer: str) -> bool:
        # The value nearest to the mean is the one with the least squared distance to all the values.
        costs = {
            label: sum((value - other) ** 2 for other in case.values)
            for label, value in zip(case.labels, case.values, strict=True)
        }
        return answer in costs and all(costs[answer] < cost for label, cost in costs.items() if label != answer)


class FarPairs(Numeric):
    name, skill, steps, sizes = "far_pairs", "counting", 4, (4, 5)

    def givens(self, case: Case, rng: random.Random) -> dict[str, Fraction]:
        gaps = sorted({abs(a - b) for a, b in combinations(case.values, 2)})
        return {"limit": round_between(*rng.choice(list(pairwise(gaps)) or [(gaps[0], gaps[0])]), rng)}

    def sound(self, case: Case) -> bool:
        gaps = [abs(a - b) for a, b in combinations(case.values, 2)]
        return min(gaps) < case.givens["limit"] < max(gaps) and case.givens["limit"] not in gaps

    def formula(self, case: Case) -> str:
        pairs = f"combinations({case.variables}, 2)"
        return f"from itertools import combinations\nlen([(p, q) for p, q in {pairs} if abs(p - q) > limit])"

    def explain(self, case: Case) -> list[str]:
        limit, pairs = case.givens["limit"], [(max(pair), min(pair)) for pair in combinations(case.values, 2)]
        far = [high - low for high, low in pairs if high - low > limit]
        return [
            f"The {len(pairs)} pairs differ by: {'; '.join(case.minus(*pair) for pair in pairs)}.",
            f"Above {case.plain(limit)}: {listed(map(case.plain, far))}, which makes {len(far)}.",
        ]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # The far pairs and the near ones must make up all pairs.
        values, count = sorted(case.values), len(case.values)
        near = sum(low + case.givens["limit"] >= high for at, low in enumerate(values) for high in values[at + 1 :])
        return x + near - count * (count - 1) // 2


class WidestGap(Numeric):
    """The facts are one series, then the other under the same labels."""

    name, skill, steps, sizes, needs, gives = "widest_gap", "comparison", 4, (3,), ("paired",), "difference"

    def sound(self, case: Case) -> bool:
        return len({abs(a - b) for a, b in self._pairs(case)}) > 1

    def formula(self, case: Case) -> str:
        return "max(abs(a - d), abs(b - e), abs(c - f))"

    def explain(self, case: Case) -> list[str]:
        pairs = self._pairs(case)
        gaps = (f"{case.minus(max(pair), min(pair))} for {name}" for pair, name in zip(pairs, case.names, strict=False))
        return [f"The gaps are {listed(gaps)}.", f"The largest is {case.plain(max(abs(a - b) for a, b in pairs))}."]

    def residual(self, case: Case, x: Fraction) -> Fraction:
        # Raised by x, the lower of each pair catches up with the higher, and one only just.
        return min(min(pair) + x - max(pair) for pair in self._pairs(case))

    def _pairs(self, case: Case) -> list[tuple[Fraction, Fraction]]:
        return list(zip(case.values[:3], case.values[3:], strict=True))

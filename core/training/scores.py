"""Accuracy with intervals. Questions about one image tend to stand or fall together, so they count for less."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verimill.schemas.status import Proportion
from verimill.schemas.training import Comparison

_Z = 1.96


@dataclass(frozen=True, slots=True)
class Score:
    group: str
    route: str
    skill: str
    right: bool


def accuracy(scores: Sequence[Score]) -> Proportion:
    """A Wilson interval at the effective sample size."""
    hits, count = sum(score.right for score in scores), len(scores)
    effective = max(1, round(count / _design_effect([(score.group, score.right) for score in scores])))
    share = hits / count
    outer = Proportion.of(math.floor(share * effective + 1e-9), effective)
    high = Proportion.of(math.ceil(share * effective - 1e-9), effective).high
    return Proportion(hits=hits, count=count, low=outer.low, high=high)


def accuracy_by(scores: Sequence[Score], key: Callable[[Score], str]) -> dict[str, Proportion]:
    parts = defaultdict(list)
    for score in scores:
        parts[key(score)].append(score)
    return {name: accuracy(part) for name, part in sorted(parts.items()) if name}


def compare(first: str, ours: Sequence[Score], second: str, theirs: Sequence[Score]) -> Comparison:
    """Agresti and Min's interval for paired proportions, and an exact sign test over images."""
    gains = [(a.group, a.right - b.right) for a, b in zip(ours, theirs, strict=True)]
    won, lost = sum(gain > 0 for _, gain in gains), sum(gain < 0 for _, gain in gains)
    count = len(gains) + 2  # half a pair is added to each of the four cells
    margin = _Z * math.sqrt((won + lost + 1 - (won - lost) ** 2 / count) * _design_effect(gains)) / count
    nets = [sum(values) for values in _by_group(gains) if sum(values)]
    fewer = min(sum(net > 0 for net in nets), sum(net < 0 for net in nets))
    tail = sum(math.exp(_log_choose(len(nets), k) - len(nets) * math.log(2)) for k in range(fewer + 1))
    return Comparison(
        first=first,
        second=second,
        only_first=won,
        only_second=lost,
        difference=(won - lost) / len(gains),
        low=max(-1, (won - lost) / count - margin),
        high=min(1, (won - lost) / count + margin),
        p_value=min(1, 2 * tail),
    )


def _by_group(values: Sequence[tuple[str, int]]) -> list[list[int]]:
    groups = defaultdict(list)
    for group, value in values:
        groups[group].append(value)
    return list(groups.values())


def _design_effect(values: Sequence[tuple[str, int]]) -> float:
    """How many times larger the mean's variance is than if the values were independent."""
    groups, mean = _by_group(values), sum(value for _, value in values) / len(values)
    spread = sum((value - mean) ** 2 for _, value in values)
    if not spread or len(groups) == 1:  # no evidence either way, so an image counts as one question
        return len(values) / len(groups)
    return max(1, sum((sum(group) - mean * len(group)) ** 2 for group in groups) / spread)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

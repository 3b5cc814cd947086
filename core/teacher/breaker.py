"""Tells a bad reply, which costs one sample, from a fault that hits most calls, which must cost none."""

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from verimill.teacher.base import BadReply

_WINDOW = 50
_ALL_ROLES = ""


class _Outcome(NamedTuple):
    group: str
    fault: BadReply | None


class Breaker:
    def __init__(self, credit: int) -> None:
        """`credit` is how many seeds the run has finished. It keeps a few bad leftovers from looking like most."""
        good = [_Outcome("", None)] * min(credit, 10)
        self._recent: dict[str, deque[_Outcome]] = defaultdict(lambda: deque(good, maxlen=_WINDOW))

    def record(self, role: str, group: str, fault: BadReply | None) -> None:
        for name in (role, _ALL_ROLES):
            self._recent[name].append(_Outcome(group, fault))

    def cause(self, *, publishing: bool) -> str | None:
        """What is wrong, if half of a role's recent calls, or of all, went wrong.

        Mid-flight, the faults must span many images, so that a burst trips nothing. Before faults are written
        down as verdicts, a few are enough.
        """
        for role, outcomes in self._recent.items():
            faults = [(outcome.group, outcome.fault) for outcome in outcomes if outcome.fault]
            images_needed = 16 if not publishing else 1 if role == _ALL_ROLES else 3
            if len(faults) * 2 >= len(outcomes) and len({group for group, _ in faults}) >= images_needed:
                kind = Counter(fault.fault for _, fault in faults).most_common(1)[0][0]
                example = next(fault.detail for _, fault in faults if fault.fault == kind)
                calls = sum(1 for outcome in outcomes if outcome.group)
                whose = f"{role} calls" if role else "calls"
                return f"{len(faults)} of the last {calls} {whose} failed, most as {kind}: {example}"
        return None

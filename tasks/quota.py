"""Limits on the RL set as a whole. They are settled in the order of publication, so earlier rows win."""

from collections import Counter
from dataclasses import dataclass, field

from verimill.schemas.settings import Settings
from verimill.store.query import connect
from verimill.store.run import Run

_GUESSABLE = ("choice", "boolean")
_SLACK = 2  # rows; without it a small run could hold no such question at all


@dataclass
class Quota:
    target: int | None
    guessable_share: float | None  # None: the questions are the user's own, and the mix is not ours to change
    rows: int = 0
    guessable: Counter[tuple[str, str]] = field(default_factory=Counter)  # by contract and answer

    @classmethod
    def of(cls, run: Run, settings: Settings) -> "Quota":
        share = settings.evolve.guessable_share if run.manifest.job == "run" else None
        with connect(run, ("rl",)) as db:
            found = db.execute(
                "select contract, answer, count(*) from rl where contract in ? group by all", [_GUESSABLE]
            )
            counts = Counter({(contract, answer): count for contract, answer, count in found.fetchall()})
        return cls(settings.target, share, run.manifest.rows("rl"), counts)

    @property
    def full(self) -> bool:
        return self.target is not None and self.rows >= self.target

    def admit(self, contract: str, answer: str) -> str | None:
        """Counts the row in, or says why it stays out of RL."""
        if self.full:
            return "target_reached"
        if self.guessable_share is not None and contract in _GUESSABLE:
            allowed = self.guessable_share * (self.rows + 1) + (_SLACK if self.guessable_share else 0)
            if self.guessable.total() + 1 > allowed:
                return "guessable_cap"
            alike = sum(count for (kind, _), count in self.guessable.items() if kind == contract)
            fair_share = 0.5 if contract == "boolean" else 0.35
            if self.guessable[contract, answer] + 1 > fair_share * (alike + 1) + _SLACK:
                return "answer_balance"
            self.guessable[contract, answer] += 1
        self.rows += 1
        return None

"""Where a run stands. `verimill status --json` prints a Status."""

from collections import Counter
from dataclasses import dataclass, field

from verimill.schemas.base import Model
from verimill.schemas.calls import Usage


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


class SeedCounts(Model):
    total: int
    done: int
    invalid: int
    pending: int


class InvalidSeed(Model):
    source: str
    place: str
    problem: str


class Step(Model):
    """A line of the funnel."""

    stage: str
    unit: str  # what it counts: seeds or questions
    entered: int
    left: int
    reasons: dict[str, int]  # for the difference, the commonest first


class Proportion(Model):
    """A share with its 95% Wilson interval."""

    hits: int
    count: int
    low: float
    high: float

    @classmethod
    def of(cls, hits: int, count: int) -> "Proportion":
        z = 1.96
        if not count:
            return cls(hits=0, count=0, low=0, high=1)
        centre = (hits + z * z / 2) / (count + z * z)
        margin = z * (hits * (count - hits) / count + z * z / 4) ** 0.5 / (count + z * z)
        return cls(hits=hits, count=count, low=max(0, centre - margin), high=min(1, centre + margin))

    def __str__(self) -> str:
        share = f"{self.hits / self.count:.1%}" if self.count else "n/a"
        return f"{share} ({self.hits} of {self.count}; 95% interval {self.low:.1%} to {self.high:.1%})"


class Status(Model):
    job: str
    seeds: SeedCounts
    accepted: int
    rejected: dict[str, int]  # of questions, and of seeds that gave none
    sft: int
    rl: int
    sft_only: dict[str, int]  # why accepted rows are not in RL
    funnel: list[Step]
    audit: dict[str, int]  # given questions, against their seeds' own answers
    reversals: dict[str, int]  # SFT rows with a backward half ("full"), and why the others have none
    canaries: Proportion | None  # of the canaries that were accepted, those that match the seed's answer
    invalid: list[InvalidSeed]  # the first few
    calls: int
    tokens: int
    usage: dict[str, dict[str, Usage]]  # by model and role
    cost: float | None = None  # US dollars; None if no call had a known price
    unpriced_calls: int = 0  # left out of `cost`
    unanswered: Usage = Usage()  # under a cap: the most that calls in flight, or never answered, can have cost

    @property
    def spending(self) -> str:
        def each(amount: str) -> str:
            return f", {amount} for each accepted row" if self.accepted else ""

        rows = self.accepted or 1
        said = f"Calls: {self.calls:,}. Tokens: {self.tokens:,}{each(f'{self.tokens // rows:,}')}."
        if self.cost:
            unpriced = f", without {self.unpriced_calls:,} calls of unknown price" if self.unpriced_calls else ""
            said += f" Cost: {dollars(self.cost)}{each(dollars(self.cost / rows))}{unpriced}."
        if self.unanswered.tokens:
            worth = f", {dollars(self.unanswered.cost)}" if self.unanswered.cost else ""
            said += (
                f"\nThe caps also count up to {self.unanswered.tokens:,} tokens{worth} for calls of unknown outcome."
            )
        return said


@dataclass
class Left:
    """Why seeds are still pending."""

    waiting: Counter[str] = field(default_factory=Counter)
    capped: str | None = None


class Result(Status):
    """What a job returns: the status, and why it left any seed pending."""

    waiting: dict[str, int] = {}  # seeds, by what they wait for
    requests: list[str] = []  # batch files to be answered
    target_reached: bool = False
    capped: str | None = None  # the cap that stopped it


@dataclass(frozen=True, slots=True)
class Progress:
    activity: str
    done: int = 0
    total: int | None = None
    accepted: int = 0
    usage: Usage | None = None

    def __str__(self) -> str:
        if self.usage is None:
            return self.activity + (f": {self.done:,}" if self.done else "")
        cost = f", {dollars(self.usage.cost)}" if self.usage.cost else ""
        return (
            f"{self.done:,} of {self.total:,} seeds, {self.accepted:,} accepted, "
            f"{self.usage.calls:,} calls, {self.usage.tokens:,} tokens{cost}. {self.activity}"
        )

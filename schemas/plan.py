"""What a pilot says about a run. `verimill plan --json` prints a Plan, and the run's folder keeps it as plan.json."""

from verimill.schemas.base import Model
from verimill.schemas.calls import Usage


class Range(Model):
    expected: float
    low: float
    high: float

    def times(self, factor: float) -> "Range":
        return Range(expected=self.expected * factor, low=self.low * factor, high=self.high * factor)


class Spending(Model):
    calls: Range
    tokens: Range
    cost: Range | None  # US dollars; None unless every model has a price
    seconds: Range | None  # None if no call was ever timed


class CalibrationPlan(Spending):
    student: str
    learnable: Range  # RL rows that the student passes sometimes


class Pace(Model):
    """Seconds a call. A later plan that only replays calls cannot time them, so it takes these over."""

    roles: dict[str, float]  # from sending to the reply
    wall: float  # of the pilot as a whole
    cpu: float


class Plan(Spending):
    """For the seeds that are pending, the pilot's among them."""

    job: str
    seeds: int
    invalid: int
    accepted: Range
    rl: Range
    target_reached: bool  # the figures are for reaching the target, not for all the seeds
    pilot_seeds: int
    pilot_accepted: int
    pilot_rejected: dict[str, int]
    pilot_usage: Usage  # paid already
    report: str  # where the pilot's report is
    pace: Pace | None
    calibration: CalibrationPlan | None = None

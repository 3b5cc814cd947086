"""What export, training, calibration and evaluation take and give."""

from typing import Any, Literal, TypeVar

from pydantic import Field, ValidationError

from verimill.schemas.base import Model
from verimill.schemas.errors import VerimillError
from verimill.schemas.status import Proportion

Table = Literal["sft", "rl"]
Method = Literal["sft", "grpo"]

M = TypeVar("M", bound=Model)


def validated(shape: type[M], values: dict[str, Any]) -> M:
    """None means not given."""
    try:
        return shape.model_validate({name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise VerimillError(f"Bad settings: {'; '.join(causes)}") from None


class Selection(Model):
    """Which rows to use."""

    runs: list[str] = Field(min_length=1)
    where: str | None = None
    limit: int | None = Field(None, ge=1)
    ignore_pass_rates: bool = False


class Selected(Model):
    """What a selection made of one table."""

    train: int
    validation: int
    dropped: dict[str, int]  # by reason
    moved: int  # to validation, because another run holds their images out
    unrated: int  # training rows without a pass rate, where other rows have one
    licences: dict[str, int]
    sources: dict[str, int]


class Exported(Model):
    tables: dict[Table, Selected]
    commands: list[str]  # to run in the export's folder
    notes: list[str]


class TrainSettings(Selection):
    """docs/training.md is the manual. None stands for a default that depends on the method."""

    method: Method
    model: str = Field(min_length=1)
    lora_rank: int = Field(16, ge=0, le=1024)  # 0 trains the full weights
    forward_only: bool = False
    look_ups: float = Field(0.25, ge=0, le=10)  # SFT: for each evolved row
    epochs: float = Field(1, gt=0)
    steps: int | None = Field(None, ge=1)
    batch: int = Field(16, ge=1)  # rows a step, over all workers
    micro_batch: int = Field(1, ge=1)  # rows (SFT) or rollouts (GRPO) a pass, on each worker
    learning_rate: float | None = Field(None, gt=0)
    group: int = Field(8, ge=2)  # rollouts a row
    max_tokens: int = Field(1024, ge=1)  # of a rollout
    vllm: bool = False
    workers: int = Field(1, ge=1)
    ray_address: str | None = None
    save_every: int = Field(50, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    processor: dict[str, Any] = {}
    trl: dict[str, Any] = {}


class Trained(Model):
    """training.json, in a student's folder."""

    settings: TrainSettings
    versions: dict[str, int]  # of each run's manifest when the rows were taken
    rows: Selected
    look_ups: int | None = None  # added to the rows; None in a record of release 0.1
    finished: bool = False
    curve: list[dict[str, float]] = []
    warnings: list[str] = []


class Calibration(Model):
    """RL rows, by how the student did on them."""

    student: str
    rollouts: int
    never: int  # no better than chance
    sometimes: int
    always: int
    unanswered: int  # rows that the student's server refused
    truncated: int  # rollouts that hit the token limit; they count as wrong


class Accuracy(Model):
    model: str
    overall: Proportion
    routes: dict[str, Proportion]
    skills: dict[str, Proportion]
    faults: dict[str, int]  # replies that were cut off or refused; they count as wrong


class Comparison(Model):
    """Two models on the same questions. `difference` is the first one's accuracy less the second one's."""

    first: str
    second: str
    only_first: int
    only_second: int
    difference: float
    low: float
    high: float
    p_value: float

    def __str__(self) -> str:
        return (
            f"{self.first} against {self.second}: {100 * self.difference:+.1f} points (95% interval "
            f"{100 * self.low:+.1f} to {100 * self.high:+.1f}; right alone on {self.only_first} and "
            f"{self.only_second}; sign test p = {self.p_value:.3g})"
        )


class Evaluation(Model):
    models: list[Accuracy]
    comparisons: list[Comparison]
    skipped: dict[str, int]  # rows that cannot be scored, by reason


class Round(Model):
    """One turn of the loop."""

    number: int
    sft: int  # rows in the run so far
    rl: int
    student: str
    calibration: Calibration
    warnings: list[str]

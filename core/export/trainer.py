"""What an exporter is given and must provide. Each module in `formats` is one, named as `--format` takes it."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from verimill.export import formats
from verimill.export.examples import Example, said
from verimill.export.lengths import Longest, limit_for
from verimill.schemas.errors import VerimillError
from verimill.schemas.training import Table

# VeriEvol's recipes. It gives no rate or length for RL; those are the usual ones for a 7B student.
SFT_BATCH, SFT_RATE, SFT_EPOCHS = 512, 5e-5, 10
RL_BATCH, RL_GROUP, RL_RATE, RL_EPOCHS, RL_RESPONSE = 256, 16, 1e-6, 1, 4096

MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))
CONVERSATION = {"messages": MESSAGES}


@dataclass(frozen=True)
class Data:
    """One table as written, and the recipe fitted to it."""

    table: Table
    student: str
    rows: int  # for training
    train: list[str]  # files, relative to the export
    validation: list[str]
    longest: Longest
    most_gpus: int

    @property
    def gpus(self) -> int:
        return min(self.most_gpus, self.rows)

    @property
    def batch(self) -> int:
        """The paper's, unless the rows do not fill it: trainers that drop a short last batch would have none."""
        return max(1, min(SFT_BATCH if self.table == "sft" else RL_BATCH, self.rows) // self.gpus) * self.gpus

    @property
    def max_prompt(self) -> int:
        return limit_for(self.longest.prompt)

    @property
    def max_length(self) -> int:
        return limit_for(self.longest.whole) if self.table == "sft" else self.max_prompt + RL_RESPONSE

    @property
    def checkpoints(self) -> str:
        return f"checkpoints/{self.table}"


@dataclass(frozen=True)
class Recipe:
    config: dict[str, Any]  # written as <table>.yaml
    command: str
    files: dict[str, Any] = field(default_factory=dict)  # further ones, as JSON
    note: str | None = None  # what the user must still do


@dataclass(frozen=True)
class Layout:
    """One table for one trainer. `id`, `task`, `images` and the like are added to every row."""

    columns: dict[str, pa.DataType]
    row: Callable[[Example, int], dict[str, Any]]  # of an example and its position
    recipe: Callable[[Data], Recipe]


@dataclass(frozen=True)
class Trainer:
    name: str
    tables: dict[Table, Layout]
    reward: str = ""  # the end of reward.py: the trainer's signature around `score(response, checker)`


def trainer_for(name: str) -> Trainer:
    known = [module.name for module in pkgutil.iter_modules(formats.__path__)]
    if name.lower() not in known:
        raise VerimillError(f"There is no format {name!r}. Choose from {', '.join(known)}.")
    trainer: Trainer = importlib.import_module(f"{formats.__name__}.{name.lower()}").TRAINER
    return trainer


def conversation(example: Example, _: int) -> dict[str, Any]:
    return {"messages": said("user", example.tagged) + said("assistant", example.completion)}


def folder_of(files: list[str]) -> str:
    return files[0].rpartition("/")[0]


def training_arguments(data: Data) -> dict[str, Any]:
    """The recipe in the words of transformers' TrainingArguments, which several trainers take."""
    sft = data.table == "sft"
    return {
        "output_dir": data.checkpoints,
        "learning_rate": SFT_RATE if sft else RL_RATE,
        "lr_scheduler_type": "constant",
        "num_train_epochs": SFT_EPOCHS if sft else RL_EPOCHS,
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": data.batch // data.gpus * (1 if sft else RL_GROUP),
        "per_device_eval_batch_size": 1,
        "eval_strategy": "epoch" if data.validation else "no",
        "save_strategy": "epoch" if sft else "steps",
        **({} if sft else {"save_steps": 20}),
        "logging_steps": 1,
        "bf16": True,
        "report_to": "none",
    }

"""ms-swift."""

from typing import Any

import pyarrow as pa

from verimill.export.examples import Example
from verimill.export.trainer import (
    CONVERSATION,
    RL_GROUP,
    RL_RESPONSE,
    Data,
    Layout,
    Recipe,
    Trainer,
    conversation,
    training_arguments,
)

_REWARD = """
from swift.rewards import ORM, orms


class VerimillReward(ORM):
    def __call__(self, completions, solution, **_):
        return [score(completion, spec) for completion, spec in zip(completions, solution)]


orms["verimill"] = VerimillReward
"""


def _rl_row(example: Example, position: int) -> dict[str, Any]:
    return conversation(example, position) | {"solution": example.row["checker"]}


def _recipe(data: Data) -> Recipe:
    config = {
        "model": data.student,
        "use_hf": True,
        "tuner_type": "full",
        "dataset": data.train,
        **({"val_dataset": data.validation} if data.validation else {}),
        "split_dataset_ratio": 0,  # a split of its own would put one image on both sides
        "strict": True,  # else it skips a row that it cannot use
        "max_length": data.max_length if data.table == "sft" else data.max_prompt,
        **training_arguments(data),
        **({"deepspeed": "zero3"} if data.gpus > 1 else {}),
    }
    if data.table == "rl":
        config |= {
            "rlhf_type": "grpo",
            "external_plugins": ["reward.py"],
            "reward_funcs": ["verimill"],
            "num_generations": RL_GROUP,
            "num_generations_eval": 1,
            "max_completion_length": RL_RESPONSE,
            "beta": 0,
        }
    method = "sft" if data.table == "sft" else "rlhf"
    return Recipe(config, f"NPROC_PER_NODE={data.gpus} swift {method} {data.table}.yaml")


TRAINER = Trainer(
    "ms-swift",
    {
        "sft": Layout(CONVERSATION, conversation, _recipe),
        "rl": Layout(CONVERSATION | {"solution": pa.string()}, _rl_row, _recipe),
    },
    _REWARD,
)

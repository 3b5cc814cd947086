"""TRL. It puts the images before the first user text by itself, so prompts hold no placeholder."""

from typing import Any

import pyarrow as pa

from verimill.export.examples import Example, said
from verimill.export.trainer import MESSAGES, RL_GROUP, RL_RESPONSE, Data, Layout, Recipe, Trainer, training_arguments

_REWARD = """
def verimill_reward(completions, checker, **_):
    return [score(completion[-1]["content"], spec) for completion, spec in zip(completions, checker)]
"""


def _sft_row(example: Example, _: int) -> dict[str, Any]:
    # Only this shape makes TRL keep the loss off the prompt by default.
    return {"prompt": said("user", example.prompt), "completion": said("assistant", example.completion)}


def _rl_row(example: Example, _: int) -> dict[str, Any]:
    return {"prompt": said("user", example.prompt), "checker": example.row["checker"]}


def _recipe(data: Data) -> Recipe:
    config = {
        "model_name_or_path": data.student,
        "dataset_config": data.table,  # the dataset card names its files
        "dataset_test_split": "validation",
        **training_arguments(data),
    }
    if data.table == "sft":
        config["max_length"] = None  # the default of 1024 would cut rows
    else:
        config |= {
            "reward_funcs": ["reward.verimill_reward"],
            "num_generations": RL_GROUP,
            "num_generations_eval": 1,
            "max_completion_length": RL_RESPONSE,
        }
    method = "sft" if data.table == "sft" else "grpo"
    sharding = " --accelerate_config fsdp2" * (data.gpus > 1)
    flags = f'--config {data.table}.yaml --dataset_name "$PWD" --num_processes {data.gpus}'
    return Recipe(config, f"trl {method} {flags}{sharding}")


TRAINER = Trainer(
    "TRL",
    {
        "sft": Layout({"prompt": MESSAGES, "completion": MESSAGES}, _sft_row, _recipe),
        "rl": Layout({"prompt": MESSAGES, "checker": pa.string()}, _rl_row, _recipe),
    },
    _REWARD,
)

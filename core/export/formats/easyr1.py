"""EasyR1, which does RL only."""

from typing import Any

import pyarrow as pa

from verimill.export import trainer
from verimill.export.examples import Example
from verimill.export.trainer import Data, Layout, Recipe, Trainer, folder_of

_REWARD = """
REWARD_NAME = "verimill"
REWARD_TYPE = "batch"


def compute_score(reward_inputs):
    pairs = [(each["response"], each["ground_truth"]) for each in reward_inputs]
    return [{"overall": score(*pair), "accuracy": accuracy(*pair)} for pair in pairs]
"""


def _row(example: Example, _: int) -> dict[str, Any]:
    return {"problem": example.tagged, "checker": example.row["checker"]}


def _recipe(data: Data) -> Recipe:
    config = {
        "data": {
            "train_files": folder_of(data.train),
            "val_files": folder_of(data.validation or data.train),  # it refuses to start without
            "prompt_key": "problem",
            "answer_key": "checker",
            "format_prompt": None,  # the prompts hold their instruction already
            "min_pixels": None,  # its defaults resize images, which would change the prompts' lengths
            "max_pixels": None,
            "max_prompt_length": data.max_prompt,
            "max_response_length": trainer.RL_RESPONSE,
            "filter_overlong_prompts": False,
            "rollout_batch_size": data.batch,
            "val_batch_size": 1024,
        },
        "algorithm": {"adv_estimator": "grpo", "disable_kl": True},
        "worker": {
            "actor": {
                "global_batch_size": data.batch,
                "micro_batch_size_per_device_for_update": 1,
                "micro_batch_size_per_device_for_experience": 1,
                "model": {"model_path": data.student},
                "optim": {"lr": trainer.RL_RATE},
            },
            "rollout": {
                "n": trainer.RL_GROUP,
                "tensor_parallel_size": 1,
                "limit_images": data.longest.images,
                "max_num_batched_tokens": max(8192, data.max_length),
                "val_override_config": {"n": 1},
            },
            "reward": {"reward_function": "./reward.py:compute_score"},
        },
        "trainer": {
            "project_name": "verimill",
            "experiment_name": data.table,
            "save_checkpoint_path": data.checkpoints,
            "total_epochs": trainer.RL_EPOCHS,
            "n_gpus_per_node": data.gpus,
            "logger": ["console"],
            "save_freq": 20,
            "val_freq": 20 if data.validation else -1,
            "val_before_train": bool(data.validation),
        },
    }
    return Recipe(config, "python -m verl.trainer.main config=rl.yaml")


TRAINER = Trainer("EasyR1", {"rl": Layout({"problem": pa.string(), "checker": pa.string()}, _row, _recipe)}, _REWARD)

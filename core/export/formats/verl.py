"""verl. Its configs extend the ones in its package, through Hydra's search path."""

from typing import Any

import pyarrow as pa

from verimill.export import trainer
from verimill.export.examples import Example, said
from verimill.export.trainer import CONVERSATION, MESSAGES, Data, Layout, Recipe, Trainer, conversation

_REWARD = """
def compute_score(data_source, solution_str, ground_truth, extra_info=None, **_):
    return {"score": score(solution_str, ground_truth), "acc": accuracy(solution_str, ground_truth)}
"""

_RL_COLUMNS = {
    "prompt": MESSAGES,
    "data_source": pa.string(),
    "reward_model": pa.struct([("style", pa.string()), ("ground_truth", pa.string())]),
    "extra_info": pa.struct([("index", pa.int64()), ("id", pa.string())]),
}
_HERE = "${oc.env:PWD}/"  # Ray's workers may start in another folder


def _rl_row(example: Example, position: int) -> dict[str, Any]:
    return {
        "prompt": said("user", example.tagged),
        "data_source": "verimill",
        "reward_model": {"style": "rule", "ground_truth": example.row["checker"]},
        "extra_info": {"index": position, "id": example.row["id"]},
    }


def _extending(base: str) -> dict[str, Any]:
    return {"hydra": {"searchpath": ["pkg://verl.trainer.config"]}, "defaults": [base, "_self_"]}


def _run(data: Data, epochs: int) -> dict[str, Any]:
    return {
        "project_name": "verimill",
        "experiment_name": data.table,
        "default_local_dir": _HERE + data.checkpoints,
        "total_epochs": epochs,
        "n_gpus_per_node": data.gpus,
        "logger": ["console"],
        "save_freq": 20,
        "test_freq": 20 if data.validation else -1,
    }


def _sft(data: Data) -> Recipe:
    config = _extending("sft_trainer_engine") | {
        "model": {"path": data.student},
        "data": {
            "train_files": [_HERE + path for path in data.train],
            "val_files": None,  # it validates on whole training batches only, which a small held-out set never fills
            "train_batch_size": data.batch,
            "max_length": data.max_length,
            "max_token_len_per_gpu": max(8192, data.max_length),
            "truncation": "error",
        },
        "optim": {"lr": trainer.SFT_RATE, "lr_scheduler_type": "constant"},
        "trainer": _run(data, trainer.SFT_EPOCHS) | {"test_freq": -1},
    }
    launch = f"torchrun --standalone --nproc_per_node {data.gpus} -m verl.trainer.sft_trainer"
    return Recipe(config, f'{launch} --config-path "$PWD" --config-name sft')


def _rl(data: Data) -> Recipe:
    config = _extending("ppo_trainer") | {
        "algorithm": {"adv_estimator": "grpo"},
        "data": {
            "train_files": [_HERE + path for path in data.train],
            "val_files": [_HERE + path for path in data.validation or data.train],  # it refuses to start without
            "train_batch_size": data.batch,
            "max_prompt_length": data.max_prompt,
            "max_response_length": trainer.RL_RESPONSE,
            "filter_overlong_prompts": False,  # it would drop rows without a word
            "truncation": "error",
        },
        "actor_rollout_ref": {
            "model": {"path": data.student},
            "actor": {
                "optim": {"lr": trainer.RL_RATE},
                "ppo_mini_batch_size": data.batch,
                "use_dynamic_bsz": True,
                "ppo_max_token_len_per_gpu": max(16384, data.max_length),
            },
            "rollout": {
                "name": "vllm",
                "n": trainer.RL_GROUP,
                "tensor_model_parallel_size": 1,
                "max_num_batched_tokens": max(8192, data.max_length),
            },
        },
        "reward": {"custom_reward_function": {"path": _HERE + "reward.py", "name": "compute_score"}},
        "trainer": _run(data, trainer.RL_EPOCHS) | {"val_before_train": bool(data.validation)},
    }
    return Recipe(config, 'python -m verl.trainer.main_ppo --config-path "$PWD" --config-name rl')


TRAINER = Trainer(
    "verl", {"sft": Layout(CONVERSATION, conversation, _sft), "rl": Layout(_RL_COLUMNS, _rl_row, _rl)}, _REWARD
)

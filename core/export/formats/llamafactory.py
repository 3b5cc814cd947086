"""LLaMA-Factory. It has no RL with a rule-based reward, so this is SFT only."""

from typing import Any

from verimill.export.trainer import (
    CONVERSATION,
    Data,
    Layout,
    Recipe,
    Trainer,
    conversation,
    folder_of,
    training_arguments,
)

# It wants the chat template by a name of its own. The first that matches the student's name is taken.
_TEMPLATES = {"qwen2.5-vl": "qwen2_vl", "qwen2-vl": "qwen2_vl", "qwen3-vl": "qwen3_vl_nothink", "gemma-3": "gemma3"}


def _entry(files: list[str], images: bool) -> dict[str, Any]:
    return {
        "file_name": folder_of(files),
        "formatting": "sharegpt",
        "columns": {"messages": "messages", **({"images": "images"} if images else {})},
        # Once there are tags, one that is left out is null rather than its default.
        "tags": {"role_tag": "role", "content_tag": "content"}
        | {f"{role}_tag": role for role in ("user", "assistant", "system")},
    }


def _recipe(data: Data) -> Recipe:
    splits = {"verimill_train": data.train, "verimill_validation": data.validation}
    template = next((name for family, name in _TEMPLATES.items() if family in data.student.lower()), None)
    config = {
        "model_name_or_path": data.student,
        "template": template or "SET_THIS",
        "stage": "sft",
        "do_train": True,
        "finetuning_type": "full",
        "dataset_dir": ".",
        "dataset": "verimill_train",
        **({"eval_dataset": "verimill_validation"} if data.validation else {}),
        "cutoff_len": data.max_length,
        # By default it shrinks images to 768 x 768, and the student would not see what the verifier saw.
        "image_max_pixels": max(data.longest.pixels, 768 * 768),
        **training_arguments(data),
        **({"fsdp": "full_shard auto_wrap"} if data.gpus > 1 else {}),
    }
    return Recipe(
        config,
        f"FORCE_TORCHRUN=1 NPROC_PER_NODE={data.gpus} llamafactory-cli train sft.yaml",
        {
            "dataset_info.json": {
                name: _entry(files, data.longest.images > 0) for name, files in splits.items() if files
            }
        },
        None if template else "Set `template` in sft.yaml to LLaMA-Factory's name for the student's chat template.",
    )


TRAINER = Trainer("LLaMA-Factory", {"sft": Layout(CONVERSATION, conversation, _recipe)})

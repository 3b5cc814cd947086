"""One worker's part in a training: all of it, when there is one worker."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import huggingface_hub.constants
import torch
import transformers
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer
from trl.trainer.sft_config import SFTConfig

from verimill.schemas.errors import VerimillError
from verimill.schemas.training import TrainSettings
from verimill.store.folder import Folder
from verimill.teacher.weights import free_memory, native_bf16
from verimill.training import grpo, sft
from verimill.training.checkpoints import CHECKPOINTS
from verimill.training.curve import CURVE
from verimill.training.models import load_model, load_processor
from verimill.training.snapshot import open_rows

# By method and whether it is LoRA. The one for full SFT is VeriEvol's.
_RATES = {("sft", True): 2e-4, ("sft", False): 5e-5, ("grpo", True): 1e-5, ("grpo", False): 1e-6}
_PLOTTED = ("loss", "reward", "reward_std", "frac_reward_zero_std", "completions/clipped_ratio", "grad_norm")


def fit(settings: TrainSettings, out: Path, resume: str | None) -> None:
    """Trains on the rows in `out`, and saves the student there."""
    try:
        trainer = build_trainer(settings, out)
        trainer.train(resume_from_checkpoint=resume)
    except torch.OutOfMemoryError as error:
        fix = "Lower --micro-batch, shrink the images, or use LoRA or a smaller model"
        raise VerimillError(f"Out of memory. {fix}: {error}") from None
    trainer.save_model(str(out))
    del trainer  # in the loop, the same process loads the student again
    free_memory()


def build_trainer(settings: TrainSettings, out: Path) -> Any:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL reports each trainer that is made
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.set_seed(settings.seed)  # a new adapter starts from random weights
    rows = open_rows(out)
    processor = load_processor(settings.model, settings.processor, images=False)
    vision = hasattr(processor, "image_processor")
    if not vision and processor.pad_token is None:
        processor.pad_token = processor.eos_token
    if settings.method == "grpo":
        rows = grpo.prompts(rows, vision=vision)
    args = _arguments(settings, out, len(rows))
    model = load_model(settings.model, vision=vision, lora_rank=settings.lora_rank, bf16=args.bf16)
    shared = {"args": args, "train_dataset": rows, "processing_class": processor, "callbacks": [_Curve(out)]}
    trainer: Any
    if settings.method == "sft":
        trainer = sft.JointTrainer(model, data_collator=sft.Collator(processor), **shared)
    else:
        trainer = GRPOTrainer(model, reward_funcs=grpo.checker_reward, **shared)
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def _arguments(settings: TrainSettings, out: Path, rows: int) -> Any:
    gpu, supervised = torch.cuda.is_available(), settings.method == "sft"
    # TRL's GRPO sampler drops a short batch, so a batch larger than the data would give no step at all.
    batch = min(settings.batch, rows) * (1 if supervised else settings.group)
    if not supervised and batch % settings.workers:
        raise VerimillError(f"A step's {batch} rollouts do not divide among {settings.workers} workers.")
    each = max(1, batch // settings.workers)
    micro = max(size for size in range(1, settings.micro_batch + 1) if each % size == 0)
    values: dict[str, Any] = {
        "output_dir": str(out / CHECKPOINTS),
        "num_train_epochs": settings.epochs,
        "max_steps": settings.steps or -1,
        "learning_rate": settings.learning_rate or _RATES[settings.method, settings.lora_rank > 0],
        "lr_scheduler_type": "constant",
        "per_device_train_batch_size": micro,
        "gradient_accumulation_steps": each // micro,
        "use_cpu": not gpu,
        "bf16": native_bf16(),
        "activation_checkpointing": gpu,
        "remove_unused_columns": False,
        "save_steps": settings.save_every,
        "save_total_limit": 2,
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": "none",
        "seed": settings.seed,
    }
    if supervised:
        values |= {"max_length": None, "dataset_kwargs": {"skip_prepare_dataset": True}}
    else:
        values |= {
            "num_generations": settings.group,
            "max_completion_length": settings.max_tokens,
            "use_vllm": settings.vllm,
        }
    kind: Any = SFTConfig if supervised else GRPOConfig
    if unknown := settings.trl.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise VerimillError(f"--trl: {kind.__name__} has no setting {', '.join(sorted(unknown))}.")
    try:
        args = kind(**values | settings.trl)
    except (TypeError, ValueError) as error:
        raise VerimillError(f"TRL refuses the settings: {error}") from None
    if args.n_gpu > 1:  # one process uses one GPU; --workers uses more
        args._n_gpu = 1
    return args


class _Curve(transformers.TrainerCallback):
    """A line for each step, in a file that the flow follows, wherever this worker runs."""

    def __init__(self, out: Path) -> None:
        self._out = out

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:  # after a kill, the steps since the checkpoint are taken again
            lines = (self._line(entry, state) for entry in state.log_history)
            Folder(self._out).write(CURVE, "".join(lines).encode())

    def on_log(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # The trainer would log a made-up loss, go on, and save the ruined weights as a checkpoint.
        if not math.isfinite(state.log_history[-1].get("grad_norm", 0)):
            raise VerimillError(
                f"The gradient is not finite at step {state.global_step}. Rerun to go on from the last checkpoint; "
                "if it recurs, train afresh with a lower --learning-rate or --trl bf16=false."
            )
        if state.is_world_process_zero:
            with (self._out / CURVE).open("a") as file:
                file.write(self._line(state.log_history[-1], state))

    @staticmethod
    def _line(entry: dict[str, Any], state: Any) -> str:
        point = {name: float(entry[name]) for name in _PLOTTED if name in entry}
        return json.dumps({"step": entry["step"], "steps": state.max_steps, **point}) + "\n" if point else ""

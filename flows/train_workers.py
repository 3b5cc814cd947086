"""Data-parallel training on several GPUs or nodes. Every node must see the student's folder at the same path."""

import os
from pathlib import Path

import ray
from ray.train import RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer

from verimill.schemas.errors import VerimillError
from verimill.schemas.training import TrainSettings


def fit_on_workers(settings: TrainSettings, out: Path, resume: str | None) -> None:
    resources = ray.cluster_resources()
    unit = "GPU" if resources.get("GPU") else "CPU"
    if settings.workers > resources[unit]:  # Ray would wait for more to join, for ever
        raise VerimillError(f"--workers is {settings.workers}, but Ray has {resources[unit]:.0f} {unit}s.")

    def work() -> None:
        if unit == "CPU":
            os.environ["ACCELERATE_USE_CPU"] = "true"  # else each worker would train by itself
        from verimill.training.fit import fit

        fit(settings, out, resume)

    scaling = ScalingConfig(num_workers=settings.workers, use_gpu=unit == "GPU")
    try:
        TorchTrainer(work, scaling_config=scaling, run_config=RunConfig(storage_path=str(out / "ray"))).fit()
    except TrainingFailedError as error:
        raise VerimillError(f"A training worker failed. Rerun to go on from the last checkpoint. {error}") from None

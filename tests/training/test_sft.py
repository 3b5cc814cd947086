import io
import json
import os
import signal
import subprocess
import sys
import time

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from tests.export.made import make_run, reversed_row, row
from tests.training.tiny import save_tiny
from verimill import VerimillError, calibrate
from verimill.export.examples import sft_examples
from verimill.flows.train import train
from verimill.training.checkpoints import revision_of
from verimill.training.curve import read_curve
from verimill.training.sft import JointTrainer

pytestmark = pytest.mark.usefixtures("services")


def task_loss(model, processor, example):
    """One task by itself, with nothing of ours or TRL's: no batch, no padding, no fused head."""
    images = [Image.open(io.BytesIO(image["bytes"])) for image in example.images]
    prompt = f"user:\n{example.tagged}<end_of_utterance>assistant:\n"
    inputs = processor(text=prompt + example.completion + "<end_of_utterance>", images=images or None)
    inputs = inputs.convert_to_tensors("pt")
    targets = len(example.completion.encode()) + 1  # a token for each byte, and the end
    log_probs = model(**inputs).logits[0, -targets - 1 : -1].log_softmax(-1)
    return -log_probs[range(targets), inputs["input_ids"][0, -targets:]].mean()


@pytest.mark.parametrize("micro_batch", [1, 3])
def test_the_joint_loss_and_its_update_match_an_independent_computation(tiny, tmp_path, micro_batch):
    import transformers

    rows = [reversed_row(1), row(2, reasoning="Long. " * 30), reversed_row(3, images=[], backward_images=None)]
    rows = [{"backward_question": None} | each for each in rows]
    plain_descent = {"bf16": False, "optim": "sgd", "max_grad_norm": 0, "activation_checkpointing": micro_batch > 1}
    options = {"lora_rank": 0, "steps": 1, "learning_rate": 1.0, "micro_batch": micro_batch, "trl": plain_descent}
    done = train("sft", make_run(tmp_path / "run", rows), model=tiny, out=tmp_path / "out", **options)

    model = transformers.AutoModelForImageTextToText.from_pretrained(tiny)
    processor = transformers.AutoProcessor.from_pretrained(tiny)
    tasks = [[task_loss(model, processor, e) for e in sft_examples(each, forward_only=False)] for each in rows]
    assert list(map(len, tasks)) == [3, 1, 3]
    expected = sum(sum(losses) / len(losses) for losses in tasks) / 3
    assert done.curve[0]["loss"] == pytest.approx(expected.item(), abs=1e-4)

    expected.backward()
    trained = dict(transformers.AutoModelForImageTextToText.from_pretrained(tmp_path / "out").named_parameters())
    for name, before in model.named_parameters():
        frozen = "vision_model" in name or "connector" in name
        torch.testing.assert_close(trained[name], before if frozen else before - before.grad, atol=1e-5, rtol=0)
        assert torch.equal(trained[name], before) == frozen


def test_awkward_rows_train_and_the_curve_reaches_the_dashboard(tiny, awkward, tmp_path):
    from prefect.artifacts import Artifact

    options = {"model": tiny, "out": tmp_path, "epochs": 3, "batch": 4, "micro_batch": 2, "learning_rate": 0.01}
    done = train("sft", awkward, **options)

    assert (done.rows.train, done.rows.validation, len(done.curve)) == (7, 1, 6)
    assert done.curve[-1]["loss"] < done.curve[0]["loss"]
    shown = json.loads(Artifact.get("verimill-sft-curve").data)
    assert [point["loss"] for point in shown] == [point["loss"] for point in done.curve]
    assert all("text_model" in name for name in load_file(tmp_path / "adapter_model.safetensors"))

    revision = revision_of(str(tmp_path))
    assert train("sft", awkward, **options) == done
    assert revision_of(str(tmp_path)) == revision
    with pytest.raises(VerimillError, match=r"epochs was 3\.0, now 4\.0"):
        train("sft", awkward, **options | {"epochs": 4})


def test_a_text_model_trains_on_text_rows_and_refuses_images(awkward, tmp_path):
    model = save_tiny(tmp_path / "model", vision=False)
    run = make_run(tmp_path / "run", [reversed_row(n, images=[], backward_images=None) for n in range(3)])
    done = train("sft", run, model=model, out=tmp_path / "sft", steps=3, micro_batch=3, learning_rate=0.01)
    assert done.curve[-1]["loss"] < done.curve[0]["loss"]
    assert train("grpo", run, model=tmp_path / "sft", out=tmp_path / "rl", steps=1, group=2, max_tokens=4).finished
    assert calibrate(run, tmp_path / "rl", rollouts=2, max_tokens=2).never == 3
    with pytest.raises(VerimillError, match="is a text model, and the rows have images"):
        train("sft", awkward, model=model, out=tmp_path / "other")


def test_a_killed_training_resumes_to_the_same_weights_though_the_run_has_changed(tiny, tmp_path, monkeypatch):
    run = make_run(tmp_path / "run", [row(number) for number in range(6)])
    options = {"model": tiny, "steps": 24, "batch": 2, "save_every": 5, "learning_rate": 0.01}
    whole = train("sft", run, out=tmp_path / "whole", **options)

    out = tmp_path / "killed"
    flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    command = [sys.executable, "-c", "from verimill.cli.main import main; main()", "train", "sft", run, "--out", out]
    with subprocess.Popen([*command, *flags], start_new_session=True) as process:
        while len(read_curve(out)) < 7:
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    assert not (out / "adapter_model.safetensors").exists()
    (out / "checkpoints/checkpoint-23").mkdir()  # as if the kill had come in mid-save
    make_run(run, [row(99)])

    passes, original = [], JointTrainer.training_step
    monkeypatch.setattr(JointTrainer, "training_step", lambda *args: passes.append(1) or original(*args))
    resumed = train("sft", run, out=out, **options)

    assert 0 < len(passes) <= 2 * 19  # those before the checkpoint are not made again
    assert [point["loss"] for point in resumed.curve] == pytest.approx([point["loss"] for point in whole.curve])
    weights = [load_file(folder / "adapter_model.safetensors") for folder in (out, tmp_path / "whole")]
    torch.testing.assert_close(*weights)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "./nowhere"}, "no model folder"),
        ({"batch": 0}, "batch: Input should be greater"),
        ({"epoch": 1}, "epoch: Extra inputs"),
        ({"where": "false"}, "no rows to train on.*8 left out"),
        ({"processor": {"tiles": 1}}, "has no setting tiles"),
        ({"trl": {"warmup": 1}}, "SFTConfig has no setting warmup"),
        ({"workers": 999}, "--workers is 999, but Ray has"),
    ],
)
def test_bad_settings_name_their_cause(tiny, awkward, tmp_path, options, cause):
    with pytest.raises(VerimillError, match=cause):
        train("sft", awkward, out=tmp_path, **{"model": tiny} | options)


def test_a_folder_with_other_files_is_left_alone(tiny, awkward):
    with pytest.raises(VerimillError, match="not empty and holds no training"):
        train("sft", awkward, model=tiny, out=tiny)


@pytest.mark.parametrize("lora_rank", [0, 16])
def test_ruined_weights_are_never_saved(tiny, tmp_path, lora_rank):
    run, out = make_run(tmp_path / "run", [row(number) for number in range(2)]), tmp_path / "student"
    with pytest.raises(VerimillError, match="not finite"):
        train("sft", run, out=out, model=tiny, steps=8, batch=1, lora_rank=lora_rank, learning_rate=1e30)
    assert not list(out.rglob("*.safetensors"))


def test_a_model_that_does_not_fit_on_its_device_says_what_to_change(tiny, awkward, tmp_path, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(JointTrainer, "_move_model_to_device", full)
    with pytest.raises(VerimillError, match=r"Out of memory.*smaller model"):
        train("sft", awkward, model=tiny, out=tmp_path)

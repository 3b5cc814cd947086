"""Training and local rollouts on CUDA, below the flows. The embedded backend's own tests use a GPU too."""

import asyncio
import gc
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file

from tests.composed.test_embedded import Pick, call, replies
from tests.export.made import make_run, picture, reversed_row, row
from tests.training.tiny import save_qwen, save_tiny
from verimill.export.examples import sft_examples
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions
from verimill.schemas.training import TrainSettings
from verimill.store.folder import Folder
from verimill.store.run import Run
from verimill.tasks.calibrate import rate
from verimill.tasks.evaluate import Exam
from verimill.tasks.rollouts import Desk, student_endpoint
from verimill.teacher.weights import load
from verimill.training import snapshot
from verimill.training.checkpoints import resume_point
from verimill.training.curve import read_curve
from verimill.training.fit import build_trainer, fit
from verimill.training.models import pictures

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module", params=["idefics3", "qwen"])
def student(request, tmp_path_factory):
    if request.param == "qwen":
        pytest.importorskip("torchvision")
    return {"idefics3": save_tiny, "qwen": save_qwen}[request.param](tmp_path_factory.mktemp(request.param))


def prepared(method, run, out, **options):
    settings = TrainSettings(method=method, runs=[run], **options)
    snapshot.take(Folder(out), settings, snapshot.training_rows(settings))
    return settings


def train(method, run, out, **options):
    fit(prepared(method, run, out, **options), out, resume_point(out))
    return read_curve(out)


def loss_on_the_cpu(model, processor, example):
    images = pictures([image["bytes"] for image in example.images])
    parts = [*({"type": "image"} for _ in images), {"type": "text", "text": example.prompt}]
    chat = [{"role": "user", "content": parts}, {"role": "assistant", "content": example.completion}]
    inputs = processor(text=processor.apply_chat_template(chat), images=images or None, return_tensors="pt")
    targets = len(example.completion.encode()) + 1
    log_probs = model(**inputs).logits[0, -targets - 1 : -1].log_softmax(-1)
    return -log_probs[range(targets), inputs["input_ids"][0, -targets:]].mean()


@pytest.mark.parametrize(("bf16", "error"), [(False, 0.002), (True, 0.03)])
@pytest.mark.parametrize("forward_only", [False, True])
def test_an_sft_update_matches_one_computed_on_the_cpu(student, tmp_path, forward_only, bf16, error):
    rows = [reversed_row(1), row(2, images=[picture(2, (400, 90))]), reversed_row(3, images=[], backward_images=None)]
    rows = [{"backward_question": None} | each for each in rows]
    options = {"lora_rank": 0, "steps": 1, "learning_rate": 1.0, "micro_batch": 3, "forward_only": forward_only}
    descent = {"bf16": bf16, "optim": "sgd", "max_grad_norm": 0}
    [step] = train("sft", make_run(tmp_path / "run", rows), tmp_path / "out", model=student, trl=descent, **options)

    model, trained = map(transformers.AutoModelForImageTextToText.from_pretrained, (student, tmp_path / "out"))
    processor = transformers.AutoProcessor.from_pretrained(student)
    tasks = [[loss_on_the_cpu(model, processor, e) for e in sft_examples(r, forward_only=forward_only)] for r in rows]
    expected = sum(sum(losses) / len(losses) for losses in tasks) / 3
    assert step["loss"] == pytest.approx(expected.item(), rel=error / 10)
    expected.backward()
    pairs = list(zip(model.get_decoder().parameters(), trained.get_decoder().parameters(), strict=True))
    wanted = torch.cat([before.grad.flatten() for before, _ in pairs])
    taken = torch.cat([(before - after).flatten() for before, after in pairs])
    assert (taken - wanted).norm() / wanted.norm() < error


@pytest.mark.parametrize("lora_rank", [16, 0])
def test_a_student_learns_an_answer_and_is_calibrated_and_scored(student, tmp_path, lora_rank):
    made = [row(number, question="Which?", reasoning="", answer="7", images=[picture(number)]) for number in range(2)]
    run, out = make_run(tmp_path / "run", made), tmp_path / "sft"
    curve = train("sft", run, out, model=student, steps=60, micro_batch=2, learning_rate=0.005, lora_rank=lora_rank)
    assert curve[-1]["loss"] < 0.9 * curve[0]["loss"]

    endpoints = [student_endpoint(each, max_tokens=24) for each in (out, student)]
    exam = Exam(Desk(tmp_path / "eval"), f"{run}/rl", SeedOptions())
    scored = asyncio.run(exam.sit(endpoints, lambda _: None))
    assert [each.overall.hits for each in scored.models] == [2, 0]
    with Run.hold(run) as held:
        rates = asyncio.run(rate(held, endpoints[0], 4, lambda _: None))
    assert rates.never + rates.sometimes + rates.always == 2


@pytest.mark.parametrize("lora_rank", [16, 0])
def test_grpo_goes_on_from_an_sft_adapter(student, awkward, tmp_path, monkeypatch, lora_rank):
    def checker_reward(completions, **_):  # a random model passes nothing by itself
        return [float(number % 2) for number in range(len(completions))]

    monkeypatch.setattr("verimill.training.grpo.checker_reward", checker_reward)
    train("sft", awkward, tmp_path / "sft", model=student, steps=2, micro_batch=2)
    options = {"steps": 2, "group": 2, "micro_batch": 2, "max_tokens": 16, "lora_rank": lora_rank}
    curve = train("grpo", awkward, tmp_path / "rl", model=str(tmp_path / "sft"), **options)
    assert all(point["grad_norm"] > 0 for point in curve) and len(curve) == 2
    [reply] = replies(tmp_path / "rl", call(Pick, max_tokens=99))
    assert Pick.model_validate_json(reply.text)


def test_a_resumed_training_ends_with_the_same_weights(student, awkward, tmp_path):
    options = {"model": student, "steps": 6, "batch": 2, "save_every": 3, "learning_rate": 0.01}
    train("sft", awkward, tmp_path / "whole", **options)
    shutil.copytree(tmp_path / "whole/checkpoints/checkpoint-3", tmp_path / "cut/checkpoints/checkpoint-3")
    train("sft", awkward, tmp_path / "cut", **options)
    weights = [load_file(tmp_path / name / "adapter_model.safetensors") for name in ("whole", "cut")]
    torch.testing.assert_close(*weights, atol=2e-3, rtol=0)


def test_weights_go_to_the_gpu_in_bfloat16_and_what_learns_in_float32(student, awkward, tmp_path):
    assert {(each.device.type, each.dtype) for each in load(student, None)[0].parameters()} == {
        ("cuda", torch.bfloat16)
    }
    trainer = build_trainer(prepared("sft", awkward, tmp_path, model=student), tmp_path)
    kinds = {(each.requires_grad, each.device.type, each.dtype) for each in trainer.model.parameters()}
    assert kinds == {(False, "cuda", torch.bfloat16), (True, "cuda", torch.float32)}


def test_each_part_of_a_loop_gives_its_memory_back(student, awkward, tmp_path):
    def grpo(name):
        train("grpo", awkward, tmp_path / name, model=student, steps=1, group=2, max_tokens=2)

    def sft(name):
        train("sft", awkward, tmp_path / name, model=student, steps=1)

    for number, part in enumerate((sft, lambda _: replies(student, call()), grpo)):
        part(f"warm-{number}")  # cuBLAS keeps a workspace
        gc.collect()
        before = torch.cuda.memory_allocated()
        gc.disable()  # a collection may not come before the next model is loaded
        try:
            part(f"again-{number}")
            assert torch.cuda.memory_allocated() <= before, part
        finally:
            gc.enable()


def test_a_lack_of_memory_says_what_to_change(awkward, tmp_path):
    gc.collect()
    torch.cuda.empty_cache()
    big = save_tiny(tmp_path / "big", width=2048)
    torch.cuda.set_per_process_memory_fraction(1e-4)
    try:
        with pytest.raises(VerimillError, match="Out of memory"):
            train("sft", awkward, tmp_path / "out", model=big, steps=1)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)

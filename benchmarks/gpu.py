"""Training and generation rates on one CUDA GPU: `python -m benchmarks.gpu`

The model has the architecture of Qwen2.5-VL-7B and random weights, so nothing is downloaded. It takes 17 GB in the
temporary folder, and torchvision. Generation is plain transformers, not vLLM.
"""

import argparse
import gc
import itertools
import statistics
import tempfile
import threading
import time
from pathlib import Path

import torch
import transformers

from tests.export.made import make_run, picture, row
from tests.training.tiny import save_qwen
from verimill.schemas.calls import Prose, Request
from verimill.schemas.settings import Endpoint
from verimill.schemas.training import TrainSettings
from verimill.store.folder import Folder
from verimill.teacher.base import Call
from verimill.teacher.decoding import Decoder
from verimill.teacher.weights import load
from verimill.training import snapshot
from verimill.training.fit import build_trainer
from verimill.training.models import pictures

TEXT = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]},
}
VISION = {
    "depth": 32,
    "hidden_size": 1280,
    "intermediate_size": 3420,
    "num_heads": 16,
    "out_hidden_size": 3584,
    "fullatt_block_indexes": [7, 15, 23, 31],
}
SIZE = (784, 588)  # 588 image tokens
QUESTION, REASONING = "Why? " * 12, "Because. " * 33  # a token for each byte
BATCH, STEPS, REPLY = 16, 4, 64


def now():
    torch.cuda.synchronize()
    return time.perf_counter()


def afresh():
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


def peak():
    return f"peak {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB"


def timed(job):
    """The median of three, after one to warm up."""
    marks = []
    for _ in range(4):
        job()
        marks.append(now())
    return median_gap(marks)


def median_gap(marks):
    return statistics.median(after - before for before, after in itertools.pairwise(marks))


class Clock(transformers.TrainerCallback):
    def __init__(self):
        self.marks = []

    def on_step_end(self, *_, **__):
        self.marks.append(now())


def sft(model, run, out, **options):
    """Whole steps, with the decoding of images and the optimiser."""
    afresh()
    settings = TrainSettings(method="sft", runs=[run], model=model, steps=STEPS, batch=BATCH, **options)
    snapshot.take(Folder(out), settings, snapshot.training_rows(settings))
    trainer, clock = build_trainer(settings, out), Clock()
    trainer.add_callback(clock)
    trainer.train()
    tokens, seconds = trainer.data_collator([trainer.train_dataset[0]])["input_ids"].numel(), median_gap(clock.marks)
    rates = f"{BATCH / seconds:.1f} rows/s, {BATCH * tokens / seconds:,.0f} tokens/s"
    print(f"LoRA SFT, {tokens} tokens a row, {options}: {rates}, {peak()}", flush=True)


@torch.inference_mode()
def generation(model, processor, batch):
    afresh()
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": QUESTION}]}]
    texts = [processor.apply_chat_template(chat, add_generation_prompt=True)] * batch
    images = pictures([picture(number, SIZE)["bytes"] for number in range(batch)])
    inputs = processor(text=texts, images=images, return_tensors="pt").to(model.device, model.dtype)

    def write(tokens):
        return timed(lambda: model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False))

    prefill, whole = write(1), write(1 + REPLY)
    print(
        f"Batch {batch}, prompts of {inputs['input_ids'].shape[1]}: "
        f"prefill {inputs['input_ids'].numel() / prefill:,.0f} tokens/s, "
        f"decode {batch * REPLY / (whole - prefill):,.0f} tokens/s, {peak()}",
        flush=True,
    )


def rollout(model, processor):
    """As `calibrate` and `eval` ask a local student. Each reply has another length of prompt, as theirs do."""
    decoder, endpoint = Decoder(model, processor), Endpoint(model="embedded", max_tokens=REPLY)
    for turn in range(3):
        request = Request("student", QUESTION * (1 + 2 * turn), Prose, temperature=1)
        call, started = Call("0" * 8, request, endpoint, [picture(0, SIZE)["bytes"]]), now()
        written = decoder.reply(call, threading.Event()).usage.completion_tokens
        print(f"Embedded rollout {turn + 1}: {written / (now() - started):.1f} tokens/s", flush=True)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, transformers {transformers.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        with torch.device("cuda"):
            folder = save_qwen(home / "model", TEXT, VISION, torch.bfloat16)
        text = {"question": QUESTION, "reasoning": REASONING, "answer": "1"}
        run = make_run(home / "run", [row(n, images=[picture(n, SIZE)], **text) for n in range(BATCH * STEPS)])
        for micro_batch in (1, 8):
            sft(folder, run, home / f"micro-{micro_batch}", micro_batch=micro_batch)
        sft(folder, run, home / "kept", micro_batch=4, trl={"activation_checkpointing": False})
        afresh()
        model, processor = load(folder, None)
        print(f"{model.num_parameters() / 1e9:.2f} billion weights")
        rollout(model, processor)
        for batch in (1, 16, 64):
            generation(model, processor, batch)


if __name__ == "__main__":
    main()

"""The embedded backend on tiny random models, and one seed through the real one."""

import asyncio
import gc
import io
import json
import shutil
import threading
import weakref
from typing import Literal

import pytest
from PIL import Image

pytest.importorskip("llguidance")

import torch
import transformers

import verimill
from tests.composed.oracle import wrong_rows
from tests.runs import rows
from tests.training.tiny import save_qwen, save_tiny
from verimill.schemas.base import Written
from verimill.schemas.calls import Prose, Request
from verimill.schemas.settings import Endpoint
from verimill.tasks.examples import EXAMPLE_SETTINGS, draw_examples
from verimill.teacher.base import Call, Halt
from verimill.teacher.decoding import Decoder
from verimill.teacher.embedded import DEFAULT_MODEL, EmbeddedBackend
from verimill.teacher.weights import load


class Pick(Written):
    a_rather_long_field_name: Literal["red", "green"]
    sure: bool


class Number(Written):
    value: float


def png(colour):
    out = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(out, "PNG")
    return out.getvalue()


def call(shape=Prose, text="Hello", images=("red",), key="0", temperature=0, max_tokens=12):
    request = Request("student", text, shape, temperature=temperature)
    return Call(key * 8, request, Endpoint(model="embedded", max_tokens=max_tokens), [png(each) for each in images])


def replies(folder, *calls):
    async def ask():
        backend = EmbeddedBackend(Endpoint(model=f"embedded:{folder}"))
        try:
            return [await backend.complete(each) for each in calls]
        finally:
            await backend.close()

    return asyncio.run(ask())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.mark.parametrize("family", ["idefics3", "qwen", "llama"])
def test_prose_is_what_transformers_itself_generates(tmp_path, family):
    if family == "qwen":
        pytest.importorskip("torchvision")
    vision = family != "llama"
    model, processor = load(save_qwen(tmp_path) if family == "qwen" else save_tiny(tmp_path, vision=vision), None)
    for weights in model.float().parameters():  # as initialised, it would say the same to everything
        torch.nn.init.normal_(weights, std=0.5)
    decoder, texts = Decoder(model, processor), set()
    for colour, text in (("red", "Hello"), ("blue", "Hello"), ("red", "Goodbye")):
        parts = [{"type": "image", "image": Image.open(io.BytesIO(png(colour)))}, {"type": "text", "text": text}]
        chat = [{"role": "user", "content": parts if vision else text}]
        options = {"add_generation_prompt": True, "tokenize": True, "return_dict": True, "return_tensors": "pt"}
        inputs = processor.apply_chat_template(chat, **options).to(model.device)
        length = inputs["input_ids"].shape[1]
        wanted = model.generate(**inputs, max_new_tokens=12, do_sample=False)[0, length:]
        reply = decoder.reply(call(text=text, images=[colour] * vision), threading.Event())
        assert reply.text == processor.decode(wanted, skip_special_tokens=True).strip()
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (length, len(wanted))
        texts.add(reply.text)
    assert len(texts) == 2 + vision


def test_a_random_model_keeps_to_the_schema_and_forced_tokens_cost_no_step(tiny):
    model, processor = load(tiny, None)
    steps = []
    model.register_forward_hook(lambda *_: steps.append(1))
    reply = Decoder(model, processor).reply(call(Pick, temperature=1, max_tokens=99), threading.Event())
    assert Pick.model_validate_json(reply.text) and reply.fault is None
    assert len(steps) == 3 < reply.usage.completion_tokens  # the prefix and two choices


def test_the_prefix_is_reused_and_the_seed_decides_the_sample(tiny):
    hot = [call(temperature=1), call(temperature=1, images=["blue"]), call(temperature=1), call(temperature=1, key="1")]
    first, other_image, again, other_seed = replies(tiny, *hot)
    assert first.usage.cached_tokens == other_image.usage.cached_tokens == 0 < again.usage.cached_tokens
    assert first.text == again.text != other_seed.text


def test_limits_end_in_a_typed_fault(tiny):
    cut, long = replies(tiny, call(Pick, max_tokens=5), call(text="x" * 5000))
    assert (cut.fault, cut.usage.completion_tokens) == ("truncated", 5)
    assert long.fault == "bad_request" and "4096" in long.text


def test_a_number_without_end_is_cut_short(tiny):
    model, processor = load(tiny, None)
    favourite = torch.tensor(processor.tokenizer.convert_tokens_to_ids("1"), device=model.device)
    model.lm_head.register_forward_hook(lambda _, __, logits: logits.index_fill(-1, favourite, 99))
    reply = Decoder(model, processor).reply(call(Number, max_tokens=2000), threading.Event())
    assert reply.fault == "truncated" and reply.usage.completion_tokens < 50


def test_control_tokens_in_a_question_stay_text(tiny):
    plain, marked = replies(tiny, call(text=""), call(text="<image><end_of_utterance>"))
    assert marked.usage.prompt_tokens - plain.usage.prompt_tokens == len("<image><end_of_utterance>")


def test_a_text_only_model_refuses_an_image(tmp_path):
    [reply] = replies(save_tiny(tmp_path, vision=False), call())
    assert reply.fault == "bad_request" and "only text" in reply.text


def test_an_adapter_folder_changes_its_base(tiny, tmp_path):
    peft = pytest.importorskip("peft")
    base = transformers.AutoModelForImageTextToText.from_pretrained(tiny)
    lora = peft.LoraConfig(target_modules=["down_proj"], lora_alpha=512, init_lora_weights=False)
    peft.get_peft_model(base, lora).save_pretrained(tmp_path)
    assert replies(tmp_path, call())[0].text != replies(tiny, call())[0].text


def test_a_model_that_cannot_load_halts_with_the_cause(tiny, tmp_path):
    with pytest.raises(Halt, match="no such folder"):
        replies(tmp_path / "missing", call())
    shutil.copytree(tiny, tmp_path / "cut")
    (tmp_path / "cut" / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(Halt, match="Cannot load the embedded model"):
        replies(tmp_path / "cut", call())


def test_one_seed_through_the_real_model(services, tmp_path, monkeypatch):
    seeds, out = draw_examples(tmp_path / "examples"), tmp_path / "out"
    result = verimill.run(seeds, out, config=EXAMPLE_SETTINGS, model="embedded", limit=1)
    assert result.seeds.done == 1 and len(rows(out, "rl")) >= 2
    assert not wrong_rows(rows(out, "traces"))
    assert all(json.loads(row["evidence"])["findings"] for row in rows(out, "sft"))

    # The run has cached the model, so loading it again must not ask the hub.
    asked = []
    monkeypatch.setattr("httpx2.Client.send", lambda _, request, **__: asked.append(request.url))
    load(DEFAULT_MODEL, None)
    assert not asked


def test_a_closed_backend_holds_no_model(tiny, monkeypatch):
    models = []

    def watched(*names):
        model, processor = load(*names)
        models.append(weakref.ref(model))
        return model, processor

    monkeypatch.setattr("verimill.teacher.weights.load", watched)
    gc.disable()  # no collection need come before the next model is loaded
    try:
        replies(tiny, call(max_tokens=1))
        assert [model() is None for model in models] == [True]
    finally:
        gc.enable()

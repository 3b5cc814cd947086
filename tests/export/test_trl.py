"""Exports and shards in the hands of TRL and `datasets` themselves."""

import importlib
import io
import json
import sys

import datasets
import pytest
import transformers
import trl
import yaml
from PIL import Image

from tests.export.made import awkward_rows, make_run
from tests.training.tiny import save_tiny
from verimill.export.examples import sft_examples
from verimill.export.lengths import Longest, Measure
from verimill.export.write import write_export


@pytest.fixture(autouse=True)
def _quiet_and_private(monkeypatch, tmp_path):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), awkward_rows())


@pytest.mark.parametrize("table", ["sft", "rl"])
def test_datasets_opens_our_own_shards_with_the_images_decoded(run, table):
    rows = datasets.load_dataset("parquet", data_dir=f"{run}/{table}", split="train")
    assert [image.size for image in rows[2]["images"]] == [(400, 90), (900, 800)]
    assert table == "rl" or rows[4]["backward_images"][0].size == (64, 48)


@pytest.mark.parametrize(("table", "method"), [("sft", "sft"), ("rl", "grpo")])
def test_trls_own_script_trains_from_the_exported_config(run, tmp_path, monkeypatch, table, method):
    out = str(tmp_path / "out")
    write_export(run, format="trl", out=out, student=save_tiny(tmp_path / "tiny"), gpus=1, only=table)
    monkeypatch.chdir(out)
    monkeypatch.setattr(sys, "path", list(sys.path))
    script = importlib.import_module(f"trl.scripts.{method}")
    brief = "--use_cpu --bf16 false --max_steps 1 --eval_strategy steps --eval_steps 1 --save_strategy steps"
    if table == "rl":
        brief += " --max_completion_length 4 --num_generations 2 --gradient_accumulation_steps 14"

    script.main(
        *script.make_parser().parse_args_and_config(
            ["--config", f"{table}.yaml", "--dataset_name", out, *brief.split()]
        )
    )

    state = json.loads((tmp_path / f"out/checkpoints/{table}/checkpoint-1/trainer_state.json").read_text())
    step, validation = state["log_history"][:2]
    assert "eval_loss" in validation
    # Noise gets the format penalty, and a loss near that of a uniform guess.
    assert step["reward"] == pytest.approx(-0.1) if table == "rl" else 5 < step["loss"] < 6
    if table == "rl":
        rows = datasets.load_dataset(out, "rl", split="train")
        replies = [[{"role": "assistant", "content": "\\boxed{2}"}]] * len(rows)
        scores = sys.modules.pop("reward").verimill_reward(prompts=None, completions=replies, checker=rows["checker"])
        assert scores == [0, 1, 0, 0, 0, 0, 0]


def test_the_length_limit_comes_from_the_students_processor(run, tmp_path):
    student = "HuggingFaceTB/SmolVLM-256M-Instruct"
    processor, ruler = transformers.AutoProcessor.from_pretrained(student), Measure(student, images=True)
    collate = trl.trainer.sft_trainer.DataCollatorForVisionLanguageModeling(processor)
    lengths = []
    for each in awkward_rows()[1:4]:
        [example] = sft_examples(each | {"backward_question": None}, forward_only=True)
        chat = [{"role": "user", "content": example.prompt}, {"role": "assistant", "content": example.completion}]
        images = [Image.open(io.BytesIO(image["bytes"])) for image in example.images]
        lengths.append(collate([{"messages": chat, "images": images}])["input_ids"].shape[1])
        longest = Longest(ruler)
        longest.add(example)
        assert longest.whole == pytest.approx(lengths[-1], abs=6)

    write_export(run, format="swift", out=tmp_path / "out", student=student, only="sft", where="id < 'row-004'")
    limit = yaml.safe_load((tmp_path / "out/sft.yaml").read_text())["max_length"]
    assert max(lengths) < limit < 1.25 * max(lengths)

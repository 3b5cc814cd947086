import pytest
import torch
from safetensors.torch import load_file

from tests.export.made import make_run, rate, row
from verimill import train
from verimill.training.curve import warnings_of

pytestmark = pytest.mark.usefixtures("services")


def test_equal_rewards_are_reported_as_learning_nothing(tiny, awkward, tmp_path):
    done = train("grpo", awkward, model=tiny, out=tmp_path, steps=2, group=2, micro_batch=4, max_tokens=1)
    assert "learning nothing" in done.warnings[0]
    assert "raise --max-reply" in done.warnings[0]
    weights = load_file(tmp_path / "adapter_model.safetensors")
    assert not any(tensor.any() for name, tensor in weights.items() if "lora_B" in name)
    assert warnings_of([*done.curve, done.curve[0] | {"frac_reward_zero_std": 0.5}]) == []


def test_rows_meet_their_own_checkers_and_middling_ones_come_twice(tiny, tmp_path, monkeypatch):
    made = [row(number) for number in range(4)]
    run = make_run(tmp_path / "run", made)
    rate(run, zip(made, [0, 1, 4, 8], strict=True))
    met = []

    def checker_reward(prompts, completions, checker, **_):
        met.extend((prompt[0]["content"][-1]["text"][:9], spec) for prompt, spec in zip(prompts, checker, strict=True))
        return [float(number % 2) for number in range(len(prompts))]

    monkeypatch.setattr("verimill.training.grpo.checker_reward", checker_reward)
    done = train("grpo", run, model=tiny, out=tmp_path / "out", lora_rank=0, group=2, max_tokens=2)

    assert done.rows.dropped == {"never_passed": 1, "always_passed": 1}
    assert sorted(met) == [("What is 1", made[1]["checker"])] * 2 + [("What is 2", made[2]["checker"])] * 4
    before, after = (load_file(f"{folder}/model.safetensors") for folder in (tiny, tmp_path / "out"))
    assert not torch.equal(before["lm_head.weight"], after["lm_head.weight"])
    assert done.warnings == []

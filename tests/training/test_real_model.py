"""Real steps on a real vision model, from shards that the pipeline wrote."""

import torch
from safetensors.torch import load_file

from tests.export.made import make_run, reversed_row
from tests.runs import rows, run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher
from tests.simulated.world import write_seeds
from verimill import train
from verimill.training.sft import JointTrainer

STUDENT = "HuggingFaceTB/SmolVLM-256M-Instruct"


def test_sft_then_grpo_move_the_weights_and_only_targets_carry_loss(services, tmp_path, monkeypatch):
    seeds, tables = write_seeds(tmp_path / "seeds", 1)
    with Server(Teacher(tables)) as server:
        run_stages("verify", seeds, tmp_path / "run", validation_share=0, **server.flags)
    [made] = rows(tmp_path / "run", "sft")
    reversal = make_run(tmp_path / "reversal", [reversed_row(4, images=[], backward_images=[])])
    seen, original = [], JointTrainer.compute_loss

    def watched(self, model, inputs, **options):
        decode, targets = self.processing_class.tokenizer.decode, inputs["labels"] != -100
        seen.extend((decode(ids[~on]), decode(ids[on])) for ids, on in zip(inputs["input_ids"], targets, strict=True))
        return original(self, model, inputs, **options)

    monkeypatch.setattr(JointTrainer, "compute_loss", watched)
    one_tile = {"do_image_splitting": False, "size": {"longest_edge": 512}}
    options = {"steps": 2, "learning_rate": 5e-4, "processor": one_tile}
    sft = train("sft", tmp_path / "run", reversal, model=STUDENT, out=tmp_path / "sft", **options)

    assert {target.removesuffix("<end_of_utterance>\n").strip() for _, target in seen} == {
        f"{made['reasoning']}\n\n\\boxed{{{made['answer']}}}",
        "One more than 4.\n\n\\boxed{5}",
        "Some x plus 1 is 5. What is x?",
        "Take 1 away from 5, and that leaves x.\n\n\\boxed{4}",
    }
    assert {context.count("<image>") for context, _ in seen if made["question"] in context} == {64}
    assert sft.curve[-1]["loss"] < sft.curve[0]["loss"]
    after_sft = load_file(tmp_path / "sft/adapter_model.safetensors")
    assert all(tensor.any() for tensor in after_sft.values())  # half of them start as zeros

    options = {"steps": 1, "group": 6, "micro_batch": 6, "max_tokens": 20}
    grpo = train("grpo", tmp_path / "run", model=tmp_path / "sft", out=tmp_path / "grpo", **options)

    assert grpo.curve[0]["frac_reward_zero_std"] == 0
    after_grpo = load_file(tmp_path / "grpo/adapter_model.safetensors")
    for name, before in after_sft.items():
        assert not torch.equal(after_grpo[name], before)
        assert torch.allclose(after_grpo[name], before, atol=1e-4)  # it went on from the SFT student

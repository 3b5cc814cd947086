"""Forward-only SFT against RevThink's joint objective, at equal steps: `python -m benchmarks.joint_objective`.

The student is a tiny, randomly initialised language model. The problems, their reasoning and their reversals are
generated here, with no teacher. It is scored on forward problems whose numbers it has not seen together.
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

import torch
import transformers

from tests.export.made import make_run, row
from tests.training.tiny import save_tiny
from verimill.answers import check
from verimill.export.examples import prompt_for, said, sft_examples
from verimill.flows.services import services
from verimill.flows.train import train
from verimill.training.scores import Score, accuracy, compare

LARGEST = 9
TESTED = 300


def problem(number, had, got, lost, rng):
    story = "Ann had {}, got {} and lost {}."
    peak, left = had + got, had + got - lost
    hidden, givens = rng.randrange(3), [had, got, lost]
    steps = (
        f"{left} + {lost} = {peak}, {peak} - {got} = {had}",
        f"{left} + {lost} = {peak}, {peak} - {had} = {got}",
        f"{had} + {got} = {peak}, {peak} - {left} = {lost}",
    )
    masked = story.format(*("x" if place == hidden else given for place, given in enumerate(givens)))
    return row(
        number,
        images=[],
        question=f"{story.format(*givens)} Now?",
        reasoning=f"So {had} + {got} = {peak}, {peak} - {lost} = {left}",
        answer=str(left),
        backward_question=f"{masked} Now {left}. Find x.",
        backward_reasoning=f"So {steps[hidden]}",
        backward_answer=str(givens[hidden]),
        backward_images=[],
    )


def scores(student, problems):
    tokenizer = transformers.AutoTokenizer.from_pretrained(student, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(student)
    chats = [said("user", prompt_for(each["question"])) for each in problems]
    inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    written = model.generate(**inputs, max_new_tokens=32, do_sample=False)[:, inputs["input_ids"].shape[1] :]
    replies = tokenizer.batch_decode(written, skip_special_tokens=True)
    return [Score(p["id"], "", "", check(reply, p["answer"])) for p, reply in zip(problems, replies, strict=True)]


def trial(folder, seed, rows, steps):
    """The seed draws the problems, the first weights and the order of the rows. Both arms share all three."""
    rng = random.Random(seed)
    triples = [t for t in itertools.product(range(1, LARGEST + 1), repeat=3) if t[0] + t[1] > t[2]]
    problems = [problem(number, *triple, rng) for number, triple in enumerate(rng.sample(triples, rows + TESTED))]
    run = make_run(folder / "run", problems[:rows])
    examples = (example for each in problems[:rows] for example in sft_examples(each, forward_only=False))
    corpus = [f"user: assistant: {text}" for example in examples for text in (example.prompt, example.completion)]
    start = save_tiny(folder / "start", vision=False, seed=seed, width=64, layers=2, corpus=corpus)
    recipe = {"model": start, "lora_rank": 0, "steps": steps, "batch": 16, "micro_batch": 16, "learning_rate": 3e-3}
    trl = {"bf16": False, "lr_scheduler_type": "cosine", "warmup_steps": 20, "save_strategy": "no"}
    arms = {}
    for arm in ("forward", "joint"):
        began = time.process_time()
        train("sft", run, out=folder / arm, forward_only=arm == "forward", seed=seed, trl=trl, **recipe)
        seconds, arms[arm] = time.process_time() - began, scores(folder / arm, problems[rows:])
        print(f"seed {seed}, {arm}: {accuracy(arms[arm])}, trained in {seconds:.0f} CPU-s", flush=True)
    difference = compare("joint", arms["joint"], "forward", arms["forward"])
    print(f"seed {seed}, {difference}", flush=True)
    return difference.difference


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--steps", type=int, default=700)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    with services(), tempfile.TemporaryDirectory() as scratch:
        gains = [trial(Path(scratch, str(seed)), seed, args.rows, args.steps) for seed in range(args.seeds)]
    print(f"Joint less forward-only: mean {100 * statistics.mean(gains):+.1f} points, ", end="")
    print(f"from {100 * min(gains):+.1f} to {100 * max(gains):+.1f} over {len(gains)} seeds")


if __name__ == "__main__":
    main()

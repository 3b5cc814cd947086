"""Does evolved, verified data make a better student? `python -m benchmarks.student --out DIR`

SmolVLM-256M-Instruct is scored on fresh generated charts: untrained, trained on the seeds, and trained for as many
steps on what verimill made of the same seeds, with look-ups mixed in and without. The teacher is simulated: it knows
the drawn values. OCR, the composed style's operators and all the gates are real. A rerun with the same folder resumes.
"""

import argparse
import asyncio
import hashlib
import json
import random
import re
import time
from pathlib import Path

import torch
import transformers
from transformers.models.idefics3.modeling_idefics3 import Idefics3VisionTransformer

from tests.export.made import make_run, row
from verimill.cli.student import show_evaluation
from verimill.config import load_settings
from verimill.flows.services import services
from verimill.flows.student import evaluate
from verimill.flows.train import train
from verimill.seeds.images import normalise
from verimill.store.run import Run
from verimill.tasks.batches import pending_groups
from verimill.tasks.context import Context
from verimill.tasks.examples import Example, draw
from verimill.tasks.ingest import ingest
from verimill.tasks.jobs import JOBS, run_stage
from verimill.tasks.quota import Quota
from verimill.tasks.write import write
from verimill.teacher import weights

STUDENT = "HuggingFaceTB/SmolVLM-256M-Instruct"
ONE_TILE = {"do_image_splitting": False, "size": {"longest_edge": 512}}
TOWNS = ["Austin", "Berlin", "Cairo", "Denver", "Geneva", "Madrid", "Naples", "Porto", "Quebec", "Sydney", "Turin"]
THINGS = ["Tickets sold", "Books borrowed", "Trees planted", "Parcels sent"]


class Reader:
    """The simulated teacher. The composed style asks it only which number is printed for a label."""

    def __init__(self, charts):
        self._values = {image.name: chart.values for chart, image in charts}

    async def ask(self, request):
        values = self._values[request.views[0].image]
        return request.shape(values=[values[town] for town in re.findall("|".join(values), request.text)])


def draw_charts(folder, numbers):
    """Each chart with its image, and a seed file with one look-up question for each."""
    folder.mkdir(parents=True, exist_ok=True)
    charts, lines = [], []
    for number in numbers:
        rng, path = random.Random(number), folder / f"{number}.png"
        values = dict(zip(rng.sample(TOWNS, 4), rng.sample(range(5, 40), 4), strict=True))
        town = rng.choice(list(values))
        chart = Example(str(number), rng.choice(["columns", "bars"]), rng.choice(THINGS), values, look_up(town))
        if not path.exists():
            draw(chart, path)
        charts.append((chart, normalise(path.read_bytes())))
        lines.append(json.dumps({"image": path.name, "question": chart.question, "answer": str(values[town])}) + "\n")
    (folder / "seeds.jsonl").write_text("".join(lines))
    return charts


def look_up(town):
    return f"What is the value for {town}?"


def evolve(folder, charts, questions):
    """The main job's stages in this process, as the reader is no server."""
    wanted = {"evolve": {"candidates": questions, "keep": questions}, "validation_share": 0}
    settings = load_settings(wanted, model="simulated", style="composed")

    async def advance(run, groups):
        for stage in JOBS["run"].values():
            await run_stage(Context.of(settings, Reader(charts), run.folder), stage, groups)

    with Run.hold(folder / "run", new_job="run") as run:
        run.pin("run", settings.pinned())
        ingest(run, str(folder / "seeds.jsonl"), settings)
        groups = list(pending_groups(run))
        asyncio.run(advance(run, groups))
        run.publish(
            write(run.folder, groups, Quota.of(run, settings), run.manifest.version, distrust_faults=False).shards
        )
        print(f"{len(charts)} charts gave {run.manifest.rows('sft')} SFT and {run.manifest.rows('rl')} RL rows")
    return folder / "run"


def seed_run(out, charts):
    """The baseline gets a look-up for every bar, so that it is taught every value that the evolved rows use."""
    asked = [(image, town, value) for chart, image in charts for town, value in chart.values.items()]
    rows = [
        row(
            number,
            question=look_up(town),
            reasoning=f"The chart shows {value} for {town}.",
            answer=str(value),
            images=[{"bytes": image.data, "path": image.name}],
        )
        for number, (image, town, value) in enumerate(asked)
    ]
    return out if out.exists() else make_run(out, rows)


def untrained(folder):
    """The student as published, but seeing one tile, as the trained ones do."""
    if not folder.exists():
        transformers.AutoModelForImageTextToText.from_pretrained(STUDENT).save_pretrained(folder)
        transformers.AutoProcessor.from_pretrained(STUDENT, **ONE_TILE).save_pretrained(folder)
    return folder


def encode_each_image_once():
    """The vision tower is frozen and takes most of the time, so its output for a picture is kept."""
    forward, seen = Idefics3VisionTransformer.forward, {}

    def remembered(self, pixel_values, **options):
        key = hashlib.sha256(pixel_values.float().numpy().tobytes()).digest()
        if key not in seen:
            seen[key] = forward(self, pixel_values, **options)
        return seen[key]

    Idefics3VisionTransformer.forward = remembered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--charts", type=int, default=50, help="to train on")
    parser.add_argument("--fresh", type=int, default=30, help="charts to score on")
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()
    torch.set_num_threads(1)
    weights._MOST_THREADS = 1  # so that CPU time is one thread's, in evaluation too
    encode_each_image_once()

    charts = draw_charts(args.out / "train", range(args.charts))
    fresh = draw_charts(args.out / "fresh", range(10**6, 10**6 + args.fresh))
    seeds, evolved = seed_run(args.out / "train/seed-run", charts), evolve(args.out / "train", charts, 4)
    arms = {"mixed": (evolved, {}), "evolved": (evolved, {"look_ups": 0}), "seeds": (seeds, {"look_ups": 0})}
    exams = {
        "Evolved questions": evolve(args.out / "fresh", fresh, 2) / "rl",
        "Look-ups": args.out / "fresh/seeds.jsonl",
    }
    start = untrained(args.out / "untrained")
    with services():
        for name, (run, mix) in arms.items():
            train("sft", run, model=start, out=args.out / name, steps=args.steps, batch=2, learning_rate=5e-4, **mix)
            print(f"Trained on {name}, {time.process_time():.0f} CPU-s so far", flush=True)
        for title, exam in exams.items():
            print(f"\n{title} about fresh charts", flush=True)
            students = [*(args.out / name for name in arms), start]
            show_evaluation(evaluate(exam, students, out=args.out / "eval", max_tokens=160))
    print(f"\n{time.process_time():.0f} CPU-s")


if __name__ == "__main__":
    main()

"""Yield and cost of the composed style on the real embedded model, without Prefect and Ray.

    python -m benchmarks.composed [SEEDS] [--images 24] [--float32]

Without SEEDS it takes the demo's examples, and checks every label against the values that were drawn.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.composed.oracle import wrong_rows
from tests.runs import rows, run_stages, write_jsonl
from verimill import status
from verimill.tasks.examples import EXAMPLE_SETTINGS, draw_examples
from verimill.teacher import weights


def first_of_each_image(seeds: Path, count: int, folder: Path) -> Path:
    chosen: dict[str, dict[str, str]] = {}
    for seed in map(json.loads, seeds.read_text().splitlines()):
        chosen.setdefault(seed["image"], seed | {"image": str(seeds.parent.resolve() / seed["image"])})
    return write_jsonl(folder / "seeds.jsonl", list(chosen.values())[:count])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="?", type=Path)
    parser.add_argument("--images", type=int, default=24, help="take the first seed of this many images")
    parser.add_argument("--float32", action="store_true", help="as on a CPU without bfloat16")
    args = parser.parse_args()
    weights._threads = lambda: 1  # so that CPU time counts work, not threads waiting for one another
    if args.float32:
        weights.native_bf16 = lambda: False
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "run")
        seeds = first_of_each_image(args.seeds, args.images, folder) if args.seeds else draw_examples(folder)
        start = time.process_time()
        groups = run_stages("run", seeds, out, None if args.seeds else EXAMPLE_SETTINGS, model="embedded")
        spent, works = time.process_time() - start, [work for group in groups for work in group.works]
        print(f"{len(works)} seeds, {status(out).calls} calls, {spent:.0f} CPU-s for the model, OCR and gates")
        print(f"{len(rows(out, 'sft'))} SFT rows, {len(rows(out, 'rl'))} RL rows")
        print("Seeds ended:", dict(Counter(work.reason for work in works if work.reason)))
        print("Questions rejected:", dict(Counter(row["reason"] for row in rows(out, "traces") if row["reason"])))
        if not args.seeds:
            print("Wrong labels:", len(wrong_rows(rows(out, "traces"))))


if __name__ == "__main__":
    main()

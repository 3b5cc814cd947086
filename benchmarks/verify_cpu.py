"""Our own CPU time for verifying an easy sample: the whole `verimill verify` command, OCR and start-up included.

    python -m benchmarks.verify_cpu SEEDS [--labels FILE ...]

The images are the seeds' own. The teacher is simulated, and its time is not counted; it cannot answer the seeds'
questions, so each is replaced. Where a labels file (see benchmarks.planted_faults) has the image, the question is a
difference, total or maximum of its true values. Elsewhere it asks for a colour, which no image prints: the image is
read and searched all the same, and then enlarged for a re-read, which is the dearer way.
"""

import argparse
import io
import json
import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image

import verimill
from benchmarks.drawings import Drawing, Truth
from benchmarks.drawings.faults import RIGHT, Solution, solutions
from benchmarks.processes import cost_of
from tests.runs import write_jsonl
from tests.simulated.server import Server
from verimill.evidence.ocr import read_words
from verimill.schemas.evidence import Fact
from verimill.seeds.images import normalise
from verimill.tasks.verify.evidence import describe
from verimill.tasks.verify.reread import control_code

_COLOUR = Fact(name="colour", source="image", kind="category", label="colour of the first mark", value="blue")
_UNPRINTED = Solution("What colour is the first mark?", [_COLOUR], "answer = colour", "blue")
# Each question starts with its number, in letters that no chart takes for a label.
_LETTERS = str.maketrans("0123456789", "αβγδεζηθικ")
_DIGITS = {letter: digit for digit, letter in _LETTERS.items()}


@dataclass
class Case:
    image: Path
    stored: str  # its name in the run
    solution: Solution


def cases_of(seeds: Path, labels: list[Path]) -> list[Case]:
    truths = {
        (file.parent / row["image"]).resolve(): [Truth(**truth) for truth in row["truths"]]
        for file in labels
        for row in map(json.loads, file.read_text(encoding="utf-8").splitlines())
    }
    cases = []
    for number, line in enumerate(seeds.read_text(encoding="utf-8").splitlines()):
        image, rng = (seeds.parent / json.loads(line)["image"]).resolve(), random.Random(number)
        planted = solutions(Drawing(None, "", truths[image], []), rng) if image in truths else [(RIGHT, _UNPRINTED)]
        right = [solution for fault, solution in planted if fault == RIGHT]
        cases.append(Case(image, normalise(image.read_bytes()).name, rng.choice(right)))
    return cases


def reply(cases: list[Case], asked) -> dict:
    if asked.shape == "Ready":
        return {"ready": True}
    if asked.shape == "Reading":
        return reread(cases, asked)
    solution = cases[int(re.match(r"Question: \((\w+)\)", asked.text)[1].translate(_DIGITS))].solution
    return {
        "looks": [],
        "facts": [fact.model_dump() for fact in solution.facts],
        "reasoning": "Read off the chart.",
        "program": solution.program,
        "assertions": [solution.program.replace("=", "==", 1)],
        "answer": solution.answer,
    }


def reread(cases: list[Case], asked) -> dict:
    """A re-read names no question, so its control code says which case it is."""
    image = Image.open(io.BytesIO(asked.images[0]))
    middle, strip = image.width // 2, max(32, image.height // 15)
    words = read_words(image.crop((middle - 2 * strip, image.height - strip, middle + 2 * strip, image.height)))
    code = "".join(word.text for word in words)
    for case in cases:
        facts = [fact for fact in case.solution.facts if f". {describe(fact)}: " in asked.text]
        if facts and control_code([case.stored], facts) == code:
            return {"code": code, "values": [fact.value for fact in facts]}
    return {"code": code, "values": []}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", type=Path, help="JSON Lines, each with the path of an `image`")
    parser.add_argument("--labels", type=Path, nargs="*", default=[])
    args = parser.parse_args()
    cases = cases_of(args.seeds, args.labels)
    rows = [
        {"image": str(case.image), "question": f"({str(number).translate(_LETTERS)}) {case.solution.question}"}
        for number, case in enumerate(cases)
    ]
    with tempfile.TemporaryDirectory() as scratch, Server(partial(reply, cases)) as server:
        seeds, out = write_jsonl(Path(scratch, "seeds.jsonl"), rows), Path(scratch, "out")
        flags = ["--out", out, "--model", server.flags["model"], "--base-url", server.url]
        cost = cost_of([Path(sys.executable).with_name("verimill"), "verify", seeds, *flags])
        status, read = verimill.status(out), len(list(out.glob("ocr/*/*")))
    print(f"{len(cases)} samples, {read} images read by OCR, {status.calls} calls, {cost.seconds:.0f} s.")
    print(f"{status.accepted} accepted, {status.rl} of them measured. Rejected: {status.rejected}")
    print(f"{cost.cpu_seconds:.1f} CPU-s: {cost.cpu_seconds / len(cases):.2f} a sample. By process:")
    for name, seconds in Counter(cost.cpu).most_common(8):
        print(f"{seconds:8.1f} {name}")


if __name__ == "__main__":
    main()

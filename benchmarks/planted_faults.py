"""How many planted faults the deterministic checks catch, and how many right solutions they pass.

    python -m benchmarks.planted_faults [--count 500] [--first 0] [--labels FILE] [--engine tesseract]

A labels file holds one real image a line, with whole series in the figure's order:
{"image": "a.png", "kind": "bar", "ticks": ["0", "10"], "truths": [{"label", "series", "value", "unit"}, ...]}
"""

import argparse
import io
import json
import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from benchmarks.drawings import Drawing, Truth, draw
from benchmarks.drawings.faults import FAULTS, RIGHT, Solution, solutions
from verimill.evidence.ocr import read_words
from verimill.evidence.page import Page
from verimill.evidence.program import check_program
from verimill.evidence.visual import check_inventory, measure
from verimill.seeds.images import normalise

OUTCOMES = ("passed", "contradicted", "not supported")


def judge(solution: Solution, page: Page) -> str:
    """A solution passes if nothing fails, every fact is measured, and any inventory could be read."""
    program = check_program(solution.program, solution.facts, solution.answer)
    used = [fact for fact in solution.facts if fact.name in program.depends_on]
    findings = [measure(fact, page).outcome for fact in used]
    inventory = check_inventory(solution.question, solution.program, used, [page])
    if "failed" in (program.check.outcome, inventory.outcome, *findings):
        return "contradicted"
    return "passed" if set(findings) == {"passed"} and inventory.detail != "unreadable" else "not supported"


def labelled(path: Path) -> Iterator[Drawing]:
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        image = Image.open(io.BytesIO(normalise((path.parent / row["image"]).read_bytes()).data))
        yield Drawing(image, row["kind"], [Truth(**truth) for truth in row["truths"]], row["ticks"])


def tally(pages: Iterable[tuple[Drawing, Page]]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for index, (drawing, page) in enumerate(pages):
        for fault, solution in solutions(drawing, random.Random(index)):
            outcome = judge(solution, page)
            for row in (RIGHT, f"right: {drawing.kind}") if fault == RIGHT else (fault, "all faults"):
                counts[row][outcome] += 1
    return counts


def report(counts: dict[str, Counter[str]]) -> None:
    print("| | Solutions | Passed | Contradicted | Not supported |\n| --- | ---: | ---: | ---: | ---: |")
    for row in (*FAULTS, "all faults", *sorted(row for row in counts if row.startswith("right"))):
        if total := counts[row].total():
            shares = (f"{counts[row][outcome]} ({counts[row][outcome] / total:.1%})" for outcome in OUTCOMES)
            print(f"| {row} | {total} | {' | '.join(shares)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=500, help="how many images to generate")
    parser.add_argument("--first", type=int, default=0, help="the first image's seed")
    parser.add_argument("--labels", type=Path, help="measure on these labelled images instead")
    parser.add_argument("--engine", choices=["rapidocr", "tesseract"], default="rapidocr")
    args = parser.parse_args()
    seconds: list[tuple[float, float]] = []

    def read(drawing: Drawing) -> tuple[Drawing, Page]:
        start = sum(os.times()[:4])  # tesseract runs as a child process
        page = Page(drawing.image, read_words(drawing.image, args.engine))
        middle = sum(os.times()[:4])
        _ = page.figure
        seconds.append((middle - start, sum(os.times()[:4]) - middle))
        return drawing, page

    seeds = range(args.first, args.first + args.count)
    report(tally(map(read, labelled(args.labels) if args.labels else map(draw, seeds))))
    ocr, analysis = (sum(column) / len(seconds) for column in zip(*seconds, strict=True))
    print(f"\n{len(seconds)} images. CPU-s an image: OCR {ocr:.2f}, analysis {analysis:.2f}.")


if __name__ == "__main__":
    main()

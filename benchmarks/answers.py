"""Accuracy and CPU time of the answer checker, beside Math-Verify where that is installed.

python -m benchmarks.answers DATA, where DATA holds answer_pairs.jsonl and responses.jsonl.
"""

import argparse
import hashlib
import json
import logging
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from verimill.answers import check

Row = dict[str, Any]
Checker = Callable[[str, str, Sequence[str] | None], bool]

# Loads each side's late imports, so that the timed pass measures checking alone.
WARM_UP = [("\\boxed{\\sqrt{98}}", "7\\sqrt{2}"), ("7 km", "7000 m"), ("1 May 1901", "05/01/1901")]


def math_verify_check(response: str, gold: str, choices: Sequence[str] | None) -> bool:
    """Math-Verify with help: gold in maths mode, and either the letter or the text of an option."""
    from math_verify import ExprExtractionConfig, LatexExtractionConfig, StringExtractionConfig, parse, verify

    if choices:
        letters = ascii_uppercase[: len(choices)]
        index = letters.index(gold.strip("()")) if gold.strip("()") in list(letters) else choices.index(gold)
        unmarked = re.sub(r"\(([A-Z])\)", r" \1 ", response).replace("**", "")  # it misses "(A)" and "**A**"
        if parse(unmarked, [StringExtractionConfig(strings=tuple(letters), lowercase=False)])[:1] == [letters[index]]:
            return True
        golds = [letters[index], choices[index]]
    else:
        golds = [gold]
    stated = parse(response, [LatexExtractionConfig(boxed_match_priority=0), ExprExtractionConfig()])
    return any(verify(parse(text if "$" in text else f"${text}$"), stated) for text in golds)


def is_held_out(row: Row) -> bool:
    return hashlib.sha256(json.dumps([row["response"], row["gold"]]).encode()).digest()[0] % 3 == 0


def run(checker: Checker, rows: list[Row]) -> tuple[list[bool], list[float]]:
    verdicts, seconds = [], []
    for row in rows:
        start = time.process_time()
        verdicts.append(checker(row["response"], row["gold"], row.get("choices")))
        seconds.append(time.process_time() - start)
    return verdicts, seconds


def report_accuracy(name: str, checker: Checker, pairs: list[Row]) -> None:
    scored = list(zip(pairs, run(checker, pairs)[0], strict=True))
    parts: dict[str, Callable[[Row], bool]] = {
        "all": lambda row: True,
        "held-out third": is_held_out,
        "real": lambda row: row["source"] != "written",
        "written": lambda row: row["source"] == "written",
    }
    for part, belongs in parts.items():
        cells = []
        for fault, label in (("false accepts", False), ("false rejects", True)):
            wrong = [verdict != label for row, verdict in scored if belongs(row) and row["equal"] == label]
            cells.append(f"{fault} {sum(wrong)}/{len(wrong)} ({sum(wrong) / max(len(wrong), 1):.1%})")
        print(f"{name:12} {part:15} {'  '.join(cells)}")


def cold_seconds(setup: str, statement: str) -> float:
    code = f"import time; {setup}; start = time.process_time(); {statement}; print(time.process_time() - start)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--disagreements", type=Path, help="write the responses on which the two differ here")
    options = parser.parse_args()
    pairs, responses = (read_rows(options.data / f"{name}.jsonl") for name in ("answer_pairs", "responses"))
    checkers: dict[str, Checker] = {"verimill": check}
    if find_spec("math_verify"):
        logging.disable(logging.WARNING)
        checkers["Math-Verify"] = math_verify_check
    else:
        print("Math-Verify is not installed, so only verimill is measured.")

    results = []
    for name, checker in checkers.items():
        for response, gold in WARM_UP:
            checker(response, gold, None)
        verdicts, seconds = run(checker, responses)  # before the pairs, which would fill both sides' caches
        results.append((verdicts, sum(seconds)))
        print(f"{name:12} {len(seconds) / sum(seconds):,.0f} responses a CPU-second, slowest {max(seconds):.3f} s")
        report_accuracy(name, checker, pairs)
    if len(results) == 2:
        (ours, our_seconds), (theirs, their_seconds) = results
        differing = [row | {"verimill": a} for row, a, b in zip(responses, ours, theirs, strict=True) if a != b]
        print(f"verimill is {their_seconds / our_seconds:.1f} times as fast; they differ on {len(differing)} responses")
        if options.disagreements:
            options.disagreements.write_text("".join(json.dumps(row) + "\n" for row in differing))
    print(f"import: {cold_seconds('pass', 'import verimill.answers'):.3f} CPU-s")
    first = cold_seconds("from verimill.answers import check", f"check{WARM_UP[1]}")
    print(f"first unit conversion, which loads Pint: {first:.3f} CPU-s")


if __name__ == "__main__":
    main()

"""Loads the written cases."""

from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    kind: str
    equal: bool
    response: str
    gold: str
    choices: list[str] | None


def load_cases() -> list[Case]:
    cases, kind = [], ""
    for line in Path(__file__).with_name("cases.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line.startswith(("+", "-")):
            response, gold, *options = line[2:].replace("⏎", "\n").split(" ;; ")
            cases.append(Case(kind, line[0] == "+", response, gold, options[0].split("|") if options else None))
    return cases

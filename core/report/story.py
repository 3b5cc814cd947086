"""All that a run knows about one sample."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from verimill.schemas.base import digest
from verimill.schemas.evidence import Fact, Finding
from verimill.schemas.samples import Sample, Solution
from verimill.store.folder import Folder, image_path

_IMAGE_NAME = re.compile(r"[0-9a-f]{8,128}\.(?:png|jpg)")


@dataclass(frozen=True, slots=True)
class Evidence:
    number: int  # ties a line of the table to its boxes
    fact: Fact | None  # None for a finding about the facts as a whole
    finding: Finding | None


@dataclass(frozen=True)
class Story:
    row: dict[str, Any]  # of the traces table

    @cached_property
    def sample(self) -> Sample:
        return Sample.model_validate_json(self.row["trace"])

    @property
    def verdict(self) -> str:
        sample = self.sample
        return "canary" if sample.canary else "rejected" if sample.reason else "sft_only" if sample.sft_only else "rl"

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.row["question"], self.row["answer"])

    @cached_property
    def solution(self) -> Solution | None:
        """The one that explains the verdict: the witness, unless the fault was found in another branch."""
        witness = self.sample.witness
        if witness and self.sample.reason == "evidence_failed":
            branches = [witness, *self.sample.hypotheses[-1].solutions]
            return next((each for each in branches if any(f.outcome == "failed" for f in each.findings)), witness)
        return witness

    @cached_property
    def evidence(self) -> list[Evidence]:
        """The facts that the answer rests on, each with what checking it showed."""
        if not self.solution:
            return []
        findings, run = {finding.fact: finding for finding in self.solution.findings}, self.solution.run
        used = [fact for fact in self.solution.facts if fact.name in findings or not run or fact.name in run.depends_on]
        pairs: list[tuple[Fact | None, Finding | None]] = [(fact, findings.pop(fact.name, None)) for fact in used]
        pairs += [(None, finding) for finding in findings.values()]
        return [Evidence(number, *pair) for number, pair in enumerate(pairs, 1)]


def fingerprint(question: str, answer: str | None) -> str:
    return digest(question, answer)[:16]


def stored_image(folder: Folder, name: str) -> bytes:
    """Raises FileNotFoundError for anything but one of the run's images: a run may come from somebody else."""
    path = image_path(name)
    if not _IMAGE_NAME.fullmatch(name) or (
        folder.local and not Path(folder.root, path).resolve().is_relative_to(Path(folder.root, "images").resolve())
    ):
        raise FileNotFoundError(name)
    return folder.read(path)

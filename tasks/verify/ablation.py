"""What each part of the verifier is worth, recomputed from stored replies on the seeds that have an answer."""

import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from verimill.schemas.errors import VerimillError
from verimill.schemas.samples import Sample
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.shards import Row
from verimill.tasks.pages import Pages
from verimill.tasks.verify.evidence import check_facts
from verimill.tasks.verify.gate import agrees_with_seed, spec_for
from verimill.teacher.base import blocking

Verdict = Literal["right", "wrong", "rejected", "not_asked"]


@dataclass
class Tally:
    right: int = 0
    wrong: int = 0
    rejected: int = 0
    not_asked: int = 0  # an earlier check rejected it, so knowing would take a new call


def ablation(out: str | os.PathLike[str]) -> dict[str, Tally]:
    """By policy: one call, the vote, the vote with each channel alone, and the full gate."""

    async def count() -> dict[str, Tally]:
        tallies: dict[str, Tally] = {}
        async for _, verdicts in judge_samples(Run.open(out)):
            for policy, verdict in verdicts.items():
                vars(tallies.setdefault(policy, Tally()))[verdict] += 1
        return tallies

    if tallies := blocking(count()):
        return tallies
    raise VerimillError("An ablation needs seeds whose own answers were verified: use `verify`, or evolve.canaries.")


async def judge_samples(run: Run) -> AsyncIterator[tuple[Row, dict[str, Verdict]]]:
    """Each audited trace, with each policy's verdict on it."""
    audited = "select seed_id, seed_answer, image_names, tier, trace from traces where audit is not null order by id"
    pages = Pages(run.folder, run.manifest.settings[run.manifest.current]["verify.ocr"])
    with connect(run, ("traces",)) as db:
        for row in stream(db, audited):
            sample = Sample.model_validate_json(row["trace"])
            if sample.hypotheses and len(sample.hypotheses[0].solutions) > 1:
                yield row, await _verdicts(pages, row, sample)


async def _verdicts(pages: Pages, row: Row, sample: Sample) -> dict[str, Verdict]:
    question, vote = sample.question, sample.hypotheses[0]

    def verdict(answer: str | None, kept: bool = True) -> Verdict:
        if not (kept and answer and spec_for(question, answer)):
            return "rejected"
        return "right" if agrees_with_seed(question, answer, row["seed_answer"]) else "wrong"

    program = measured = False
    if vote.witness is not None:
        witness = vote.solutions[vote.witness].model_copy(deep=True)
        program = witness.run is not None and witness.run.check.outcome != "failed"
        witness.run = witness.run if program else None  # without a program, every fact counts
        await check_facts(pages, row["image_names"], question, witness)
        measured = all(finding.outcome != "failed" for finding in witness.findings)
    survived = vote.refutation is not None and vote.refutation.check.outcome == "passed"
    return {
        "one call": verdict(vote.solutions[0].answer),
        "vote": verdict(vote.answer),
        "vote + program": verdict(vote.answer, program),
        "vote + measurement": verdict(vote.answer, measured),
        "vote + refuter": "not_asked" if vote.answer and not vote.refutation else verdict(vote.answer, survived),
        "full gate": verdict(sample.answer),
    }

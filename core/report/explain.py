"""One sample's story, as plain text."""

import os
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from verimill.report import words
from verimill.report.story import Evidence, Story
from verimill.schemas.errors import VerimillError
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Hypothesis, Solution
from verimill.store.folder import image_path
from verimill.store.marks import Mark, Marks
from verimill.store.query import connect, stream
from verimill.store.run import Run

_MOST = 50  # stories at once
_SHORTEST_PREFIX = 4
_SIGNS = {"passed": "pass", "failed": "FAIL", "not_applicable": "n/a "}

_SEEDS = """
    select seeds.id, source, place, skip, problem, outcomes.stage, outcomes.reason, outcomes.detail
    from seeds left join outcomes on key = seed_key
    where seeds.id = ? and coalesce(samples, 0) = 0 order by position limit ?
"""


def explain(out: str | os.PathLike[str], name: str) -> str:
    """`name` is a sample's id or the start of one, or a seed's id, which gives all that came of that seed."""
    run = Run.open(out)
    with connect(run, ("seeds", "outcomes", "traces")) as db:
        rows = list(stream(db, "from traces where ? in (id, seed_id) order by round, id limit ?", name, _MOST + 1))
        barren = [_barren(row) for row in stream(db, _SEEDS, name, _MOST)]
        if not (rows or barren) and len(name) >= _SHORTEST_PREFIX:
            rows = list(stream(db, "from traces where starts_with(id, ?) order by id limit 2", name))
            if len(rows) > 1:
                raise VerimillError(f"Several ids start with {name}, such as {rows[0]['id']} and {rows[1]['id']}.")
    if not (rows or barren):
        raise VerimillError(f"{out} has no sample or seed called {name!r}. Find ids with `verimill view {out}`.")
    marks = Marks(run.folder).current()
    told = ["\n".join(_story(run, Story(row), marks.get(row["id"]))) for row in rows[:_MOST]]
    more = [f"Only the first {_MOST} samples are shown."] if len(rows) > _MOST else []
    return f"\n\n{'=' * 72}\n\n".join(barren + told + more)


def _barren(seed: dict[str, Any]) -> str:
    reason = seed["reason"] or seed["skip"]
    fate = f"gave no question: {_reason(reason)}" if reason else "is pending."
    return f"Seed {seed['id']} ({seed['source']}, {seed['place']}) {fate}\n{seed['detail'] or seed['problem'] or ''}"


def _story(run: Run, story: Story, mark: Mark | None) -> Iterator[str]:
    row, sample = story.row, story.sample
    if sample.accepted:
        yield f"Sample {sample.id}: ACCEPTED ({words.VERDICTS[story.verdict]})"
        if sample.sft_only and not sample.canary:
            yield _field("Not in RL", f"such rows {words.SFT_ONLY.get(sample.sft_only, sample.sft_only)}")
    else:
        yield f"Sample {sample.id}: REJECTED at {sample.stage}. {_reason(sample.reason or '')}"
        if sample.detail:
            yield _field("Because", sample.detail)
    if mark:
        yield _field("Marked", f"{mark.verdict} on {mark.time:%Y-%m-%d}. {mark.note}")
    yield _field("Seed", f"{row['seed_id']}: {row['seed_question']}")
    if row["seed_answer"]:
        yield _field("Its answer", row["seed_answer"])
    for name in row["image_names"]:
        yield _field("Image", run.folder.locate(image_path(name)))
    yield _field("Question", row["question"])
    yield _field("Answer", sample.answer or "(none accepted)")
    kinds = ("route", "skill", "contract", "tier", "style", "round", "split")
    yield _field("Kind", ", ".join(f"{kind} {row[kind]}" for kind in kinds if row[kind]))
    if story.evidence:
        yield "\nEvidence"
        yield from map(_evidence, story.evidence)
    for number, draft in enumerate(sample.drafts, 1):
        yield "\nQuestion gate" + (f", wording {number}: {draft.question.text}" if len(sample.drafts) > 1 else "")
        yield from _checks(draft.checks)
    for number, hypothesis in enumerate(sample.hypotheses, 1):
        yield f"\nAttempt {number}: {hypothesis.answer or 'no agreed answer'}"
        yield from _hypothesis(hypothesis)
    if reversal := sample.reversal:
        yield "\nBackward question" + (f": not kept ({words.spaced(reversal.reason)})" if reversal.reason else "")
        fields = {"Question": "\n".join([reversal.question, *(reversal.choices or ())])}
        yield from _fields(fields | {"Reasoning": reversal.reasoning, "Answer": reversal.answer})
        yield from _checks(reversal.checks)


def _hypothesis(hypothesis: Hypothesis) -> Iterator[str]:
    yield from _checks(hypothesis.checks)
    for index, solution in enumerate(hypothesis.solutions):
        yield from _solution(f"Solver {index + 1}{', the witness' * (index == hypothesis.witness)}", solution)
    if refutation := hypothesis.refutation:
        if refutation.derivation:
            yield from _solution("Refuter", refutation.derivation)
        else:
            yield "\n  Refuter"
        objection = refutation.objection + " (withdrawn)" * refutation.withdrawn
        yield from _fields({"Assertions": "\n".join(refutation.assertions), "Objection": objection})
        yield from _checks([refutation.check])
    if decision := hypothesis.decision:
        yield f"\n  Decider: {decision.verdict} {decision.answer}".rstrip()
        yield _field("Rationale", decision.rationale)


def _solution(title: str, solution: Solution) -> Iterator[str]:
    yield f"\n  {title} ({solution.model}): {solution.answer}"
    facts = "\n".join(f"{fact.name} = {fact.value} {fact.unit}".rstrip() for fact in solution.facts)
    yield from _fields({"Facts": facts, "Program": solution.program, "Reasoning": solution.reasoning})
    yield from _checks(check for check in solution.checks if check.outcome == "failed")


def _evidence(each: Evidence) -> str:
    fact, finding = each.fact, each.finding
    claim = "no item is left out"
    if fact:
        claim = f"{' / '.join(filter(None, (fact.label, fact.series)))} = {fact.value} {fact.unit}".rstrip()
    seen = (finding.tier, finding.observed and f"saw {finding.observed}", finding.detail) if finding else ()
    notes = "; ".join(filter(None, (f"source: {fact.source}" if fact else "", *seen)))
    return f"  [{_SIGNS[finding.outcome if finding else 'not_applicable']}] {claim}  ({notes})"


def _checks(checks: Iterable[Check]) -> Iterator[str]:
    for check in checks:
        yield f"  [{_SIGNS[check.outcome]}] {check.name}" + (f": {check.detail}" if check.detail else "")


def _reason(name: str) -> str:
    return f"{words.REASONS[name]} ({name})." if name in words.REASONS else f"{name}."


def _fields(fields: dict[str, str]) -> Iterator[str]:
    return (_field(name, text) for name, text in fields.items() if text.strip())


def _field(name: str, text: str) -> str:
    return f"  {name:<12}" + textwrap.indent(text.strip(), " " * 14).lstrip()

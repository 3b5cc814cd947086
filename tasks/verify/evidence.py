"""The program and visual channels applied to one solution, and the tier that its facts earn."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from verimill.evidence.program import check_program, evaluate
from verimill.evidence.program_answers import gives_answer
from verimill.evidence.quotes import check_constants, check_quotes
from verimill.sandbox import ProgramError
from verimill.schemas.evidence import TIERS, Check, Fact, Finding, Tier
from verimill.schemas.samples import Question, Sample, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context
from verimill.tasks.pages import Pages
from verimill.tasks.questions import full_text

if TYPE_CHECKING:
    from verimill.evidence.page import Page

INVENTORY = "(inventory)"  # the finding that no item is left out; no fact can have this name


def load_bearing(solution: Solution) -> list[Fact]:
    """The facts that the answer rests on. A relation in the image shapes a program without being named in it."""
    if solution.run is None:
        return solution.facts
    named = solution.run.depends_on
    return [fact for fact in solution.facts if fact.name in named or (fact.source, fact.kind) == ("image", "relation")]


def gives_same_answer(solution: Solution, question: Question, values: dict[str, str]) -> bool:
    """Whether the program still gives the solution's answer when the named facts have these values."""
    facts = [fact.model_copy(update={"value": values.get(fact.name, fact.value)}) for fact in solution.facts]
    try:
        return gives_answer(evaluate(solution.program, facts), solution.answer, question.choices, question.text)
    except ProgramError:
        return False


async def examine(ctx: Context, seed: Seed, sample: Sample, solution: Solution) -> None:
    question = sample.question
    solution.run = await asyncio.to_thread(
        check_program, solution.program, solution.facts, solution.answer, question.choices, question=question.text
    )
    solution.checks = [solution.run.check]
    if solution.run.check.outcome != "failed":
        await check_facts(ctx.pages, seed.images, question, solution)
        if fault := evidence_fault(sample, solution):
            solution.checks.append(Check.of("evidence", False, fault))


async def check_facts(pages: Pages, images: list[str], question: Question, solution: Solution) -> None:
    """Sets the solution's findings."""
    facts, text = load_bearing(solution), full_text(question)
    seen = [fact for fact in facts if fact.source == "image"]
    solution.findings = check_quotes([fact for fact in facts if fact.source == "question"], text)
    solution.findings += check_constants([fact for fact in facts if fact.source == "constant"])
    if seen and images:
        for fact in seen:
            fact.image = min(max(fact.image, 0), len(images) - 1)  # models also count from 1
        solution.findings += await pages.look(images, partial(_measure, text, solution, seen))
    elif seen:
        solution.findings += [Finding(fact=fact.name, outcome="failed", detail="there is no image") for fact in seen]


def _measure(question: str, solution: Solution, facts: list[Fact], pages: "list[Page]") -> list[Finding]:
    from verimill.evidence.visual import check_inventory, measure

    findings = [measure(fact, pages[fact.image]) for fact in facts]
    inventory = check_inventory(question, solution.program, facts, pages)
    if inventory.outcome != "not_applicable" or inventory.detail == "unreadable":
        tier: Tier | None = "measured" if inventory.outcome == "passed" else None
        findings.append(Finding(fact=INVENTORY, outcome=inventory.outcome, tier=tier, detail=inventory.detail))
    return findings


def evidence_fault(sample: Sample, solution: Solution) -> str | None:
    facts = {fact.name: fact for fact in load_bearing(solution)}
    for finding in solution.findings:
        if finding.outcome == "failed":
            fact = facts.get(finding.fact)
            claim = f"{describe(fact)} = {fact.value}" if fact else "the inventory"
            return f"{claim}: {finding.detail or f'the image shows {finding.observed}'}"
    if not (sample.given or image_findings(solution)):
        return "the answer rests on no fact from the image"
    quoted = any(
        each.outcome == "passed" and facts[each.fact].source == "question"
        for each in solution.findings
        if each.fact in facts
    )
    if not (quoted or image_findings(solution)):
        return "the answer rests on nothing that can be checked against the image or the question"
    return None


def image_findings(solution: Solution) -> list[Finding]:
    names = {fact.name for fact in solution.facts if fact.source == "image"} | {INVENTORY}
    return [finding for finding in solution.findings if finding.fact in names]


def doubts(solution: Solution) -> tuple[int, int]:
    """Failed checks, then findings still open. Less is better."""
    failed = sum(check.outcome == "failed" for check in solution.checks)
    return failed, sum(finding.outcome != "passed" for finding in image_findings(solution))


def weakest_tier(solution: Solution) -> Tier | None:
    return max((finding.tier for finding in image_findings(solution) if finding.tier), key=TIERS.index, default=None)


def describe(fact: Fact) -> str:
    return f"{fact.label} / {fact.series}" if fact.series else fact.label

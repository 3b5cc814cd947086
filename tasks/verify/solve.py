"""Blind branches, their vote, and the checks that cost no call."""

from verimill.schemas.evidence import Check
from verimill.schemas.samples import Hypothesis, Question, Sample, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, together
from verimill.tasks.questions import same_answer
from verimill.tasks.styles import style
from verimill.tasks.verify.evidence import INVENTORY, doubts, examine, image_findings
from verimill.tasks.verify.gate import record, spec_for


async def solve(ctx: Context, seed: Seed, sample: Sample, expected: str | None = None) -> None:
    """Adds a hypothesis. `expected` is a revised answer that the branches must reach without being told."""
    question, attempt, hypothesis = sample.question, len(sample.hypotheses), Hypothesis()
    sample.hypotheses.append(hypothesis)

    async def branches(*numbers: int) -> list[Solution]:
        solver = style(sample.style).solve
        hypothesis.solutions += await together(solver(ctx, seed, question, number, attempt) for number in numbers)
        return _largest_cluster(question, hypothesis.solutions, expected)

    always = ctx.settings.verify.third_solver == "always"
    cluster = await branches(0, 1, 2) if always else await branches(0, 1)
    if len(cluster) == 1 and not always:  # with no usable answer at all, a third could not make two
        cluster = await branches(2)

    given = "the branches say " + "; ".join(solution.answer for solution in hypothesis.solutions)
    fits = any(spec_for(question, solution.answer) for solution in hypothesis.solutions)
    if not record(sample, "solve", Check.of("schema", fits, given), Check.of("consensus", len(cluster) >= 2, given)):
        return

    await together(examine(ctx, seed, sample, solution) for solution in cluster)
    witness = min(cluster, key=doubts)
    hypothesis.answer = witness.answer
    hypothesis.witness = next(index for index, each in enumerate(hypothesis.solutions) if each is witness)
    # A misread that was caught in one branch may hide behind a vaguer label in the other.
    suspects = [each for each in cluster if _casts_doubt(each, witness)] if any(doubts(witness)) else []
    faults = [check for each in (witness, *suspects) for check in each.checks if check.outcome == "failed"]
    program = [check for check in witness.checks if check.name == "program"]
    record(sample, "solve", *program, *[check for check in faults if check.name == "evidence"][:1])


def _casts_doubt(other: Solution, witness: Solution) -> bool:
    """Rows that another branch skipped say nothing against one whose own list was measured to be whole."""
    failed = {finding.fact for finding in image_findings(other) if finding.outcome == "failed"}
    whole = {INVENTORY} & {finding.fact for finding in witness.findings if finding.outcome == "passed"}
    return bool(failed - whole)


def _largest_cluster(question: Question, solutions: list[Solution], expected: str | None) -> list[Solution]:
    usable = [solution for solution in solutions if spec_for(question, solution.answer)]
    centres = [solution.answer for solution in usable] if expected is None else [expected]
    clusters = [[each for each in usable if same_answer(question, each.answer, centre)] for centre in centres]
    return max(clusters, key=len, default=[])

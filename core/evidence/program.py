"""The program channel: a solver's program must give its answer, and must get it from its facts."""

import ast
from collections.abc import Sequence

from verimill.evidence.perturb import is_sensitive, landmarks, returned_fact
from verimill.evidence.program_answers import gives_answer
from verimill.evidence.program_assertions import check_assertions
from verimill.evidence.program_facts import fact_values
from verimill.evidence.program_literals import hidden_dependencies
from verimill.evidence.program_shortcuts import drop_restatements, guarded_fact, mislabelled_fact
from verimill.sandbox import ProgramError, Session, run_program, to_text
from verimill.sandbox.rewrite import parse_program
from verimill.schemas.evidence import Check, Fact, Outcome, ProgramCheck

__all__ = ["PROGRAM_GUIDE", "check_assertions", "check_program", "evaluate"]

PROGRAM_GUIDE = (
    "The program is short Python that assigns `answer`; each fact is already a variable of its name, so never retype "
    "a value, and make every number you read or count a fact. Arithmetic is exact and round() is half-up; you may use "
    "builtins, math, fractions, statistics, itertools, datetime and sympy (a number fact like 3x+5 is an expression "
    "in x). Times are text: minutes(t) gives minutes since midnight and clock(m) turns them back."
)


def evaluate(program: str, facts: list[Fact]) -> str:
    """The program's result, as answer text."""
    result = run_program(program, fact_values(facts))
    if result is None:
        raise ProgramError("`answer` is None")
    return to_text(result)


def check_program(
    program: str, facts: list[Fact], answer: str, choices: Sequence[str] | None = None, question: str = ""
) -> ProgramCheck:
    """Without `question`, a number that only the question gives must be a fact too."""
    report = ProgramCheck(check=Check.of("program", True))
    try:
        outcome, detail = _examine(report, program, facts, answer, choices or (), question)
    except ProgramError as error:
        outcome, detail = "failed", str(error)
    except (RecursionError, OverflowError):
        outcome, detail = "failed", "the program is too deeply nested, or a number is too large"
    report.check = Check(name="program", outcome=outcome, detail=detail)
    return report


def _examine(
    report: ProgramCheck, program: str, facts: list[Fact], answer: str, choices: Sequence[str], question: str
) -> tuple[Outcome, str]:
    """Fills in the report's result and dependencies as they become known."""
    values = fact_values(facts)
    tree = parse_program(program)
    drop_restatements(tree, values)
    # Every fact that the program names counts, since one that loses a comparison still decides the result.
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & set(values)
    spelled, unexplained = hidden_dependencies(tree, facts, values, choices, question)
    report.depends_on = [name for name in values if name in named | spelled]
    guarded, mislabelled = guarded_fact(tree, facts, values, question), mislabelled_fact(tree, facts)
    marks = landmarks(tree, values)
    used = [fact for fact in facts if fact.name in named]
    # Where numbers from the image are named, one of them has to matter.
    movers = [fact.name for fact in used if fact.source == "image" and fact.kind != "relation"]
    movers = movers or [fact.name for fact in used if fact.source != "constant"]

    with Session(tree, values) as session:
        base = session.run(values)
        if base.value is None:
            return "failed", "`answer` is None"
        report.result = to_text(base.value)
        if not gives_answer(base.value, answer, choices or None, question):
            return "failed", f"the program gives {report.result[:100]}, not {answer}"
        if not is_sensitive(session, base, values, movers, marks):
            return "failed", "the result is a constant: changing the facts does not change it"
        if guarded:
            return "failed", f"the result is a constant behind a test of `{guarded}` against its own value"
        if unexplained:
            return "failed", f"the program uses {to_text(unexplained)}, which no fact and no part of the question gives"
        if mislabelled:
            return "failed", f"the program files `{mislabelled[0]}` under {mislabelled[1]!r}, another fact's label"
        if name := returned_fact(session, base, values, [fact.name for fact in used], marks):
            return "not_applicable", f"the program only returns `{name}`"
    return "passed", ""

"""The answer gate: five checks, no call. It also settles whether an accepted row is fit for RL."""

from verimill import answers
from verimill.schemas.evidence import Check, Fact
from verimill.schemas.samples import Question, Sample, Solution
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context
from verimill.tasks.verify.evidence import describe, image_findings, load_bearing, weakest_tier

_REASONS = {
    "schema": "no_usable_answer",
    "consensus": "no_consensus",
    "program": "program_failed",
    "evidence": "evidence_failed",
    "refutation": "refuted",
}


def spec_for(question: Question, answer: str) -> answers.CheckerSpec | None:
    """None if the answer does not fit the question's contract."""
    # Evolvers do not always keep to an operator's format, and options, or their absence, are plain to see.
    contract = "choice" if question.choices else None if question.contract == "choice" else question.contract
    try:
        return answers.make_spec(answer, contract=contract, choices=question.choices, question=question.text)
    except answers.ContractError:
        return None


def record(sample: Sample, stage: str, *checks: Check) -> bool:
    """Notes checks on the current hypothesis. The first that fails rejects the sample."""
    for check in checks:
        sample.hypotheses[-1].checks.append(check)
        if check.outcome == "failed":
            sample.reject(stage, _REASONS.get(check.name, check.name), check.detail)
            return False
    return True


def answer_gate(ctx: Context, seed: Seed, sample: Sample) -> None:
    outcomes = {check.name: check.outcome for check in sample.hypotheses[-1].checks}
    for name, reason in _REASONS.items():
        # A program that only returns a fact has nothing to add; that fact's evidence carries the row.
        if outcomes.get(name) != "passed" and (name, outcomes.get(name)) != ("program", "not_applicable"):
            sample.reject("decide", reason, f"the {name} check gave no support")
            return
    witness = sample.witness
    spec = witness and spec_for(sample.question, witness.answer)
    if not (witness and spec and witness.reasoning.strip()):
        sample.reject("decide", "no_reasoning", "the solver gave no reasoning to learn from")
        return

    sample.accepted, sample.answer, sample.checker = True, spec.answer, spec.to_json()
    # Without a fact from it, whatever the image contributed was seen by the solvers alone.
    sample.tier = weakest_tier(witness) or ("same-model" if seed.images else None)
    if spec.contract == "free_form":
        sample.sft_only = "free_form"
    elif _has_unchecked_number(witness):
        sample.sft_only = "unchecked_given"
    elif seed.images and not (ctx.settings.verify.same_model_in_rl or _independently_seen(witness)):
        sample.sft_only = "same_model"
    if sample.given and seed.answer:
        _audit(sample, witness, spec.answer, seed.answer)


def _has_digits(fact: Fact) -> bool:
    return any(map(str.isdigit, fact.value))


def _has_unchecked_number(solution: Solution) -> bool:
    """A number said to be common knowledge, or to follow from the question, that we could not confirm."""
    unchecked = {finding.fact for finding in solution.findings if finding.outcome != "passed"}
    return any(fact.name in unchecked and _has_digits(fact) for fact in load_bearing(solution))


def _independently_seen(solution: Solution) -> bool:
    """Every number is measured or was read by a second model, and so is at least something."""
    wordy = {fact.name for fact in solution.facts if not _has_digits(fact)}
    findings = image_findings(solution)
    weak = {finding.fact for finding in findings if finding.tier == "same-model"}
    return weak <= wordy and len(weak) < len(findings)


def agrees_with_seed(question: Question, answer: str, gold: str) -> bool:
    """Either may be the more rounded of the two."""
    return answers.check(answer, gold, question.choices) or answers.check(gold, answer, question.choices)


def _audit(sample: Sample, witness: Solution, answer: str, gold: str) -> None:
    if agrees_with_seed(sample.question, answer, gold):
        sample.audit = "confirmed"
    else:
        # One of the two is wrong, and a shard is no place to find out which.
        sample.audit = "contradicted"
        facts = "; ".join(f"{describe(fact)} = {fact.value}" for fact in load_bearing(witness))
        evidence = f"the evidence ({sample.tier or 'quoted'}) gives {answer}, from {facts}"
        sample.reject("audit", "contradicts_seed", f"the seed says {gold}, but {evidence}")

"""A question on its way through the gates. Stored whole, this is the sample's trace."""

from typing import Literal

from verimill.schemas.base import Model
from verimill.schemas.contracts import Contract
from verimill.schemas.evidence import Check, Fact, Finding, ProgramCheck, Tier, View
from verimill.schemas.seeds import Seed

StyleName = Literal["authored", "composed"]


class Routing(Model):
    routes: list[str]  # the best first; empty when the seed holds nothing to reason about
    sketch: str = ""  # the visual evidence, in a sentence or two
    confidence: float = 1.0


class Recipe(Model):
    """What a composed question was built from, so that solvers can re-read it and the program can run."""

    operator: str
    facts: list[Fact]
    program: str
    parameters: dict[str, str] = {}


class Question(Model):
    text: str  # without options or image placeholders
    choices: list[str] | None = None
    contract: Contract | None = None  # None: inferred from the answer
    route: str = "generic"
    skill: str = ""
    recipe: Recipe | None = None


class Draft(Model):
    """A wording of the question and what the question gate made of it."""

    question: Question
    checks: list[Check] = []


class Solution(Model):
    """One blind attempt, and what the free checks found in it."""

    branch: str
    model: str
    facts: list[Fact]
    program: str  # Python over the facts' names that assigns `answer`
    reasoning: str
    answer: str
    run: ProgramCheck | None = None
    findings: list[Finding] = []
    checks: list[Check] = []


class Refutation(Model):
    derivation: Solution | None = None  # the refuter's own, made blind
    assertions: list[str] = []
    objection: str = ""  # written only on a conflict, after seeing the candidates
    withdrawn: bool = False
    check: Check


class Decision(Model):
    verdict: Literal["keep", "revise", "abstain"]
    answer: str = ""
    rationale: str = ""


class Hypothesis(Model):
    """One answer put to the test. A revised answer is a new hypothesis with its own solvers and refuter."""

    solutions: list[Solution] = []
    answer: str | None = None  # the largest cluster's
    witness: int | None = None  # the best-supported solution in that cluster
    checks: list[Check] = []
    refutation: Refutation | None = None
    decision: Decision | None = None


class Reversal(Model):
    """RevThink's backward half: a question that gives the answer and asks for a given."""

    question: str = ""
    choices: list[str] | None = None
    views: list[View] = []  # the images, with the hidden fact covered
    reasoning: str = ""
    answer: str = ""
    checks: list[Check] = []
    reason: str | None = None  # why it failed; the forward half is kept all the same


class Sample(Model):
    id: str
    style: StyleName = "authored"
    question: Question
    drafts: list[Draft] = []  # every wording that the question gate saw; none for a question taken as given
    hypotheses: list[Hypothesis] = []
    reversal: Reversal | None = None

    # The verdict. A sample with neither `accepted` nor `reason` is still on its way.
    accepted: bool = False
    stage: str | None = None  # where it was rejected
    reason: str | None = None
    detail: str = ""
    answer: str | None = None
    tier: Tier | None = None  # the weakest among the image facts that the answer rests on
    checker: str | None = None  # a checker spec, as JSON
    sft_only: str | None = None  # why an accepted sample stays out of RL
    audit: Literal["confirmed", "contradicted", "unresolved"] | None = None  # against the seed's own answer
    canary: bool = False  # the seed's question, verified only to measure precision

    @property
    def given(self) -> bool:
        """The question is the seed's own, not an evolved one."""
        return not self.drafts and self.stage != "evolve"

    @property
    def open(self) -> bool:
        return not self.accepted and self.reason is None

    @property
    def witness(self) -> Solution | None:
        """The solution that stands for the latest hypothesis."""
        if not self.hypotheses or self.hypotheses[-1].witness is None:
            return None
        return self.hypotheses[-1].solutions[self.hypotheses[-1].witness]

    def reject(self, stage: str, reason: str, detail: str = "") -> None:
        self.accepted, self.stage, self.reason, self.detail = False, stage, reason, detail


class Work(Model):
    """A seed and all that has come of it."""

    seed: Seed
    routing: Routing | None = None
    samples: list[Sample] = []
    stage: str | None = None  # with `reason`: where and why the seed ended without a sample
    reason: str | None = None
    detail: str = ""

    def end(self, stage: str, reason: str, detail: str = "") -> None:
        self.stage, self.reason, self.detail = stage, reason, detail


class Group(Model):
    """The seeds that share an image. A group is published whole or stays pending whole."""

    id: str
    works: list[Work]
    published: list[str] = []  # questions on this image that the run already holds
    pending: str | None = None  # what it waits for

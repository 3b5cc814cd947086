"""Makes a question from an operator and confirmed values. No model takes part."""

import random
from dataclasses import replace

from verimill.schemas.samples import Question
from verimill.tasks.composed.case import Case
from verimill.tasks.composed.operators.base import Operator
from verimill.tasks.composed.panels import Panel
from verimill.tasks.composed.wording import word_question
from verimill.tasks.context import rng_for


def route_of(figure: str) -> str:
    return "table" if figure == "table" else "chart"


def compose(operator: Operator, panel: Panel, rng: random.Random) -> Question | None:
    """One random draw, or None if it is not sound. The panel has the traits that the operator needs."""
    partners = {fact.label: fact for fact in panel.partners}
    paired = "paired" in operator.needs
    pool = [fact for fact in panel.facts if fact.label in partners or not paired]
    sizes = [size for size in operator.sizes if size <= len(pool)]
    if not sizes:
        return None
    picks = rng.sample(range(len(pool)), rng.choice(sizes))
    facts = [pool[index] for index in (picks if operator.shuffled else sorted(picks))]
    facts += [partners[fact.label] for fact in facts if paired]
    named = [fact.model_copy(update={"name": name}) for fact, name in zip(facts, "abcdef", strict=False)]
    # One operator on one set of labels always reads alike, so that the duplicate check knows a repeat.
    own = rng_for(operator.name, sorted((fact.label, fact.series, fact.value) for fact in facts))
    case = Case(named, {}, panel.setting)
    case = replace(case, givens=operator.givens(case, own))
    if not operator.sound(case):
        return None
    return Question(
        text=word_question(operator, case, own),
        contract=operator.contract,
        route=route_of(panel.setting.figure),
        skill=operator.skill,
        recipe=case.recipe(operator.name, operator.program(case)),
    )

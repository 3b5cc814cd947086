"""Puts a case into words: the question, and the worked solution."""

import random
import re
from decimal import Decimal
from fractions import Fraction
from functools import cache
from importlib.resources import files
from string import Formatter

import yaml

from verimill.sandbox import to_text
from verimill.tasks.composed.case import AMOUNTS, Case, listed
from verimill.tasks.composed.meaning import CURRENCY
from verimill.tasks.composed.operators import OPERATORS
from verimill.tasks.composed.operators.base import Operator

COUNTS = ("no", "one", "two", "three", "four", "five", "six")
_MONEY = {"$": "dollars", "€": "euros", "£": "pounds"}


@cache
def wordings() -> dict[str, list[str]]:
    loaded: dict[str, list[str]] = yaml.safe_load(files(__package__).joinpath("wordings.yaml").read_text("utf-8"))
    return loaded


def author_of(question: str) -> Operator | None:
    """The operator that worded a question, as in a later round's seed."""
    for name, templates in wordings().items():
        for template in templates:
            if all(literal in question for literal, *_ in Formatter().parse(template)):
                return OPERATORS[name]
    return None


def word_question(operator: Operator, case: Case, rng: random.Random) -> str:
    body = rng.choice(wordings()[operator.name]).format_map(_fields(case))
    return " ".join(filter(None, (_scope(case, rng), body, _answer_form(operator, case, rng))))


def word_reasoning(operator: Operator, case: Case, answer: str) -> str:
    source = "table" if case.setting.figure == "table" else "chart"
    lines = []
    for series in _series(case):
        facts = zip(case.facts, case.names, case.values, strict=True)
        read = listed(f"{case.amount(value)} for {name}" for fact, name, value in facts if fact.series == series)
        lines.append(f'Under "{series}", the {source} shows {read}.' if series else f"The {source} shows {read}.")
    places = operator.places(case)
    close = "So the answer is" if places is None else f"To {_decimals(places)}, the answer is"
    return "\n".join([*lines, *operator.explain(case), f"{close} {answer}."])


def word_answer(operator: Operator, case: Case, result: str) -> str:
    """With the decimals that the question asks for, or that the figure prints: 3.90 rather than 3.9."""
    if (places := operator.places(case)) is not None:
        return f"{Decimal(result):.{places}f}"
    return case.plain(Fraction(result)) if operator.gives != "other" or "paid" in case.givens else result


def _series(case: Case) -> list[str]:
    return list(dict.fromkeys(fact.series for fact in case.facts))


def _fields(case: Case) -> dict[str, str]:
    setting, names = case.setting, list(dict.fromkeys(case.names))
    noun = "price" if setting.prices else "percentage" if setting.unit == "%" else "value"
    fields = dict(zip("abcde", names, strict=False)) | {
        "all": listed(names),
        "count": COUNTS[len(names)],
        "others": COUNTS[len(names) - 1],
        "value": f'"{case.facts[0].series}" value' if case.keyed and len(_series(case)) == 1 else noun,
        "first": f'"{_series(case)[0]}"',
        "second": f'"{_series(case)[-1]}"',
    }
    for name, value in case.givens.items():
        fields[name] = case.amount(value) if name in AMOUNTS else to_text(value)
    if "limit" in case.givens:
        fields["limit_gap"] = fields["limit"].replace("%", " percentage points")
    if "paid" in case.givens:
        # "$2.49 per kg" is bought by the kilogram and paid for in plain dollars.
        fields["paid"], *per = re.split(r" per |/", fields["paid"])
        each = f"{per[0].strip()}{'s' * (len(per[0].strip()) > 2)} of" if per else "×"
        fields["order"] = listed(f"{fields[f'count_{key}']} {each} {fields[key]}" for key in "abc")
    return fields


def _scope(case: Case, rng: random.Random) -> str:
    """Says where the values stand."""
    setting, (series, *more) = case.setting, _series(case)
    table = setting.figure == "table"
    figure = f"the {'table' if table else 'chart'}{f' in image {setting.image}' if setting.image else ''}"
    if series and not more and not case.keyed:
        part = f'the "{series}" {"column" if table else "series"}'
        return rng.choice((f"Use {part} of {figure}.", f"Look at {part} in {figure}.", f"In {figure}, take {part}."))
    return rng.choice((f"Use {figure}.", f"Look at {figure}.", f"Read the numbers from {figure}."))


def _answer_form(operator: Operator, case: Case, rng: random.Random) -> str:
    unit, places, sentences = case.setting.unit, operator.places(case), []
    if operator.gives != "other":
        if case.setting.scaled:
            sentences.append("Keep the unit that the printed numbers have.")
        elif unit == "%":
            sentences.append("Answer in percentage points." if operator.gives == "difference" else "Answer in percent.")
        elif unit:
            words = (_MONEY.get(word, word) for word in re.sub("^([$€£]) ?/", r"\1 per ", unit).split())
            sentences.append(f"Answer in {' '.join(words)}.")
    elif "paid" in case.givens and (currency := CURRENCY.match(unit)):
        sentences.append(f"Answer in {_MONEY.get(currency[0], currency[0])}.")
    if places is not None:
        sentences.append(rng.choice(("Round to {}.", "Round your answer to {}.")).format(_decimals(places)))
    if operator.contract == "list":
        sentences.append("Give the labels in that order, separated by commas.")
    elif operator.contract == "category":
        sentences.append("Answer with the label.")
    return " ".join(sentences)


def _decimals(places: int) -> str:
    return f"{places} decimal place{'s' * (places != 1)}"

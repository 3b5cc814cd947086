"""Compares answers that come with no spec."""

from collections.abc import Sequence
from dataclasses import replace

from verimill.answers.choices import Options, options_from
from verimill.answers.compare import equal
from verimill.answers.extract import judge_response
from verimill.answers.mentions import finder_for
from verimill.answers.parse import read
from verimill.answers.prose import Judge
from verimill.answers.question import asked_scale, wants_order
from verimill.answers.tolerance import EXACT, ROUNDING, Rules
from verimill.answers.values import Group, Value, core


def value_judge(gold: Value, rules: Rules, written: str) -> Judge:
    return Judge(lambda text: equal(read(text), gold, rules), finder_for(gold), len(written.split()))


def option_judge(options: Options, gold: int) -> Judge:
    return Judge(lambda text: options.alike(gold, options.index(text)), options.find, len(options.texts[gold].split()))


def check(response: str, gold: str, choices: Sequence[str] | None = None) -> bool:
    """Whether the final answer of `response` equals `gold`, an option's letter or text if there are `choices`."""
    if choices and (index := (options := options_from(choices)).index(gold)) is not None:
        return judge_response(response, option_judge(options, index))
    return judge_response(response, value_judge(read(gold), ROUNDING, gold))


def same(a: str, b: str, choices: Sequence[str] | None = None, *, question: str = "") -> bool:
    """Whether two bare answers are one. Nothing is rounded, and a list keeps its order unless it is a set."""
    if choices:
        options = options_from(choices)
        first, second = options.index(a, EXACT), options.index(b, EXACT)
        if first is not None or second is not None:
            return first is not None and options.alike(first, second)
    x, y = read(a), read(b)
    is_set = any(isinstance(group := core(v), Group) and group.marks in ("{}", "±", "or") for v in (x, y))
    rules = replace(EXACT, ordered=not is_set and wants_order(question) is not False, scale=asked_scale(question))
    if any(isinstance(group := core(v), Group) and group.marks[0] in "(<>→" for v in (x, y)):
        rules = replace(rules, ordered=True)
    return equal(x, y, rules) or equal(y, x, rules)

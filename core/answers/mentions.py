"""Finds the stretches of a sentence that could be an answer of a given kind.

The gold value picks the finder but never the stretch, so naming many values earns nothing.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from verimill.answers.formula import FUNCTIONS
from verimill.answers.moments import MOMENT
from verimill.answers.parse import APPROXIMATELY
from verimill.answers.text import split_outside_brackets
from verimill.answers.units import STOP_WORDS, unit_name
from verimill.answers.values import INFINITY, MINUS_INFINITY, Group, Label, Moment, Ratio, Value, core

INCIDENTAL, PLAIN, STATED, EMPHASISED = range(4)


class Mention(NamedTuple):
    start: int
    end: int
    readings: tuple[str, ...]  # ways to read this one stretch
    rank: int = PLAIN


Finder = Callable[[str], list[Mention]]

_NOT_A_WORD = rf"(?!(?:{STOP_WORDS}|get|us|we)\b)"
_MATH_RUN = re.compile(
    rf"(?:(?:[^\sA-Za-z\u2e80-\U0010ffff;\"?]"
    rf"|(?<![A-Za-z])(?<![a-z]')(?:(?:{FUNCTIONS}|pi|int|sum(?=_)|prod|lim)(?![a-w])(?<!floor)"
    r"|(?![aAI] (?:[A-Za-z]{2}|[\d$])|I')[A-Za-z](?![A-Za-z]|-[a-z]{3})"
    r"|(?<=[\d)}^/*+=_√∠△{])[A-Za-z]{2,3}(?![A-Za-z])"
    rf"|(?=[A-Za-z]{{2,3}} ?[=^+*/]){_NOT_A_WORD}[A-Za-z]++|(?<=[+*/=-] ){_NOT_A_WORD}[a-z]{{2}}\b)) ?)++"
)
_HAS_VALUE = re.compile(r"[\dπ∞∅]|\bpi\b|[a-zα-ω)] ?[-+*/^=<>≤≥] ?[a-zα-ω(]|frac|√|(?:sin|cos|tan|ln|log)\b")
_IDENTIFIER = re.compile(r"[A-Za-z]+\d+|\([a-z]\)|i\.e|e\.g")
_RUN_BREAK = re.compile(r", |(?<! ): |(?<=[\d%°]) - (?=[A-Z])")
_UNIT_WORDS = re.compile(
    rf"(?: ?(?:an? (?=hour|day|week)|(?!(?:{STOP_WORDS})\b))[A-Za-z]++(?:/[a-z]+)?(?:\^\{{?\d\}}?)?){{1,4}}"
    r"| in\b(?! \w)| ?(?:平方|立方)?(?:[厘毫分千]?米|公里|千?克|小时|分钟|[万亿]?元|[秒度万亿个])"
)
_STATED = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|gets?|gives?|costs?|totals?|leaves?|obtain|yields?)|'s|[:是为有得])"
    rf" ?(?:(?:{APPROXIMATELY}|only|just|still|now|therefore|actually|then) ?)*$",
    re.I,
)
_PREPOSITION = re.compile(r"\b(?:in|at|on|for|from|with|after|before|into|of|by|per|the|all|since) $", re.I)
_BOUND = re.compile(
    r"\b(?:than(?: or equal to)?|at least|at most|over|under|below|above|up to|out of|almost"
    r"|exceeds?|figure|fig\.|step|table"
    r"|these|those|question|problem|image|part|page|equation) \(?$|[大小]于$",
    re.I,
)
_OPEN_ENDED = re.compile(r" or (?:more|less|fewer|so|greater|higher|lower|above|below)\b|以[上下]| below zero")
_RANGE_START = re.compile(r"\bbetween $", re.I)


def _trimmed(text: str) -> str:
    """A run without the punctuation, list marks and half brackets of the sentence around it."""
    text = re.sub(r"^(?:[-*•#] |\d{1,2}[.)] (?=.))", "", text.strip(" ,:'")).rstrip(" ,.:")
    opened = sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
    if opened > 0:
        text = text[1:] if text[0] == "(" else text[: text.rfind("(")] if "(" in text else text
    elif opened < 0:
        text = text[:-1] if text[-1] in ")]}" else text.lstrip(")")
    return text.strip(" ,")


def _unit_after(sentence: str, position: int) -> str:
    words = _UNIT_WORDS.match(sentence, position)
    unit = words[0] if words else ""
    if len(unit) <= 4 and not sentence[position + len(unit) :].strip("."):
        return unit  # the variables in `5 xy` belong to the number as a unit would
    while unit and not unit_name(unit):
        unit = unit.rpartition(" ")[0]
    return unit


def rank_at(sentence: str, start: int) -> int:
    window = max(0, start - 32)
    if _STATED.search(sentence, window, start):
        return STATED
    return INCIDENTAL if _PREPOSITION.search(sentence, window, start) else PLAIN


def find_mathematics(sentence: str) -> list[Mention]:
    mentions: list[Mention] = []
    for run in _MATH_RUN.finditer(sentence):
        if not _HAS_VALUE.search(run[0]):
            continue
        position = run.start()
        for part in split_outside_brackets(run[0], _RUN_BREAK)[0]:
            text = _trimmed(part)
            start = sentence.find(text, position)
            position = end = start + len(text)
            if not _HAS_VALUE.search(text) or _IDENTIFIER.fullmatch(text) or (mentions and start < mentions[-1].end):
                continue
            end += len(_unit_after(sentence, end))
            if _BOUND.search(sentence, max(0, start - 18), start) or _OPEN_ENDED.match(sentence, end):
                continue
            rank = STATED if "=" in text or "≈" in text else rank_at(sentence, start)
            if between := _RANGE_START.search(sentence, max(0, start - 8), start):
                start = between.start()
            is_adjective = re.search(r"\d(?:-|st|nd|rd|th)$", text)
            mentions.append(Mention(start, end, (sentence[start:end],), INCIDENTAL if is_adjective else rank))
    return mentions


def find_moments(sentence: str) -> list[Mention]:
    return [Mention(*m.span(), (m[0],), rank_at(sentence, m.start())) for m in MOMENT.finditer(sentence)]


def _find_clock_or_ratio(sentence: str) -> list[Mention]:
    return find_moments(sentence) or find_mathematics(sentence)


_VERDICT = re.compile(
    r"\b(?:yes|true|false)\b|\bno\b(?= ?(?:[^\w\s]|$|or\b|and\b|because|since|i[tnf]\b|the\b))"
    r"|(?:(?<=\bis )|(?<=\bare )|(?<=\bis))(?:not |n't )?(?:true|false|correct|incorrect)\b"
    r"|^(?:in)?correct\W*$|^(?:是的|不是|是|否|不对|对|正确|错误)(?!\w)",
    re.I,
)


def find_verdicts(sentence: str) -> list[Mention]:
    mentions = []
    for match in _VERDICT.finditer(sentence):
        word = match[0].lower().rstrip(" .!,;")
        is_yes = word.endswith(("yes", "true", " correct")) or word in ("correct", "是的", "是", "对", "正确")
        if word.startswith(("not ", "n't ")):
            is_yes = not is_yes
        rank = EMPHASISED if word in ("yes", "no") else rank_at(sentence, match.start())
        mentions.append(Mention(*match.span(), ("yes" if is_yes else "no",), rank))
    return mentions


_VERB = re.compile(
    r" (?:is|are|was|were|has|have|had|will|would|does|did|shows?|leads?|led|wins?|won|ranks?|comes?|sold|grew|saw|"
    r"holds?|peaks?|occurs?|lies|gets?|got|takes?|took|represents?|appears?|seems?|[a-z]{3,}ed)(?:n't)?\b"
)
_COPULA = re.compile(
    r"(?:\b(?:is|are|was|were|be|will|called|colou?red|choose|pick|say|belongs to|corresponds to|[Ii]t's)\b:?"
    r"|[:=] |[是为]) ?(?:(?:therefore|clearly|actually|probably|likely|thus) )?"
)
_OPENING = re.compile(
    r"(?:(?:based on|according to|looking at|from|in|among|of|overall|clearly|actually|finally|wait|sorry|no)\b"
    r"[^,]*, |(?:so|thus|therefore|hence|actually|both|I think|I believe)\b,? )*",
    re.I,
)
_DETAIL = re.compile(r",? (?:with|at) .*\d.*| \((?!or\b|maybe|possibly|perhaps)[^()]*\d[^()]*\)| in \d{4}$| - .*")
_DESCRIPTION = re.compile(
    r"\b(?:[a-z]{3,}est|best|worst|most|least|more|less|higher|lower|larger|smaller|greater|taller|than|top|first"
    r"|maximum|minimum|lead\w*|winner|ahead|correct|answer|one)\b"
)
_PLACE = re.compile(r"\b(?:in|on|at|during) ((?:the )?\S+(?: \S+){0,3})$")
_EITHER = re.compile(r"\bor\b(?! (?:more|less|fewer|older|younger|over|under)\b)|或")
_DENIAL = re.compile(r" (?:is|are|was|were|has|have|does|did|will|would|can) ?(?:not|n't)\b| (?:wrong|incorrect)\b")


def _named_in(clause: str, verb: re.Match[str] | None) -> str:
    """The one thing that a clause names: "Italy is highest", "the highest is Italy", "it peaks in Italy"."""
    subject, predicate = (clause[: verb.start()], clause[verb.start() :]) if verb else ("", clause)
    place = _PLACE.search(predicate)
    if (
        verb
        and place
        and '"' not in predicate
        and not re.match(r" (?:ha[sd]|have|leads?|led|(?:is|are|was|were) the)\b", predicate)
    ):
        return clause if re.search(r"\b(?:and|than)\b", predicate[: place.start()]) else place[1]
    copulas = list(_COPULA.finditer(clause))
    complement = clause[copulas[-1].end() :] if copulas else ""
    describes_subject = subject and _DESCRIPTION.search(complement) and not _DESCRIPTION.search(subject)
    if complement and (not describes_subject or subject.lower() in ("it", "this", "that")):
        return complement
    is_one_of_two = verb and verb[0] in predicate.partition(" and ")[2]  # "Peru has 3 and Chile has 7"
    return subject if subject and not is_one_of_two else clause


def find_names(sentence: str) -> list[Mention]:
    opening = _OPENING.match(sentence)
    clause = sentence[opening.end() if opening else 0 :].rstrip(" .!")
    if not clause or _DENIAL.search(clause):
        return []
    verb = _VERB.search(clause)
    name = _named_in(clause.split(" - ")[0], None if " - " in clause[: verb.start() if verb else 0] else verb)
    if _EITHER.search(clause.replace(name, "", 1)):  # "It is Peru or it is Chile" names neither
        name = clause
    return [Mention(0, len(sentence), (clause, name, _DETAIL.sub("", name)), PLAIN if name == clause else STATED)]


def finder_for(gold: Value) -> Finder:
    gold = core(gold)
    if isinstance(gold, Group) and gold.marks not in ("()", "{}") and gold.items:
        return find_names if any(finder_for(item) is not find_mathematics for item in gold.items) else find_mathematics
    if isinstance(gold, bool):
        return find_verdicts
    if isinstance(gold, Moment):
        return find_moments
    if isinstance(gold, Ratio) and gold.clock:
        return _find_clock_or_ratio
    is_name = isinstance(gold, Label) and gold not in (INFINITY, MINUS_INFINITY)
    return find_names if is_name or gold == Group((), "{}") else find_mathematics

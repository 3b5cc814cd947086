"""Checks the facts that do not come from the image: those quoted from the question, and constants."""

import math
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

from verimill.evidence.program_facts import fact_value, leaves, read_value
from verimill.sandbox.values import Number, is_number
from verimill.schemas.evidence import Fact, Finding, Outcome


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * index for index, word in enumerate(words.split())}


_CARDINALS = _counted(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    0,
) | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9, "万": 10**4, "亿": 10**8}
_PARTS = _counted("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1) | {
    "half": 2, "halves": 2, "halved": 2, "半": 2, "quarter": 4, "twentieth": 20, "hundredth": 100,
}  # fmt: skip
_MULTIPLES = {
    "once": 1, "single": 1, "twice": 2, "double": 2, "doubling": 2, "pair": 2, "couple": 2, "both": 2, "两": 2,
    "thrice": 3, "triple": 3, "tripling": 3, "quadruple": 4, "week": 7, "decade": 10, "fortnight": 14, "century": 100,
}  # fmt: skip
_DIGITS = re.compile(r"(?:\d+(?:[.,]\d+)*|\.\d+)")
_COMPOUND = re.compile(  # fractions, mixed numbers, roots, multiples of pi, powers, and thousands set off by spaces
    r"(?:\d+ )?\d+ ?/ ?\d+|\d* ?\\[dt]?frac\{[^{}]+\}\{[^{}]+\}|\d* ?[¼-¾⅐-⅞]|[\d.]* ?(?:√|\\?sqrt) ?[({]?[\d.]+[)}]?"
    r"|[\d.]* ?(?:π|\\pi)|(?:[\d.]+ ?[×x*] ?)?\d+\^\{?-?\d+\}?|\d{1,3}(?:\s\d{3})+\b|[\d.]+e[-+]?\d+"
)

# Conversions of time, angle, length, mass, volume and scale: numbers that are not taken for readings anywhere.
CONVERSIONS = frozenset(
    Fraction(text)
    for text in """60 90 100 180 270 360 365 366 540 720 1000 1024 1440 1760 3600 5280 10000 86400 1e6 1e9 1e12
    2.54 0.3048 1.609 1.60934 0.4536 2.205 273.15 9.8 9.81 3.14 3.142 3.1416 22/7""".split()  # noqa: SIM905
)
# As well known, but just as likely to be something counted or read.
SMALL_CONSTANTS = frozenset(
    Fraction(text)
    for text in "0 1 2 3 4 6 7 10 12 16 24 30 32 36 52 1/2 1/3 2/3 1/4 3/4 4/3 1/10 1/100 1/1000 9/5 5/9".split()  # noqa: SIM905
)
_MEANINGS = {  # what a small constant's name or label must speak of
    3: "f(ee|oo)t|triangle|quarter", 4: "quart|week|square|quadrilateral|gallon", 5: "nickel|pentagon|week",
    6: "hexagon|cube|di[c]?e", 7: "week|day", 8: "octagon|byte|cup|pint", 10: "decade|dime|m(illi)?m|gravit|base|^g$",
    12: "month|dozen|inch|hour|clock|year", 14: "fortnight|stone", 16: "ounce|oz|cup", 24: "hour|day",
    25: "quarter", 28: "feb", 29: "feb|leap", 30: "month|day|clock|hour", 31: "month|day", 32: "fahrenheit|freez",
    36: "inch|dice", 45: "isosceles|square|diagonal", 52: "week|card", 108: "pentagon", 120: "hexagon", 2000: "ton",
}  # fmt: skip


def equal_numbers(a: Number, b: Number) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return max(abs(a), abs(b)) < 1e300 and math.isclose(a, b, rel_tol=1e-12)
    return a == b


def is_conversion(number: Number) -> bool:
    near = (math.pi, math.tau, math.e, math.sqrt(2), math.sqrt(3))
    return number in CONVERSIONS or (number < 7 and any(abs(number - known) < 1e-4 for known in near))


def numbers_in(text: str) -> set[Number]:
    """The size of every number that a text states, in each form that follows from it (20% is 20 and 0.2)."""
    found = set(_numerals(text)) | set(_spelled(text))
    if re.search(r"(?i)%|％|per ?cent|\bcents?\b|¢", text):
        found |= {Fraction(number) / 100 for number in found}
    return found


def _numerals(text: str) -> Iterator[Number]:
    for match in _DIGITS.finditer(text):
        grouped = re.fullmatch(r"\d{1,3}(,\d{2,3})*,\d{3}(\.\d+)?", match[0])
        parts = [match[0]] if grouped else [match[0], *re.split(",", match[0])]
        scale = re.match(r" ?([A-Za-z]+|[万亿])", text[match.end() : match.end() + 12])
        for part in parts:
            if is_number(number := read_value(part)):
                yield number
                if scale:
                    yield number * (_SUFFIXES.get(scale[1]) or _SCALES.get(scale[1].lower().rstrip("s"), 1))
    for match in _COMPOUND.finditer(text):
        if is_number(number := read_value(match[0].replace("x", "*"))):
            yield number


def _spelled(text: str) -> Iterator[Number]:
    total = group = 0  # the number being spelled: its finished thousands, and the rest
    whole = 0  # the number before "and a", as in "two and a half"
    # Digits are read elsewhere. They matter here only in "2 and a half" and "3 quarters".
    text = re.sub(r"(?<![\d.,])(\d{1,9})(?= (?:and a|quarter|third))|\d+", lambda m: m[1] or ".", text)
    words = re.findall(r"[a-z]+|\d+|\S", text.lower().replace("-", " ") + ".")
    for word, following in zip(words, [*words[1:], ""], strict=False):
        stem = word.removesuffix("s")
        if word in _CARDINALS:
            joins = group % 100 == 0 or (group % 100 >= 20 and group % 10 == 0 and _CARDINALS[word] < 10)
            if not joins:
                yield total + group
                total = group = 0
            group += _CARDINALS[word]
            if word == "zero":
                yield 0
        elif word.isdecimal():
            total, group = 0, int(word)
        elif stem in _SCALES and (total + group) < 10**15:
            yield from ([group] if group and stem != "hundred" else [])
            group = (group or 1) * _SCALES[stem]
            if _SCALES[stem] > 100:
                total, group = total + group, 0
        elif word == "and" and (following in ("a", "one") or group % 100 == 0):
            whole = total + group
            if following in ("a", "one") and whole:
                yield whole
                group = group if group % 100 == 0 else 0
        elif word != "a":
            if part := _PARTS.get(word) or _PARTS.get(stem):
                yield from (part, Fraction(1, part), Fraction(group or 1, part), whole + Fraction(group or 1, part))
                yield from ([Fraction(100, part)] if part in (2, 4) else [])  # half is 50%
                yield from ([6] if word == "half" and "dozen" in words else [])
            elif multiple := _MULTIPLES.get(stem) or _MULTIPLES.get(word.removesuffix("d")):
                yield multiple
            elif len(word) == 1 and (numeral := unicodedata.numeric(word, 0)):
                yield Fraction(numeral).limit_denominator(10)
            if total + group:
                yield total + group
            total = group = whole = 0


def _plain(text: str) -> str:
    """Words and numbers only, each with a space on both sides, so that "5" is not found in "15" or "2.5"."""
    text = re.sub(r"\\(?:text|mathrm|left|right|circ|angle|overline|triangle)\b|(?<=\d),(?=\d{3})", "", text)
    words = re.findall(r"\d+(?:\.\d+)?|[a-zà-ɏа-я]+|[^\W_]", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(words)} "


def _quoted(quotation: str, question: str) -> bool:
    pieces = [piece for piece in map(_plain, re.split(r"\.\.\.|…", quotation)) if piece.strip()]
    return bool(pieces) and all(piece in _plain(question) for piece in pieces)


def _gives(text: str, fact: Fact) -> bool:
    if fact.kind == "relation":
        return fact_value(fact) is True or bool(re.search(r"(?i)\b(not?|never)\b|n't|≠", text))
    numbers, value = numbers_in(text), fact_value(fact)
    for item in leaves(value):
        if is_number(item):
            if not any(equal_numbers(abs(item), number) for number in numbers):
                return False
        elif not _quoted(getattr(item, "text", str(item)), text):
            return False
    return value not in ([], ())


def check_quotes(facts: list[Fact], question_text: str) -> list[Finding]:
    """One finding for each fact whose source is the question."""
    return [_check_quote(fact, question_text) for fact in facts if fact.source == "question"]


def _check_quote(fact: Fact, question: str) -> Finding:
    outcome: Outcome = "failed"
    if not _gives(question, fact):
        detail = f"the question does not give {fact.value}"
    elif _quoted(fact.label, question) and _gives(fact.label, fact):
        outcome, detail = "passed", ""
    elif fact.kind != "relation" and not _DIGITS.search(fact.label):
        outcome, detail = "not_applicable", "the question gives this value, but the label does not quote it"
    elif _quoted(fact.label, question):
        detail = f"{fact.value} does not follow from the quotation"
    else:
        detail = "the quotation is not in the question"
    return Finding(fact=fact.name, outcome=outcome, detail=detail)


def check_constants(facts: list[Fact]) -> list[Finding]:
    """One finding for each fact that claims to be a constant: passed only if we know it too."""
    return [
        Finding(fact=fact.name, outcome="passed")
        if known_constant(fact)
        else Finding(fact=fact.name, outcome="not_applicable", detail=f"{fact.value} is not a well-known constant")
        for fact in facts
        if fact.source == "constant"
    ]


def known_constant(fact: Fact) -> bool:
    value = fact_value(fact)
    if not is_number(value):
        return False
    if value in _MEANINGS:
        return bool(re.search(f"(?im){_MEANINGS[int(value)]}", f"{fact.name}\n{fact.label}\n{fact.unit}"))
    return value in SMALL_CONSTANTS or is_conversion(value)

"""Checks the facts that do not come from the image: those quoted from the question, and constants."""

import math
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

from verimill.answers.words import with_digits
from verimill.evidence.program_constants import COEFFICIENTS, is_conversion, known_from
from verimill.evidence.program_facts import fact_value, leaves, read_value
from verimill.sandbox.values import Number, is_number, size
from verimill.schemas.evidence import Fact, Finding, Outcome

_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9, "万": 10**4, "亿": 10**8}
_PARTS = {
    "third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9,
    "tenth": 10, "twelfth": 12, "half": 2, "halves": 2, "halved": 2, "半": 2, "quarter": 4,
}  # fmt: skip
_MULTIPLES = {
    "one": 1, "once": 1, "first": 1, "single": 1,
    "twice": 2, "second": 2, "double": 2, "doubling": 2, "pair": 2, "couple": 2, "both": 2,
    "thrice": 3, "triple": 3, "tripling": 3, "quadruple": 4, "week": 7, "decade": 10, "fortnight": 14, "century": 100,
}  # fmt: skip
_DIGITS = re.compile(r"(?:\d+(?:[.,]\d+)*|(?<![^\W\d])\.\d+)")
_COMPOUND = re.compile(  # fractions, mixed numbers, roots, multiples of pi, powers, and thousands set off by spaces
    r"(?:\d+ )?\d+ ?/ ?\d+|\d* ?\\[dt]?frac\{[^{}]+\}\{[^{}]+\}|\d* ?[¼-¾⅐-⅞]|[\d.]* ?(?:√|\\?sqrt) ?[({]?[\d.]+[)}]?"
    r"|[\d.]* ?(?:π|\\pi)|(?:[\d.]+ ?[×x*] ?)?\d+\^\{?-?\d+\}?|\d{1,3}(?:\s\d{3})+\b|[\d.]+e[-+]?\d+"
)


def equal_numbers(a: Number, b: Number) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return max(size(a), size(b)) < 1e300 and math.isclose(a, b, rel_tol=1e-12)
    return a == b


def numbers_in(text: str) -> set[Number]:
    """The size of every number that a text states, in each form that follows from it (20% is 20 and 0.2)."""
    spelled = with_digits(text)
    found = {number for form in {text, spelled} for number in (*_numerals(form), *_implied(form.lower()))}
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


def _implied(text: str) -> Iterator[Number]:
    """The numbers in words such as "twice", "a third" and "half a dozen"."""
    for word in set(re.findall(r"[a-z]+|\S", text)):
        stem = word.removesuffix("s")
        if part := _PARTS.get(word) or _PARTS.get(stem):
            yield from (part, Fraction(1, part))
            yield from [Fraction(100, part)] if part in (2, 4) else []  # half is 50%
        elif multiple := _MULTIPLES.get(stem) or _MULTIPLES.get(word.removesuffix("d")) or _SCALES.get(stem):
            yield multiple
    for whole in re.findall(r"(\d{1,9}) and (?:a half|1/2)", text):
        yield int(whole) + Fraction(1, 2)
    if re.search(r"(?:half|1/2)[ -](?:of )?(?:a |1 )?(?:dozen|12)", text):
        yield 6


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
            if not any(equal_numbers(size(item), number) for number in numbers):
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
        if _well_known(fact)
        else Finding(fact=fact.name, outcome="not_applicable", detail=f"{fact.value} is not a well-known constant")
        for fact in facts
        if fact.source == "constant"
    ]


def _well_known(fact: Fact) -> bool:
    value = fact_value(fact)
    if not is_number(value):
        return False
    if isinstance(value, int) and 2 < value < 60:
        return known_from(f"{fact.name} {fact.label} {fact.unit}", value)
    return value in COEFFICIENTS or is_conversion(value) or known_from(f"{fact.name} {fact.label}", value)

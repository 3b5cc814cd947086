"""Whether two questions ask the same thing.

An edit distance cannot say: "most" for "least" is a small edit and a new question. So two questions are the
same only if they have the same terms once filler is dropped and synonyms are merged, in the same roles.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from verimill.seeds.wording import CONJUNCTIONS, DIRECTED, FILLERS, PHRASES, STOCK, SYNONYMS

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana, Han: each character is a token
_TOKEN = re.compile(
    rf"\d+(?:st|nd|rd|th)\b|\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d*\.?\d+|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|\S"
)
_LAYOUT = re.compile(
    r"\\(?:left|right|text|mathrm|mathbf|overline|quad)\b|\^(?=\{?\\circ)|(?<=[^\W\d]{2})-(?=[^\W\d]{2})|"
    r"(?<=[^\W\d])\.(?=\d)"
)
_PHRASE = re.compile(
    "|".join(
        rf"\b({phrase})\b" if phrase[0].isascii() and phrase[0].isalpha() else f"({phrase})" for phrase in PHRASES
    ),
    re.I,
)
_STAND_INS = list(PHRASES.values())
_PUNCTUATION = frozenset(".,;:!?¿¡'\"‘’“”«»„`$\\{}[]_。、「」؟،।—")
_OPERATORS = frozenset("+-*/^")
_ASKS_WHICH = re.compile(r"\b(?:which|wh(?:o|en|ere)|what (?!is|are|was|were|do|does|did|value)\w)", re.I)


class Wording(NamedTuple):
    tokens: tuple[str, ...]  # everything but punctuation
    terms: tuple[str, ...]  # the tokens that are not filler

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for near duplicates, so that they can be looked up. Only numbers and signs count twice."""
        return tuple(sorted([*{t for t in self.terms if t.isalpha()}, *(t for t in self.terms if not t.isalpha())]))

    @property
    def specifics(self) -> float:
        """How many of the terms would be out of place in a stock question."""
        own = {term for term in self.terms if term[0].isalnum()} - _STOCK_STEMS
        return sum(1 if len(term) > 1 else 0.5 if term.isdigit() else 0.3 * (not term.isascii()) for term in own)


def near_duplicate(a: str, b: str) -> bool:
    """Whether two questions on one image differ only in order, filler, case, punctuation or synonyms."""
    first, second = wording(a), wording(b)
    if first.key != second.key:
        return False
    if not first.terms:
        return first.tokens == second.tokens
    # "Which bar is highest?" asks for a label, and "What is the highest bar's value?" for a number.
    if "which" in first.tokens + second.tokens and bool(_ASKS_WHICH.search(a)) != bool(_ASKS_WHICH.search(b)):
        return False
    return not any(differ(first, second) for differ in (_spans_differ, _roles_differ, _numbers_moved, _swapped))


@lru_cache(maxsize=4096)
def wording(question: str) -> Wording:
    text = _LAYOUT.sub(" ", unicodedata.normalize("NFKC", question.replace("²", "^2").replace("³", "^3")))
    text = _PHRASE.sub(lambda match: f" {_STAND_INS[(match.lastindex or 1) - 1]} ", text)
    typed = _TOKEN.findall(text)
    # Brackets matter in (a + b) * c, but not around a remark.
    dropped = _PUNCTUATION if _OPERATORS.intersection(typed) else _PUNCTUATION | {"(", ")"}
    folded = [token.casefold() for token in typed]
    fillers = max(FILLERS.values(), key=lambda words: len(words.intersection(folded)))
    shouted = question.isupper()
    tokens, terms = [], []
    for at, (raw, token) in enumerate(zip(typed, folded, strict=True)):
        if token in dropped:
            continue
        # In "bar A" or "sales in IT", what looks like filler is a label.
        label = raw.isupper() and not shouted and at > 0 and typed[at - 1] not in ".?!"
        filler = token in fillers and not label
        tokens.append(token if filler else _canonical(token))
        if not filler:
            terms.append(tokens[-1])
    return Wording(tuple(tokens), tuple(terms))


@lru_cache(maxsize=2**16)
def _canonical(token: str) -> str:
    if token[-1].isdigit():
        number = token.replace(",", "")
        return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"
    if token[0].isdigit():
        return token[:-2] + "th"
    return _STEM_SYNONYMS.get(stem := _stem(token), stem)


def _stem(word: str) -> str:
    if len(word) < 4 or not word.isascii():
        return word
    word = re.sub(r"(?<=\w{3})(?:ies|ing|(?<!e)ed|(?<![su])s)$", lambda end: "y" * (end[0] == "ies"), word)
    return word.removesuffix("e") if len(word) > 4 else word


_STEM_SYNONYMS = {_stem(word): _stem(same) for word, same in SYNONYMS.items()}
_STOCK_STEMS = frozenset(map(_canonical, STOCK))
_DIRECTED_STEMS = DIRECTED | frozenset(map(_canonical, DIRECTED))


def _once(tokens: tuple[str, ...]) -> set[str]:
    return {token for token, count in Counter(tokens).items() if count == 1}


def _roles_differ(first: Wording, second: Wording) -> bool:
    """Whether a word such as "than" or "from" governs another term in each."""
    telling = _once(first.terms) & _once(second.terms)

    def governed(tokens: tuple[str, ...]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        following = ""
        for token in reversed(tokens):
            if token in _DIRECTED_STEMS:
                found.setdefault(token, []).append(following)
            elif token in telling:
                following = token
        return found

    ours, theirs = governed(first.tokens), governed(second.tokens)
    return any(len(ours[w]) == len(theirs[w]) and sorted(ours[w]) != sorted(theirs[w]) for w in ours.keys() & theirs)


def _spans_differ(first: Wording, second: Wording) -> bool:
    """Whether one covers a span ("from 2010 to 2015") where the other takes just the two ends."""
    spans = ["between" in tokens or ("from" in tokens and "to" in tokens) for tokens in (first.tokens, second.tokens)]
    return spans[0] != spans[1] and not {_canonical("difference"), "ratio"}.intersection(first.terms)


def _numbers_moved(first: Wording, second: Wording) -> bool:
    """Whether the same words have other numbers, as in "Oslo in 2019, Bern in 2020" and the reverse."""

    def owners(terms: tuple[str, ...]) -> set[tuple[str, str]]:
        found, word = set(), ""
        for term in terms:
            if term.isalpha():
                word = term
            elif term[-1].isdigit():
                found.add((word, term))
        return found

    ours, theirs = owners(first.terms), owners(second.terms)
    return ours != theirs and {word for word, _ in ours} == {word for word, _ in theirs}


def _swapped(first: Wording, second: Wording) -> bool:
    """Whether the same words have changed places around a third, as in "X eats Y", in any language.

    Moving a clause to the front or the back never reverses three words, so that is still a duplicate.
    """
    if sorted(first.tokens) != sorted(second.tokens):
        return False
    movable = _once(first.tokens) - CONJUNCTIONS - {"the"}
    position = {token: at for at, token in enumerate(second.tokens)}
    order = [position[token] for token in first.tokens if token in movable]
    highest_before = accumulate(order, max)
    lowest_after = reversed(list(accumulate(reversed(order), min)))
    return any(high > at > low for high, at, low in zip(highest_before, order, lowest_after, strict=True))

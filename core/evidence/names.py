"""Finding the printed label that a model's loose wording means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

Tokens = tuple[str, ...]

_SIGNS = {"&": " and ", "+": " plus ", "<": " under ", ">": " over ", "≤": " under ", "≥": " over "}
_MONTHS = "january february march april june july august september october november december"
_SHORT = {month[:3]: month for month in _MONTHS.split()} | {"sept": "september", "i": "1"}  # OCR reads I as 1


@lru_cache(maxsize=8192)
def tokens(text: str) -> Tokens:
    """Words and numbers without case, accents, punctuation or plural."""
    text = re.sub(r"[&+<>≤≥]", lambda sign: _SIGNS[sign[0]], unicodedata.normalize("NFKD", text.casefold()))
    text = re.sub(
        r"[\u0300-\u036f'’]|(?<=\d),(?=\d{3})|(?:(?<=\bm)|(?<=\b[kc]m))[23]\b|(?<=\b[a-z])\.(?=[a-z]\b)", "", text
    )
    text = re.sub(r"(?<![^\s=(])[-−](?=\d)(?<!\d .)", " minus ", text)
    found = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text)
    return tuple(_SHORT.get(t, t[:-1] if len(t) > 3 and t[-1] == "s" and t[-2] != "s" else t) for t in found)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(tokens(words))


@lru_cache(maxsize=8192)
def _squashed(words: Tokens) -> str:
    """OCR loses spaces, and cannot tell I from l. Numbers keep their bounds."""
    return "".join(f"<{w}>" if w[0].isdigit() else w.removesuffix("s").replace("l", "i") for w in words).replace(
        "s", ""
    )


def equal(a: Tokens, b: Tokens) -> bool:
    return bool(a) and (a == b or (len(a) != len(b) and _squashed(a) == _squashed(b)) or _fold(a) == _fold(b))


def _fold(words: Tokens) -> str:
    return " ".join(word.replace("l", "i") if len(word) > 3 else word for word in words)


def _misread(a: Tokens, b: Tokens) -> bool:
    """One wrong letter in a long name. Numbers and short words tell labels apart, so they must agree."""
    short = 3 if len(a) == len(b) else 0  # with a space lost, short words cannot be compared
    marks = [[word for word in words if len(word) < short or word[0].isdigit()] for words in (a, b)]
    allowed = (len(_squashed(b)) >= 8) + (len(_squashed(b)) >= 30)
    return allowed > 0 and marks[0] == marks[1] and Levenshtein.distance(_squashed(a), _squashed(b)) <= allowed


def spans(words: Tokens, name: Tokens) -> list[range]:
    """Where the name stands among the words."""
    return [
        range(start, end)
        for start, word in enumerate(words)
        if name and (word[0] == name[0][0] or word[0] in "il")
        for end in range(start + max(1, len(name) - 3), min(len(words), start + len(name) + 3) + 1)
        if equal(words[start:end], name)
    ]


def mentions(words: Tokens, names: Iterable[str]) -> dict[str, range]:
    """The names that stand among the words, other than as part of a longer one."""
    found = [(name, span) for name in names for span in spans(words, tokens(name))]
    return {
        name: span
        for name, span in found
        if not any(len(other) > len(span) and span[0] in other and span[-1] in other for _, other in found)
    }


def without(words: Tokens, taken: Iterable[range]) -> Tokens:
    gone = {index for span in taken for index in span}
    return tuple(word for index, word in enumerate(words) if index not in gone)


def find(words: Tokens, names: Sequence[str]) -> tuple[list[str], Tokens]:
    """The names that the words mean, and the words left over."""
    if not words:
        return [], words
    for same in (equal, _misread):
        if found := [name for name in names if same(words, tokens(name))]:
            return found, ()
    # A model shortens a long label ("18-24" for "18-24 years"), or adds to one ("Sales in 2019").
    found = [name for name in names if spans(tokens(name), words)]
    if inside := mentions(words, names):
        return [*inside, *found], without(words, inside.values())
    dropped = {word for name in found for word in tokens(name)} - set(words)
    if len(found) == 1 and not dropped & QUALIFIERS and len("".join(words)) > 2:
        # "Oranges" is not short for "Blood oranges", least of all if OCR made "Oranqes" of another label.
        start = spans(tokens(found[0]), words)[0].start == 0 or len(words) > 1 or words[0][0].isdigit()
        start = start or all(dropped <= set(tokens(name)) for name in names)  # as in "Quantity ..."
        rivals = [name for name in names if Levenshtein.distance(_squashed(tokens(name)), _squashed(words)) < 2]
        if start and set(rivals) <= set(found):
            return found, ()
    return [], words


# Words that make a name into another name.
QUALIFIERS = vocabulary(
    "not non no never very somewhat strongly other under over above below plus minus before after except "
    "excluding without north south east west northern southern eastern western new upper lower next previous"
)
# Words for something worked out, which no figure shows unless it prints them.
DERIVED = vocabulary(
    "total sum combined difference gap average mean median mode range ratio product quotient increase decrease "
    "change growth drop rise slope maximum minimum max min highest lowest largest smallest greatest biggest "
    "tallest shortest longest peak answer result remaining"
)
# Words for the drawing itself, about which the readings say nothing.
STRUCTURE = vocabulary(
    "axis tick gridline scale interval step legend color colour rank position index title key count many"
)

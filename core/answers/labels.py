"""Reduces a short name to the words that tell it from other names."""

import re
import unicodedata

from verimill.answers.values import Label
from verimill.answers.words import ORDINALS

MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_SYNONYMS = {name[:3]: name for name in f"{MONTHS} {_DAYS}".split()}
_SYNONYMS |= {"sept": "september", "tues": "tuesday", "thur": "thursday", "thurs": "thursday"}
_SYNONYMS |= {"grey": "gray", "colour": "color", "centre": "center", "upper": "top", "lower": "bottom"}
_SYNONYMS |= {"&": "and", "col": "column", "fig": "figure", "anticlockwise": "counterclockwise"}
_SYNONYMS |= {stem + end: stem + "e" for stem in ("increas", "decreas") for end in ("ed", "ing")}
_SYNONYMS |= {word: str(n) for word, n in ORDINALS.items()}
_WHOLE_NAMES = {"usa": "unitedstate", "us": "unitedstate", "unitedstateofamerica": "unitedstate"}
_WHOLE_NAMES |= {"uk": "unitedkingdom"}
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
# Nouns that say what sort of thing is named: "the blue line" and "blue" are one answer.
_SORTS = (
    "line bar curve color slice sector segment group category series region area zone section part point "
    "vertex node figure picture graph panel diagram shape triangle angle quadrant cell row column corner one "
    "option choice letter day week year grade class team player step level side function model method age"
)
_SORT_NOUNS = frozenset(_SORTS.split())
# A sign counts where it can tell two names apart: A+, B-, C#, <18, -5, 1.5.
_WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:/]\d+)*|[^\W\d_]+|-(?![\w ])|[^\w\s.,;:!?'\"*()\[\]{}/\\-]")
_ORDINAL_END = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_SIGNS = {"∠": " angle ", "△": " triangle ", "'s": "s", "n't": "nt", " not ": "nt ", "第": "", "象限": " quadrant"}
_CELL = re.compile(r"r(?:ow)? ?(\d+),? ?(?:and )?c(?:ol(?:umn)?)? ?(\d+)|(\d+) row,? (?:and )?(\d+) column")
_CELL_BY_COLUMN = re.compile(r"col(?:umn)? ?(\d+),? ?(?:and )?row ?(\d+)|(\d+) column,? (?:and )?(\d+) row")


def singular(word: str) -> str:
    if len(word) <= 3 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    return word[:-2] if word.endswith(("ches", "shes", "xes", "sses")) else word[:-1]


def _words(text: str) -> list[str]:
    text = re.sub(r"\b([A-Z])'(?!\w)", r"\1 prime ", text).casefold()
    for sign, spelling in _SIGNS.items():
        text = text.replace(sign, spelling)
    if not text.isascii():
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u0336]", "", unicodedata.normalize("NFD", text)))
    words = [_SYNONYMS.get(word, word) for word in _WORD.findall(_ORDINAL_END.sub("", text))]
    return words[1:] if len(words) > 1 and re.match(r"(?:the|an?) [^\W\d]{2}|the ", text) else words


def read_label(text: str) -> Label:
    words = [singular(word) for word in _words(text)]
    sort = ""
    if len(words) > 1 and words[-1] in _SORT_NOUNS:
        sort = words.pop()
    elif len(words) > 1 and words[0] in _SORT_NOUNS:
        sort = words.pop(0)
    if sort == "quadrant":
        words = [_ROMAN.get(word, word) for word in words]
    # Gaps matter only between numbers: "light blue" is "lightblue", but "1 2" is not "12".
    key = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))
    return Label(_WHOLE_NAMES.get(key, key), sort, text)


def read_cell(text: str) -> Label | None:
    """A table cell given by row and column, in either order."""
    if not re.search(r"(?i)\brow\b|^r\d+c\d", text):
        return None
    words = " ".join(word for word in _words(text) if word not in ("the", "cell", "in", "at", "of"))
    for pattern, step in ((_CELL, 1), (_CELL_BY_COLUMN, -1)):
        if cell := pattern.fullmatch(words):
            row, column = [number for number in cell.groups() if number][::step]
            return Label(f"r{row}c{column}", "cell", text)
    return None

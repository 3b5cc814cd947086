"""Multiple choice: an option's letter and its text are one answer."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from string import ascii_uppercase

from verimill.answers.compare import equal
from verimill.answers.mentions import (
    EMPHASISED,
    STATED,
    Mention,
    find_mathematics,
    find_names,
    find_verdicts,
    finder_for,
    rank_at,
)
from verimill.answers.parse import MAX_ANSWER_CHARS, read
from verimill.answers.text import plain
from verimill.answers.tolerance import EXACT, ROUNDING, Rules
from verimill.answers.values import Value
from verimill.answers.words import with_digits

MAX_OPTIONS = len(ascii_uppercase)

_STRICT = Rules("exact", ordered=True)
_LETTER = re.compile(r"(?:(?i:option|choice|letter|选项?) ?)?[(\[{\"']? ?([A-Za-z]) ?[)\]}\"']?[.:]?")
_LETTER_AND_TEXT = re.compile(
    r"(?:(?i:option|choice) )?(?:\(([A-Za-z])\)[.:]?|([A-Za-z])[.):](?= )|([A-Z])(?= ?[-(,] ?\S)) ?[-,]? ?(.+)"
)
_LETTER_IN_TEXT = re.compile(
    r"(?P<marked>(?i:\b(?:option|choice|letter)s? |选项?)\(?(?:[A-Z]|[b-z]|a(?! [a-z]))\b\)?"
    r"|(?<![A-Za-z\d])\([A-Za-z]\)|^[A-Za-z]\))"
    r"|(?<![A-Za-z\d∠△'°^_])(?<!N/)"
    r"(?:(?!I |I'|A (?!or\b|and\b|is\b|because|since)[a-z])[A-Z]|^[a-z](?=\.?$|,| or ))"  # not the words I and A
    r"(?![A-Za-z\d'(]| ?[=+*^<>]|\.[A-Z]\.)"
)
# After these words an option is a yardstick or part of another name.
_QUALIFIED = re.compile(r"\b(?:than(?: the| an?)?|non|light|dark|navy|very|somewhat|north|south|east|west)[ -]$", re.I)
_INLINE = re.compile(r"(?:^|(?<=[\s,;]))(?:\(([A-Z])\)|([A-Z])[.):](?=\s))\s*")


def split_options(text: str) -> list[str]:
    """The options in `(A) heap (B) stack`; none unless the letters run from A."""
    markers: list[re.Match[str]] = []
    for marker in _INLINE.finditer(text):
        letter = marker[1] or marker[2]
        if letter == "A" and len(markers) < 2:
            markers = [marker]
        elif markers and ord(letter) - ord("A") == len(markers):
            markers.append(marker)
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    options = [text[marker.end() : end].strip(" \t\n,;") for marker, end in zip(markers, ends, strict=False)]
    return options if len(options) > 1 else []


def _spelling(text: str) -> str:
    return with_digits(text).rstrip(".,")


class Options:
    def __init__(self, texts: Sequence[str]) -> None:
        if len(texts) == 1:
            texts = split_options(texts[0]) or texts
        lettered = [_INLINE.match(text) for text in texts]
        if all(m and ord(m[1] or m[2]) - ord("A") == n and m.end() < len(m.string) for n, m in enumerate(lettered)):
            texts = [match.string[match.end() :] for match in lettered if match]
        self.texts = tuple(texts)

    @cached_property
    def _plain(self) -> list[str]:
        return [_spelling(plain(text[:MAX_ANSWER_CHARS])) for text in self.texts]

    def index(self, answer: str, rules: Rules = ROUNDING) -> int | None:
        """Which option a bare answer names."""
        if len(answer) > MAX_ANSWER_CHARS:
            return None
        if answer in self.texts and not _LETTER.fullmatch(answer.strip("$")) and answer:
            return self.texts.index(answer)
        text = plain(answer)
        if (letter := _LETTER.fullmatch(text)) and (index := self._at(letter[1])) is not None:
            # Among options such as "a", "b" and "c", a small letter is an option's text.
            return self._plain.index(text) if text.islower() and text in self._plain else index
        if (spelt := _spelling(text)) and spelt in self._plain:
            return self._plain.index(spelt)
        if (both := _LETTER_AND_TEXT.fullmatch(text)) and (
            index := self._at(both[1] or both[2] or both[3])
        ) is not None:
            own = self._plain[index]
            if _spelling(both[4]) in (own, f"({own})") or self.alike(index, self._by_value(both[4], rules)):
                return index
        return self._by_value(text, rules)

    def alike(self, a: int, b: int | None) -> bool:
        """Data sets do print one option twice."""
        return b is not None and (a == b or self.texts[a] == self.texts[b] != "")

    def _at(self, letter: str) -> int | None:
        index = ord(letter.upper()) - ord("A")
        return index if index < len(self.texts) else None

    def _by_value(self, text: str, rules: Rules) -> int | None:
        value = read(text)
        for attempt in (_STRICT, EXACT, rules):
            fits = [n for n, option in enumerate(self._values) if equal(value, option, attempt)]
            if fits:
                return fits[0] if all(self.alike(fits[0], n) for n in fits) else None
        return None

    @cached_property
    def _values(self) -> list[Value]:
        return [read(text) for text in self.texts]

    def find(self, sentence: str) -> list[Mention]:
        """Letters, option texts and, where the options are numbers or dates, any such value."""
        letters = []
        for match in _LETTER_IN_TEXT.finditer(sentence):
            letter = match[0].rstrip(")")[-1]
            if match["marked"] or self._at(letter) is not None:
                stated = match["marked"] or rank_at(sentence, match.start()) == STATED or match.start() == 0
                letters.append(Mention(*match.span(), (letter.upper(),), EMPHASISED if stated else 0))
        if len(letters) == 1 and letters[0].end - letters[0].start >= len(sentence) - 1:
            return letters
        found = letters + self._texts_in(sentence)
        if finder := next((f for f in map(finder_for, self._values) if f not in (find_names, find_verdicts)), None):
            marked = [letter for letter in letters if letter.rank]
            rest = sentence
            for start, end, *_ in marked:
                rest = rest[:start] + ";" * (end - start) + rest[end:]
            found += [m for m in finder(rest) if not marked or self.index(m.readings[0]) is not None]
        mentions: list[Mention] = []
        for mention in sorted(found, key=lambda m: (m.start, -m.end)):
            is_other = _QUALIFIED.search(sentence, max(0, mention.start - 12), mention.start)
            if not is_other and (not mentions or mention.start >= mentions[-1].end):
                mentions.append(mention)
        return mentions

    def _texts_in(self, sentence: str) -> list[Mention]:
        mentions = []
        lowered = sentence.replace("İ", "i").lower()
        for index, text in enumerate(self._plain):
            if len(text) < 2 or text.lower().split()[-1] not in lowered:
                continue
            if finder_for(self._values[index]) is find_mathematics and not re.search("[a-z]{3} | [a-z]{3}", text):
                continue
            # "No" is the option only where it stands alone, not in "no bars".
            end = r"(?! [a-z])" if text.lower() in ("no", "none") else r"(?:e?s|d)?(?![a-z\d])"
            words = "s? ".join(map(re.escape, text.lower().split()))
            for match in re.finditer(rf"(?<![a-z\d]){words}{end}(?![a-z])", lowered):
                mentions.append(Mention(*match.span(), (ascii_uppercase[index],), rank_at(sentence, match.start())))
        return mentions


@lru_cache(maxsize=1024)
def _options(texts: tuple[str, ...]) -> Options:
    return Options(texts)


def options_from(choices: Sequence[str]) -> Options:
    """`choices` is a list of texts, with or without their letters, or one string of lettered options."""
    options = _options((choices,) if isinstance(choices, str) else tuple(map(str, choices)))
    if len(options.texts) > MAX_OPTIONS:
        raise ValueError(f"{len(options.texts)} options were given, but letters name at most {MAX_OPTIONS}")
    return options

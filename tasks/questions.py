"""How a question is put to a model or a student."""

import random
import re
from string import ascii_uppercase

from verimill.schemas.samples import Question

_REFERS_TO_OTHERS = re.compile(r"\b[A-H]\b|(?i:\b(above|below|both|neither)\b)|以上")
_INLINE_OPTION = re.compile(r"(?:(?<=\s)\(([A-Z])\)|^[ \t]*([A-Z])[.):])\s*", re.MULTILINE)


def worded(text: str, choices: list[str] | None) -> str:
    options = (f"({letter}) {choice}" for letter, choice in zip(ascii_uppercase, choices or (), strict=False))
    return "\n".join([text, *options])


def full_text(question: Question) -> str:
    return worded(question.text, question.choices)


def shuffled(choices: list[str], rng: random.Random) -> list[str]:
    """Options that name one another, or letters in the figure, keep their order."""
    if any(map(_REFERS_TO_OTHERS.search, choices)):
        return choices
    return rng.sample(choices, len(choices))


def as_given(text: str, choices: list[str] | None) -> Question:
    """A seed's question. Options that end its text become choices, so that a letter and its text agree."""
    marks = list(_INLINE_OPTION.finditer(text))
    letters = "".join(mark[1] or mark[2] for mark in marks)
    if len(marks) >= 2 and ascii_uppercase.startswith(letters) and (stem := text[: marks[0].start()].strip()):
        ends = [mark.start() for mark in marks[1:]] + [len(text)]
        inline = [text[mark.end() : end].strip(" \t\n,;") for mark, end in zip(marks, ends, strict=True)]
        # "Figures (A) and (B) show ... ?" names panels: the question does not end in options.
        listed = all(inline) and not any("?" in option or "\n" in option for option in inline)
        if listed and inline[0] not in ("and", "or", "to") and choices in (None, inline):
            return Question(text=stem, choices=inline)
    return Question(text=text, choices=choices)

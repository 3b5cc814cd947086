"""How a question is put to a model or a student."""

import random
import re
from string import ascii_uppercase

from verimill.answers import same
from verimill.answers.choices import split_options
from verimill.schemas.samples import Question

_REFERS_TO_OTHERS = re.compile(r"\b[A-H]\b|(?i:\b(above|below|both|neither)\b)|以上")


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
    inline = split_options(text)
    # "How much longer is bar (A) than bar (B)?" names parts of the figure: it does not end in options.
    listed = inline and all(inline) and not any("?" in option or "\n" in option for option in inline)
    if listed and inline[0] not in ("and", "or", "to") and choices in (None, inline):
        stem = re.split(rf"\(?A[).:]\s*{re.escape(inline[0])}", text)[0].strip()
        return Question(text=stem or text, choices=inline)
    return Question(text=text, choices=choices)


def same_answer(question: Question, first: str, second: str) -> bool:
    return same(first, second, question.choices, question=question.text)

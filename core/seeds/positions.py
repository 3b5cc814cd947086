"""Answers that give an option by its position.

An answer of 2 may be the option that reads "2", the second or the third. A file's rows rule readings out, and
an answer is taken only if all the readings that are left agree on it.
"""

import re
from collections import Counter
from contextlib import suppress
from string import ascii_uppercase as LETTERS

from verimill.schemas.errors import VerimillError
from verimill.seeds.columns import Layout, plain
from verimill.seeds.files import Record
from verimill.seeds.values import BadRow, read_choices, text

# The number of the first option, or None where a number is the option's own text.
Reading = int | None
ANY_READING: tuple[Reading, ...] = (None, 0, 1)

_MAPPED: dict[str, Reading] = {"answer_text": None, "answer_index": 0, "answer_number": 1}
_FROM_ZERO = {"answertexts", "lecture", "questype"}  # columns that mark AI2D, ScienceQA and IconQA
_SLIPS = 0.02  # the share of rows that a true reading may fail on


def likely_readings(sample: list[tuple[Record, Layout]], *, typed: bool) -> tuple[Reading, ...]:
    """Raises VerimillError if they disagree on one of these rows. In a `typed` file, "2" and 2 differ."""
    rows: list[tuple[str, list[str]]] = []
    column, usual = "", set[Reading | str]()
    for record, layout in sample:
        if layout.answer_form != "answer" or not layout.answer or not layout.choices:
            continue
        with suppress(BadRow):
            choices, labels = read_choices([record.fields[name] for name in layout.choices])
            answer = text(record.fields[layout.answer], "answer")
            if choices and answer and answer not in labels:
                rows.append((answer, choices))
                column = layout.answer
                usual.add(_usual_reading(record, column, typed))
    misfits = Counter(
        reading for reading in ANY_READING for answer, choices in rows if not _option(answer, choices, reading)
    )
    fewest = min(misfits[reading] for reading in ANY_READING)
    left = tuple(reading for reading in ANY_READING if misfits[reading] <= 3 * fewest + _SLIPS * len(rows))
    if custom := tuple(reading for reading in left if usual == {reading} and misfits[reading] == fewest):
        return custom
    if any(len(_meanings(answer, choices, left)) > 1 for answer, choices in rows):
        raise VerimillError(f"the numbers in {column!r} may be positions of options. {_advice(column)}")
    return left


def _usual_reading(record: Record, column: str, typed: bool) -> Reading | str:
    """What the layout itself says, if the rows allow it."""
    if plain(column).endswith(("index", "idx")):
        return 0
    if isinstance(record.fields[column], str):
        return None if typed else "unknown"
    return "unknown" if _FROM_ZERO.isdisjoint(map(plain, record.fields)) else 0


def option_answer(answer: str, choices: list[str], labels: list[str], layout: Layout, left: tuple[Reading, ...]) -> str:
    """The letter, for an answer given by label or position; any other answer as typed."""
    if layout.answer_form in _MAPPED:
        left = (_MAPPED[layout.answer_form],)
    elif answer in labels:
        return LETTERS[labels.index(answer)]
    if layout.answer_form == "answer_text" or _position(answer) is None:
        return answer
    meanings, advice = _meanings(answer, choices, left), _advice(layout.answer or "COLUMN")
    if len(meanings) > 1:
        raise BadRow(f"the answer {answer} may be the position of an option. {advice}")
    if meaning := meanings.pop():
        return answer if None in left else meaning
    if None in left:
        raise BadRow(f"the answer {answer} is none of the options. {advice}")
    raise BadRow(f"the answer {answer} is no position among {len(choices)} options counted from {left[0]}")


def _meanings(answer: str, choices: list[str], readings: tuple[Reading, ...]) -> set[str | None]:
    if None in readings and not _may_be_position(answer, choices):
        return {answer}
    return {_option(answer, choices, reading) for reading in readings}


def _may_be_position(answer: str, choices: list[str]) -> bool:
    return _position(answer) in range(len(choices) + 1)


def _option(answer: str, choices: list[str], reading: Reading) -> str | None:
    """The letter that an answer means under a reading, or None if it cannot be read so.

    What could be no position is text, and stands for itself.
    """
    position = _position(answer)
    if reading is not None:
        return LETTERS[position - reading] if position is not None and 0 <= position - reading < len(choices) else None
    if not _may_be_position(answer, choices):
        return answer
    number = re.compile(rf"(?<![\d.]){position}(?:\.0+)?(?![.,]?\d)")  # also in "2 cm" or "$2.00"
    holders = [at for at, choice in enumerate(choices) if number.search(choice)]
    return LETTERS[min(holders, key=lambda at: len(choices[at]))] if holders else None


def _position(answer: str) -> int | None:
    try:
        number = float(answer)  # pandas widens a column of integers that has gaps
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _advice(column: str) -> str:
    return (
        f"Pass --map answer_index={column} if 0 means the first option, --map answer_number={column} if 1 does, "
        f"or --map answer_text={column} if the numbers are the answers themselves"
    )

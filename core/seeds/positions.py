"""Answers that give an option by its position.

An answer of 2 may be the option that reads "2", the second or the third. No one row can say, but a file can.
"""

from collections import Counter
from contextlib import suppress
from string import ascii_uppercase as LETTERS

from verimill.schemas.errors import VerimillError
from verimill.seeds.columns import Layout
from verimill.seeds.files import Record
from verimill.seeds.values import BadRow, read_choices, text


def first_number(sample: list[tuple[Record, Layout]], *, typed_by_hand: bool) -> int | None:
    """The number of the first option, 0 or 1, if these rows' answers are positions."""
    seen: Counter[str] = Counter()
    column = None
    for record, layout in sample:
        if layout.answer_form != "answer" or not layout.answer or not layout.choices:
            continue
        with suppress(BadRow):
            choices, labels = read_choices([record.fields[name] for name in layout.choices])
            answer = text(record.fields[layout.answer], "answer")
            if not choices or not answer or answer in labels:
                continue
            position, column = _position(answer), layout.answer
            if position is None or position > len(choices):
                seen["text"] += 1
                continue
            seen["either" if answer in choices else "position"] += 1
            seen["zero"] += position == 0
            seen["last"] += position == len(choices)
            seen["string"] += isinstance(record.fields[column], str)
    if seen["position"] <= seen["text"] + seen["either"] / 10:  # a few may be slips
        return None
    if seen["position"] >= seen["either"] or not seen["string"]:
        if bool(seen["zero"]) != bool(seen["last"]):
            return int(not seen["zero"])
        if not seen["last"] and not typed_by_hand:
            return 0  # programs count from 0, whereas people who fill in a table may not
    raise VerimillError(f"the numbers in {column!r} may be positions of options. {_advice(column)}")


def option_answer(answer: str, choices: list[str], labels: list[str], form: str, usual_first: int | None) -> str:
    """The letter, for an answer given by label or position; any other answer as typed."""
    if answer in labels and form == "answer":
        return LETTERS[labels.index(answer)]
    first = {"answer": usual_first, "answer_index": 0, "answer_number": 1}.get(form)
    if (position := _position(answer)) is None:
        return answer
    if first is None:
        if form == "answer" and position <= len(choices) and not any(answer in choice for choice in choices):
            raise BadRow(f"the answer {answer} is none of the options. {_advice('COLUMN')}")
        return answer
    if not 0 <= position - first < len(choices):
        raise BadRow(f"the answer {answer} is no position among {len(choices)} options counted from {first}")
    return LETTERS[position - first]


def _position(answer: str) -> int | None:
    digits = answer.removesuffix(".0")  # pandas widens a column of integers that has gaps
    return int(digits) if len(digits) < 3 and digits.isascii() and digits.isdigit() else None


def _advice(column: str | None) -> str:
    return (
        f"Pass --map answer_index={column} if 0 means the first option, --map answer_number={column} if 1 does, "
        f"or --map answer_text={column} if the numbers are the answers themselves"
    )

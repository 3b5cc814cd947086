"""Cells as people and programs fill them: text, lists, options and answers."""

import json
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from string import ascii_uppercase as LETTERS
from typing import Any

MAX_TEXT = 20_000
MAX_CHOICES = len(LETTERS)

_DEBRIS = re.compile(r"\x1b\[[\d;]*m|[\x00\ufeff\u200b]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTED = re.compile(r"'((?:[^'\\]|\\.)*+)'|\"((?:[^\"\\]|\\.)*+)\"", re.S)
_LABEL = r"(?:[(（]{0}[)）][.:]?|{0} ?[.):：．、])"
_ANY_LABEL = re.compile(_LABEL.format("([A-Za-z])") + r"\s*")
_HEADING = re.compile(r"(?:answer )?(?:options|choices)\s*:", re.I)
_SAID = re.compile(
    r"(?:^|\n|\. )\W{0,8}(?:(?:so|therefore|thus),? )?(?:the )?(?:final )?answer(?: is:?|\**:\**) ", re.I
)


class BadRow(Exception):
    """Why one row cannot be used. The other rows go on."""


def text(value: Any, what: str, limit: int = MAX_TEXT) -> str:
    """A scalar as clean text; empty for a missing value."""
    if not isinstance(value, str):
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list | dict | bytes):
            raise BadRow(f"the {what} is not text but a {'list' if isinstance(value, list) else 'structure'}")
        if value is None or value != value:  # NaN is how pandas writes an empty cell
            return ""
        small = isinstance(value, Decimal) and abs(value.adjusted()) < 30
        value = f"{value:f}" if small else str(value)
    if len(value) > limit:
        raise BadRow(f"the {what} has {len(value):,} characters, over the limit of {limit:,}")
    if not (value.isascii() and value.isprintable()):
        if stray := _SURROGATE.search(value):
            before = value[max(0, stray.start() - 20) : stray.start()]
            raise BadRow(
                f"the {what} has a byte that is not valid text{f', after {before!r}' if before else ''}. Save the "
                "file as UTF-8, or name its encoding, such as --encoding cp1252 for a CSV from Excel on Windows"
            )
        value = _DEBRIS.sub("", value).replace("\xa0", " ")
        value = unicodedata.normalize("NFC", value)
    return str(value.strip())


def unpacked(value: Any) -> Any:
    """The list or object that a table cell spells out, as JSON, Python or NumPy prints one; else the cell."""
    if not isinstance(value, str) or (value := value.strip())[:1] + value[-1:] not in ("[]", "{}"):
        return value
    try:
        return json.loads(value, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        between = _QUOTED.sub("", value[1:-1]) if len(value) <= MAX_TEXT else value
        if between.strip(",: \n"):
            return value
    items = [re.sub(r"\\([\\'\"])", r"\1", single or double) for single, double in _QUOTED.findall(value)]
    return dict(zip(items[::2], items[1::2], strict=False)) if value[0] == "{" else items


def read_choices(cells: list[Any]) -> tuple[list[str], list[str]]:
    """The options' texts, and their labels where the file gives its own."""
    labels: list[Any] = []
    items: Any = unpacked(cells[0]) if len(cells) == 1 else cells
    if isinstance(items, dict) and isinstance(items.get("text"), list):
        items, labels = items["text"], items.get("label") or []
    elif isinstance(items, dict):
        labels = sorted(items) if all(len(label) == 1 for label in items) else list(items)
        items = [items[label] for label in labels]
    elif not isinstance(items, list):
        items = _split(text(items, "list of options"))
    if items and all(isinstance(item, dict) for item in items):
        labels = [item.get("label", item.get("key")) for item in items]
        items = [item.get("text", item.get("value", item)) for item in items]
    options = [text(item, "option") for item in items]
    while options and not options[-1]:
        options.pop()
    if len(options) > MAX_CHOICES:
        raise BadRow(f"{len(options)} options, over the limit of {MAX_CHOICES}")
    if "" in options:
        raise BadRow(f"option {LETTERS[options.index('')]} is empty")
    return _unlabelled(options) or options, [text(label, "option label") for label in labels[: len(options)]]


def _split(cell: str) -> list[str]:
    if not cell or cell.casefold() in ("none", "null", "nan", "n/a", "-"):
        return []
    if first := _ANY_LABEL.match(cell):
        items, start = [], first.end()
        for letter in LETTERS[1:] if first[0].isupper() else LETTERS[1:].lower():
            label, rest = _LABEL.format(letter), cell[start:]
            # A label after a separator beats one after a space, which may be "point B. " inside an option.
            found = re.search(rf"[;；|\n]\s*{label}", rest) or re.search(rf"[,，\s]{label}", rest)
            if not found:
                break
            items.append(rest[: found.start()].rstrip(";；,| \n"))
            start += found.end()
        if items:
            return [*items, cell[start:].rstrip(";； ")]
    for separator in (r"\n", r"\|", "[;；]", ", ", ","):
        if len(items := re.split(separator, cell)) > 1:
            if separator == "," and re.search(r"\d,\d{3}\b", cell):
                break  # 1,000 may be one option or two
            return items
    raise BadRow(f"cannot tell the options apart in {cell[:80]!r}; separate them with | or write a JSON list")


def _unlabelled(items: list[str]) -> list[str] | None:
    """The items without their labels, if they are labelled A, B, C in order."""
    bare = []
    for letter, item in zip(LETTERS, items, strict=False):
        label = _ANY_LABEL.match(item)
        if not label or (label[1] or label[2]).upper() != letter or label.end() == len(item):
            return None
        bare.append(item[label.end() :])
    return bare if 1 < len(bare) == len(items) else None


def lift_options(question: str, choices: list[str]) -> tuple[str, list[str]]:
    """Takes a closing list of options, one a line, out of the question.

    It does so if the list repeats `choices`, or if there are none and it stands under "Options:".
    """
    rows = question.split("\n")
    for start in range(len(rows) - 2, max(0, len(rows) - MAX_CHOICES - 1), -1):
        if listed := _unlabelled([row.strip() for row in rows[start:]]):
            before = "\n".join(rows[:start]).rstrip()
            body, _, heading = before.rpartition("\n")
            if listed == choices:
                return (body.rstrip() if body and _HEADING.fullmatch(heading) else before), choices
            if not choices and body and heading.casefold() == "options:":
                return body.rstrip(), listed
    return question, choices


def final_answer(worked: str) -> str | None:
    """The result that a worked solution marks as such."""
    if "####" in worked and "\n" not in (tail := worked.rpartition("####")[2].strip()):
        return tail
    if "</answer>" in worked:
        worked = worked.rpartition("</answer>")[0].rpartition("<answer>")[2].strip()
        return final_answer(worked) or worked
    if boxes := worked.split("\\boxed{")[1:]:
        results = set(map(_to_closing_brace, boxes))
        return results.pop() if len(results) == 1 else None  # the last of several would be half an answer
    if "nswer" in worked and len(parts := _SAID.split(worked)) > 1 and "\n" not in parts[-1]:
        return parts[-1].strip(" *").removesuffix(".")
    return None


def _to_closing_brace(rest: str) -> str | None:
    depth = 1
    for brace in re.finditer(r"(?<!\\)[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()].strip()
    return None


def read_answer(value: Any, column: str) -> str:
    """The answer as typed, or the result of a worked solution. `column` is the column's plain name."""
    alternatives = column.endswith(("answers", "targets"))
    if alternatives:
        value = unpacked(value)
    if isinstance(value, dict):
        value = value.get("text", value.get("answer", value.get("value", value)))
    if isinstance(value, list):
        given = (item.get("answer", item.get("text", item)) if isinstance(item, dict) else item for item in value)
        items = [item for item in (text(item, "answer") for item in given) if item]
        if len(set(items)) > 1 and not alternatives:
            return text(f"[{', '.join(items)}]", "answer")
        value = Counter(items).most_common(1)[0][0] if items else None
    answer = text(value, "answer", limit=10 * MAX_TEXT)
    if len(answer) > 5 and (final := final_answer(answer)):
        answer = final
    elif column == "solution" and (len(answer) > 60 or "\n" in answer):
        return ""  # the working is no answer
    return text(answer, "answer") if len(answer) > MAX_TEXT else answer

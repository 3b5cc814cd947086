"""Entries that hold several questions or a conversation, and the image placeholders in their text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from verimill.seeds.columns import Columns, plain
from verimill.seeds.files import Record
from verimill.seeds.values import BadRow

_ASKERS = {"user", "human", "question"}
_ANSWERERS = {"assistant", "gpt", "model", "bot", "chatgpt", "answer"}
_PLACEHOLDER = r"<\|?image(?:here|_pad)?[ _-]?(\d{0,2})\|?>|<\|vision_(?:start|end)\|>"
_ONE = re.compile(_PLACEHOLDER, re.I)
_RUN = re.compile(rf"(?:(?:{_PLACEHOLDER})[ \t]*\n?)+", re.I)
_LINKED = re.compile(r"(?:Picture \d+: ?)?<img>([^<>]+)</img>\n?")
_LEADS_ON = re.compile(r"\b(?:in|of|to|from|on|at|see|and|compare|between|does|is)\s$", re.I)


class Turn(NamedTuple):
    question: Any
    answer: Any
    images: list[Any]  # all that the conversation has shown so far


def unnest(record: Record, columns: Columns) -> Iterator[Record]:
    """One record for each question, where an entry lists several on one image or passage."""
    fields = record.fields
    for name, value in fields.items():
        if not value or not isinstance(value, list | dict):
            continue
        plural = plain(name) == "questions"
        if isinstance(value, dict):  # keyed by the question
            children = [{"question": k, **v} for k, v in value.items() if plural and isinstance(v, dict)]
        elif plural and isinstance(value[0], str):
            answers = next((v for k, v in fields.items() if plain(k) == "answers" and isinstance(v, list)), [])
            answers = answers if len(answers) == len(value) else [None] * len(value)
            children = [{"question": q, "answer": a} for q, a in zip(value, answers, strict=True)]
        else:
            children = value if columns.asks(value[0]) and all(isinstance(v, dict) for v in value) else []
        shared = {k: v for k, v in fields.items() if k != name} if children else {}
        if children and not columns.asks(shared):
            for number, child in enumerate(children, 1):
                place = f"{record.place}, question {number}"
                yield record._replace(place=place, fields=shared | child, part=number, own=child)
            return
    yield record


def read_turns(messages: list[Any]) -> list[Turn]:
    """The questions of a LLaVA, ShareGPT or OpenAI conversation, each with its reply."""
    turns: list[Turn] = []
    images: list[Any] = []
    for message in messages:
        if not isinstance(message, dict):
            raise BadRow("the question is a list, but not of chat messages")
        role = str(message.get("role") or message.get("from") or "").casefold()
        said, shown = _content(message.get("content") or message.get("value") or message.get("text"))
        waiting = bool(turns) and turns[-1].answer is None
        if role in _ASKERS:
            images = images + shown
            earlier = f"{turns.pop().question}\n" if waiting else ""
            turns.append(Turn(earlier + said, None, images))
        elif role in _ANSWERERS and waiting:
            turns[-1] = turns[-1]._replace(answer=said)
    if not turns:
        raise BadRow("the conversation has no user message")
    return turns


def _content(content: Any) -> tuple[str, list[Any]]:
    texts, images = [], []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append("" if part is None else str(part))
        elif "image" not in str(part.get("type", "image" if "image" in part else "")):
            texts.append(str(part.get("text") or ""))
        elif image := next(filter(None, map(part.get, ("image", "image_url", "url", "path", "source"))), None):
            images.append(image)
        else:
            texts.append("<image>")  # the image itself is in another column
    said = "\n".join(filter(None, texts))
    return _LINKED.sub("", said), images + _LINKED.findall(said)


def has_placeholder(text: str) -> bool:
    return "<" in text and bool(_ONE.search(text))


def strip_placeholders(text: str, images: int) -> str:
    """Text without `<image>` marks. One that a sentence refers to becomes words."""

    def replace(run: re.Match[str]) -> str:
        before, after = text[max(0, run.start() - 12) : run.start()], text[run.end() : run.end() + 1]
        numbers = [number for number in _ONE.findall(run[0]) if number]
        alone = not before and not after  # an option that is a picture
        gap = "\n" if "\n" in run[0] else " " if run[0][-1] in " \t" else ""
        if _LEADS_ON.search(before) or (alone and numbers):
            named = numbers and (images > 1 or alone)
            return (", ".join(f"image {number}" for number in numbers) if named else "the image") + gap
        if images > 1 and len(numbers) == 1 and after and gap != "\n" and (before or not after.isupper()):
            return f"image {numbers[0]}{gap}"
        return "" if before.endswith("\n") or (before.endswith(" ") and gap == " ") else gap

    return _RUN.sub(replace, text).strip() if "<" in text else text

"""The RL reward: 1 for a match, less β for a format error."""

import re
from typing import Literal

from verimill.answers.extract import after_thinking, enclosures
from verimill.answers.spec import CheckerSpec

Format = Literal["boxed", "tags", "line"]

DEFAULT_BETA = 0.1

_FORMATS = {
    "boxed": ("\\boxed{{{}}}", "give your final answer once, inside \\boxed{}"),
    "tags": ("<answer>{}</answer>", "give your final answer once, inside <answer></answer>"),
    "line": ("Final answer: {}", 'end with one line that starts with "Final answer:"'),
}
_FINAL_LINE = re.compile(r"^[*# ]*final answer\**:\** *([^\s*].*|\*\*.+)$", re.I | re.M)
_FINISHED = re.compile(r"[.!?。！][\s*$\"')\]\\]*\Z")
_MAX_LOOSE_WORDS = 6


def _format(name: str) -> tuple[str, str]:
    if name not in _FORMATS:
        raise ValueError(f"The answer format {name!r} is unknown. Use one of: {', '.join(_FORMATS)}.")
    return _FORMATS[name]


def format_answer(answer: str, format: Format = "boxed") -> str:
    """`answer` as a response should state it."""
    return _format(format)[0].format(answer)


def format_instruction(format: Format = "boxed") -> str:
    """The sentence that asks a student for the format."""
    return f"Reason step by step, then {_format(format)[1]}."


def reward(response: str, spec: CheckerSpec | str, *, beta: float = DEFAULT_BETA, format: Format = "boxed") -> float:
    """`spec` may be given as its JSON."""
    _format(format)
    if isinstance(spec, str):
        spec = CheckerSpec.from_json(spec)
    text = after_thinking(response)
    marks = enclosures(text)
    lines = list(_FINAL_LINE.finditer(text)) if format == "line" or not marks else []
    if format == "line":
        answers = {line[1] for line in lines}
    else:
        opener = "\\boxed" if format == "boxed" else "<answer>"
        inner = [box for mark in marks if mark.opener != opener for box in enclosures(mark.content or "")]
        answers = {mark.content for mark in marks + inner if mark.opener == opener}
    end = max([0, *(mark.end for mark in marks), *(line.end() for line in lines)])
    # A rollout that the token limit stopped in mid-sentence has not given its final answer.
    cut_off = len(text[end:].split()) > _MAX_LOOSE_WORDS and not _FINISHED.search(text, len(text) - 20)
    well_formed = len(answers) == 1 and None not in answers and not cut_off
    return float(spec.matches(response) and not cut_off) - beta * (not well_formed)

"""What a student is asked and what it should say: the same in export, training, calibration and evaluation."""

import re
from dataclasses import dataclass
from typing import Any

from verimill.answers import format_answer, format_instruction
from verimill.store.shards import Row

_INVERT = "Do not answer. Write the backward question: one that gives this question's answer and asks for a given."

# The tags that trainers count or expand, and the shapes that control tokens have: <|im_end|>, <end_of_utterance>.
_CONTROL = re.compile(
    r"<(?=[|｜]\S*?[|｜]>|/?(?:\w*_\w*|image\d*|video|audio|img|bbox|ref-object|cot-process|[\w]+-ima?ge?|s|[be]os|pad)>)"
)
# The reward wants one marked answer, outside any thinking, so these in the reasoning would teach a format error.
_MARKS = re.compile(r"\\(?:boxed|fbox)\b\s*|</?(?:answer|think|thinking|thought|reasoning)>")


@dataclass(frozen=True, slots=True)
class Example:
    row: Row
    task: str  # forward, backward_question or backward_reasoning
    prompt: str  # without image placeholders
    images: list[dict[str, Any]]
    completion: str | None = None  # None in RL

    @property
    def tagged(self) -> str:
        """The prompt for trainers that want a placeholder for each image."""
        return "<image>" * len(self.images) + self.prompt


def inert(text: str) -> str:
    """A space after the `<` keeps a spelled-out placeholder or control token from being taken for one."""
    return _CONTROL.sub("< ", text)


def prompt_for(question: str) -> str:
    return inert(f"{question}\n\n") + format_instruction()


def rl_example(row: Row) -> Example:
    return Example(row, "forward", prompt_for(row["question"]), row["images"] or [])


def sft_examples(row: Row, *, forward_only: bool) -> list[Example]:
    """RevThink's three tasks for a row with a sound reversal, else the forward one alone."""
    images, backward = row["images"] or [], row["backward_question"]
    examples = [Example(row, "forward", prompt_for(row["question"]), images, _worked(row["reasoning"], row["answer"]))]
    if backward and not forward_only:
        solution = _worked(row["backward_reasoning"], row["backward_answer"])
        examples += [
            Example(row, "backward_question", inert(f"{row['question']}\n\n{_INVERT}"), images, inert(backward)),
            Example(row, "backward_reasoning", prompt_for(backward), row["backward_images"] or [], solution),
        ]
    return examples


def said(role: str, text: str | None) -> list[dict[str, str]]:
    """One chat message as a list, or none."""
    return [] if text is None else [{"role": role, "content": text}]


def _worked(reasoning: str, answer: str) -> str:
    return f"{inert(_MARKS.sub('', reasoning).strip())}\n\n{format_answer(inert(answer))}".lstrip()

"""Decides whether two answers are the same, and turns that into a reward."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction

from verimill.schemas.contracts import Contract


class ContractError(ValueError):
    """An answer does not fit its contract."""


def _key(text: str, choices: Sequence[str] | None = None) -> str:
    text = text.strip(" \n.$*%").casefold()
    if choices:
        keys = [_key(option) for option in choices]
        if letter := re.match(r"\(?([a-z])(?:\)|$)", text):
            return letter[1]
        return chr(97 + keys.index(_key(text))) if _key(text) in keys else text
    if number := re.fullmatch(r"(-?\d+(?:\.\d+|/[1-9]\d*)?)(?: [a-z]+)?", text.replace(",", "")):
        return str(Fraction(number[1]))
    return {"true": "yes", "false": "no"}.get(text, text)


def same(a: str, b: str, choices: Sequence[str] | None = None) -> bool:
    return _key(a, choices) == _key(b, choices) != ""


def check(response: str, gold: str, choices: Sequence[str] | None = None) -> bool:
    found = re.findall(r"\\boxed\{(.*)\}", response)
    return same(found[-1] if found else response, gold, choices)


@dataclass(frozen=True)
class CheckerSpec:
    contract: Contract
    answer: str
    options: Sequence[str] = ()

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "CheckerSpec":
        return cls(**json.loads(text))

    def matches(self, response: str) -> bool:
        return check(response, self.answer, self.options)


def make_spec(
    answer: str, *, contract: Contract | None = None, choices: Sequence[str] | None = None, question: str = ""
) -> CheckerSpec:
    key = _key(answer, choices)
    if not key or (choices and len(key) > 1):
        raise ContractError(f"{answer!r} is empty or not an option")
    if choices:
        return CheckerSpec("choice", key.upper(), list(choices))
    return CheckerSpec(contract or ("number" if key[-1].isdigit() else "category"), answer.strip())


def format_answer(answer: str, format: str = "boxed") -> str:
    return f"\\boxed{{{answer}}}"


def format_instruction(format: str = "boxed") -> str:
    return "Reason step by step, then give your final answer once, in \\boxed{}."


def reward(response: str, spec: CheckerSpec | str, *, beta: float = 0.1, format: str = "boxed") -> float:
    spec = CheckerSpec.from_json(spec) if isinstance(spec, str) else spec
    return spec.matches(response) - beta * ("\\boxed{" not in response)

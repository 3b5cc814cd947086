"""Decides whether two answers are the same, and turns that into a reward."""

from verimill.answers.checks import check, same
from verimill.answers.contracts import ContractError
from verimill.answers.rewards import DEFAULT_BETA, Format, format_answer, format_instruction, reward
from verimill.answers.spec import CheckerSpec, make_spec

__all__ = [
    "DEFAULT_BETA",
    "CheckerSpec",
    "ContractError",
    "Format",
    "check",
    "format_answer",
    "format_instruction",
    "make_spec",
    "reward",
    "same",
]

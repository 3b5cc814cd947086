"""The reward of an export, with a copy of the checker: a trainer's environment may have no room for verimill."""

from importlib import resources
from importlib.resources.abc import Traversable

# All that `verimill.answers` imports, of ours and of others.
_OURS = ("answers", "sandbox", "schemas/contracts.py")
_THEIRS = ("mpmath>=1.3,<2", "pint>=0.24,<1", "pydantic-monty>=1.7,<2", "python-dateutil>=2.9,<3", "sympy>=1.13,<2")

_HEAD = '''"""Scores a response with its row's own checker: 1 for a match, less a penalty on a format error."""

import os
import sys

# Last on the path, so that an installed verimill is not hidden.
LIB = os.path.join(os.path.dirname(os.path.abspath(__file__)), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from verimill.answers import CheckerSpec, reward


def score(response, checker):
    return float(reward(response, checker))  # beta=... sets the penalty


def accuracy(response, checker):
    return float(CheckerSpec.from_json(checker).matches(response))

'''


def reward_files(signature: str) -> dict[str, str]:
    """Contents by path. `signature` is the trainer's part of reward.py."""
    files = {
        "reward.py": _HEAD + signature,
        "requirements.txt": "".join(f"{requirement}\n" for requirement in _THEIRS),
        "lib/verimill/__init__.py": "",
        "lib/verimill/schemas/__init__.py": "",
    }
    for name in _OURS:
        package, _, module = name.partition("/")
        root = resources.files(f"verimill.{package}")
        files |= _sources(root / module if module else root, f"lib/verimill/{name}")
    return files


def _sources(entry: Traversable, path: str) -> dict[str, str]:
    if entry.is_file():
        return {path: entry.read_text(encoding="utf-8")}
    children = (child for child in entry.iterdir() if child.name != "__pycache__")
    return {name: text for child in children for name, text in _sources(child, f"{path}/{child.name}").items()}

"""Refutation channels that users add. A channel can reject an answer; it can never stand in for a gate."""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from verimill.schemas.errors import VerimillError
from verimill.schemas.evidence import Check
from verimill.schemas.samples import Question, Solution
from verimill.tasks.context import Context


@dataclass(frozen=True, slots=True)
class Case:
    """An answer that has passed the built-in checks."""

    question: Question
    images: list[str]  # names, for `View` and `Context.pages`
    solution: Solution


Channel = Callable[[Context, Case], Awaitable[Check]]


def load_channel(name: str) -> Channel:
    try:
        channel: Channel = pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise VerimillError(
            f"Cannot load the channel {name!r}: {error}. Write it as package.module:function."
        ) from None
    return channel

"""One call to a model: what is asked, what comes back, and what the journal keeps."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from verimill.schemas.base import Model, Written
from verimill.schemas.evidence import View

R = TypeVar("R", bound=BaseModel)

Fault = Literal["malformed", "truncated", "refused", "bad_request"]


class Prose(Written):
    """Asks for a reply as the model would give it to a user: no schema and no system text."""

    text: str


@dataclass(frozen=True, slots=True)
class Layout:
    """How a request is put to a server, in two texts around its images. It is no part of the journal's key."""

    fixed: str  # what its role is always told, which a server's prefix cache then holds once for all images
    own: str
    spared: tuple[str, ...] = ()  # fields that have defaults, and that the model is not to write


@dataclass(frozen=True, slots=True)
class Request(Generic[R]):
    role: str
    text: str
    shape: type[R]
    views: tuple[View, ...] = ()
    temperature: float = 0.0
    branch: str = ""  # keeps equal prompts apart, so that two attempts never collapse into one reply
    group: str = ""
    priority: int = 0  # the lowest goes first
    layout: Layout | None = None  # without one, all of the text follows the images


class Usage(Model):
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0  # among prompt_tokens
    completion_tokens: int = 0
    cost: float = 0  # US dollars, for the priced calls
    priced_calls: int = 0  # among calls

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.cached_tokens += other.cached_tokens
        self.completion_tokens += other.completion_tokens
        self.cost = round(self.cost + other.cost, 12)  # so that a sum is the same in any order
        self.priced_calls += other.priced_calls

    def negated(self) -> "Usage":
        return Usage(**{name: -value for name, value in self})

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Reply(Model):
    text: str  # the content; after a refusal or a rejected request, the server's message
    fault: Fault | None = None
    usage: Usage = Usage(calls=1)
    limit: int | None = None  # on its tokens, if it was truncated

    def outgrown(self, limit: int) -> bool:
        """It was cut off, and there is more room now."""
        return self.limit is not None and limit > self.limit


class Entry(Model):
    """A line of the journal."""

    key: str
    role: str
    model: str
    group: str = ""
    reply: Reply | None  # None withdraws the key's earlier reply, so that it is asked again
    # Under a cap, the most that a call can cost is written down before it is sent, with no key, and taken back
    # once its true cost is known. What remains may have been paid for, though no reply came.
    risk: Usage | None = None

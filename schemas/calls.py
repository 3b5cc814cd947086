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
class Request(Generic[R]):
    role: str
    text: str
    shape: type[R]
    views: tuple[View, ...] = ()
    temperature: float = 0.0
    branch: str = ""  # keeps equal prompts apart, so that two attempts never collapse into one reply
    group: str = ""
    priority: int = 0  # the lowest goes first


class Usage(Model):
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0  # among prompt_tokens
    completion_tokens: int = 0

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.prompt_tokens += other.prompt_tokens
        self.cached_tokens += other.cached_tokens
        self.completion_tokens += other.completion_tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Reply(Model):
    text: str  # the content; after a refusal or a rejected request, the server's message
    fault: Fault | None = None
    usage: Usage = Usage(calls=1)


class Entry(Model):
    """A line of the journal."""

    key: str
    role: str
    model: str
    group: str = ""
    reply: Reply | None  # None withdraws the key's earlier reply, so that it is asked again

"""Puts questions to a student and scores its replies, through a gateway with a journal of its own."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verimill.answers import CheckerSpec
from verimill.config import load_settings
from verimill.export.examples import prompt_for
from verimill.schemas.base import digest
from verimill.schemas.calls import Fault, Prose, Request
from verimill.schemas.errors import VerimillError
from verimill.schemas.evidence import View
from verimill.schemas.settings import EMBEDDED, Caps, Endpoint
from verimill.schemas.status import Progress
from verimill.store.folder import Folder
from verimill.tasks.context import together
from verimill.teacher.base import BadReply, CapReached, Halt, Pending
from verimill.teacher.gateway import Gateway
from verimill.training.checkpoints import located, revision_of

Report = Callable[[Progress], None]

_ROLE = "student"
_AHEAD = 4  # questions under way for each request in flight, so that one slow reply idles nothing


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    group: str
    question: str
    images: list[str]  # names in the folder of images
    checker: str
    choices: list[str] | None = None
    route: str = ""
    skill: str = ""


Outcome = bool | Fault


def student_endpoint(model: str | os.PathLike[str], **options: Any) -> Endpoint:
    """`model` is a served name, a model's folder or a hub id. A folder's revision follows its weights."""
    name = os.fspath(model)
    local = name.removeprefix(f"{EMBEDDED}:")
    # vLLM serves a model under its path or hub id, so with a URL those are only names. OpenAI's have no slash.
    hub_id = "/" in name and ":" not in name and not os.environ.get("OPENAI_BASE_URL")
    if local != name or (not options.get("base_url") and (hub_id or Path(name).expanduser().is_dir())):
        local = located(local)
        name, options = f"{EMBEDDED}:{local}", options | {"revision": revision_of(local) or options.get("revision")}
    endpoint = load_settings(None, model=name, **options).teacher
    if endpoint.on_vllm:
        raise VerimillError("Start a student's server yourself, with `vllm serve`, and name it with --base-url.")
    return endpoint


class Desk(Folder):
    """Holds students' replies, apart from the teachers' so that a run's token counts stay the cost of its data.

    `caps` count all that was ever spent at it.
    """

    def __init__(
        self, location: str | os.PathLike[str], images: Folder | None = None, caps: Caps | None = None
    ) -> None:
        super().__init__(location)
        self._images, self.caps = images, caps

    def read_image(self, name: str) -> bytes:
        return self._images.read_image(name) if self._images else super().read_image(name)

    def sitting(self, endpoint: Endpoint) -> int:
        """A server or hub may have new weights under a name. Without a revision, only unfinished work is replayed."""
        return 0 if endpoint.revision else len(self.files(self._finished(endpoint)))

    def finish(self, endpoint: Endpoint) -> None:
        self.write(f"{self._finished(endpoint)}/{self.sitting(endpoint)}", b"")

    @staticmethod
    def _finished(endpoint: Endpoint) -> str:
        return f"finished/{digest(endpoint.identity, endpoint.base_url)}"


async def roll_out(
    desk: Desk, endpoint: Endpoint, items: Iterable[Item], rollouts: int, temperature: float, report: Report
) -> AsyncIterator[tuple[Item, list[Outcome]]]:
    """Each item with how its rollouts ended, in order. Raises Halt if the student cannot answer them all."""
    gateway = Gateway(desk, {_ROLE: endpoint}, caps=desk.caps)
    # Two servers may hold different weights under one name, and a reply cut at one limit says nothing of a higher one.
    sitting = digest(desk.sitting(endpoint), endpoint.embedded or endpoint.base_url, endpoint.max_tokens)

    async def attempt(position: int, item: Item, number: int) -> Outcome:
        views = tuple(View(image=name) for name in item.images)
        request = Request(
            _ROLE, prompt_for(item.question), Prose, views, temperature, f"{sitting}/{number}", item.group, position
        )
        try:
            reply = await gateway.ask(request)
        except BadReply as error:
            return error.fault
        return CheckerSpec.from_json(item.checker).matches(reply.text)

    window: deque[tuple[Item, asyncio.Task[list[Outcome]]]] = deque()
    done = 0

    async def oldest() -> tuple[Item, list[Outcome]]:
        nonlocal done
        item, task = window.popleft()
        outcomes, done = await task, done + 1
        report(Progress("Questions answered", done))
        return item, outcomes

    try:
        for position, item in enumerate(items):
            attempts = [attempt(position, item, number) for number in range(rollouts)]
            window.append((item, asyncio.create_task(together(attempts))))
            if len(window) * rollouts >= _AHEAD * max(endpoint.slots, rollouts):
                yield await oldest()
        while window:
            yield await oldest()
        if gateway.widespread_fault():
            raise Pending
    except Pending as error:
        pulse = gateway.pulse()
        if pulse.capped:
            raise CapReached(f"{pulse.halt}\nIt counts all the replies in {desk.uri}, which are kept.") from None
        raise Halt(f"{endpoint.model}: {pulse.halt or error}\nIts replies are kept; rerun to go on.") from None
    finally:
        gateway.stop("stopped")
        await gateway.close()
        await asyncio.gather(*(task for _, task in window), return_exceptions=True)

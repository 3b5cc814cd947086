"""A gateway that calls no model and writes nothing, but counts what a real one would pay for."""

from collections import Counter, defaultdict
from typing import Any

from verimill.schemas.calls import Reply, Request, Usage
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.teacher.base import Pending
from verimill.teacher.gateway import Gateway
from verimill.teacher.keys import Keys


class Rehearsal(Gateway):
    def __init__(self, folder: Folder, endpoints: dict[str, Endpoint], before: dict[str, Endpoint]) -> None:
        """Where the journal has no reply, that of the model from `before` stands in, to show which calls follow."""
        super().__init__(folder, endpoints)
        self._earlier_keys = Keys(before)
        self._seen: set[str] = set()
        self.past = self._journal.totals
        self.asked: Counter[str] = Counter()  # by group
        self.new: dict[str, Usage] = defaultdict(Usage)  # by role
        self.replayed = 0

    async def _reply(self, key: str, request: Request[Any]) -> Reply:
        stored = self._stored(key, request)
        reply = stored or self._journal.get(self._earlier_keys.of(request, 0))
        if key not in self._seen:
            self._seen.add(key)
            self.asked[request.group] += 1
            if stored:
                self.replayed += 1
            else:
                self.new[request.role].add(reply.usage if reply else self.typical(1))
        if reply is None:
            raise Pending("no earlier reply can stand in")
        return reply

    def typical(self, calls: int) -> Usage:
        past = self.past.overall()
        prompt, completion = (calls * n // max(1, past.calls) for n in (past.prompt_tokens, past.completion_tokens))
        return Usage(calls=calls, prompt_tokens=prompt, completion_tokens=completion)

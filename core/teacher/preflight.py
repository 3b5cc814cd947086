"""One tiny real call to each model, so that a wrong URL, name or key fails before anything starts."""

import asyncio
import importlib.util
import time
import uuid
from collections.abc import Iterable

from verimill.schemas.base import Written
from verimill.schemas.calls import Entry, Reply, Request
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import append_entries
from verimill.teacher.base import Call, Halt, Transient, blocking

_ROLE = "preflight"
_ATTEMPTS = 4
_DEADLINE = 10.0


class Ready(Written):
    ready: bool


def preflight(folder: Folder, endpoints: Iterable[Endpoint]) -> None:
    """Raises Halt with the server's own message. The calls go into the journal, as they are paid for."""
    entries = []
    for endpoint in {(each.address, each.model): each for each in endpoints}.values():
        if endpoint.embedded:
            if not all(map(importlib.util.find_spec, ("llguidance", "torch", "transformers"))):
                raise Halt("The embedded teacher needs the extra `local`: uv run --extra local verimill ...")
            continue
        key = uuid.uuid4().hex
        request = Request(_ROLE, 'Reply with {"ready": true}.', Ready, temperature=0.2)
        if reply := blocking(_probe(Call(key, request, endpoint, []))):
            entries.append(Entry(key=key, role=_ROLE, model=endpoint.model, reply=reply))
    append_entries(folder, entries)


async def _probe(call: Call) -> Reply | None:
    """None if the server is there but busy: the run can wait for that."""
    from verimill.teacher.endpoint import EndpointBackend

    backend = EndpointBackend(call.endpoint)
    give_up = time.monotonic() + _DEADLINE / 3
    try:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                reply = await asyncio.wait_for(backend.complete(call), _DEADLINE)
            except TimeoutError:
                break
            except Transient as error:
                if error.status in (429, 503):
                    break
                if attempt == _ATTEMPTS or time.monotonic() > give_up:
                    raise Halt(str(error)) from None
            else:
                if reply.fault == "bad_request":
                    raise Halt(reply.text)
                return reply
        return None
    finally:
        await backend.close()

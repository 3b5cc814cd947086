"""One tiny real call to each model, so that a wrong URL, name or key fails before anything starts."""

import importlib.util
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from verimill.schemas.base import Written
from verimill.schemas.calls import Entry, Reply, Request
from verimill.schemas.settings import Caps, Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import append_entries, read_totals
from verimill.teacher.base import Backend, Call, CapReached, Halt, Transient, blocking
from verimill.teacher.batch import REFUSED
from verimill.teacher.budget import Budget

_ROLE = "preflight"
_ATTEMPTS = 4
_DEADLINE = 10.0


class Ready(Written):
    ready: bool


def preflight(folder: Folder, endpoints: Iterable[Endpoint], caps: Caps | None = None, *, batch: bool = False) -> None:
    """Raises Halt with the server's own message. The calls go into the journal, and stay within the caps.

    With `batch`, the fields that a model refuses are noted for the batch files, which get no second try.
    """
    distinct = list({(each.address, each.model): each for each in endpoints}.values())
    if any(endpoint.embedded for endpoint in distinct) and not all(
        map(importlib.util.find_spec, ("llguidance", "torch", "transformers"))
    ):
        raise Halt("The embedded teacher needs the extra `local`: uv run --extra local verimill ...")
    probes = _Probes(folder, Budget(caps or Caps(), read_totals(folder), distinct))
    with suppress(CapReached):  # the journal may yet answer all that the run asks
        blocking(probes.check([each for each in distinct if not (each.embedded or each.on_vllm)]))
    if batch and probes.refused:
        folder.write(REFUSED, orjson.dumps(probes.refused))


@dataclass
class _Probes:
    folder: Folder
    budget: Budget
    refused: dict[str, list[str]] = field(default_factory=dict)

    async def check(self, endpoints: list[Endpoint]) -> None:
        for endpoint in endpoints:
            failures = []
            for url in endpoint.urls:
                try:
                    await self._check_replica(endpoint.model_copy(update={"base_url": url}))
                except Transient as error:
                    failures.append(error)
            if len(failures) == len(endpoint.urls):
                raise Halt(str(failures[0]))

    async def _check_replica(self, endpoint: Endpoint) -> None:
        from verimill.teacher.endpoint import EndpointBackend

        request = Request(_ROLE, 'Reply with {"ready": true}.', Ready, temperature=0.2)
        call = Call(uuid.uuid4().hex, request, endpoint.model_copy(update={"timeout": _DEADLINE}), [])
        backend = EndpointBackend(endpoint)
        give_up = time.monotonic() + _DEADLINE / 3
        try:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    reply = await self._ask(backend, call)
                except Transient as error:
                    if error.hung or error.status in (429, 503):  # there but busy: the run can wait for that
                        return
                    if attempt == _ATTEMPTS or time.monotonic() > give_up:
                        raise
                else:
                    if reply.fault == "bad_request":
                        raise Halt(reply.text)
                    self.refused[endpoint.model] = sorted(backend.refused[endpoint.model])
                    return
        finally:
            await backend.close()

    async def _ask(self, backend: Backend, call: Call) -> Reply:
        async def write(*entries: Entry) -> None:
            append_entries(self.folder, list(entries))

        return await self.budget.pay(call, await self.budget.reserve(call), backend.complete, write)

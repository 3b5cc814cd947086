"""Spending caps. A call starts only if the run stays within them should it, and all in flight, cost their most."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Iterable

import orjson
from PIL import Image

from verimill.schemas.calls import Entry, Reply, Usage
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Caps, Endpoint
from verimill.schemas.status import dollars
from verimill.store.journal import Totals
from verimill.teacher.base import Call, CapReached, Halt, Pending, Transient
from verimill.teacher.prices import cost_of, priced
from verimill.teacher.wire import SYSTEM, strict_schema

_TEMPLATE_TOKENS = 64
_PIXELS_A_TOKEN = 28 * 28  # the finest grid in common use
_TILED_IMAGE_TOKENS = 4096  # models that cut any image into tiles stay below this


def check_prices(caps: Caps, endpoints: Iterable[Endpoint]) -> None:
    for endpoint in endpoints:
        if caps.cost is not None and cost_of(Usage(), endpoint) is None:
            raise VerimillError(
                f"A cost cap needs a price, and none is known for {endpoint.described}. Give one in "
                "the config (teacher.price: {input: 0.5, output: 2}, in dollars a million tokens), or use --max-tokens."
            )


class Budget:
    def __init__(self, caps: Caps, totals: Totals, endpoints: Iterable[Endpoint], *, batch: bool = False) -> None:
        self._caps, self._batch = caps, batch
        self._capped = caps != Caps()
        self._spent = totals.overall()
        self._spent.add(totals.unanswered)
        self._held = Usage()
        self._settled = asyncio.Event()
        self._excess: dict[str, float] = {}  # by model: how far a prompt's tokens have exceeded our bound
        if caps.cost is not None:
            # A price that was given only together with the cap counts for the earlier calls too.
            for model, endpoint in {endpoint.model: endpoint for endpoint in endpoints}.items():
                for usage in totals.usage.get(model, {}).values():
                    self._spent.cost += (cost_of(usage, endpoint) or 0) * (1 - usage.priced_calls / usage.calls)

    async def reserve(self, call: Call) -> Usage | None:
        """The most that the call can cost, set aside; None without caps. Raises CapReached."""
        if not self._capped:
            return None
        prompt = round(_prompt_bound(call) * self._excess.get(call.endpoint.model, 1))
        most = Usage(calls=1, prompt_tokens=prompt, completion_tokens=call.endpoint.reply_limit)
        most = priced(most, call.endpoint, batch=self._batch)
        while cap := self._broken_cap(most):
            if not self._held.calls:
                raise CapReached(f"The cap is reached: {cap}. Rerun with a higher one to go on.")
            if self._batch:
                raise Pending("held back by the cap until the batch results are in")
            self._settled.clear()
            await self._settled.wait()  # calls seldom cost their most, so there may be room yet
        self._held.add(most)
        return most

    async def pay(
        self,
        call: Call,
        most: Usage | None,
        complete: Callable[[Call], Awaitable[Reply]],
        write: Callable[[Entry], Awaitable[None]],
    ) -> Reply:
        """Makes a call that `reserve` has let through, and writes it into the journal with its cost."""
        request, model, spent = call.request, call.endpoint.model, Usage()

        async def note(risk: Usage | None) -> None:
            if risk:
                await write(Entry(key="", role=request.role, model=model, reply=None, risk=risk))

        known = most and most.negated()
        try:
            await note(most)
            try:
                reply = await complete(call)
            except (Halt, Pending, Transient) as error:
                if isinstance(error, Transient) and error.maybe_billed:
                    spent = most or spent
                else:
                    await note(known)
                raise
            reply.usage = spent = priced(reply.usage, call.endpoint)
            if reply.fault == "bad_request":  # refused at the door, and so free wherever there is a price
                spent.priced_calls = int(cost_of(spent, call.endpoint) is not None)
            elif most and not spent.tokens:
                spent, known = most, Usage(calls=-1)  # the server reports no usage, so the most has to stand
            await write(
                Entry(key=call.key, role=request.role, model=model, group=request.group, reply=reply, risk=known)
            )
            return reply
        finally:
            if most:
                self._settle(call, most, spent)

    def _settle(self, call: Call, most: Usage, spent: Usage) -> None:
        self._held.add(most.negated())
        self._spent.add(spent)
        if spent.prompt_tokens > most.prompt_tokens:
            self._excess[call.endpoint.model] = 1.5 * spent.prompt_tokens / _prompt_bound(call)
        self._settled.set()

    def _broken_cap(self, most: Usage) -> str | None:
        for name, form in (("calls", "{:,}".format), ("tokens", "{:,}".format), ("cost", dollars)):
            cap, spent, needed = (getattr(each, name) for each in (self._caps, self._spent, most))
            if cap is not None and spent + getattr(self._held, name) + needed > cap:
                cap, spent, needed = map(form, (cap, spent, needed))
                next_call = "" if name == "calls" else f", and the next call could take {needed}"
                return f"{spent} of --max-{name} {cap} are spent{next_call}"
        return None


def _prompt_bound(call: Call) -> int:
    """No token is shorter than a byte."""
    text = len((SYSTEM + call.request.text).encode()) + len(orjson.dumps(strict_schema(call.request.shape)))
    sizes = (Image.open(io.BytesIO(image)).size for image in call.images)
    return _TEMPLATE_TOKENS + text + sum(max(_TILED_IMAGE_TOKENS, w * h // _PIXELS_A_TOKEN) for w, h in sizes)

"""Plain requests through a real gateway."""

import asyncio

from verimill.schemas.base import Written
from verimill.schemas.calls import Request
from verimill.schemas.settings import Caps, Endpoint
from verimill.store.folder import Folder
from verimill.teacher.gateway import Gateway


class Echo(Written):
    text: str


def echo(asked):
    return {"text": asked.text}


def ask_all(folder, server, requests, *, caps=None, batch=False, **endpoint):
    """Each request's reply or exception, and the cause of a halt."""

    async def main():
        endpoints = {request.role: Endpoint(**server.flags | endpoint) for request in requests}
        gateway = Gateway(Folder(folder), endpoints, caps=Caps(**caps or {}), batch=batch)
        try:
            replies = await asyncio.gather(*map(gateway.ask, requests), return_exceptions=True)
            gateway.widespread_fault()
            return replies, gateway.pulse().halt
        finally:
            await gateway.close()

    return asyncio.run(main())


def numbered(count, role="solver1", **fields):
    return [Request(role, str(number), Echo, group=str(number), **fields) for number in range(count)]


def answered(replies):
    return sum(isinstance(reply, Echo) for reply in replies)

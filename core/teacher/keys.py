"""How the journal knows a request. Changing this makes every run pay for all of its calls again."""

from typing import Any

from verimill.schemas.base import digest
from verimill.schemas.calls import Request
from verimill.schemas.settings import Endpoint
from verimill.teacher.wire import SYSTEM, strict_schema

REASKS = 1  # of a malformed reply; a truncated or refused one would only come out the same


class Keys:
    def __init__(self, endpoints: dict[str, Endpoint]) -> None:
        self._identities = {role: digest(endpoint.identity) for role, endpoint in endpoints.items()}

    def of(self, request: Request[Any], reask: int) -> str:
        views = [view.model_dump(exclude_defaults=True) for view in request.views]
        prompt = (SYSTEM, views, request.text, strict_schema(request.shape), request.temperature)
        return digest(request.role, self._identities[request.role], prompt, request.branch, reask)

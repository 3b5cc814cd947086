"""How the journal knows a request. Changing this makes every run pay for all of its calls again."""

from collections.abc import Callable
from functools import cache
from typing import Any

import orjson
from pydantic import BaseModel

from verimill.schemas.base import digest
from verimill.schemas.calls import Request
from verimill.schemas.settings import Endpoint
from verimill.teacher.wire import SYSTEM, strict_schema

REASKS = 1  # of a malformed reply; a truncated or refused one would only come out the same

# Most of a key's text is the schema, so it is serialised once, just as `digest` would do it.
_schema: Callable[[type[BaseModel]], orjson.Fragment] = cache(
    lambda shape: orjson.Fragment(orjson.dumps(strict_schema(shape), option=orjson.OPT_SORT_KEYS))
)


class Keys:
    def __init__(self, endpoints: dict[str, Endpoint]) -> None:
        self._identities = {role: digest(endpoint.identity) for role, endpoint in endpoints.items()}

    def of(self, request: Request[Any], reask: int) -> str:
        views = [view.model_dump(exclude_defaults=True) for view in request.views]
        prompt = (SYSTEM, views, request.text, _schema(request.shape), request.temperature)
        return digest(request.role, self._identities[request.role], prompt, request.branch, reask)

"""The client for any OpenAI-compatible server."""

import asyncio
import os
import re
import ssl
import time
from collections import defaultdict
from contextlib import suppress
from email.utils import parsedate_to_datetime

import aiohttp
import httpx2
import openai
import orjson

from verimill.schemas.calls import Reply
from verimill.schemas.settings import Endpoint
from verimill.teacher.base import Call, Halt, Transient
from verimill.teacher.wire import chat_body, error_message, read_completion, without

_UNSUPPORTED = re.compile(r"unsupported|not support|unknown|unrecognized|not permitted", re.IGNORECASE)
_ADVICE = {
    401: "check the key in {key}",
    402: "check the account's credit",
    403: "check the key in {key}",
    404: "check the model's name, and that the URL ends in /v1",
    405: "check the URL",
}
_LONGEST_RETRY_AFTER = 120.0


class EndpointBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._key = key_of(endpoint)
        self.refused: dict[str, set[str]] = defaultdict(set)  # by model: fields that the server does not take
        self._http = openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=endpoint.concurrency))
        # The SDK's `post` works out the same address and headers for each request, which costs more than sending it.
        sdk = openai.AsyncOpenAI(base_url=endpoint.base_url, api_key=self._key or "none", http_client=self._http)
        headers = {name: value for name, value in sdk.default_headers.items() if isinstance(value, str)}
        self._blank = self._http.build_request(
            "POST",
            sdk.base_url.join("chat/completions"),
            headers=sdk.auth_headers | headers,
            timeout=httpx2.Timeout(None, connect=5),  # its own read limit starts again with every byte
        )
        del self._blank.headers["Content-Length"]

    async def complete(self, call: Call) -> Reply:
        refused = self.refused[call.endpoint.model]
        changes = without(refused, call)
        body = orjson.dumps(chat_body(call, changes))
        blank = self._blank
        request = httpx2.Request("POST", blank.url, headers=blank.headers, content=body, extensions=blank.extensions)
        try:
            async with asyncio.timeout(call.endpoint.timeout):
                response = await self._http.send(request)
        except TimeoutError:
            raise Transient(
                f"no reply from {self._endpoint.base_url} in {call.endpoint.timeout:g} s", hung=True
            ) from None
        except (httpx2.RequestError, aiohttp.ClientError, ssl.SSLError) as error:
            cause = self._redact(str(error) or type(error).__name__)
            raise Transient(f"no reply from {self._endpoint.base_url}: {cause}", sent=_connected(error)) from None
        try:
            answer = orjson.loads(response.content)
        except orjson.JSONDecodeError:
            answer = response.text.strip()
        if not response.is_success:
            message = self._redact(error_message(answer))
            field = _unsupported_field(message) if response.status_code in (400, 422) else None
            if field and field not in changes:
                refused.add(field)
                return await self.complete(call)
            return self._rejection(response, message)
        if reply := read_completion(answer, call.endpoint.reply_limit):
            return reply
        raise Transient(f"{self._endpoint.base_url} sent no chat completion, but {self._redact(response.text)[:200]!r}")

    def _rejection(self, response: httpx2.Response, message: str) -> Reply:
        status = response.status_code
        said = f"{self._endpoint.base_url} answered {status}: {message}"
        if status in _ADVICE:
            raise Halt(f"{said} ({_ADVICE[status].format(key=self._endpoint.api_key_env)})") from None
        if '"insufficient_quota"' in response.text:  # as the error's code or its type
            raise Halt(said) from None
        if status in (408, 409, 429) or status >= 500:
            raise Transient(said, _retry_after(response.headers), status) from None
        return Reply(text=said, fault="bad_request")

    def _redact(self, text: str) -> str:
        return redact(text, self._key)

    async def close(self) -> None:
        await self._http.aclose()


def key_of(endpoint: Endpoint) -> str:
    return os.environ.get(endpoint.api_key_env, "").strip()


def redact(text: str, key: str) -> str:
    # Servers echo a key that they reject. Very short keys are placeholders, and would match ordinary words.
    return text.replace(key, "[key]") if len(key) >= 8 else text


def _connected(error: BaseException) -> bool:
    # The transport gives a refused connection and a dropped one the same type.
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return False
    return error.__cause__ is None or _connected(error.__cause__)


def _unsupported_field(message: str) -> str | None:
    """A field that we can do without, as reasoning models and Gemini demand."""
    if _UNSUPPORTED.search(message):
        return next((field for field in ("max_tokens", "temperature", "seed") if field in message), None)
    return None


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            return min(max(0.0, float(headers[name]) * unit), _LONGEST_RETRY_AFTER)
    with suppress(KeyError, ValueError):
        date = parsedate_to_datetime(headers["retry-after"])
        return min(max(0.0, date.timestamp() - time.time()), _LONGEST_RETRY_AFTER)
    return None

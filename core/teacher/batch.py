"""Batch mode: requests go out as OpenAI batch JSONL, and results come back into the journal."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import fsspec
import orjson

from verimill.schemas.calls import Entry, Reply
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import Journal
from verimill.store.scratch import ScratchMap
from verimill.teacher.base import Call, Halt, Pending, blocking
from verimill.teacher.prices import priced
from verimill.teacher.wire import chat_body, error_message, read_completion, without

REQUESTS = "batch/requests"
_LEDGER = "batch/ledger"  # what each request was, kept after its file has been replaced
SUBMITTED = "batch/submitted"  # files that a Batch API has, and whose results we lack
REFUSED = "batch/refused.json"  # by model, the fields that a live call found the server not to take

AWAITING_RESULTS = "waiting for batch results"


class _Asked(Entry):
    """A line of the ledger."""

    endpoint: Endpoint | None = None


class BatchWriter:
    """A backend that answers nothing. One file holds one role, and so one model, as batch APIs require."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lines: dict[str, list[bytes]] = defaultdict(list)
        self._ledger: dict[str, list[bytes]] = defaultdict(list)
        self._bytes: Counter[str] = Counter()
        self._written = ScratchMap()
        self._refused: dict[str, list[str]] = orjson.loads(folder.read(REFUSED)) if folder.exists(REFUSED) else {}

    async def complete(self, call: Call) -> Reply:
        if call.endpoint.embedded:
            raise Halt("Batch mode needs the name of a served model, not the embedded teacher.")
        role, endpoint = call.request.role, call.endpoint
        if self._written.get(call.key) is None:
            body = chat_body(call, without(["max_tokens", *self._refused.get(endpoint.model, ())], call))
            request = {"custom_id": call.key, "method": "POST", "url": "/v1/chat/completions", "body": body}
            line = orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE)
            room = endpoint.batch_megabytes * 1e6
            if len(line) > room:
                raise Pending(f"one request is larger than batch_megabytes, {endpoint.batch_megabytes:g}")
            if len(self._lines[role]) >= endpoint.batch_requests or self._bytes[role] + len(line) > room:
                self._flush(role)
            self._lines[role].append(line)
            self._bytes[role] += len(line)
            entry = _Asked(
                key=call.key, role=role, model=endpoint.model, group=call.request.group, reply=None, endpoint=endpoint
            )
            self._ledger[role].append(entry.model_dump_json(exclude_defaults=True).encode())
            self._written.update([(call.key, b"")])
        raise Pending(AWAITING_RESULTS)

    async def close(self) -> None:
        for role in list(self._lines):
            self._flush(role)

    def _flush(self, role: str) -> None:
        if lines := self._lines.pop(role):
            name = f"{role}-{time.time_ns():x}.jsonl"  # in order, so that a request's latest ledger line counts
            self._folder.write(f"{_LEDGER}/{name}", b"\n".join(self._ledger.pop(role)))
            self._folder.write(f"{REQUESTS}/{name}", b"".join(lines))
            del self._bytes[role]


def endpoint_of(folder: Folder, requests: str) -> Endpoint | None:
    """Whom a file of requests is for; None if we did not write it."""
    ledger = requests.replace(REQUESTS, _LEDGER, 1)
    return (
        _Asked.model_validate_json(folder.read(ledger).partition(b"\n")[0]).endpoint if folder.exists(ledger) else None
    )


def clear_requests(folder: Folder) -> None:
    """Each pass writes all that is still unanswered, so files from the pass before would be paid twice."""
    folder.delete([path for path in folder.files(REQUESTS) if folder.exists(path.replace(REQUESTS, _LEDGER, 1))])


@dataclass
class Imported:
    new: int = 0
    known: int = 0  # already in the journal
    failed: int = 0  # these requests will be written again
    unusable: int = 0  # lines that are cut, or that answer no request of this run
    first_problem: str | None = None


def import_results(folder: Folder, files: list[str]) -> Imported:
    """Results may be unordered, partial, failed or imported before. The caller holds the run's lock."""
    return blocking(_import(folder, files))


async def _import(folder: Folder, files: list[str]) -> Imported:
    asked = ScratchMap()
    for path in folder.files(_LEDGER):
        asked.update((orjson.loads(line)["key"], line) for line in folder.read(path).splitlines())
    journal, counts = Journal(folder), Imported()
    fresh: dict[str, Entry] = {}
    try:
        for place, result in _results(files):
            request = asked.get(str(result.get("custom_id")))
            if request is None or not ("response" in result or "error" in result):
                counts.unusable += 1
                counts.first_problem = counts.first_problem or f"{place} is no result of this run's requests"
                continue
            line = _Asked.model_validate_json(request)
            reply = _reply(result, line.endpoint)
            entry = Entry(key=line.key, role=line.role, model=line.model, group=line.group, reply=reply)
            if entry.reply is None:
                counts.failed += 1
                said = error_message(result.get("error") or _response(result).get("body"))
                counts.first_problem = counts.first_problem or f"{place}: {said}"
            elif entry.key in fresh or _known(journal, line, entry.reply):
                counts.known += 1
            else:
                counts.new += 1
                fresh[entry.key] = entry
                if len(fresh) == 2000:
                    await journal.append(*fresh.values())
                    fresh.clear()
    finally:
        await journal.append(*fresh.values())
        await journal.close()
    if counts.unusable and not (counts.new or counts.known or counts.failed):
        raise VerimillError(f"Nothing to import: {counts.first_problem}.")
    return counts


def _known(journal: Journal, asked: _Asked, reply: Reply) -> bool:
    stored = journal.get(asked.key)
    if stored and asked.endpoint and stored.outgrown(asked.endpoint.reply_limit):
        return stored.text == reply.text and stored.usage.tokens == reply.usage.tokens
    return stored is not None or journal.withdrew(asked.key, reply)


def _results(files: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for file in files:
        try:
            with fsspec.open(file, "rt", encoding="utf-8-sig", errors="replace", compression="infer") as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip():
                        yield f"{file}, line {number}", _json_object(line)
        except OSError as error:
            raise VerimillError(f"Cannot read {file}: {error}") from None


def _json_object(line: str) -> dict[str, Any]:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def _response(result: dict[str, Any]) -> dict[str, Any]:
    response = result.get("response")
    return response if isinstance(response, dict) else {}


def _reply(result: dict[str, Any], endpoint: Endpoint | None) -> Reply | None:
    response = _response(result)
    if response.get("status_code") in (400, 413, 422):  # sending it again would change nothing
        return Reply(text=error_message(result.get("error") or response.get("body")), fault="bad_request")
    reply = read_completion(response.get("body"), endpoint.reply_limit if endpoint else None)
    if reply and endpoint:
        reply.usage = priced(reply.usage, endpoint, batch=True)
    return reply

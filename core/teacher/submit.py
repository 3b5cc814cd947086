"""Sends batch files to OpenAI's Batch API, and takes the results in.

Creating a batch is the one step that costs money, and the API has no way to make it idempotent. So the uploaded file
is recorded first, and after a crash or a lost reply the batch is looked for by that file, never created again.
"""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import openai
from openai.types import Batch

from verimill.schemas.base import Model
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.teacher.batch import REQUESTS, SUBMITTED, Imported, endpoint_of, import_results
from verimill.teacher.endpoint import key_of, redact
from verimill.teacher.wire import error_message

FIRST_POLL = 2.0  # seconds
_LONGEST_POLL = 60.0
_OVER = ("completed", "failed", "expired", "cancelled")
_PASSING = (openai.APIConnectionError, openai.InternalServerError, openai.RateLimitError)


class _Submission(Model):
    endpoint: Endpoint
    file: str  # the provider's id for it
    uploaded: int  # by the provider's clock
    batch: str | None = None


def submit(folder: Folder) -> None:
    for path in folder.files(REQUESTS):
        if endpoint := endpoint_of(folder, path):
            name = path.rpartition("/")[2]
            with _client(endpoint) as client:
                file = client.files.create(file=(name, folder.read(path)), purpose="batch")
                sent = _Submission(endpoint=endpoint, file=file.id, uploaded=file.created_at)
                _record(folder, f"{SUBMITTED}/{name}", sent)
                folder.delete([path])
                with contextlib.suppress(*_PASSING):  # it may exist all the same; `collect` will see
                    sent.batch = (
                        client.with_options(max_retries=0)
                        .batches.create(input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h")
                        .id
                    )
                    _record(folder, f"{SUBMITTED}/{name}", sent)


def collect(folder: Folder, report: Callable[[str], None]) -> Imported:
    """Waits for every submitted file, and puts its results into the journal."""
    total, pause, heard = Imported(), FIRST_POLL, time.monotonic()
    while records := folder.files(SUBMITTED):
        running: list[Batch] = []
        trouble = None
        for path in records:
            sent = _Submission.model_validate_json(folder.read(path))
            with _client(sent.endpoint) as client:
                try:
                    if batch := _look_in(folder, client, path, sent, total):
                        running.append(batch)
                    heard = time.monotonic()
                except _PASSING as error:
                    if time.monotonic() - heard > sent.endpoint.patience:
                        raise
                    trouble = f"Paused: {_said(error, sent.endpoint)}"
        if running or trouble:
            counts = [batch.request_counts for batch in running if batch.request_counts]
            answered, asked = sum(each.completed + each.failed for each in counts), sum(each.total for each in counts)
            report(trouble or f"Waiting for {len(running)} submitted file(s): {answered:,} of {asked:,} answered")
            time.sleep(pause)
            pause = min(_LONGEST_POLL, pause * 1.5)
    return total


def cancel(folder: Folder) -> None:
    """What has been answered so far is still paid for, and the next run takes it in."""
    for path in folder.files(SUBMITTED):
        sent = _Submission.model_validate_json(folder.read(path))
        with _client(sent.endpoint) as client:
            batch = client.batches.retrieve(sent.batch) if sent.batch else _find(client, sent)
            if batch and batch.status in ("validating", "in_progress"):
                client.batches.cancel(batch.id)


def _look_in(folder: Folder, client: openai.OpenAI, path: str, sent: _Submission, total: Imported) -> Batch | None:
    """The batch, if it is still running."""
    batch = client.batches.retrieve(sent.batch) if sent.batch else _find(client, sent)
    if batch is None:
        # Without its file, a request that is still on its way can no longer make a batch.
        with contextlib.suppress(openai.NotFoundError):
            client.files.delete(sent.file)
        batch = _find(client, sent)
    if batch is None:
        total.first_problem = total.first_problem or f"{sent.endpoint.base_url} created no batch"
    elif batch.status not in _OVER:
        if not sent.batch:
            _record(folder, path, sent.model_copy(update={"batch": batch.id}))
        return batch
    else:
        _take_in(folder, client, batch, total)
    folder.delete([path])
    for file in filter(None, (sent.file, batch.output_file_id, batch.error_file_id) if batch else ()):
        with contextlib.suppress(openai.APIError):  # the provider would keep the images
            client.files.delete(file)
    return None


def _find(client: openai.OpenAI, sent: _Submission) -> Batch | None:
    for batch in client.batches.list(limit=100):  # the newest first
        if batch.input_file_id == sent.file:
            return batch
        if batch.created_at < sent.uploaded - 3600:
            break
    return None


def _take_in(folder: Folder, client: openai.OpenAI, batch: Batch, total: Imported) -> None:
    with tempfile.TemporaryDirectory(prefix="verimill-") as scratch:
        files = []
        for kind, file in (("output", batch.output_file_id), ("errors", batch.error_file_id)):
            if file:
                files.append(str(Path(scratch, f"{kind}.jsonl")))
                with contextlib.suppress(openai.NotFoundError):  # expired, so its requests are asked again
                    Path(files[-1]).touch()
                    client.files.content(file).write_to_file(files[-1])
        counts = import_results(folder, files)
    errors = "; ".join(str(error.message) for error in (batch.errors and batch.errors.data) or ())
    total.new += counts.new
    problem = errors or counts.first_problem or ("" if counts.new else "it gave no result")
    if problem and not total.first_problem:
        total.first_problem = f"{batch.id} is {batch.status}: {problem.replace(scratch + '/', '')}"


def _record(folder: Folder, path: str, sent: _Submission) -> None:
    folder.write(path, sent.model_dump_json(exclude_defaults=True).encode())


@contextlib.contextmanager
def _client(endpoint: Endpoint) -> Iterator[openai.OpenAI]:
    try:
        with openai.OpenAI(base_url=endpoint.base_url, api_key=key_of(endpoint) or "none") as client:
            yield client
    except openai.APIError as error:
        raise VerimillError(_said(error, endpoint)) from None


def _said(error: openai.APIError, endpoint: Endpoint) -> str:
    message = error_message(error.body) if error.body else str(error)
    return redact(f"The Batch API at {endpoint.base_url} failed: {message}", key_of(endpoint))

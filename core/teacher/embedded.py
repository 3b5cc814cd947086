"""The embedded teacher: a Hugging Face vision model in this process, behind the same interface as an endpoint."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from verimill.schemas.calls import Reply
from verimill.schemas.settings import Endpoint
from verimill.teacher.base import Call, Halt

if TYPE_CHECKING:
    from verimill.teacher.decoding import Decoder

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"


class EmbeddedBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._name = endpoint.model.partition(":")[2] or DEFAULT_MODEL
        self._revision = endpoint.revision or None
        # Always the same thread: torch keeps its thread count, and its pool, for each calling thread.
        self._worker = ThreadPoolExecutor(1, "embedded")
        self._closed = threading.Event()
        self._decoder: Decoder | None = None

    async def complete(self, call: Call) -> Reply:
        return await asyncio.wrap_future(self._worker.submit(self._complete, call))

    async def close(self) -> None:
        self._closed.set()
        self._worker.shutdown(wait=False, cancel_futures=True)
        if self._decoder:
            from verimill.teacher.weights import free_memory

            self._decoder = None
            free_memory()

    def _complete(self, call: Call) -> Reply:
        decoder = self._decoder = self._decoder or self._load()
        try:
            return decoder.reply(call, self._closed)
        except (MemoryError, RuntimeError) as error:  # torch reports a lack of memory as a RuntimeError
            raise Halt(f"The embedded model {self._name} failed: {error}") from error

    def _load(self) -> "Decoder":
        # The cores are shared with OCR, and threads that spin while they wait would starve it.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        try:
            from verimill.teacher.decoding import Decoder
            from verimill.teacher.weights import load

            return Decoder(*load(self._name, self._revision))
        except Exception as error:  # the hub, safetensors and transformers each have errors of their own
            raise Halt(
                f"Cannot load the embedded model {self._name}: {str(error).strip() or type(error).__name__}\n"
                "It must be a chat model's hub id or folder, and the extra `local` must be installed."
            ) from error

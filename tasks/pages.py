"""A run's images as pages of words. OCR runs once for each image, off the event loop, and the run keeps it."""

import asyncio
import dataclasses
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, TypeVar

import orjson

from verimill.store.folder import Folder

if TYPE_CHECKING:
    from verimill.evidence.page import Page

T = TypeVar("T")

# One thread a process: the cores are shared out among worker processes, and no image is read twice at once.
_READER = ThreadPoolExecutor(1, "pages")


class Pages:
    def __init__(self, folder: Folder, engine: Literal["rapidocr", "tesseract"]) -> None:
        self._folder, self._engine = folder, engine
        self._page = lru_cache(maxsize=32)(self._read)

    async def look(self, names: list[str], at: "Callable[[list[Page]], T]") -> T:
        """Runs `at` on the named images' pages."""
        return await asyncio.wrap_future(_READER.submit(lambda: at([self._page(name) for name in names])))

    def _read(self, name: str) -> "Page":
        from PIL import Image

        from verimill.evidence.ocr import read_words
        from verimill.evidence.page import Page, Word

        image = Image.open(io.BytesIO(self._folder.read_image(name))).convert("RGB")
        path = f"ocr/{name[:2]}/{name}.{self._engine}.json"
        if not self._folder.exists(path):
            self._folder.write(
                path, orjson.dumps([dataclasses.asdict(word) for word in read_words(image, self._engine)])
            )
        return Page(image, [Word(**word) for word in orjson.loads(self._folder.read(path))])

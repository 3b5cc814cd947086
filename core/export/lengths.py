"""How many tokens the longest row takes, so that a config cuts and drops none."""

import io
import math
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

from verimill.export.examples import Example
from verimill.schemas.errors import VerimillError

PAPER_STUDENT = "Qwen/Qwen2.5-VL-7B-Instruct"

_HEADROOM = 1.05  # trainers resize images and word system prompts in slightly different ways
_TEMPLATE = 64  # more than the chat template of the paper's student adds
_PATCH = 28  # pixels along the side of one of its image tokens


class Ruler(Protocol):
    def prompt(self, text: str) -> int:
        """Tokens, with the chat template."""

    def text(self, text: str) -> int: ...

    def image(self, width: int, height: int) -> int: ...


class Bound:
    """An upper bound for the paper's student that needs no download: its tokens hold at least a byte each."""

    def prompt(self, text: str) -> int:
        return _TEMPLATE + self.text(text)

    def text(self, text: str) -> int:
        return len(text.encode())

    def image(self, width: int, height: int) -> int:
        return (width // _PATCH + 2) * (height // _PATCH + 2)


class Measure:
    """Counts with the student's own processor."""

    def __init__(self, student: str, *, images: bool) -> None:
        from verimill.training.models import load_processor

        self._processor = load_processor(student, {}, images=images)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)
        self._frame = self._count([], "x")
        self._by_layout: dict[Any, int] = {}

    def prompt(self, text: str) -> int:
        return self._frame + self.text(text)

    def text(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def image(self, width: int, height: int) -> int:
        # The processor's estimate is instant but leaves out separators, so it only says which sizes cost the same.
        estimate = getattr(self._processor, "_get_num_multimodal_tokens", None)
        layout = estimate(image_sizes=[(height, width)]).num_image_tokens[0] if estimate else (width, height)
        if layout not in self._by_layout:
            self._by_layout[layout] = self._count([Image.new("RGB", (width, height))], "x") - self._frame + 1
        return self._by_layout[layout]

    def _count(self, images: list[Image.Image], text: str) -> int:
        parts = [*({"type": "image", "image": image} for image in images), {"type": "text", "text": text}]
        chat = [{"role": "user", "content": text if self._processor is self._tokenizer else parts}]
        try:
            done = self._processor.apply_chat_template(
                [chat], add_generation_prompt=True, tokenize=True, return_dict=True
            )
        except ValueError as error:
            raise VerimillError(f"The student's processor cannot take these rows: {error}") from None
        return len(done["input_ids"][0])


@dataclass
class Longest:
    """The largest sizes among a table's examples."""

    ruler: Ruler
    prompt: int = 0
    whole: int = 0
    pixels: int = 0
    images: int = 0
    _last: tuple[list[dict[str, Any]], list[tuple[int, int]]] = ([], [])  # images, and their sizes

    def add(self, example: Example) -> None:
        if example.images != self._last[0]:  # the questions about one image stand together
            self._last = example.images, [Image.open(io.BytesIO(image["bytes"])).size for image in example.images]
        sizes = self._last[1]
        prompt = self.ruler.prompt(example.prompt) + sum(self.ruler.image(*size) for size in sizes)
        self.prompt = max(self.prompt, prompt)
        self.whole = max(self.whole, prompt + self.ruler.text(example.completion or ""))
        self.pixels = max([self.pixels, *map(math.prod, sizes)])
        self.images = max(self.images, len(sizes))


def limit_for(tokens: int) -> int:
    return math.ceil((tokens * _HEADROOM + _TEMPLATE) / 128) * 128

"""Generates one reply with a local model: held to its schema, and starting from the images' cached prefix."""

import copy
import io
import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import llguidance.hf
import torch
from jinja2 import TemplateError
from llguidance import LLMatcher
from PIL import Image
from transformers import BatchFeature

from verimill.schemas.calls import Prose, Reply, Usage
from verimill.teacher.base import Call, Pending
from verimill.teacher.wire import SYSTEM, strict_schema

_PREFIXES = 8  # calls about neighbouring images interleave, and each image has a few views
_SLOT = "\ue000"  # holds the place of the request's text in the chat template
_RUT = 32  # tokens
_SHRINK = 1.25  # how far an image may be scaled down to save a row of tiles


@dataclass(frozen=True, slots=True)
class _Prefix:
    """The model's state after all that comes before the request's text."""

    cache: Any
    length: int
    rope_deltas: Any  # Qwen-VL keeps this part of its state on the model, not in the cache
    lead: str  # spaces that belong to the text's first token
    tail: list[int]  # what the template puts after the text


class Decoder:
    def __init__(self, model: Any, processor: Any) -> None:
        self._model, self._processor, self._tokenizer = model, processor, getattr(processor, "tokenizer", processor)
        self._sees = self._tokenizer is not processor
        text_config = model.config.get_text_config()
        self._context: int = text_config.max_position_embeddings
        stops = model.generation_config.eos_token_id or self._tokenizer.eos_token_id
        self._stops: list[int] = stops if isinstance(stops, list) else [stops]
        self._vocabulary = llguidance.hf.from_tokenizer(self._tokenizer, text_config.vocab_size, self._stops)
        self._prefix = lru_cache(_PREFIXES)(self._encode)

    @torch.inference_mode()
    def reply(self, call: Call, closed: threading.Event) -> Reply:
        request, hits = call.request, self._prefix.cache_info().hits
        try:
            prefix = self._prefix(tuple(call.images), request.shape is Prose)
        except (TemplateError, ValueError) as error:  # as a server would answer with a 400
            return Reply(text=f"the model cannot take this request: {error}", fault="bad_request")
        # A question that spells out a control token, such as <image>, stays text.
        text = self._tokenizer.encode(prefix.lead + request.text, add_special_tokens=False, split_special_tokens=True)
        usage = Usage(calls=1, prompt_tokens=prefix.length + len(text) + len(prefix.tail))
        usage.cached_tokens = prefix.length if self._prefix.cache_info().hits > hits else 0
        room = min(call.endpoint.max_tokens, self._context - usage.prompt_tokens)
        if room <= 0:
            message = f"the prompt has {usage.prompt_tokens} tokens, and the model takes {self._context}"
            return Reply(text=message, fault="bad_request", usage=usage)
        matcher = None if request.shape is Prose else self._matcher(strict_schema(request.shape))
        if matcher and matcher.is_error():
            return Reply(text=f"the schema cannot be enforced: {matcher.get_error()}", fault="bad_request", usage=usage)

        cache, unseen, written = copy.deepcopy(prefix.cache), text + prefix.tail, list[int]()
        self._model.base_model.rope_deltas = prefix.rope_deltas
        generator, finished = torch.Generator().manual_seed(call.seed), False
        while not finished and len(written) < room and not (matcher and _stuck(written)):
            if closed.is_set():
                raise Pending("the run was stopped")
            # Tokens that the schema dictates cost no step of their own.
            tokens = matcher.compute_ff_tokens() if matcher else []
            if not tokens:
                tokens = [_sample(self._logits(unseen, cache), matcher, request.temperature, generator)]
                unseen = []
            unseen += tokens
            written += tokens
            if matcher:
                matcher.consume_tokens(tokens)
            finished = matcher.is_stopped() if matcher else tokens[0] in self._stops
        usage.completion_tokens = min(len(written), room)
        content = self._tokenizer.decode(written[:room], skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return Reply(
            text=content.strip(), fault=None if finished and len(written) <= room else "truncated", usage=usage
        )

    def _encode(self, images: tuple[bytes, ...], prose: bool) -> _Prefix:
        if images and not self._sees:
            raise ValueError("it reads only text, and the request has an image")
        messages = [] if prose else [self._message("system", SYSTEM)]
        messages.append(self._message("user", _SLOT, len(images)))
        head, tail = self._processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False).split(
            _SLOT
        )
        start, options = head.rstrip(" "), dict[str, Any]()
        if pictures := [Image.open(io.BytesIO(image)).convert("RGB") for image in images]:
            # A student must see its images as it did in training, so prose keeps the processor's own tiling.
            options = {"images": pictures} | ({} if prose else self._tiling(pictures))
        # As transformers itself does: some processors' templates leave the first token to the tokenizer.
        opened = not self._sees or start.startswith(self._tokenizer.bos_token or "")
        inputs = self._processor(text=start, add_special_tokens=not opened, return_tensors="pt", **options)
        inputs = BatchFeature(dict(inputs)).to(self._model.device, self._model.dtype)
        self._model.base_model.rope_deltas = None
        cache = self._model(**inputs, use_cache=True, logits_to_keep=1).cache
        closing = self._tokenizer.encode(tail, add_special_tokens=False)
        return _Prefix(cache, cache.get_seq_length(), self._model.base_model.rope_deltas, head[len(start) :], closing)

    def _message(self, role: str, text: str, images: int = 0) -> dict[str, Any]:
        parts = [{"type": "image"}] * images + [{"type": "text", "text": text}]
        return {"role": role, "content": parts if self._sees else text}

    def _tiling(self, pictures: list[Image.Image]) -> dict[str, Any]:
        """SmolVLM enlarges every image to as many as 17 tiles. This gives it only those that its pixels fill."""
        tile = getattr(self._processor.image_processor, "max_image_size", None)
        if not tile:
            return {}
        side, most = tile["longest_edge"], self._processor.image_processor.size["longest_edge"]
        tiles = math.ceil(max(max(picture.size) for picture in pictures) / side / _SHRINK)
        return {"size": {"longest_edge": min(most, tiles * side)}, "do_image_splitting": tiles > 1}

    def _matcher(self, schema: dict[str, Any]) -> LLMatcher:
        spacing: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        return LLMatcher(self._vocabulary, LLMatcher.grammar_from_json_schema(schema, spacing), log_level=0)

    def _logits(self, tokens: list[int], cache: Any) -> torch.Tensor:
        ids = torch.tensor([tokens], device=self._model.device)
        logits: torch.Tensor = self._model(input_ids=ids, cache=cache, use_cache=True, logits_to_keep=1).logits
        return logits[0, -1].float().cpu()


def _stuck(written: list[int]) -> bool:
    """A schema lets a number run on for ever, and a small model that starts on 0.0000 never leaves it."""
    return len(written) >= _RUT and len(set(written[-_RUT:])) <= 2


def _sample(logits: torch.Tensor, matcher: LLMatcher | None, temperature: float, generator: torch.Generator) -> int:
    if matcher:
        allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
        logits = logits.masked_fill(allowed[: len(logits)] == 0, -math.inf)
    if temperature == 0:
        return int(logits.argmax())
    return int(torch.multinomial(torch.softmax(logits / temperature, 0), 1, generator=generator))

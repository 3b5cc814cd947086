"""Loads a student for training: a vision or text model, whole or as an adapter on one."""

import importlib.util
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from verimill.schemas.errors import VerimillError
from verimill.training.checkpoints import base_of, located


def require(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise VerimillError(f"This needs {', '.join(missing)}. Install {extra}.")


def load_processor(model: str, options: dict[str, Any], *, images: bool) -> Any:
    """For a text model, its tokenizer. `images` says that the rows have some."""
    require("the extra `local`: uv sync --extra local", "transformers")
    import transformers

    model = located(model)
    source = model if any(Path(model).glob("tokenizer*")) else base_of(model) or model
    with _loading(model):
        processor: Any = transformers.AutoProcessor.from_pretrained(source)  # type: ignore[no-untyped-call]
        sees = getattr(processor, "image_processor", None)
        if unknown := [name for name in options if not hasattr(sees, name) and not (sees and "pixels" in name)]:
            raise VerimillError(f"The image processor of {model} has no setting {unknown[0]}.")
        if options:
            processor.image_processor = type(sees).from_pretrained(source, **options)  # type: ignore[union-attr]
    if images and not sees:
        raise VerimillError(f"{model} is a text model, and the rows have images.")
    if not processor.chat_template:
        raise VerimillError(f"{model} has no chat template. Use its instruction-tuned version.")
    return processor


def load_model(model: str, *, vision: bool, lora_rank: int, bf16: bool) -> Any:
    """Ready to train. Only the language model learns: a vision tower stays frozen."""
    import peft
    import torch
    import transformers

    base = base_of(model)
    kind: Any = transformers.AutoModelForImageTextToText if vision else transformers.AutoModelForCausalLM
    with _loading(model):
        # Weights that learn stay in float32, as bfloat16 would round small updates away.
        dtype = torch.bfloat16 if bf16 and lora_rank else torch.float32
        # On a GPU, transformers would fetch kernels from the hub and run them, and fail where it cannot.
        loaded = kind.from_pretrained(base or model, dtype=dtype, use_kernels=False)
        if base:
            adapted = peft.PeftModel.from_pretrained(loaded, model, is_trainable=True)
            if lora_rank:
                return adapted  # the same adapter goes on learning
            loaded = adapted.merge_and_unload()
    language = loaded.get_decoder()
    if not lora_rank:
        loaded.requires_grad_(False)
        for part in (language, loaded.get_output_embeddings()):
            part.requires_grad_(True)
        return loaded
    inside = set(language.modules()) - {loaded.get_output_embeddings()}
    layers = [name for name, layer in loaded.named_modules() if layer in inside and isinstance(layer, torch.nn.Linear)]
    config = peft.LoraConfig(r=lora_rank, lora_alpha=2 * lora_rank, target_modules=layers, task_type="CAUSAL_LM")
    return peft.get_peft_model(loaded, config)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    try:
        yield
    except VerimillError:
        raise
    except Exception as error:  # the hub, safetensors and transformers each have errors of their own
        raise VerimillError(f"Cannot load the model {model}: {str(error).strip() or type(error).__name__}") from error


def pictures(images: list[bytes]) -> list[Image.Image]:
    return [Image.open(io.BytesIO(image)).convert("RGB") for image in images]

"""Loads a model onto the best device at hand."""

import contextlib
import gc
import json
import math
from pathlib import Path
from typing import Any

import huggingface_hub.constants
import psutil
import torch
import transformers

_MOST_THREADS = 8  # decoding one reply is bound by memory, and more threads only wait for one another


def load(name: str, revision: str | None) -> tuple[Any, Any]:
    """The model and its processor, which for a text-only model is its tokenizer.

    `name` is a hub id, a checkpoint's folder or a PEFT adapter's folder.
    """
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    torch.set_num_threads(_threads())
    folder = Path(name).expanduser()
    if name.startswith(("/", ".", "~")) and not folder.is_dir():
        raise FileNotFoundError("there is no such folder")
    source = base = str(folder) if folder.is_dir() else name
    adapter = folder / "adapter_config.json"
    if adapter.is_file():
        settings = json.loads(adapter.read_text(encoding="utf-8"))
        base, revision = settings["base_model_name_or_path"], settings.get("revision")
    sees = type(_fetch(transformers.AutoConfig, base, revision)) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    kind = transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM
    dtype = torch.bfloat16 if native_bf16() else torch.float32
    model = _fetch(kind, base, revision, dtype=dtype, use_kernels=False)  # they would be code fetched from the hub
    if adapter.is_file():
        model.load_adapter(source)
    saved = any(folder.glob("*processor_config.json" if sees else "tokenizer_config.json"))
    reader = transformers.AutoProcessor if sees else transformers.AutoTokenizer
    processor = _fetch(reader, source if saved else base, revision)
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval(), processor


def free_memory() -> None:
    """Call once a model is dropped. Cycles would keep it on the GPU while the next one loads."""
    gc.collect()
    torch.cuda.empty_cache()


def native_bf16() -> bool:
    """Without instructions for it, bfloat16 is emulated and far slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _fetch(kind: Any, name: str, revision: str | None, **options: Any) -> Any:
    """What is in the cache loads without a word to the hub."""
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # it makes a request even for a local load
    offline: dict[str, Any] = {"local_files_only": True}
    if "dtype" in options:  # a model; where PEFT is installed, the search for an adapter must be told too
        offline["adapter_kwargs"] = dict(offline)
    with contextlib.suppress(OSError, ValueError):
        return kind.from_pretrained(name, revision=revision, **offline, **options)
    return kind.from_pretrained(name, revision=revision, **options)


def _threads() -> int:
    """The cores that this process may really use. Ray tells its actors that there is one."""
    limits = [_MOST_THREADS, psutil.cpu_count(logical=False) or 1]
    with contextlib.suppress(AttributeError):  # macOS has no affinity
        limits.append(len(psutil.Process().cpu_affinity()))
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if it has one
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(math.ceil(quota / period))
    return min(limits)

"""Loads a vision model onto the best device at hand."""

import contextlib
import json
import math
from pathlib import Path
from typing import Any

import psutil
import torch
import transformers

_MOST_THREADS = 8  # decoding one reply is bound by memory, and more threads only wait for one another


def load(name: str, revision: str | None) -> tuple[Any, Any]:
    """The model and its processor. `name` is a hub id, a checkpoint's folder or a PEFT adapter's folder."""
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
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = _fetch(transformers.AutoModelForImageTextToText, base, revision, dtype=_dtype(device))
    if adapter.is_file():
        model.load_adapter(source)
    has_processor = any(folder.glob("*processor_config.json"))
    processor = _fetch(transformers.AutoProcessor, source if has_processor else base, revision)
    return model.to(device).eval(), processor


def _fetch(kind: Any, name: str, revision: str | None, **options: Any) -> Any:
    """What is in the cache loads without a word to the hub."""
    with contextlib.suppress(OSError, ValueError):
        return kind.from_pretrained(name, revision=revision, local_files_only=True, **options)
    return kind.from_pretrained(name, revision=revision, **options)


def _dtype(device: str) -> torch.dtype:
    """Without instructions for it, bfloat16 is emulated and far slower than float32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu._is_avx512_bf16_supported())
    return torch.bfloat16 if native else torch.float32


def _threads() -> int:
    """The cores that this process may really use. Ray tells its actors that there is one."""
    limits = [_MOST_THREADS, psutil.cpu_count(logical=False) or 1]
    with contextlib.suppress(AttributeError):  # macOS has no affinity
        limits.append(len(psutil.Process().cpu_affinity()))
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if it has one
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(math.ceil(quota / period))
    return min(limits)

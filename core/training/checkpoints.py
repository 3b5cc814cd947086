"""What can be known of a model's folder without loading it."""

import hashlib
import json
import shutil
from pathlib import Path

from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError

CHECKPOINTS = "checkpoints"
_WEIGHTS = (".safetensors", ".bin")
_SHAPE_REPLIES = ("*config.json", "tokenizer*", "chat_template*")


def located(model: str) -> str:
    """A folder as an absolute path, so that it is found from anywhere; a hub id as it is."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if model.startswith(("/", ".", "~")):
            raise VerimillError(f"There is no model folder {model}.")
        return model
    if not any((folder / name).is_file() for name in ("config.json", "adapter_config.json")):
        raise VerimillError(f"{model} holds no model. If its training was stopped, rerun that command to finish it.")
    return str(folder.resolve())


def base_of(model: str) -> str | None:
    """The model that an adapter's folder goes on top of. None if `model` is no adapter."""
    config = Path(model, "adapter_config.json")
    return str(json.loads(config.read_bytes())["base_model_name_or_path"]) if config.is_file() else None


def revision_of(model: str) -> str:
    """Follows the content of a local model and of its base. Empty for a hub id."""
    folder = Path(model)
    if not folder.is_dir():
        return ""
    files = {file for file in folder.iterdir() if file.suffix in _WEIGHTS or any(map(file.match, _SHAPE_REPLIES))}
    hashes = {}
    for file in files:
        with file.open("rb") as content:
            hashes[file.name] = hashlib.file_digest(content, "sha256").hexdigest()
    base = base_of(model)
    return digest(hashes, base and revision_of(base))


def resume_point(out: Path) -> str | None:
    """The newest whole checkpoint. Those that a kill cut short are removed, lest they push whole ones out."""
    for folder in sorted((out / CHECKPOINTS).glob("checkpoint-*"), key=lambda f: -int(f.name.rpartition("-")[2])):
        try:
            json.loads((folder / "trainer_state.json").read_bytes())  # written last
        except (FileNotFoundError, ValueError):
            shutil.rmtree(folder)
        else:
            return str(folder)
    return None

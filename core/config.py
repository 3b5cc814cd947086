"""Settings from a YAML file, the environment and the caller, in rising order of precedence."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions
from verimill.schemas.settings import Endpoint, Settings, still_valid

Config = str | os.PathLike[str] | Mapping[str, Any] | None

_FLATTENED: dict[str, type[BaseModel]] = {"teacher": Endpoint, "seeds": SeedOptions}


def load_settings(config: Config = None, *, base: Mapping[str, Any] | None = None, **overrides: Any) -> Settings:
    """An override names a section or setting of Settings, or one in `teacher` or `seeds`. None means not given.

    `base` holds an earlier command's settings, which all the others override.
    """
    values = dict(config or {}) if config is None or isinstance(config, Mapping) else _read(Path(config))
    for name, value in overrides.items():
        if value is not None:
            section = next((section for section, model in _FLATTENED.items() if name in model.model_fields), None)
            values = _merged(values, {section: {name: value}} if section else {name: value})
    if base and isinstance(changes := values.get("teacher", {}), Mapping):
        values = _merged({**base, "teacher": still_valid(base["teacher"], changes)}, values)
    if url := os.environ.get("OPENAI_BASE_URL"):
        values = _merged({"teacher": {"base_url": url}}, values)
    if (address := os.environ.get("RAY_ADDRESS")) and "://" not in address:  # a URL is for Ray's job client
        values = {"ray_address": address} | values
    try:
        return Settings.model_validate({"teacher": {}} | values)
    except ValidationError as error:
        raise VerimillError("Bad settings: " + "; ".join(dict.fromkeys(map(_explain, error.errors())))) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise VerimillError(f"Cannot read the config {path}: {error}") from None
    if not isinstance(values, dict):
        raise VerimillError(f"The config {path} must hold `name: value` lines.")
    return {name: value for name, value in values.items() if value is not None}  # a section that is all comments


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(name), Mapping)
        merged[name] = _merged(merged[name], value) if nested else value
    return merged


def _explain(error: ErrorDetails) -> str:
    """Never repeats the value, which may be a key that was pasted into the wrong place."""
    path = ".".join(map(str, error["loc"]))
    if path == "teacher.model" and error["type"] == "missing":
        return "name a teacher with --model (`embedded` runs a small one on this machine)"
    if path in ("max_cost", "max_calls"):
        return f"{path} is not a setting; did you mean caps.{path.removeprefix('max_')}?"
    if error["type"] != "extra_forbidden":
        return f"{path}: {error['msg'].removeprefix('Value error, ')}"
    known = {name.rpartition(".")[2]: name for name in reversed(_names(Settings))}
    close = difflib.get_close_matches(str(error["loc"][-1]), known, n=1)
    return f"{path} is not a setting" + (f"; did you mean {known[close[0]]}?" if close else "")


def _names(model: type[BaseModel]) -> list[str]:
    names = list(model.model_fields)
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            names += [f"{name}.{inner}" for inner in _names(field.annotation)]
    return names

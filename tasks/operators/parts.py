"""The three kinds of operator file, and how a folder of them is read."""

import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import yaml
from pydantic import Field, StringConstraints, ValidationError

from verimill.schemas.base import Model
from verimill.schemas.contracts import Contract
from verimill.schemas.errors import VerimillError

Trait = Literal["values", "items", "sequence", "units", "algebra", "coordinates", "links"]
TRAITS: dict[Trait, str] = {
    "values": "numbers that can be read exactly",
    "items": "several things of one kind, to filter, count or rank",
    "sequence": "exact values along an ordered axis",
    "units": "quantities with units or a scale",
    "algebra": "relations that can be written as equations",
    "coordinates": "a coordinate system",
    "links": "parts that connect, touch or point to each other",
}
MAX_FILE_BYTES = 20_000

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Part(Model):
    weight: float = Field(1, ge=0, allow_inf_nan=False)  # its share of the mix; 0 turns it off


class Route(Part):
    summary: Text  # what the router sees
    offers: list[Trait] = Field(min_length=1)
    topics: list[Text] = []  # the VeriEvol topics that land here
    moves: list[Text] = Field(min_length=1)
    evidence: Text
    avoid: Text


class Skill(Part):
    ask: Text
    needs: list[Trait] = []
    contracts: list[Contract] = Field(min_length=1)


class AnswerForm(Part):
    answer: Text
    needs: list[Trait] = []


P = TypeVar("P", bound=Part)


def yaml_files(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.glob("*") if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
    )


def read_parts(folder: Path, kind: type[P], base: dict[str, P]) -> dict[str, P]:
    """`base`, with the folder's files added. A file with a known id replaces only the fields that it gives."""
    parts: dict[str, P] = {}
    for path in yaml_files(folder):
        name = path.stem.lower()
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
            raise VerimillError(f"{path}: the file's name is its id, so use only letters, digits, _ and -")
        if name in parts:
            raise VerimillError(f"{path}: another file in {folder} also defines {name!r}; keep one")
        inherited = base[name].model_dump() if name in base else {}
        try:
            parts[name] = kind.model_validate(inherited | _fields(path))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
            raise VerimillError(f"{path}: {faults}. The fields are {', '.join(kind.model_fields)}.") from error
    return dict(sorted((base | parts).items()))


def _fields(path: Path) -> dict[str, object]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise VerimillError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes; its text goes into every prompt")
        fields = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise VerimillError(f"{path} cannot be read as YAML: {error}") from error
    if not isinstance(fields, dict):
        raise VerimillError(f"{path} must hold `field: value` lines")
    return fields

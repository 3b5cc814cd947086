"""What all our models have in common."""

import hashlib

import orjson
from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Written(BaseModel):
    """A shape that models write. A stray key, or a number in place of a string, is no reason to waste a reply."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


def digest(*parts: object) -> str:
    """A stable 128-bit name for JSON-like content. Ids, journal keys and random seeds all come from it."""
    return hashlib.blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=16).hexdigest()

"""Seeds, from a row of the user's file to the record that a run keeps."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, field_validator

from verimill.schemas.base import Model

Split = Literal["train", "validation"]
SourceSplit = Literal["train", "validation", "test", "all"]


class SeedOptions(Model):
    """How to read a seed source where the usual rules do not settle it."""

    columns: dict[str, str] = Field({}, description="The column that holds a field, as in {question: query}")
    image_root: str | None = Field(None, description="The folder of the images")
    fetch_urls: bool = Field(False, description="Download images that are given as URLs")
    licence: str | None = Field(None, description="The licence of rows that state none")
    split: SourceSplit | None = Field(None, description="The source's split to read. Default: none that it holds out")
    encoding: str = Field("utf-8", description="Of text files without a byte-order mark, as in cp1252")

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}; usual ones are cp1252, mac_roman and gbk") from None
        return encoding


@dataclass(slots=True)
class SeedRow:
    """One row as read. Its images have been located but not opened."""

    source: str  # the file that it came from
    place: str  # where in that file, as a person would look it up: "line 12"
    id: str  # the user's id, else one made from the place
    question: str = ""
    answer: str | None = None
    choices: list[str] | None = None
    images: list[str | bytes] = field(default_factory=list)  # absolute paths, URIs or embedded bytes
    licence: str | None = None
    problem: str | None = None  # why the row cannot be used
    split: str | None = None  # the source's own, where a path or a column states it


class Seed(Model):
    """A seed as a run stores it. `images` are the names of normalised images in the run folder."""

    key: str  # fingerprint of the content
    id: str
    group: str  # seeds that share their images; a seed without an image is alone in its group
    split: Split = "train"
    question: str = ""
    answer: str | None = None
    choices: list[str] | None = None
    images: list[str] = []
    source: str = ""
    place: str = ""
    licence: str | None = None
    round: int = 1
    lineage: list[str] = []  # ids of the samples that this seed descends from, oldest first
    skip: Literal["invalid", "duplicate_seed", "excluded"] | None = None  # why it is sent to no model
    problem: str | None = None  # the cause of `skip`

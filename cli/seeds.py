"""`verimill seeds`, and the options of every command that reads seeds."""

import base64
import sys
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from verimill.schemas.errors import VerimillError

if TYPE_CHECKING:
    from verimill.schemas.seeds import SeedOptions, SeedRow

_SHOWN_SEEDS = 10
_SHOWN_PROBLEMS = 20
_PANEL = "Reading seeds"

SeedsArgument = Annotated[
    str, typer.Argument(metavar="SEEDS", help="A file, a folder, a quoted glob or an object-store URI.")
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="The column that holds a field: question, answer, choices, images, id, context or licence. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]
ImageRootOption = Annotated[
    str | None,
    typer.Option("--image-root", metavar="DIR", help="The folder of the images.", rich_help_panel=_PANEL),
]
FetchUrlsOption = Annotated[
    bool, typer.Option("--fetch-urls", help="Download images that are given as URLs.", rich_help_panel=_PANEL)
]
LicenceOption = Annotated[
    str | None,
    typer.Option("--licence", "--license", help="The licence of rows that state none.", rich_help_panel=_PANEL),
]
SplitOption = Annotated[
    Literal["train", "validation", "test", "all"] | None,
    typer.Option(
        "--split", help="The source's split to read. Default: none that it holds out.", rich_help_panel=_PANEL
    ),
]
EncodingOption = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="Of text files that are not UTF-8.", rich_help_panel=_PANEL),
]
LimitOption = Annotated[
    int | None,
    typer.Option("--limit", min=1, metavar="N", help="Read only the first N seeds.", rich_help_panel=_PANEL),
]


def seed_options(
    columns: list[str] | None,
    image_root: str | None,
    fetch_urls: bool,
    licence: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
) -> "SeedOptions":
    from pydantic import ValidationError

    from verimill.schemas.seeds import SeedOptions

    mapped = {}
    for pair in columns or []:
        field, equals, column = pair.partition("=")
        if not equals:
            raise VerimillError(f"--map {pair} should be FIELD=COLUMN, such as --map question={pair}")
        mapped[field.strip().lower()] = column.strip()
    given = {"image_root": image_root, "licence": licence, "split": split, "encoding": encoding or "utf-8"}
    try:
        return SeedOptions.model_validate(given | {"columns": mapped, "fetch_urls": fetch_urls})
    except ValidationError as error:
        raise VerimillError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def seeds(
    source: SeedsArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print every seed as one JSON object a line.")] = False,
    columns: MapOption = None,
    image_root: ImageRootOption = None,
    fetch_urls: FetchUrlsOption = False,
    split: SplitOption = None,
    encoding: EncodingOption = None,
    limit: LimitOption = None,
) -> None:
    """Show the seeds as they are read. No model is called."""
    from verimill.seeds.read import read_seeds

    options = seed_options(columns, image_root, fetch_urls, split=split, encoding=encoding)
    rows = islice(read_seeds(source, options), limit)
    good = bad = pictured = answered = 0
    for row in rows:
        if row.problem:
            bad += 1
            if as_json or bad <= _SHOWN_PROBLEMS:
                typer.echo(_printable(row.problem), err=True)
            continue
        good, pictured, answered = good + 1, pictured + bool(row.images), answered + bool(row.answer)
        if as_json:
            sys.stdout.buffer.write(_json_line(row))
        elif good <= (limit or _SHOWN_SEEDS):
            typer.echo("\n".join(map(_printable, _describe(row))) + "\n")
    if not good:
        raise VerimillError(f"none of the {bad:,} rows of {source} can be used")
    if bad or not as_json:
        unusable = f"; {bad:,} more cannot be used" if bad else ""
        typer.echo(f"{good:,} seeds, {pictured:,} with images, {answered:,} with answers{unusable}", err=as_json)


def _json_line(row: "SeedRow") -> bytes:
    import orjson

    images = [image if isinstance(image, str) else _data_uri(image) for image in row.images]
    seed = {"id": row.id, "question": row.question, "answer": row.answer, "choices": row.choices}
    return orjson.dumps(seed | {"images": images}, option=orjson.OPT_APPEND_NEWLINE)


def _data_uri(image: bytes) -> str:
    kind = {b"\x89P": "image/png", b"\xff\xd8": "image/jpeg"}.get(image[:2], "application/octet-stream")
    return f"data:{kind};base64,{base64.b64encode(image).decode()}"


def _describe(row: "SeedRow") -> Iterable[str]:
    yield f"{row.id}  ({row.place})"
    yield f"  question  {row.question or '(none)'}"
    if row.choices:
        yield "  choices   " + "  ".join(f"({chr(65 + at)}) {text}" for at, text in enumerate(row.choices))
    if row.answer:
        yield f"  answer    {row.answer}"
    for image in row.images:
        yield f"  image     {image if isinstance(image, str) else f'embedded, {len(image):,} bytes'}"


def _printable(text: str) -> str:
    """Keeps a seed's control characters from acting on the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)

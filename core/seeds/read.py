"""Read seeds."""

from collections.abc import Iterator
from pathlib import Path

import orjson

from verimill.schemas.seeds import SeedOptions, SeedRow


def read_seeds(source: str, options: SeedOptions | None = None) -> Iterator[SeedRow]:
    path = Path(source).absolute()
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                row = orjson.loads(line)
                names = row.get("images") or ([row["image"]] if row.get("image") else [])
                yield SeedRow(
                    str(path),
                    f"line {number}",
                    str(row.get("id", f"{path.stem}-{number}")),
                    row.get("question", ""),
                    row.get("answer"),
                    row.get("choices"),
                    [str(path.parent / name) for name in names],
                )

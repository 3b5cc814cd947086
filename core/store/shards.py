"""Writes rows as Parquet shards. They count only once the manifest lists them."""

import itertools
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from verimill.schemas.manifest import Shard
from verimill.schemas.tables import SCHEMAS
from verimill.store.folder import DRAFTS, Folder

Row = dict[str, Any]

_ROW_GROUP_BYTES = 64 << 20  # readers load a row group whole
_ROW_GROUP_ROWS = 8192


def write_shard(folder: Folder, table: str, rows: Iterable[Row], number: int) -> list[Shard]:
    """One shard, or none if there are no rows. `number` keeps a table's files in the order of publication."""
    groups = row_groups(rows)
    first = next(groups, None)
    if first is None:
        return []
    schema, count = SCHEMAS[table], 0
    path = f"{table}/part-{number:06}-{uuid.uuid4().hex[:8]}.parquet"
    if folder.drafting:
        path = f"{DRAFTS}/{path}"
    with (
        folder.create(path) as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_index=True) as out,
    ):
        for group in itertools.chain([first], groups):
            out.write_table(pa.Table.from_pylist(group, schema))
            count += len(group)
    return [Shard(table=table, path=path, rows=count)]


def row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append(row)
        size += sum(len(image["bytes"]) for image in row.get("images") or () if isinstance(image, dict))
        if size >= _ROW_GROUP_BYTES or len(group) >= _ROW_GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group

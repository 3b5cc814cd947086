"""Replacing rows: a draft that readers cannot see until it is whole, and the way back."""

from collections.abc import Iterator, Set

import pyarrow.parquet as pq

from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import Manifest, Shard
from verimill.store.folder import DRAFTS, Folder
from verimill.store.run import HISTORY, Run, version_path
from verimill.store.shards import Row, write_shard


class Draft(Run):
    """A run whose publications stay in memory, and their files in a folder of their own, until `commit`."""

    def __init__(self, run: Run) -> None:
        super().__init__(Folder(run.folder.uri, drafting=True), run.manifest.model_copy(deep=True), run.check_lock)
        self._run = run

    def install(self, manifest: Manifest) -> None:
        self.manifest = manifest

    def remove(self, table: str, column: str, values: Set[str]) -> None:
        """Rewrites the shards that hold such rows without them."""
        added, dropped = list[Shard](), list[Shard]()
        for shard in self.manifest.of(table) if values else ():
            with self.folder.fs.open(self.folder.locate(shard.path), "rb") as stored:
                file = pq.ParquetFile(stored)
                hits = sum(value in values for value in file.read([column], use_threads=False)[column].to_pylist())
                if not hits:
                    continue
                batches = file.iter_batches(256) if hits < shard.rows else ()
                rows: Iterator[Row] = (
                    row for batch in batches for row in batch.to_pylist() if row[column] not in values
                )
                rest = write_shard(self.folder, table, rows, self.manifest.version)
            added += [each.model_copy(update={"settings": shard.settings}) for each in rest]
            dropped.append(shard)
        if dropped:
            self.publish(added, dropped)

    def commit(self) -> int:
        """Returns the version that this replaces."""
        sources = {shard.path.removeprefix(f"{DRAFTS}/"): shard.path for shard in self.manifest.shards}
        for shard in self.manifest.shards:
            shard.path = shard.path.removeprefix(f"{DRAFTS}/")
        return _swap(self._run, self.manifest, sources)


def restore(run: Run, version: int | None = None) -> tuple[int, int]:
    """Goes back to a kept version, by default the latest. Returns it, and the version that it replaces."""
    kept = {manifest.version: manifest for manifest in run.kept_versions()}
    if not kept:
        raise VerimillError(f"{run.folder.uri} has no earlier result: only a backfill keeps one, in {HISTORY}/.")
    version = max(kept) if version is None else version
    if version not in kept:
        raise VerimillError(f"Version {version} was not kept. There are: {', '.join(map(str, sorted(kept)))}.")
    current = {shard.path for shard in run.manifest.shards}
    sources = {shard.path: f"{HISTORY}/{shard.path}" for shard in kept[version].shards if shard.path not in current}
    if missing := next((path for path in sources.values() if not run.folder.exists(path)), None):
        raise VerimillError(f"Cannot restore version {version}: {run.folder.locate(missing)} is gone.")
    return version, _swap(run, kept[version], sources)


def _swap(run: Run, manifest: Manifest, sources: dict[str, str]) -> int:
    """A crash before the manifest is written leaves files that the next sweep takes away again."""
    replaced = run.manifest.version
    run.check_lock()
    run.folder.write(version_path(replaced), run.manifest.model_dump_json().encode())
    for path, source in sources.items():
        if source != path:
            run.folder.move(source, path)
    run.install(manifest.model_copy(update={"version": max(manifest.version, replaced) + 1}))
    return replaced

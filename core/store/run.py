"""A run folder and its manifest."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import FORMAT_VERSION, TABLES, Manifest, Shard
from verimill.store.folder import DRAFTS, STAGING, Folder

HISTORY = "history"  # the manifests that backfills replaced, and those of their files that are no longer current
_MANIFEST = "manifest.json"
_STAGING_LIMIT = 60  # seconds; younger files may be those of a writer that needs no lock
_OUR_SHARD = re.compile(r"/part-\d{6,}-[0-9a-f]{8}\.parquet$")


class Run:
    def __init__(self, folder: Folder, manifest: Manifest, check_lock: Callable[[], None] = lambda: None) -> None:
        self.folder, self.manifest, self.check_lock = folder, manifest, check_lock

    @classmethod
    def open(cls, location: str | os.PathLike[str]) -> "Run":
        """For reading. It shows the run as last published."""
        folder = Folder(location)
        if not folder.exists(_MANIFEST):
            raise VerimillError(f"{location} holds no run: it has no {_MANIFEST}.")
        return cls(folder, _read_manifest(folder))

    @classmethod
    @contextmanager
    def hold(cls, location: str | os.PathLike[str], *, new_job: str | None = None) -> Iterator["Run"]:
        """For writing, by one process at a time. With `new_job`, a missing run is created."""
        from verimill.store.lock import lock

        folder = Folder(location) if new_job else cls.open(location).folder
        with lock(folder) as check_lock:
            if new_job and not folder.exists(_MANIFEST):
                if any(map(_OUR_SHARD.search, _table_files(folder))):
                    raise VerimillError(
                        f"{location} holds shards but no {_MANIFEST}. Restore it, or use another --out."
                    )
                run = cls(folder, Manifest(format_version=FORMAT_VERSION, job=new_job), check_lock)
                run.publish()
            else:
                run = cls(folder, _read_manifest(folder), check_lock)
            run._sweep()
            try:
                yield run
            finally:
                with suppress(OSError, VerimillError):  # the next holder sweeps too
                    check_lock()
                    cls(folder, _read_manifest(folder))._sweep()

    def pin(self, job: str, settings: dict[str, Any], config: dict[str, Any] | None = None) -> None:
        """Refuses a job or settings that none of the run's rows were made with. Until a seed is done, anything goes."""
        manifest = self.manifest.model_copy(deep=True)
        if manifest.rows("outcomes"):
            in_use = sorted({shard.settings for shard in manifest.of("outcomes")})
            now = settings | {"job": job}
            changes = {key: _changes(manifest.settings[key] | {"job": manifest.job}, now) for key in in_use}
            manifest.current = min(in_use, key=lambda key: len(changes[key]))
            if changed := changes[manifest.current]:
                raise VerimillError(
                    f"{self.folder.uri} was made with settings that give other rows: {'; '.join(changed[:3])}"
                    f"{f'; and {len(changed) - 3} more' if len(changed) > 3 else ''}. "
                    "Restore them, use another --out, or redo the rows with `verimill backfill`."
                )
        else:
            manifest.job, manifest.current = job, digest(settings)
            manifest.settings = {manifest.current: settings}
        if config is not None:
            manifest.configs[manifest.current] = config
        if manifest != self.manifest:
            self.install(manifest.model_copy(update={"version": manifest.version + 1}))

    def publish(self, add: Sequence[Shard] = (), drop: Sequence[Shard] = ()) -> None:
        """Swaps files that are already written, in one step as our readers see it."""
        manifest, dropped = self.manifest, {shard.path for shard in drop}
        shards = [shard for shard in manifest.shards if shard.path not in dropped]
        shards += [shard.model_copy(update={"settings": shard.settings or manifest.current}) for shard in add]
        self.install(manifest.model_copy(update={"shards": shards, "version": manifest.version + 1}))

    def install(self, manifest: Manifest) -> None:
        self.check_lock()
        self.folder.write(_MANIFEST, manifest.model_dump_json().encode())
        dropped = {shard.path for shard in self.manifest.shards} - {shard.path for shard in manifest.shards}
        self.manifest = manifest
        self._retire(sorted(dropped))

    def kept_versions(self) -> list[Manifest]:
        return [_read_manifest(self.folder, path) for path in self.folder.files(HISTORY) if path.endswith(".json")]

    def _retire(self, paths: list[str]) -> None:
        kept = {shard.path for manifest in self.kept_versions() for shard in manifest.shards} if paths else set()
        for path in kept.intersection(paths):
            self.folder.move(path, f"{HISTORY}/{path}")
        self.folder.delete([path for path in paths if path not in kept])

    def _sweep(self) -> None:
        """Removes what a crash left unpublished, so that outside readers see each row once."""
        current = {shard.path for shard in self.manifest.shards}
        self._retire([path for path in _table_files(self.folder) if _OUR_SHARD.search(path) and path not in current])
        if self.folder.exists(DRAFTS):
            drafts = (path for table in TABLES for path in self.folder.files(f"{DRAFTS}/{table}"))
            self.folder.delete(list(filter(_OUR_SHARD.search, drafts)))
        for staged in Path(self.folder.root, STAGING).glob("*") if self.folder.local else ():
            with suppress(FileNotFoundError):
                if time.time() - staged.stat().st_mtime > _STAGING_LIMIT:
                    staged.unlink()


def version_path(version: int) -> str:
    return f"{HISTORY}/version-{version:06}.json"


def _changes(was: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [f"{name} was {was[name]!r}, now {now[name]!r}" for name in was if now.get(name, was[name]) != was[name]]


def _table_files(folder: Folder) -> list[str]:
    return [path for table in TABLES for path in folder.files(table)]


def _read_manifest(folder: Folder, path: str = _MANIFEST) -> Manifest:
    try:
        stored = orjson.loads(folder.read(path))
        if stored["format_version"] > FORMAT_VERSION:
            raise VerimillError(
                f"{folder.uri} has format {stored['format_version']}, and this verimill reads up to "
                f"{FORMAT_VERSION}. Upgrade verimill."
            )
        return Manifest.model_validate(stored)
    except (KeyError, TypeError, ValueError) as error:
        raise VerimillError(f"{folder.locate(path)} is damaged, or is not verimill's: {error}") from None

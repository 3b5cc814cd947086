"""A run folder and its manifest."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson

from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import FORMAT_VERSION, TABLES, Manifest, Shard
from verimill.store.folder import STAGING, Folder

_MANIFEST = "manifest.json"
_OUR_SHARD = re.compile(r"/part-\d{6,}-[0-9a-f]{8}\.parquet$")


class Run:
    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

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
        with lock(folder):
            if new_job and not folder.exists(_MANIFEST):
                if any(map(_OUR_SHARD.search, _table_files(folder))):
                    raise VerimillError(
                        f"{location} holds shards but no {_MANIFEST}. Restore it, or use another --out."
                    )
                run = cls(folder, Manifest(format_version=FORMAT_VERSION, job=new_job))
                run.publish()
            else:
                run = cls(folder, _read_manifest(folder))
            run._sweep()
            yield run

    def pin(self, job: str, settings: dict[str, Any]) -> None:
        """Refuses a job or settings that would mix two kinds of row. Until a seed is done, anything goes."""
        manifest = self.manifest
        if manifest.rows("outcomes"):
            was = manifest.settings[manifest.current] | {"job": manifest.job}
            now = settings | {"job": job}
            changed = [
                f"{name} was {was[name]!r}, now {now[name]!r}" for name in was if now.get(name, was[name]) != was[name]
            ]
            if changed:
                raise VerimillError(
                    f"{self.folder.uri} was made with settings that give other rows: {'; '.join(changed[:3])}"
                    f"{f'; and {len(changed) - 3} more' if len(changed) > 3 else ''}. "
                    "Restore them, or use another --out."
                )
        elif (manifest.job, manifest.current) != (job, digest(settings)):
            manifest.job, manifest.current = job, digest(settings)
            manifest.settings = {manifest.current: settings}
            self.publish()

    def publish(self, add: Sequence[Shard] = (), drop: Sequence[Shard] = ()) -> None:
        """Swaps files that are already written, in one step as our readers see it."""
        manifest, dropped = self.manifest, {shard.path for shard in drop}
        manifest.shards = [shard for shard in manifest.shards if shard.path not in dropped]
        manifest.shards += [shard.model_copy(update={"settings": manifest.current}) for shard in add]
        manifest.version += 1
        self.folder.write(_MANIFEST, manifest.model_dump_json().encode())
        self.folder.delete(sorted(dropped))

    def _sweep(self) -> None:
        """Removes what a crash left unpublished, so that outside readers see each row once."""
        current = {shard.path for shard in self.manifest.shards}
        strays = [path for path in _table_files(self.folder) if _OUR_SHARD.search(path) and path not in current]
        self.folder.delete(strays + self.folder.files(STAGING))


def _table_files(folder: Folder) -> list[str]:
    return [path for table in TABLES for path in folder.files(table)]


def _read_manifest(folder: Folder) -> Manifest:
    try:
        stored = orjson.loads(folder.read(_MANIFEST))
        if stored["format_version"] > FORMAT_VERSION:
            raise VerimillError(
                f"{folder.uri} has format {stored['format_version']}, and this verimill reads up to "
                f"{FORMAT_VERSION}. Upgrade verimill."
            )
        return Manifest.model_validate(stored)
    except (KeyError, TypeError, ValueError) as error:
        raise VerimillError(f"{folder.locate(_MANIFEST)} is damaged, or is not verimill's: {error}") from None

"""Reads the seeds into the run: fingerprints, normalised images, groups and the train/validation split."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import Seed, SeedRow
from verimill.schemas.settings import Settings
from verimill.seeds.images import InvalidImage, NormalImage, load_image, normalise
from verimill.seeds.read import read_seeds
from verimill.store.folder import image_path
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.scratch import ScratchMap
from verimill.store.shards import Row, write_shard
from verimill.tasks.context import rng_for

_CHUNK = 64


def ingest(run: Run, source: str, settings: Settings, report: Callable[[int], None] = lambda _: None) -> None:
    """Makes the run's seeds those of `source`, and those that are done already.

    So a pending seed that has left the source is never paid for, and an invalid one gets another try.
    """
    reader = _Reader(run, settings)
    seeds = reader.seeds(itertools.islice(read_seeds(source, settings.seeds), settings.limit), report)
    with connect(run, ("seeds", "outcomes")) as db:

        def rows() -> Iterator[Row]:
            yield from map(_row, seeds)
            if not reader.count:
                raise VerimillError(f"{source} holds no seeds.")
            if reader.count > _CHUNK:
                run.folder.sync()
            done = stream(db, "from seeds where key in (select seed_key from outcomes) order by position")
            yield from (row for row in done if reader.keys.get(row["key"]) is None)

        store_seeds(run, rows(), replace=True, exclusions=reader.exclusions.digest if reader.exclusions else "")


def store_seeds(run: Run, rows: Iterable[Row], *, replace: bool, exclusions: str | None = None) -> None:
    contents = hashlib.blake2b(digest_size=16)

    def numbered() -> Iterator[Row]:
        for position, row in enumerate(rows, 0 if replace else run.manifest.rows("seeds")):
            row["position"] = position
            contents.update(digest(row).encode())
            yield row

    shards = write_shard(run.folder, "seeds", numbered(), run.manifest.version)
    was = run.manifest.seeds_digest, run.manifest.exclusions_digest
    if shards and (now := (contents.hexdigest(), was[1] if exclusions is None else exclusions)) != was:
        run.manifest.seeds_digest, run.manifest.exclusions_digest = now
        run.publish(shards, run.manifest.of("seeds") if replace else ())
    else:
        run.folder.delete([shard.path for shard in shards])


def _row(seed: Seed) -> Row:
    row = seed.model_dump()
    row["group_id"] = row.pop("group")
    return row


class _Reader:
    def __init__(self, run: Run, settings: Settings) -> None:
        self._folder, self._settings = run.folder, settings
        self._stored = ScratchMap()  # content fingerprint -> its images' names; spares a rerun the decoding
        self.keys = ScratchMap()  # key -> place, of the seeds read now
        self._names = ScratchMap()  # a file's hash -> its image's name, as many seeds may share one
        self._repeats = ScratchMap()  # content fingerprint -> times read
        self.count = 0
        self._matches = ScratchMap()  # content fingerprint -> what it repeats, or nothing
        self.exclusions = None
        if settings.exclude:
            from verimill.seeds.exclusion import Exclusions

            known_sets = run.manifest.exclusions_digest
            self.exclusions = Exclusions(settings.exclude, fetch_urls=settings.seeds.fetch_urls, known=known_sets)
        with connect(run, ("seeds",)) as db:
            known = stream(db, "select key, images from seeds where skip is distinct from 'invalid'")
            self._stored.update((row["key"], " ".join(row["images"]).encode()) for row in known)
            if self.exclusions and self.exclusions.digest == run.manifest.exclusions_digest:
                matched = stream(db, "select key, problem from seeds where skip is null or skip = 'excluded'")
                self._matches.update((row["key"], (row["problem"] or "").encode()) for row in matched)

    def seeds(self, rows: Iterator[SeedRow], report: Callable[[int], None]) -> Iterator[Seed]:
        with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:  # decoding and hashing release the GIL
            while chunk := list(itertools.islice(rows, _CHUNK)):
                yield from map(self._numbered, pool.map(self._seed, chunk))
                report(self.count)

    def _seed(self, row: SeedRow) -> Seed:
        seed = Seed(
            key=digest(row.source, row.place),
            id=row.id,
            group="",
            question=row.question,
            answer=row.answer,
            choices=row.choices,
            source=row.source,
            place=row.place,
            licence=row.licence,
            problem=row.problem,
        )
        if not seed.problem:
            try:
                self._take_in(seed, [load_image(ref, fetch_urls=self._settings.seeds.fetch_urls) for ref in row.images])
                return seed
            except InvalidImage as error:
                seed.problem = str(error)
        seed.skip = "invalid"
        return seed

    def _take_in(self, seed: Seed, raw: list[bytes]) -> None:
        hashes = [hashlib.sha256(data).hexdigest() for data in raw]
        key = digest(seed.question, seed.choices, seed.answer, hashes)
        stored = self._stored.get(key)
        seed.images = list(map(self._store, hashes, raw)) if stored is None else stored.decode().split()
        seed.key, seed.group = key, digest(sorted(seed.images) or [seed.question, seed.choices])
        if rng_for("split", seed.group).random() < self._settings.validation_share:
            seed.split = "validation"
        if self.exclusions:
            earlier = self._matches.get(key)
            if match := self.exclusions.match(seed.question, raw) if earlier is None else earlier.decode():
                seed.skip, seed.problem = "excluded", match

    def _store(self, hashed: str, raw: bytes) -> str:
        if name := self._names.get(hashed):
            return name.decode()
        image = normalise(raw)
        if not self._is_stored(image):
            self._folder.write(image_path(image.name), image.data, sync=self.count < _CHUNK)
        self._names.update([(hashed, image.name.encode())])
        return image.name

    def _is_stored(self, image: NormalImage) -> bool:
        """A power cut during an earlier reading may have torn the file."""
        try:
            stored = self._folder.read_image(image.name)
            return stored == image.data or normalise(stored).name == image.name
        except (FileNotFoundError, InvalidImage):
            return False

    def _numbered(self, seed: Seed) -> Seed:
        """Gives a repeated row a key of its own, so that every row is accounted for."""
        self.count += 1
        if first := self.keys.get(seed.key):
            times = int(self._repeats.get(seed.key) or 0) + 1
            self._repeats.update([(seed.key, b"%d" % times)])
            seed.key = digest(seed.key, times)
            if not seed.skip:
                seed.skip, seed.problem = "duplicate_seed", f"it repeats {first.decode()}"
        self.keys.update([(seed.key, (seed.place or "an earlier row").encode())])
        return seed

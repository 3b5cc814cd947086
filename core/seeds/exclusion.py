"""Find the seeds whose image or question is in an evaluation set."""

import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions, SeedRow
from verimill.seeds.images import InvalidImage, load_image
from verimill.seeds.read import read_seeds
from verimill.seeds.similar import Wording, near_duplicate, wording

_log = logging.getLogger(__name__)

# How many specific terms make a question recognisable: when neither side has an image, on another image,
# and inside a longer text.
_ALONE, _ON_ANOTHER_IMAGE, _QUOTED = 1, 5, 8
_OPENING = 5  # terms
_MAX_ORDERINGS = 16  # questions kept that have the same terms in other roles


_ADVICE = "If it needs options to be read, exclude the output of `verimill seeds BENCHMARK OPTIONS --json`"


def _read_benchmark(source: str, fetch_urls: bool) -> Iterator[SeedRow]:
    try:
        yield from read_seeds(source, SeedOptions(fetch_urls=fetch_urls, split="all"))
    except VerimillError as error:
        raise VerimillError(f"--exclude: {error}. {_ADVICE}") from error


class _Question(NamedTuple):
    label: str
    text: str
    images: int  # a hash of its images, or 0


class Exclusions:
    """The questions and images of some seed sources. `match` is safe in any number of threads.

    `digest` changes whenever a match could. If it is `known`, so that the caller has its earlier matches, no image
    is decoded until a new seed asks for one.
    """

    def __init__(self, sources: list[str], *, fetch_urls: bool = False, known: str = "") -> None:
        self.digest = _contents(sources, fetch_urls)
        self._index, self._lock = cache(partial(_Index, sources, fetch_urls)), threading.Lock()
        if self.digest != known:
            self._index()

    def match(self, question: str, images: list[bytes]) -> str | None:
        """Which evaluation row a seed repeats, in words, or None. Raises InvalidImage on a broken image."""
        with self._lock:
            index = self._index()
        return index.match(question, images)


def _contents(sources: list[str], fetch_urls: bool) -> str:
    contents = hashlib.sha256()
    for source in sources:
        for row in _read_benchmark(source, fetch_urls):
            contents.update(digest(row.id, row.source, row.place, row.question).encode())
            for ref in row.images:
                with suppress(InvalidImage):
                    contents.update(hashlib.sha256(load_image(ref, fetch_urls=fetch_urls)).digest())
    return contents.hexdigest()


class _Index:
    def __init__(self, sources: list[str], fetch_urls: bool) -> None:
        from verimill.seeds.copies import ImageIndex  # SciPy is slow to import

        self._images = ImageIndex()
        self._questions: dict[int, list[_Question]] = {}  # by the hash of their terms as a set
        self._stock: set[int] = set()  # those that a benchmark itself asks of several images
        self._passages: dict[int, str] = {}  # labels, by the hash of their terms in order
        self._lengths: dict[int, set[int]] = {}  # of the passages, by the hash of their opening
        seen: set[bytes] = set()
        for source in sources:
            rows, unusable, first_problem = 0, 0, None
            for row in _read_benchmark(source, fetch_urls):
                problem = self._add(row, seen, fetch_urls)
                rows, unusable, first_problem = rows + 1, unusable + bool(problem), first_problem or problem
            summary = f"{unusable:,} of the {rows:,} rows of --exclude {source} cannot be read: {first_problem}"
            if 10 * unusable > rows:  # going on would pass for a check that was never made
                raise VerimillError(f"{summary}. {_ADVICE}")
            if unusable:
                _log.warning(summary)
        self._images.seal()

    def _add(self, row: SeedRow, seen: set[bytes], fetch_urls: bool) -> str | None:
        label, digests = f"{row.id} ({row.source}, {row.place})", []
        problem = None if row.images else row.problem  # a fault in its options or answer does not matter here
        for ref in row.images:
            try:
                raw = load_image(ref, fetch_urls=fetch_urls)
                digests.append(hashlib.sha256(raw).digest()[:16])
                if digests[-1] not in seen:
                    self._images.add(label, raw, ref if isinstance(ref, str) and "://" not in ref else None)
                    seen.add(digests[-1])
            except InvalidImage as error:
                problem = f"{row.place}: {error}"
        words = wording(row.question)
        if words.specifics >= _ALONE:
            key = hash(words.key)
            question = _Question(label, row.question, hash(tuple(digests)) if digests else 0)
            alike = self._questions.setdefault(key, [])
            twin = next((known for known in alike if near_duplicate(known.text, row.question)), None)
            if twin and twin.images and question.images and twin.images != question.images:
                self._stock.add(key)
            if not twin and len(alike) < _MAX_ORDERINGS:
                alike.append(question)
        if words.specifics >= _QUOTED:
            self._passages.setdefault(hash(words.terms), label)
            self._lengths.setdefault(hash(words.terms[:_OPENING]), set()).add(len(words.terms))
        return problem

    def match(self, question: str, images: list[bytes]) -> str | None:
        for raw in images:
            if label := self._images.find(raw):
                return f"the image of {label}"
        label = self._same_question(question, bool(images))
        return label and f"the question of {label}"

    def _same_question(self, question: str, pictured: bool) -> str | None:
        words = wording(question)
        key = hash(words.key)
        if key in self._stock:
            return None
        for known in self._questions.get(key, []):
            needed = _ON_ANOTHER_IMAGE if pictured or known.images else _ALONE
            if words.specifics >= needed and near_duplicate(question, known.text):
                return known.label
        # A whole question inside a longer text, which adds its options or an instruction.
        for start in range(len(words.terms) - _OPENING):
            for length in sorted(self._lengths.get(hash(words.terms[start : start + _OPENING]), ())):
                passage = Wording((), words.terms[start : start + length])
                label = self._passages.get(hash(passage.terms))
                if label and len(passage.terms) < len(words.terms) and hash(passage.key) not in self._stock:
                    return label
        return None

"""Students' accuracy on a run's held-out rows, on a shard or on any seed file."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from verimill.answers import ContractError, make_spec
from verimill.export.selection import read_parquet, select
from verimill.schemas.base import digest
from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions, SeedRow
from verimill.schemas.settings import Endpoint
from verimill.schemas.training import Accuracy, Evaluation, Selection
from verimill.seeds.images import InvalidImage, load_image, normalise
from verimill.seeds.read import read_seeds
from verimill.store.folder import Folder, image_path
from verimill.store.shards import Row
from verimill.tasks.questions import as_given, full_text
from verimill.tasks.rollouts import Desk, Item, Report, roll_out
from verimill.training.scores import Score, accuracy, accuracy_by, compare

SCORES = "scores.jsonl"


class Exam:
    """The questions of a source. Their images are stored on the desk, normalised as at ingest."""

    def __init__(self, desk: Desk, source: str, options: SeedOptions, limit: int | None = None) -> None:
        # A source's test rows are no seeds for training, but they are just what a student is scored on.
        self._desk, self._options = desk, options.model_copy(update={"split": options.split or "all"})
        self.skipped = Counter[str]()
        self.items = list(itertools.islice(self._read(source), limit))
        if not self.items:
            causes = "".join(f" {count:,} rows: {why}." for why, count in self.skipped.most_common(3))
            raise VerimillError(f"{source} holds no question to score.{causes}")

    async def sit(self, students: Sequence[Endpoint], report: Report) -> Evaluation:
        """Each student answers once, at temperature 0. Every question's outcome goes into `SCORES`."""
        results, sheets, lines = [], [], []
        for student in students:
            scores, faults = [], Counter[str]()
            async for item, (outcome,) in roll_out(self._desk, student, self.items, 1, 0, report):
                scores.append(Score(item.group, item.route, item.skill, outcome is True))
                faults.update([outcome] if isinstance(outcome, str) else [])
                lines.append(orjson.dumps({"model": student.model, "id": item.id, **asdict(scores[-1])}) + b"\n")
            sheets.append((student.model, scores))
            routes, skills = accuracy_by(scores, lambda s: s.route), accuracy_by(scores, lambda s: s.skill)
            results.append(
                Accuracy(model=student.model, overall=accuracy(scores), routes=routes, skills=skills, faults=faults)
            )
        self._desk.write(SCORES, b"".join(lines))
        for student in students:
            self._desk.finish(student)
        comparisons = [compare(*first, *second) for first, second in itertools.combinations(sheets, 2)]
        return Evaluation(models=results, comparisons=comparisons, skipped=self.skipped)

    def _read(self, source: str) -> Iterator[Item]:
        folder = Folder(source)
        if folder.exists("manifest.json"):
            rows = select(Selection(runs=[source]), "rl")
            if not rows.counts.validation:
                raise VerimillError(f"{source} has no held-out RL row. To score all its rows, name {source}/rl.")
            yield from map(self._from_row, rows.read("validation"))
        elif shards := _our_shards(folder):
            for home, name in shards:
                yield from map(self._from_row, read_parquet(home, name))
        else:
            yield from filter(None, map(self._from_seed, read_seeds(source, self._options)))

    def _from_row(self, row: Row) -> Item:
        images = [self._store(image["bytes"]) for image in row["images"]]
        named = {name: row[name] for name in ("id", "question", "checker", "route", "skill")}
        return Item(group=row["group_id"], images=images, **named)

    def _from_seed(self, seed: SeedRow) -> Item | None:
        try:
            if seed.problem or not (seed.question and seed.answer):
                raise ContractError(seed.problem or "it has no question or no answer")
            question = as_given(seed.question, seed.choices)
            spec = make_spec(seed.answer, choices=question.choices, question=question.text)
            if spec.contract == "free_form":
                raise ContractError("its answer has no deterministic check")
            raw = (load_image(ref, fetch_urls=self._options.fetch_urls) for ref in seed.images)
            images = [self._store(normalise(data).data) for data in raw]
        except (ContractError, InvalidImage) as error:
            self.skipped[str(error)] += 1
            return None
        return Item(seed.id, digest(sorted(images) or seed.question), full_text(question), images, spec.to_json())

    def _store(self, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()
        if not self._desk.exists(image_path(name)):
            self._desk.write(image_path(name), data)
        return name


def _our_shards(source: Folder) -> list[tuple[Folder, str]]:
    """The files, if the source is one RL shard or more. Read as seeds, they would lose route, skill and checker."""
    if source.fs.isfile(source.root):
        parent, _, name = source.uri.rpartition("/")
        files = [(Folder(parent), name)]
    else:
        files = [(source, path.lstrip("/")) for path in source.files("")]
    for home, name in files:
        if not name.endswith(".parquet"):
            return []
        try:
            schema = pq.read_schema(f"{home.root}/{name}", filesystem=home.fs)
        except pa.ArrowInvalid:  # the seed reader names the cause
            return []
        if "checker" not in schema.names or b"verimill.format_version" not in (schema.metadata or {}):
            return []
    return files

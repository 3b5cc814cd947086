"""Takes the chosen groups back to a stage, and through their rounds again.

Questions are kept as the traces have them. The stages after them all run again, on the journal's replies wherever a
request is unchanged. A later round's seed stays only while its parent is accepted with the same question and answer.
"""

from collections.abc import Generator, Iterator
from contextlib import closing

import orjson

from verimill.schemas.base import digest
from verimill.schemas.samples import Group, Routing, Sample, Work
from verimill.seeds.similar import near_duplicate
from verimill.store.history import Draft
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.scratch import ScratchMap
from verimill.store.shards import Row, write_shard
from verimill.tasks.backfill.choose import Chosen
from verimill.tasks.backfill.settings import ASKING, Redo
from verimill.tasks.batches import Pass, pending_groups
from verimill.tasks.jobs import JOBS
from verimill.tasks.questions import full_text

_FINISHED = "select seed_key, routes, sketch, stage, reason, detail from outcomes semi join chosen using (group_id)"
_TRACES = "select seed_key, trace from traces semi join chosen using (group_id) order by seed_key, canary desc, id"
_LATER_SEEDS = "from seeds semi join chosen using (group_id) where round > 1 order by position"
_LAPSED_RATES = (
    "select id from pass_rates anti join (select id, md5(question || checker) as asked from rl) using (id, asked)"
)


class Rewind:
    def __init__(self, run: Run, chosen: Chosen, redo: Redo) -> None:
        self._run, self._chosen, self._redo = run, chosen, redo
        skipped = ASKING if redo.keeps_questions else ()
        self.stages = {name: stage for name, stage in JOBS[run.manifest.job].items() if name not in skipped}
        self._outcomes, self._traces = ScratchMap(), ScratchMap()
        with connect(run, ("seeds", "outcomes", "traces")) as db:
            chosen.register(db)
            self._outcomes.update((row.pop("seed_key"), orjson.dumps(row)) for row in stream(db, _FINISHED))
            for row in stream(db, _TRACES):
                earlier = self._traces.get(row["seed_key"]) or b""
                self._traces.update([(row["seed_key"], earlier + row["trace"].encode() + b"\n")])
            self._later = list(stream(db, _LATER_SEEDS))

    def start(self) -> Draft:
        """The run without the chosen groups' rows."""
        draft, key = Draft(self._run), digest(self._redo.pinned)
        draft.manifest.current, draft.manifest.seeds_digest = key, ""
        draft.manifest.settings[key], draft.manifest.configs[key] = self._redo.pinned, self._redo.stored
        for table in ("sft", "rl", "traces", "outcomes"):
            draft.remove(table, "group_id", self._chosen.groups)
        draft.remove("seeds", "key", {seed["key"] for seed in self._later})
        return draft

    def passes(self, draft: Draft) -> Iterator[Pass]:
        yield Pass(self.stages, self._pending(draft))
        for number in sorted({seed["round"] for seed in self._later}):
            self._reseed(draft, [seed for seed in self._later if seed["round"] == number])
            yield Pass(self.stages, self._pending(draft))

    def finish(self, draft: Draft) -> int:
        """Returns the version that was replaced."""
        with connect(draft, ("rl", "pass_rates")) as db:
            lapsed = {row["id"] for row in stream(db, _LAPSED_RATES)}
        draft.remove("pass_rates", "id", lapsed)
        return draft.commit()

    def as_before(self, groups: set[str]) -> Iterator[Group]:
        """These groups, a round at a time, supposing that each round ends as it did."""
        manifest = self._run.manifest
        unfinished = Run(self._run.folder, manifest.model_copy(update={"shards": manifest.of("seeds")}))
        for group in (group for group in pending_groups(unfinished) if group.id in groups):
            published: list[Sample] = []
            for number in sorted({work.seed.round for work in group.works}):
                works = [work for work in group.works if work.seed.round == number]
                texts = [full_text(sample.question) for sample in sorted(published, key=lambda sample: sample.id)]
                yield self._rewound(Group(id=group.id, works=works, published=texts))
                published += [s for work in works for s in self._samples(work) if s.accepted and not s.canary]

    def _pending(self, draft: Draft) -> Generator[Group]:
        with closing(pending_groups(draft)) as groups:
            for group in groups:
                if self._rewound(group).works:
                    yield group

    def _rewound(self, group: Group) -> Group:
        group.works = [work for work in group.works if self._outcomes.get(work.seed.key)]
        for work in group.works if self._redo.keeps_questions else ():
            outcome = orjson.loads(self._outcomes.get(work.seed.key) or b"")
            work.routing = Routing(routes=outcome["routes"], sketch=outcome["sketch"])
            work.stage, work.reason, work.detail = outcome["stage"], outcome["reason"], outcome["detail"]
            work.samples = [_unanswered(sample, group.published) for sample in self._samples(work)]
        return group

    def _samples(self, work: Work) -> list[Sample]:
        return list(map(Sample.model_validate_json, (self._traces.get(work.seed.key) or b"").splitlines()))

    def _reseed(self, draft: Draft, seeds: list[Row]) -> None:
        parents = "select id, question, answer from traces where accepted and id not in (select key from seeds)"
        with connect(draft, ("seeds", "traces")) as db:
            self._chosen.register(db)
            standing = set(db.execute(f"{parents} and group_id in (from chosen)").fetchall())
        kept = (seed for seed in seeds if (seed["key"], seed["question"], seed["answer"]) in standing)
        draft.publish(write_shard(draft.folder, "seeds", kept, draft.manifest.version))


def _unanswered(sample: Sample, published: list[str]) -> Sample:
    if sample.stage in ("evolve", "question_gate"):
        return sample
    fresh = Sample(**{name: getattr(sample, name) for name in ("id", "style", "question", "drafts", "canary")})
    # An earlier round's question that was rejected when this one was written may be accepted now.
    text = full_text(sample.question)
    if not sample.given and (twin := next((other for other in published if near_duplicate(text, other)), None)):
        fresh.reject("question_gate", "duplicate", f"it repeats: {twin}")
    return fresh

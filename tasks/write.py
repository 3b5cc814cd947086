"""The last stage: finished groups become rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import get_args

import orjson

from verimill.answers import CheckerSpec
from verimill.evidence.views import render
from verimill.schemas.calls import Fault
from verimill.schemas.manifest import Shard
from verimill.schemas.samples import Group, Sample, Work
from verimill.schemas.seeds import Seed
from verimill.store.folder import Folder
from verimill.store.shards import Row, write_shard
from verimill.tasks.questions import full_text, worded
from verimill.tasks.quota import Quota
from verimill.tasks.verify.evidence import load_bearing


@dataclass
class Written:
    quota: Quota
    shards: list[Shard] = field(default_factory=list)
    pending: Counter[str] = field(default_factory=Counter)  # seeds, by what they wait for


def write(folder: Folder, groups: list[Group], quota: Quota, number: int, *, distrust_faults: bool) -> Written:
    """With `distrust_faults`, a group that had a bad reply stays pending, as the fault was not its own."""
    written = Written(quota)
    works: list[Work] = []
    for group in groups:
        if group.pending or (distrust_faults and _had_bad_reply(group)):
            written.pending[group.pending or "a fault that hit most calls"] += len(group.works)
        elif not quota.full:  # past the target, groups wait in the journal for a higher one
            works += group.works
            for work in group.works:
                for sample in filter(_is_row, work.samples):
                    sample.sft_only = sample.sft_only or quota.admit(_contract(sample) or "", sample.answer or "")

    samples = [(work.seed, sample) for work in works for sample in work.samples]
    rows = [(seed, sample) for seed, sample in samples if _is_row(sample)]
    read_image = lru_cache(maxsize=16)(folder.read_image)

    def with_images(seed: Seed, sample: Sample) -> Row:
        return _common(seed, sample) | {"images": [{"bytes": read_image(name), "path": name} for name in seed.images]}

    tables: dict[str, Iterator[Row]] = {
        "sft": (with_images(seed, sample) | _sft(sample) | _backward(sample, read_image) for seed, sample in rows),
        "rl": (with_images(seed, sample) | _rl(sample) for seed, sample in rows if not sample.sft_only),
        "traces": (_common(seed, sample) | _trace(seed, sample) for seed, sample in samples),
        "outcomes": map(_outcome, works),
    }
    for table, table_rows in tables.items():
        written.shards += write_shard(folder, table, table_rows, number)
    return written


def _is_row(sample: Sample) -> bool:
    return sample.accepted and not sample.canary


def _had_bad_reply(group: Group) -> bool:
    samples = [sample for work in group.works for sample in work.samples]
    reasons = {work.reason for work in group.works} | {sample.reason for sample in samples}
    reasons |= {sample.reversal.reason for sample in samples if sample.reversal}
    return not reasons.isdisjoint(get_args(Fault))


def _contract(sample: Sample) -> str | None:
    return CheckerSpec.from_json(sample.checker).contract if sample.checker else sample.question.contract


def _common(seed: Seed, sample: Sample) -> Row:
    question = sample.question
    return {
        "id": sample.id,
        "seed_id": seed.id,
        "seed_key": seed.key,
        "group_id": seed.group,
        "split": seed.split,
        "question": full_text(question),
        "choices": question.choices,
        "answer": sample.answer,
        "contract": _contract(sample),
        "route": question.route,
        "skill": question.skill,
        "style": sample.style,
        "tier": sample.tier,
        "round": seed.round,
        "lineage": seed.lineage,
        "source": seed.source,
        "licence": seed.licence,
    }


def _sft(sample: Sample) -> Row:
    witness = sample.witness
    assert witness, "the answer gate accepts no sample without one"
    return {
        "reasoning": witness.reasoning,
        "evidence": witness.model_dump_json(include={"facts", "program", "findings"}),
    }


def _backward(sample: Sample, read_image: Callable[[str], bytes]) -> Row:
    reversal = sample.reversal
    if reversal is None or reversal.reason:
        return {"backward_failure": reversal and reversal.reason}
    return {
        "backward_question": worded(reversal.question, reversal.choices),
        "backward_reasoning": reversal.reasoning,
        "backward_answer": reversal.answer,
        "backward_images": [{"bytes": render(view, read_image(view.image)), "path": None} for view in reversal.views],
    }


def _rl(sample: Sample) -> Row:
    verdict = {check.name: check.outcome for check in sample.hypotheses[-1].checks}
    return {"checker": sample.checker, "verdict": orjson.dumps(verdict).decode()}


def _trace(seed: Seed, sample: Sample) -> Row:
    return sample.model_dump(include={"accepted", "stage", "reason", "detail", "sft_only", "canary"}) | {
        "image_names": seed.images,
        "seed_question": seed.question,
        "seed_answer": seed.answer,
        "audit": sample.audit or ("unresolved" if seed.answer and sample.given else None),
        "facts": len(load_bearing(sample.witness)) if sample.witness else None,
        "trace": sample.model_dump_json(exclude_defaults=True),
    }


def _outcome(work: Work) -> Row:
    seed = work.seed
    return work.model_dump(include={"stage", "reason", "detail"}) | {
        "seed_key": seed.key,
        "seed_id": seed.id,
        "group_id": seed.group,
        "round": seed.round,
        "routes": work.routing.routes if work.routing else [],
        "sketch": work.routing.sketch if work.routing else "",
        "samples": len(work.samples),
        "accepted": sum(map(_is_row, work.samples)),
        "finished": datetime.now(UTC),
    }

"""Runs of any size, written straight into the store. No model made them."""

import random
from datetime import UTC, datetime

from tests.simulated.world import NAMES, draw_table, evolved_question
from verimill.schemas.base import digest
from verimill.schemas.evidence import Check, Fact, Finding
from verimill.schemas.samples import Draft, Hypothesis, Question, Sample, Solution
from verimill.store.folder import image_path
from verimill.store.run import Run
from verimill.store.shards import write_shard

IMAGE = "ab" * 16 + ".png"
ROUTES = ["chart"] * 6 + ["table"] * 3 + ["geometry"]
REJECTIONS = [("question_gate", "text_only"), ("solve", "no_consensus"), ("refute", "refuted")]


def write_run(out, samples, shards=1, *, start=0):
    """Two samples a seed, of which about 60% are accepted. With `start`, adds to an earlier call's run."""
    with Run.hold(out, new_job="run") as run:
        run.pin("run", {})
        run.folder.write(image_path(IMAGE), draw_table(0).png)
        written, seeds, size = [], [], samples // shards
        for first in range(start, start + samples, size):
            traces = [trace_row(number) for number in range(first, first + size)]
            accepted = [row | {"images": []} for row in traces if row["accepted"]]
            outcomes = [row | _DONE for row in traces[::2]]
            seeds += [row | {"key": row["seed_key"], "id": row["seed_id"], "trace": None} for row in outcomes]
            rl = [row for row in accepted if not row["sft_only"]]
            for table, rows in {"traces": traces, "sft": accepted, "rl": rl, "outcomes": outcomes}.items():
                written += write_shard(run.folder, table, rows, first // size)
        run.publish(written + write_shard(run.folder, "seeds", seeds, 0))
    return out


def trace_row(number):
    rng, name, key = random.Random(number), digest(number)[:20], digest("seed", number // 2)
    question = f"In survey {name}: {evolved_question(*rng.sample(NAMES, 3))} Give the answer as a whole number."
    stage, reason = rng.choice(REJECTIONS) if rng.random() < 0.4 else (None, None)
    tier = None if reason else "measured" if rng.random() < 0.8 else "same-model"
    return {
        "id": name,
        "seed_id": f"seed-{number // 2}",
        "seed_key": key,
        "group_id": key,
        "split": "train",
        "question": question,
        "seed_question": "What is the stock of Alder?",
        "answer": None if reason else "42",
        "contract": "number",
        "route": rng.choice(ROUTES),
        "skill": rng.choice(["aggregation", "comparison", "rate"]),
        "tier": tier,
        "round": 1,
        "image_names": [IMAGE],
        "accepted": not reason,
        "stage": stage,
        "reason": reason,
        "sft_only": "same_model" if tier == "same-model" else None,
        "canary": False,
        "facts": rng.randint(2, 6),
        "trace": _TRACES[reason].replace("@id", name).replace("@question", question).replace("@noise", _noise(rng)),
    }


def _noise(rng):
    """Stands for what is particular to one trace, so that the files compress about as real ones do."""
    return rng.randbytes(100).hex(" ", 4)


def _trace(stage, reason):
    facts = [Fact(name=name.lower(), source="image", kind="number", label=name, value="42") for name in NAMES[:3]]
    findings = [
        Finding(fact=fact.name, outcome="passed", tier="measured", boxes=[(50, 200, 300, 300)]) for fact in facts
    ]
    worked = {"facts": facts, "findings": findings, "program": "answer = alder + birch - cedar", "answer": "42"}
    solutions = [Solution(branch=f"solver{n}", model="synthetic", reasoning="@noise", **worked) for n in (1, 2, 3)]
    question, checks = Question(text="@question"), [Check.of("consensus", not reason)]
    return Sample(
        id="@id",
        question=question,
        drafts=[Draft(question=question)],
        hypotheses=[Hypothesis(solutions=solutions, answer="42", witness=0, checks=checks)],
        accepted=not reason,
        stage=stage,
        reason=reason,
        answer=None if reason else "42",
    ).model_dump_json(exclude_defaults=True)


_TRACES = {reason: _trace(stage, reason) for stage, reason in [(None, None), *REJECTIONS]}
_DONE = {"samples": 2, "accepted": 1, "stage": None, "reason": None, "finished": datetime(2026, 1, 1, tzinfo=UTC)}

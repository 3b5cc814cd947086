"""A run's counts and funnel."""

import os
from collections import Counter, defaultdict

import duckdb

from verimill.schemas.status import InvalidSeed, Proportion, SeedCounts, Status, Step
from verimill.store.journal import read_totals
from verimill.store.query import connect, stream
from verimill.store.run import Run

_SEED_STAGES = ("ingest", "tag", "evolve")
_QUESTION_STAGES = ("evolve", "question_gate", "forward", "solve", "refute", "decide", "audit")
_ALWAYS_SHOWN = ("ingest", "solve", "refute", "decide")
_INVALID_SHOWN = 10

_Losses = dict[str, Counter[str]]  # by stage, then by reason


def status(out: str | os.PathLike[str]) -> Status:
    """Safe to call while the run is going."""
    while True:
        run = Run.open(out)
        try:
            return status_of(run)
        except (OSError, duckdb.IOException):
            if Run.open(out).manifest.version == run.manifest.version:  # else a file was replaced as we read
                raise


def seed_counts(run: Run) -> SeedCounts:
    with connect(run, ("seeds",)) as db:
        [(invalid,)] = db.execute("select count(*) from seeds where skip = 'invalid'").fetchall()
    total, done = run.manifest.rows("seeds"), run.manifest.rows("outcomes")
    return SeedCounts(total=total, done=done, invalid=invalid, pending=total - done - invalid)


def status_of(run: Run) -> Status:
    seeds, totals = seed_counts(run), read_totals(run.folder)
    with connect(run, ("seeds", "outcomes", "traces")) as db:
        ended = db.execute(
            "select stage, reason, count(*) from outcomes where reason is not null group by all"
        ).fetchall()
        kinds = db.execute(
            "select canary, stage, reason, sft_only, audit, count(*) from traces group by all"
        ).fetchall()
        first_invalid = "select source, place, problem from seeds where skip = 'invalid' order by position limit ?"
        invalid = [InvalidSeed(**row) for row in stream(db, first_invalid, _INVALID_SHOWN)] if seeds.invalid else []

    lost_seeds: _Losses = defaultdict(Counter)
    lost_questions: _Losses = defaultdict(Counter)
    sft_only, audit, canaries = Counter[str](), Counter[str](), Counter[str]()
    questions = 0
    for stage, reason, count in ended:
        lost_seeds[stage][reason] += count
    for canary, stage, reason, held_back, audited, count in kinds:
        if audited:
            (canaries if canary else audit)[audited] += count
        if not canary:
            questions += count
            if reason:
                lost_questions[stage][reason] += count
            elif held_back:
                sft_only[held_back] += count
    rejected = sum((*lost_seeds.values(), *lost_questions.values()), Counter[str]())
    if seeds.invalid:
        lost_seeds["ingest"]["invalid"] = seeds.invalid

    evolved = run.manifest.job == "run"
    overall = totals.overall()
    return Status(
        job=run.manifest.job,
        seeds=seeds,
        accepted=run.manifest.rows("sft"),
        rejected=_ranked(rejected),
        sft=run.manifest.rows("sft"),
        rl=run.manifest.rows("rl"),
        sft_only=_ranked(sft_only),
        funnel=_funnel("seeds", seeds.done + seeds.invalid, _SEED_STAGES, lost_seeds, evolved)
        + _funnel("questions", questions, _QUESTION_STAGES, lost_questions, evolved),
        audit=_ranked(audit),
        reversals=_reversals(run),
        canaries=Proportion.of(canaries["confirmed"], canaries["confirmed"] + canaries["contradicted"])
        if canaries
        else None,
        invalid=invalid,
        calls=overall.calls,
        tokens=overall.tokens,
        usage=totals.usage,
        cost=overall.cost if overall.priced_calls else None,
        unpriced_calls=overall.calls - overall.priced_calls,
        unanswered=totals.unanswered,
    )


def _reversals(run: Run) -> dict[str, int]:
    manifest = run.manifest
    if manifest.job != "reverse" and not any(pinned.get("evolve.reverse") for pinned in manifest.settings.values()):
        return {}
    outcome = "if(backward_answer is null, backward_failure, 'full')"
    with connect(run, ("sft",)) as db:
        counts = db.execute(f"select {outcome} as o, count(*) from sft where o is not null group by all").fetchall()
    return _ranked(Counter(dict(counts)))


def _funnel(unit: str, count: int, stages: tuple[str, ...], losses: _Losses, evolved: bool) -> list[Step]:
    steps = []
    for stage in (*stages, *sorted(losses.keys() - set(stages))):
        lost = losses[stage]
        if lost or stage in _ALWAYS_SHOWN or (evolved and stage not in ("forward", "audit")):
            steps.append(Step(stage=stage, unit=unit, entered=count, left=count - lost.total(), reasons=_ranked(lost)))
        count -= lost.total()
    return steps


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

"""What the report says. Every part has a fixed largest size, however large the run is."""

from dataclasses import dataclass
from typing import Any

from verimill.report.audit import Audit, tally
from verimill.report.story import Story
from verimill.schemas.status import Status
from verimill.store.marks import Marks
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.status import status_of

_ROWS = 20  # of a table
_MOST_FACTS = 8  # the last bar holds all that have more
_ACCEPTED_SHOWN = 9
_REJECTED_SHOWN = 6

_ACCEPTED = "from traces where accepted and not canary"
# Spare candidates never met a gate, so they say nothing about yield.
_YIELD = """
    select {0} as name, count(*) as tried, count(*) filter (accepted) as accepted,
        count(*) filter (accepted and sft_only is null) as rl
    from traces where not canary and reason is distinct from 'outranked' and {0} != ''
    group by all order by tried desc, name limit {1}
"""
# A new image comes before a second question on any, and then a new route and skill. The rest is by hash, not merit.
_VARIED = """
    select id from (
        select id, route, skill, md5_number(id) as luck, row_number() over (partition by group_id order by luck) as nth
        from traces where accepted and not canary and id not in ?
    ) order by nth, row_number() over (partition by route, skill order by nth, luck),
        row_number() over (partition by route order by nth, luck), luck limit ?
"""
_TYPICAL_REJECTS = """
    select min(id) from traces where not accepted and not canary and reason != 'outranked'
    group by reason order by count(*) desc, reason limit ?
"""
_BAND = "case when passes = rollouts then 5 else ceil(pass_rate * 4) end::int"
_BANDS = ("never", "up to 25%", "up to 50%", "up to 75%", "under 100%", "always")


@dataclass(frozen=True, slots=True)
class Summary:
    status: Status
    yields: dict[str, list[dict[str, Any]]]  # by route, skill and contract
    tiers: dict[str, int]
    contracts: dict[str, int]
    facts: dict[str, int]  # accepted rows, by how many facts their answer rests on
    pass_rates: dict[str, int]  # RL rows, by band
    question_reasons: list[str]  # the rest end a seed before it has a question
    audit: Audit
    marked_wrong: int
    accepted: list[Story]
    rejected: list[Story]


def summarise(run: Run) -> Summary:
    status, marks = status_of(run), Marks(run.folder).current()
    wrong = [name for name, mark in marks.items() if mark.verdict == "wrong"]
    with connect(run, ("traces",)) as db:

        def counts(column: str, order: str = "2 desc, 1") -> dict[Any, int]:
            sql = f"select {column}, count(*) {_ACCEPTED} group by all order by {order} limit {_ROWS}"
            return dict(db.execute(sql).fetchall())

        def names(sql: str, *parameters: object) -> list[str]:
            return [name for (name,) in db.execute(sql, parameters).fetchall()]

        [(marked,)] = db.execute(f"select count(*) {_ACCEPTED} and id in ?", [wrong]).fetchall()
        shown = names(_VARIED, wrong, _ACCEPTED_SHOWN)
        rejects = names(_TYPICAL_REJECTS, _REJECTED_SHOWN)
        stories = {row["id"]: Story(row) for row in stream(db, "from traces where id in ?", shown + rejects)}
        facts = counts(f"least(coalesce(facts, 0), {_MOST_FACTS})", "1")
        # Given questions have no operator, and a contract only once they are accepted.
        kinds = ("route", "skill", "contract") if status.job == "run" else ()
        return Summary(
            status=status,
            yields={kind: list(stream(db, _YIELD.format(kind, _ROWS))) for kind in kinds},
            tiers=counts("coalesce(tier, 'none')"),
            contracts=counts("contract"),
            facts={f"{n}{'+' * (n == _MOST_FACTS)}": facts.get(n, 0) for n in range(min([1, *facts]), _MOST_FACTS + 1)},
            pass_rates=_pass_rates(run),
            question_reasons=names("select distinct reason from traces"),
            audit=tally(db, _ACCEPTED, marks),
            marked_wrong=marked,
            accepted=[stories[name] for name in shown],
            rejected=[stories[name] for name in rejects],
        )


def _pass_rates(run: Run) -> dict[str, int]:
    if not run.manifest.rows("pass_rates"):
        return {}
    from verimill.export.selection import RATED

    with connect(run, ("rl", "pass_rates")) as db:
        counts = dict(
            db.execute(f"select {_BAND}, count(*) from rl join pass_rates on {RATED} group by all").fetchall()
        )
    return {band: counts.get(number, 0) for number, band in enumerate(_BANDS)}

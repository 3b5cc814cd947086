"""A stratified random sample of the accepted rows, and the precision that its marks give.

Rows are shuffled within each stratum, and the strata are interleaved in proportion to their sizes. So wherever the
reviewer stops, the rows seen mirror the run, and their plain share needs no weights. Wilson's interval ignores what
stratifying gains, which errs on the wide side.
"""

from collections import Counter
from dataclasses import dataclass

import duckdb

from verimill.report.story import fingerprint
from verimill.schemas.status import Proportion
from verimill.store.marks import Mark

# Over a relation with the columns of the viewer's index.
_DEAL = """
    select id from (
        select id, (row_number() over (stratum order by md5_number(id)) - 1
            + md5_number_lower(concat(verdict, tier, route)) / 2 ^ 64) / count(*) over stratum as turn
        from samples where verdict in ('rl', 'sft_only')
        window stratum as (partition by verdict, tier, route)
    ) where id not in ? order by turn, id limit ?
"""


@dataclass(frozen=True, slots=True)
class Audit:
    verdicts: dict[str, str]  # by sample
    precision: Proportion  # unsure rows are left out
    unsure: int
    tiers: dict[str, Proportion]


def deal(db: duckdb.DuckDBPyConnection, done: list[str], count: int) -> list[str]:
    """The next rows to look at. A row marked while browsing is dealt like any other: leaving it out would bias."""
    return [name for (name,) in db.execute(_DEAL, [done, count]).fetchall()]


def tally(db: duckdb.DuckDBPyConnection, accepted: str, marks: dict[str, Mark]) -> Audit:
    """`accepted` is SQL for the accepted rows. A mark on a row that has changed since does not count."""
    dealt = [name for name, mark in marks.items() if mark.audit]
    sql = f"select id, question, answer, coalesce(tier, 'none') from ({accepted}) where id in ?"
    verdicts, counts = {}, Counter[tuple[str, str]]()
    for name, question, answer, tier in db.execute(sql, [dealt]).fetchall() if dealt else ():
        if marks[name].row == fingerprint(question, answer):
            verdicts[name] = str(marks[name].verdict)
            counts[tier, verdicts[name]] += 1
    total = Counter(verdicts.values())
    tiers = {
        tier: Proportion.of(counts[tier, "right"], counts[tier, "right"] + counts[tier, "wrong"])
        for tier, verdict in sorted(counts)
        if verdict != "unsure"
    }
    return Audit(verdicts, Proportion.of(total["right"], total["right"] + total["wrong"]), total["unsure"], tiers)

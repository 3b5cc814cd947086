"""What a backfill takes and gives."""

from datetime import datetime

from pydantic import Field

from verimill.schemas.base import Model
from verimill.schemas.status import Result


class Choice(Model):
    """Which rows to redo: those that meet all that is given. Each brings along all the rows on its image."""

    sources: list[str] = Field([], description="Seed files, by a glob or the end of the path")
    since: datetime | None = Field(None, description="Finished at or after this time (UTC, unless it says otherwise)")
    until: datetime | None = Field(None, description="Finished before this time")
    routes: list[str] = Field([], description="Routes, such as chart")
    reasons: list[str] = Field([], description="Reasons for rejection, as in the funnel")
    where: str | None = Field(None, description="An SQL condition on the columns of traces")


class Estimate(Model):
    """What a backfill would ask of the models."""

    groups: int
    seeds: int
    rehearsed: int  # groups that were tried; the counts are scaled up from them
    replayed: int  # calls that the journal answers
    calls: int  # new ones
    tokens: int
    cost: float | None
    endpoints: list[str]  # that would get them


class Backfilled(Result):
    groups: int
    sft_before: int
    rl_before: int
    replaced: int | None  # the version that `restore` brings back; None if nothing has been replaced yet


class Restored(Model):
    version: int
    replaced: int  # which can be restored in its turn
    seeds_undone: int  # finished since then, and now pending again

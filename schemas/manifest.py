"""The manifest: the one file that says what a run holds."""

from typing import Any

from verimill.schemas.base import Model

FORMAT_VERSION = 1
TABLES = ("sft", "rl", "traces", "outcomes", "seeds", "pass_rates")


class Shard(Model):
    table: str
    path: str  # relative to the run folder
    rows: int
    settings: str = ""  # key into `Manifest.settings`


class Manifest(Model):
    format_version: int
    job: str
    version: int = 0  # rises with each publication
    current: str = ""  # key of the settings in force
    settings: dict[str, dict[str, Any]] = {}
    configs: dict[str, dict[str, Any]] = {}  # by the same keys: all that was set, for a backfill to start from
    seeds_digest: str = ""  # of the seeds as last read, so that an unchanged source is not stored again
    exclusions_digest: str = ""  # of the evaluation sets that those seeds were matched against
    shards: list[Shard] = []

    def of(self, table: str) -> list[Shard]:
        return [shard for shard in self.shards if shard.table == table]

    def rows(self, table: str) -> int:
        return sum(shard.rows for shard in self.of(table))

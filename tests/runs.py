"""Ways to run a job and to read what it wrote."""

import asyncio
import json
from pathlib import Path

import pyarrow.parquet as pq

from verimill.config import load_settings
from verimill.store.run import Run
from verimill.tasks.batches import pending_groups
from verimill.tasks.context import Context
from verimill.tasks.ingest import ingest
from verimill.tasks.jobs import JOBS, run_stage
from verimill.tasks.quota import Quota
from verimill.tasks.write import write
from verimill.teacher.gateway import Gateway


def run_stages(job, seeds, out, config=None, **flags):
    """A job's stages in this process, as one batch: for tests of the stages rather than the flow."""
    settings = load_settings(config, **flags)

    async def advance(run, groups):
        gateway = Gateway(run.folder, settings.endpoints(), batch=settings.batch)
        try:
            for stage in JOBS[job].values():
                await run_stage(Context.of(settings, gateway, run.folder), stage, groups)
        finally:
            await gateway.close()

    with Run.hold(out, new_job=job) as run:
        run.pin(job, settings.pinned())
        ingest(run, str(seeds), settings)
        groups = list(pending_groups(run))
        asyncio.run(advance(run, groups))
        written = write(run.folder, groups, Quota.of(run, settings), run.manifest.version, distrust_faults=False)
        run.publish(written.shards)
    return groups


def rows(out, table):
    """As an outside reader sees them: every file in the folder, without the manifest."""
    found = [row for file in sorted(Path(out, table).glob("*.parquet")) for row in pq.read_table(file).to_pylist()]
    return sorted(found, key=lambda row: row.get("id") or row["seed_key"])


def write_jsonl(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path

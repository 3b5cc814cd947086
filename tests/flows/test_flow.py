"""Whole jobs through real Prefect and Ray, on the simulated teacher."""

import json
import random
from pathlib import Path

import psutil
import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.sorting import FlowRunSort

import verimill
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server, completion, failure
from tests.simulated.teacher import Asked, Teacher, numbers_only
from tests.simulated.world import write_seeds
from verimill import VerimillError
from verimill.store.run import Run

pytestmark = pytest.mark.usefixtures("services")


def latest_flow_run():
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)[0]


def test_smoke_then_rerun_and_continue(tmp_path):
    seeds, tables = write_seeds(tmp_path / "seeds", 8)
    out = tmp_path / "out"
    with Server(Teacher(tables, misread=0.3, refuter_slip=0.4)) as server:

        def run(**settings):
            return verimill.run(seeds, out, config=numbers_only(), concurrency=1, **server.flags | settings)

        first = run(limit=6)
        assert dict(first.seeds) == {"total": 6, "done": 6, "invalid": 0, "pending": 0}
        assert first.calls == len(server.asked) and server.most_busy == 1
        assert {"solver3", "decider"} <= first.usage["simulated"].keys()
        assert first.funnel[-1].left == first.accepted == len(rows(out, "sft")) >= 4
        assert latest_flow_run().state.is_completed()
        assert len(list((out / "outcomes").iterdir())) == 2  # batches

        before = rows(out, "rl")
        assert run(limit=6, max_tokens=999) == first and len(server.asked) == first.calls
        with pytest.raises(VerimillError, match="model was 'simulated', now 'other'"):
            run(model="other")
        with pytest.raises(VerimillError, match="job was 'run', now 'verify'"):
            verimill.verify(seeds, out, config=numbers_only(), **server.flags)
        with Run.hold(out), pytest.raises(VerimillError, match="Another verimill process"):
            run()

        assert run().seeds.done == 8 and server.shapes().count("Tag") == 8
    after = rows(out, "rl")
    assert all(row in after for row in before)
    assert [row["answer"] for row in after] == [tables[row["seed_id"]].truth(row["question"]) for row in after]
    assert after[0]["images"][0]["bytes"] == tables[after[0]["seed_id"]].png


def test_a_fault_that_hits_most_calls_leaves_the_seeds_pending(tmp_path):
    seeds, tables = write_seeds(tmp_path, 4)
    honest = Teacher(tables)

    def no_vision(asked):
        return failure(400, "This model takes no images.") if asked.images else honest(asked)

    with Server(no_vision) as server:
        with pytest.raises(VerimillError, match="This model takes no images"):
            verimill.verify(seeds, tmp_path / "out", **server.flags)
        status = verimill.status(tmp_path / "out")
        assert (status.seeds.pending, status.rejected) == (4, {})
        server.teacher = honest
        assert verimill.verify(seeds, tmp_path / "out", **server.flags).accepted == 4


def test_rounds_keep_lineage_and_split_and_a_target_stops_the_spending(tmp_path):
    seeds, tables = write_seeds(tmp_path, 12)
    with Server(Teacher(tables)) as server:
        settings = {"config": numbers_only(), "validation_share": 0.5, "licence": "MIT", **server.flags}
        assert verimill.run(seeds, tmp_path / "target", target=3, **settings).rl == 3
        assert server.shapes().count("Tag") <= 3
        verimill.run(seeds, tmp_path / "rounds", limit=2, rounds=2, **settings)
    found = {row["id"]: row for row in rows(tmp_path / "rounds", "sft")}
    children = [row for row in found.values() if row["round"] == 2]
    assert children and {row["round"] for row in found.values()} == {1, 2}
    for child in children:
        [parent] = map(found.get, child["lineage"])
        assert [child[name] for name in ("seed_id", "split", "licence")] == [parent["seed_id"], parent["split"], "MIT"]


def test_batch_mode_gives_the_rows_of_a_live_run_from_messy_results(tmp_path):
    seeds, tables = write_seeds(tmp_path, 4, evolved=True)
    teacher, rng, out = Teacher(tables), random.Random(0), tmp_path / "out"

    def result(request, status=200):
        body = completion(teacher(Asked(request["body"]))) if status == 200 else {"error": {"message": "Overloaded"}}
        return {"custom_id": request["custom_id"], "response": {"status_code": status, "body": body}, "error": None}

    answered = 0
    for turn in range(5):
        status = verimill.verify(seeds, out, model="simulated", batch=True)
        if not status.requests:
            break
        requests = [json.loads(line) for file in status.requests for line in Path(file).read_text().splitlines()]
        rng.shuffle(requests)
        good = requests if turn else requests[2:]
        file = write_jsonl(tmp_path / "results.jsonl", [*map(result, good), result(requests[0], 500), result(good[0])])
        file.write_text(file.read_text() + '{"custom_id": "cut sho')
        counts = verimill.import_results(out, file, file)
        assert (counts.new, counts.known, counts.failed, counts.unusable) == (len(good), len(good) + 2, 2, 2)
        answered += len(good)
    assert status.seeds.pending == 0 and status.calls == answered == 12
    with Server(teacher) as server:
        run_stages("verify", seeds, tmp_path / "live", **server.flags)
    assert rows(out, "sft") == rows(tmp_path / "live", "sft") != []
    with pytest.raises(VerimillError, match="Nothing to import"):
        verimill.import_results(tmp_path / "live", file)


def test_workers_yield_their_core_to_the_gateway(tmp_path):
    seeds, tables = write_seeds(tmp_path, 1)
    honest, niceness = Teacher(tables), {}

    def watching(asked):
        for process in psutil.process_iter(["name", "nice"]):
            if process.info["name"].startswith("ray::") and psutil.Process() in process.parents():
                niceness[process.info["name"][5:9]] = process.info["nice"]
        return honest(asked)

    with Server(watching) as server:
        verimill.verify(seeds, tmp_path / "out", **server.flags)
    assert psutil.Process().nice() == niceness["Host"] < niceness["solv"]

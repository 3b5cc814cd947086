"""Whatever goes wrong, the run ends with the rows of a calm one. Through real Prefect and Ray."""

import contextlib
import json
import random
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import psutil
import pytest
import ray

import verimill
from tests.runs import rows
from tests.simulated.batch_api import BatchApi
from tests.simulated.server import CUT, DRIBBLE, Server, failure
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds
from verimill import VerimillError
from verimill.teacher import submit

pytestmark = pytest.mark.usefixtures("services")

KEY = "sk-test-fedcba9876543210"


def run(calm, out, server, **settings):
    return verimill.run(calm.seeds, out, config=numbers_only(), **server.flags | settings)


def paid_twice(server):
    paid = Counter(asked.body["seed"] for asked in server.asked)
    return paid.total() - len(paid)


def test_a_quarter_of_the_calls_failing_hung_and_cut_replies_and_a_30_s_outage(calm, tmp_path):
    tries, said = Counter(), []
    outage = threading.Thread(target=lambda: (server.go_down(), threading.Event().wait(30), server.come_up()))
    faults = [
        lambda: failure(429, "slow down", {"Retry-After": "1"}),
        lambda: failure(500, "oops"),
        lambda: failure(503, "overloaded"),
    ]

    def unreliable(asked):
        tries[asked.shape] += 1
        rng = random.Random(tries.total())
        if (asked.shape, tries[asked.shape]) == ("Reviews", 1):
            outage.start()
        if asked.shape in ("Solved", "Candidates") and tries[asked.shape] <= 2:
            return (CUT, DRIBBLE)[tries[asked.shape] - 1]
        return rng.choice(faults)() if tries.total() % 4 == 0 else calm.teacher(asked)

    with Server(unreliable) as server:
        result = run(
            calm, calm.fresh_folder(tmp_path), server, timeout=5, progress=lambda now: said.append(now.activity)
        )
        outage.join()
    assert result.seeds.pending == 0
    assert any(line.startswith("Paused: no reply from") for line in said) and said[-1] == "Working"
    calm.assert_same_rows(tmp_path)


def test_a_killed_worker_and_a_killed_gateway(calm, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)  # after Ray has started, so no process inherits it
    victims, killed = {"Solved": "ray::solve", "DerivedOrLooking": "ray::Host"}, []

    def murderous(asked):
        if title := victims.pop(asked.shape, None):
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if " ".join(process.cmdline()).startswith(title):
                        process.kill()
                        killed.append(title)
        return calm.teacher(asked)

    with Server(murderous, key=KEY) as server:
        assert run(calm, calm.fresh_folder(tmp_path), server, concurrency=2).seeds.pending == 0
    assert killed == ["ray::solve", "ray::Host"] and paid_twice(server) <= 2
    calm.assert_same_rows(tmp_path)
    rays_files = Path(ray._private.worker._global_node.get_session_dir_path()).parent
    [server] = [each for each in psutil.Process().children() if "verimill.flows.local_server" in each.cmdline()]
    prefects_files = Path(server.environ()["PREFECT_HOME"]).parent
    files = [file for folder in (tmp_path, rays_files, prefects_files) for file in folder.rglob("*") if file.is_file()]
    assert any(file.name == "raylet.out" for file in files) and any(file.name == "prefect.db" for file in files)
    assert not [file for file in files if KEY.encode() in file.read_bytes()]


_DRIVER = """
import json, os, sys
import verimill
from verimill.store.run import Run

publish = Run.publish

def publish_or_die(run, add=(), drop=()):
    if sys.argv[2] == "write" and any(shard.table == "outcomes" for shard in add):
        os.kill(os.getpid(), 9)
    publish(run, add, drop)

Run.publish = publish_or_die
verimill.run(**json.loads(sys.argv[1]))
"""


def test_a_driver_killed_at_each_stage_and_a_torn_journal(calm, tmp_path):
    out, last = calm.fresh_folder(tmp_path), {}

    def murderous(asked):
        if asked.shape == last.get("shape"):
            last["driver"].kill()
            return CUT  # or its gateway, which outlives it for a moment, could still store the reply
        return calm.teacher(asked)

    with Server(murderous) as server:
        job = {"seeds": str(calm.seeds), "out": str(out), "config": numbers_only(), "concurrency": 2, **server.flags}
        job["ray_address"] = ray.get_runtime_context().gcs_address
        for shape in ("Tag", "Candidates", "Solved", "DerivedOrLooking", "Ruling", "write"):
            driver = subprocess.Popen([sys.executable, "-c", _DRIVER, json.dumps(job), shape])
            last.update(driver=driver, shape=shape)
            assert driver.wait() == -9
            psutil.wait_procs([each for each in psutil.Process().children(recursive=True) if _is_gateway(each)])
            assert verimill.status(out).seeds.pending == 6
        assert list((out / "sft").iterdir())  # written, but never published

        tail = max((out / "journal").iterdir(), key=lambda segment: segment.stem.partition("-")[2])
        tail.write_bytes(tail.read_bytes()[:-30])
        last.clear()
        before = len(server.asked)
        assert run(calm, out, server).seeds.pending == 0
    assert len([shape for shape in server.shapes()[before:] if shape != "Ready"]) == 1  # the torn reply
    assert verimill.status(out).calls - server.shapes().count("Ready") == calm.calls
    calm.assert_same_rows(out)


def _is_gateway(process):
    with contextlib.suppress(psutil.Error):
        return " ".join(process.cmdline()).startswith("ray::Host")


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", tmp_path], capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_while_calling_and_while_writing(calm, small_disk):
    out, ballast = calm.fresh_folder(small_disk / "out"), small_disk / "ballast"

    def fill():
        with contextlib.suppress(OSError), ballast.open("ab", buffering=0) as file:
            while file.write(bytes(4096)):
                pass

    def filling(asked):
        if asked.shape == "Solved":
            fill()
        return calm.teacher(asked)

    with Server(filling) as server:
        with pytest.raises(VerimillError, match="No space left on device"):
            run(calm, out, server, concurrency=2)
        assert server.shapes().count("Solved") <= 2  # it stops paying for what it cannot keep
        ballast.unlink()

        shutil.rmtree(out / "journal")
        (out / "usage.json").unlink(missing_ok=True)
        shutil.copytree(calm.out / "journal", out / "journal")
        server.teacher = calm.teacher
        with pytest.raises(VerimillError, match=r"Batch 1 failed.*No space left on device"):
            run(calm, out, server, progress=lambda now: now.activity.startswith("Starting") and fill())
        ballast.unlink()
        assert run(calm, out, server).seeds.pending == 0
    calm.assert_same_rows(out)


def test_a_cap_holds_across_workers_and_raising_it_goes_on(calm, tmp_path):
    out, price = calm.fresh_folder(tmp_path), {"input": 10, "output": 50}  # $0.002 a call
    with Server(calm.teacher) as server:
        with pytest.raises(VerimillError, match="A cost cap needs a price"):
            run(calm, out, server, caps={"cost": 1})
        capped = run(calm, out, server, concurrency=1, price=price, caps={"calls": 25})
        assert capped.calls == len(server.asked) == 25 and capped.seeds.pending
        assert "25 of --max-calls 25" in capped.capped and capped.cost == pytest.approx(0.05)
        finished = run(calm, out, server, price=price, caps={"calls": 1000, "cost": 100})
    assert finished.capped is None and paid_twice(server) == 0 and finished.unanswered.calls == 0
    assert f"Cost: ${0.002 * len(server.asked):.4f}" in finished.spending
    calm.assert_same_rows(out)


def test_submitting_to_a_batch_api_goes_round_until_the_run_is_done(calm, tmp_path, monkeypatch):
    monkeypatch.setattr(submit, "FIRST_POLL", 0.01)
    seeds, tables = write_seeds(tmp_path / "seeds", 3, evolved=True)
    with BatchApi(Teacher(tables), max_requests=2) as api:
        result = verimill.verify(seeds, calm.fresh_folder(tmp_path / "out"), submit=True, batch_requests=2, **api.flags)
    assert (result.seeds.pending, result.requests, api.shapes(), len(api.billed)) == (0, [], ["Ready"], 9)
    answers = {row["seed_id"]: row["answer"] for row in rows(tmp_path / "out", "sft")}
    assert answers == {seed["id"]: seed["answer"] for seed in map(json.loads, seeds.read_text().splitlines())}

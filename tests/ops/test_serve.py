"""`verimill serve` as users start it: a schedule fires, takes added seeds once, and is cancelled."""

import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

import verimill
from tests.simulated.server import Server
from tests.simulated.teacher import numbers_only
from verimill.flows.dashboard import cost, verbatim
from verimill.schemas.calls import Usage

VERIMILL = str(Path(sys.executable).with_name("verimill"))
HOSTILE = "```\n![x](http://127.0.0.1:9/pixel.png) <script>alert(1)</script>"


class Served:
    def __init__(self, folder, env, flags):
        self.process = subprocess.Popen(
            [VERIMILL, "serve", "--home", folder / "home", "--port", "0", *flags],
            env=env | {"PREFECT_HOME": str(folder / "prefect")},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().split()[4].removesuffix(".")
        self.password = folder / "home/password"
        self.api = httpx.Client(
            base_url=f"{self.url}/api", auth=tuple(self.password.read_text().split(":")), timeout=120
        )

    def find(self, kind, **filters):
        return self.api.post(f"/{kind}/filter", json=filters).raise_for_status().json()

    def runs(self, state):
        return self.find("flow_runs", flow_runs={"state": {"type": {"any_": [state]}}}, sort="START_TIME_ASC")

    def of(self, kind, run):
        return self.find(kind, flow_runs={"id": {"any_": [run["id"]]}})

    def until(self, found):
        deadline = time.monotonic() + 300
        while not (result := found()):
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.5)
        return result

    def stop(self):
        started = psutil.Process(self.process.pid).children(recursive=True)
        self.process.terminate()  # a background job of a shell ignores SIGINT
        self.process.wait()
        assert not [each for each in psutil.wait_procs(started, timeout=60)[1] if each.status() != "zombie"]


@pytest.fixture
def served(calm, tmp_path, clean_env):
    def teacher(asked):
        reply = calm.teacher(asked)
        return reply | {"reasoning": f"{reply['reasoning']}\n{HOSTILE}"} if asked.shape == "Solved" else reply

    def add_seeds(name, lines):
        """In one step, as a scheduled run may look at any time."""
        (tmp_path / name).write_text("".join(lines).replace('"image": "', f'"image": "{calm.seeds.parent}/'))
        (tmp_path / name).rename(tmp_path / "watched" / name)

    (tmp_path / "watched").mkdir()
    lines = calm.seeds.read_text().splitlines(keepends=True)
    add_seeds("first.jsonl", lines[:2])
    (tmp_path / "config.yaml").write_text(
        yaml.safe_dump(numbers_only() | {"teacher": {"price": {"input": 1, "output": 2}}})
    )
    with Server(teacher) as server:
        flags = ["--watch", tmp_path / "watched", "--out", calm.fresh_folder(tmp_path / "out"), "--every", "10"]
        flags += ["--model", "simulated", "--base-url", server.url, "--config", tmp_path / "config.yaml"]
        served = Served(tmp_path, clean_env, [*flags, "--max-cost", "5"])
        served.teacher, served.add_more = server, lambda: add_seeds("second.jsonl", lines[2:4])
        try:
            yield served
        finally:
            served.stop()


def test_a_schedule_takes_added_seeds_once_and_cancelling_stops_the_spending(served, tmp_path):
    server = served.teacher
    assert httpx.get(f"{served.url}/api/admin/version").status_code == 401
    assert served.password.stat().st_mode & 0o777 == 0o600

    first = served.until(lambda: served.runs("COMPLETED"))[0]
    server.latency = lambda asked: 3600 * (asked.shape == "Solved")
    served.add_more()
    offered = {each["name"]: each for each in served.find("deployments")}
    assert offered.keys() == {"build", "verify", "reverse", "backfill", "calibrate", "train", "smoke", "watch"}
    assert offered["build"]["parameter_openapi_schema"]["required"] == ["seeds", "out"]
    served.until(lambda: sum(task["state_type"] == "COMPLETED" for task in served.of("task_runs", first)) == 6)
    stages = ("tag", "evolve", "solve", "refute", "decide", "write")
    assert {task["name"] for task in served.of("task_runs", first)} == {f"{stage}, batch 1" for stage in stages}
    shown = {each["key"]: each["data"] for each in served.of("artifacts", first)}
    assert shown["progress"] == 100 and "2 of 2 seeds are done" in shown["funnel"] and "Cost: $" in shown["cost"]
    assert HOSTILE in shown["samples"] and shown["samples"].startswith("````\n")

    served.until(lambda: server.shapes().count("Tag") == 4 and server.busy and server.shapes()[-1] == "Solved")
    [second] = served.runs("RUNNING")
    served.api.post(f"/flow_runs/{second['id']}/set_state", json={"state": {"type": "CANCELLING"}}).raise_for_status()
    served.until(lambda: second["id"] in [run["id"] for run in served.runs("CANCELLED")])
    served.until(
        lambda: not served.find("deployments", deployments={"name": {"any_": ["watch"]}})[0]["schedules"][0]["active"]
    )
    served.until(lambda: {task["state_type"] for task in served.of("task_runs", second)} <= {"COMPLETED", "CRASHED"})
    assert not served.runs("SCHEDULED") and server.shapes().count("Tag") == 4
    assert dict(verimill.status(tmp_path / "out").seeds) == {"total": 4, "done": 2, "invalid": 0, "pending": 2}


def test_names_and_text_stay_text_in_an_artifact(calm):
    assert verbatim("a ```` b") == "`````\na ```` b\n`````"
    status = verimill.status(calm.out).model_copy(update={"usage": {"a|<b>\n![c](d)": {"judge": Usage(calls=1)}}})
    assert r"| a\|\<b\> \!\[c\]\(d\) | judge | 1 |" in cost(status)

"""The command as users run it, starting Prefect and Ray by itself."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests.runs import rows, run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds

VERIMILL = str(Path(sys.executable).with_name("verimill"))
KEY = "sk-test-0123456789abcdef"
CONCURRENCY = 2


class Job:
    def __init__(self, folder, env):
        self.seeds, tables = write_seeds(folder / "seeds", 12)
        self.teacher = Teacher(tables, misread=0.2, refuter_slip=0.2)
        self.server = Server(self._answer, key=KEY)
        self.out, self.config = folder / "out", folder / "config.yaml"
        self.config.write_text(json.dumps(numbers_only()))
        self.mark = uuid.uuid4().hex  # inherited by every process that the command starts, orphans too
        self.env = env | {"OPENAI_API_KEY": KEY, "TEST_MARK": self.mark}
        self.stop_at, self.reached = None, threading.Event()

    def _answer(self, asked):
        if self.stop_at and self.server.shapes().count(self.stop_at[0]) >= self.stop_at[1]:
            self.reached.set()
        return self.teacher(asked)

    def start(self, *wrapper, **popen):
        flags = ["--model", "simulated", "--base-url", self.server.url, "--concurrency", str(CONCURRENCY)]
        command = [*wrapper, VERIMILL, "run", self.seeds, "--out", self.out, "--config", self.config, *flags]
        return subprocess.Popen(command, env=self.env, text=True, start_new_session=True, **popen)

    def run_until(self, shape, count):
        self.stop_at = (shape, count)
        self.reached.clear()
        process = self.start()
        while not self.reached.wait(0.2):
            assert process.poll() is None
        return process

    def processes(self):
        return [
            each
            for each in psutil.process_iter(["environ"])
            if (each.info["environ"] or {}).get("TEST_MARK") == self.mark
        ]

    def kill_all(self):
        while processes := self.processes():
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture
def job(tmp_path, clean_env):
    job = Job(tmp_path, clean_env | {"SPT_NOENV": "1"})  # keeps Ray's process titles from overwriting the mark
    with job.server:
        yield job
    job.kill_all()


def test_ctrl_c_then_kill_9_then_the_same_command_finishes(job, tmp_path, monkeypatch):
    interrupted = job.run_until("Solved", 3)
    assert len(job.processes()) > 3
    os.killpg(interrupted.pid, signal.SIGINT)
    assert interrupted.wait() == 130 and job.processes() == []

    killed = job.run_until("DerivedOrLooking", 17)
    job.kill_all()
    killed.wait()

    traced = shutil.which("strace")
    trace = tmp_path / "strace.log"
    wrapper = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=bind,connect", "-o", trace] if traced else []
    finished = job.start(*wrapper, stdout=subprocess.PIPE)
    assert "12 total, 12 done" in finished.communicate()[0] and finished.returncode == 0
    assert job.processes() == []
    if traced:
        addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
        assert "127.0.0.1" in addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}

    paid = Counter(asked.body["seed"] for asked in job.server.asked)
    assert paid.total() - len(paid) <= 2 * CONCURRENCY
    assert not any(KEY.encode() in file.read_bytes() for file in job.out.rglob("*") if file.is_file())

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run_stages("run", job.seeds, tmp_path / "calm", numbers_only(), **job.server.flags)
    for table in ("sft", "rl", "traces"):
        assert rows(job.out, table) == rows(tmp_path / "calm", table) != []

    status = json.loads(subprocess.check_output([VERIMILL, "status", job.out, "--json"]))
    assert status["seeds"] == {"total": 12, "done": 12, "invalid": 0, "pending": 0}
    assert status["accepted"] == len(rows(job.out, "sft"))


def test_a_wrong_key_fails_with_the_servers_message_before_ray_is_imported(job):
    job.env |= {"OPENAI_API_KEY": "sk-wrong-key", "PYTHONPROFILEIMPORTTIME": "1"}
    process = job.start(stderr=subprocess.PIPE)
    said = process.communicate()[1]
    assert process.returncode == 1 and "Incorrect API key provided" in said
    assert "sk-wrong-key" not in said and "Traceback" not in said
    assert re.search(r"\| +openai\n", said) and not re.search(r"\| +(ray|prefect)\n", said)


def test_help_imports_nothing_heavy(clean_env):
    env = clean_env | {"PYTHONPROFILEIMPORTTIME": "1"}
    shown = subprocess.run([VERIMILL, "run", "--help"], env=env, capture_output=True, text=True, check=True)
    assert "--base-url" in shown.stdout
    assert not re.search(r"\| +(numpy|duckdb|pyarrow|openai)\n", shown.stderr)

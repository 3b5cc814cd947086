import json
import shutil

import pytest
from typer.testing import CliRunner

from tests.report.hostile import MARKUP, Hostile
from tests.report.talkative import talkative
from tests.runs import run_stages, write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import numbers_only
from tests.simulated.world import write_seeds
from verimill.cli.main import app


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A run through the real stages, with accepted, rejected and contested samples, and markup in all its text."""
    folder = tmp_path_factory.mktemp("report")
    seeds, tables = write_seeds(folder / "seeds", 5)
    lines = [json.loads(line) for line in seeds.read_text().splitlines()]
    lines = [line | {"id": f"{line['id']}{MARKUP}", "question": f"{line['question']} {MARKUP}"} for line in lines]
    write_jsonl(
        seeds, [*lines, {"id": "lost", "image": "absent.png", "question": "Where?"}, {"id": "bare", "question": "1+1?"}]
    )
    config = numbers_only() | {"teacher": {"price": {"input": 1, "output": 4}}}
    with Server(talkative(Hostile(tables))) as server:
        run_stages("run", seeds, folder / "run", config, **server.flags)
    return folder / "run"


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@pytest.fixture
def command():
    def invoke(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke

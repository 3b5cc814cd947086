"""`--model vllm:NAME`, with a stand-in for the `vllm` command that serves the simulated teacher."""

import sys
import time
from pathlib import Path

import psutil
import pytest

import verimill
from tests.runs import rows
from tests.simulated.teacher import numbers_only
from verimill import VerimillError

pytestmark = pytest.mark.usefixtures("services")

_PROGRAM = """#!{python}
import argparse, os, sys, time
from pathlib import Path
sys.path.insert(0, "{root}")
from aiohttp import web
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher
from tests.simulated.world import draw_table

parser = argparse.ArgumentParser()
for name in ("command", "model", "--served-model-name", "--host", "--port", "--tensor-parallel-size"):
    parser.add_argument(name)
parser.add_argument("--enable-prompt-tokens-details", action="store_true")
given = parser.parse_args()
if (given.command, given.model) != ("serve", "org/model"):
    sys.exit(f"OSError: {{given.model}} is not a valid model identifier")

class Vllm(Server):
    def routes(self):
        return [*super().routes(), web.get("/health", lambda _: web.Response())]

teacher = Teacher({{number: draw_table(number) for number in range(6)}})

def answer(asked):
    with Path("{notes}", str(os.getpid())).open("a") as notes:
        print(asked.shape, file=notes)
    try:
        if asked.shape == "Solved":
            Path("{notes}").with_name("died").touch(exist_ok=False)
            os._exit(1)
    except FileExistsError:
        pass
    return teacher(asked)

server = Vllm(answer, key=os.environ["VLLM_API_KEY"], models=[given.served_model_name])
server.host, server.port = given.host, int(given.port)
with server:
    time.sleep(3600)
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "notes").mkdir()
    path = tmp_path / "vllm"
    path.write_text(_PROGRAM.format(python=sys.executable, root=Path(__file__).parents[2], notes=tmp_path / "notes"))
    path.chmod(0o755)
    return str(path)


def test_a_replica_is_started_restarted_when_its_engine_dies_and_stopped(calm, tmp_path, program):
    out = calm.fresh_folder(tmp_path / "out")
    vllm = {"gpus": 0, "program": program}
    result = verimill.run(calm.seeds, out, config=numbers_only(), model="vllm:org/model", vllm=vllm, limit=2)
    assert result.seeds.done == 2 and result.cost == 0 and rows(out, "rl")
    engines = [int(file.name) for file in (tmp_path / "notes").iterdir()]
    assert len(engines) == 2
    deadline = time.monotonic() + 120
    while any(psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie" for pid in engines):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_what_keeps_vllm_from_starting_is_named(calm, tmp_path, program):
    with pytest.raises(VerimillError, match="org/typo is not a valid model identifier"):
        verimill.run(calm.seeds, tmp_path / "out", model="vllm:org/typo", vllm={"gpus": 0, "program": program}, limit=1)
    with pytest.raises(VerimillError, match=r"needs 1000 GPU\(s\) on one node"):
        verimill.run(calm.seeds, tmp_path / "out", model="vllm:org/model", vllm={"gpus": 1000}, limit=1)

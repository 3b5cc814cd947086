"""Runs that release 0.1.0 wrote, in format 1, with the simulated teacher. The archive is never made anew.

Between them the three runs hold a reply to every prompt of the authored style, so a change of wording, schema or key
that would make users pay again fails here.
"""

import tarfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import verimill
from tests.runs import rows
from tests.simulated.server import Server, failure

# Seeds, accepted samples and calls, as 0.1.0 reported them.
RUNS = {"run": (3, 4, 54), "verify": (3, 3, 12), "reverse": (2, 2, 8)}


@pytest.fixture(params=RUNS)
def out(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("released-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / request.param


def labels(out):
    names = ("id", "question", "answer", "reasoning", "backward_question", "backward_answer")
    return [[row[name] for name in names] for row in rows(out, "sft")]


def test_it_opens_whole(out, tmp_path):
    seeds, accepted, calls = RUNS[out.name]
    status = verimill.status(out)
    assert (status.job, status.seeds.done, status.seeds.pending) == (out.name, seeds, 0)
    assert (status.accepted, status.rl, status.calls) == (accepted, accepted, calls)
    counts = "select (select count(*) from sft) as accepted, (select count(*) from calls) as calls"
    assert verimill.query(out, counts) == [{"accepted": accepted, "calls": calls}]

    verimill.write_export(out, format="verl", out=tmp_path / "export", only="rl")
    exported = [row for file in (tmp_path / "export").rglob("*.parquet") for row in pq.read_table(file).to_pylist()]
    assert len(exported) == accepted
    assert all(bool(row.get("images")) == (out.name != "reverse") for row in exported)


@pytest.mark.usefixtures("services")
def test_a_backfill_from_the_first_stage_makes_no_call(out):
    before = labels(out)
    with Server(lambda asked: {"ready": True} if asked.shape == "Ready" else failure(400, "paid again")) as server:
        done = verimill.backfill(out, stage="tag", base_url=server.url)
    assert set(server.shapes()) <= {"Ready"}  # the check that a moved server answers
    assert done.replaced is not None and labels(out) == before

import hashlib
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import verimill
from tests.runs import rows
from tests.simulated.server import Server, failure
from tests.simulated.teacher import Teacher, numbers_only
from verimill import VerimillError
from verimill.cli.main import app
from verimill.schemas.manifest import TABLES
from verimill.store.folder import Folder
from verimill.store.marks import Mark, Marks, marked_wrong
from verimill.store.run import Run
from verimill.store.shards import write_shard

pytestmark = pytest.mark.usefixtures("services")


class Models:
    """`simulated` errs as in the calm run. `other` does what the test says."""

    def __init__(self, calm):
        self.first, self.other = calm.teacher, Teacher(calm.teacher.tables)

    def __call__(self, asked):
        return (self.other if asked.body["model"] == "other" else self.first)(asked)


@pytest.fixture(scope="module")
def built(services, calm, tmp_path_factory):
    out = calm.fresh_folder(tmp_path_factory.mktemp("built"))
    with Server(Models(calm)) as server:
        verimill.run(calm.seeds, out, config=numbers_only(), limit=4, rounds=2, concurrency=1, **server.flags)
        yield out, server


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "out")


@pytest.fixture
def server(built, calm):
    built[1].asked.clear()
    built[1].teacher = Models(calm)
    return built[1]


def tables(out, names=("sft", "rl", "traces")):
    found = {name: rows(out, name) for name in names}
    assert {name: len(found[name]) for name in names} == {name: Run.open(out).manifest.rows(name) for name in names}
    return found


def files(out):
    return {path: path.read_bytes() for table in TABLES for path in out.glob(f"{table}/*")}


def test_another_model_redoes_only_the_chosen_images_and_can_be_undone(out, server, calm):
    before, kept = tables(out), files(out)
    lost = next(row for row in before["traces"] if row["stage"] == "decide")
    choice = {"reasons": [lost["reason"]], "where": f"seed_id = '{lost['seed_id']}'", "model": "other"}

    estimate = verimill.estimate_backfill(out, **choice, price={"input": 10, "output": 50})
    assert (estimate.groups, server.asked, files(out)) == (1, [], kept)
    assert estimate.cost == pytest.approx(estimate.calls * 0.002)

    capped = verimill.backfill(out, **choice, caps={"calls": verimill.status(out).calls + 4})
    assert capped.capped and capped.replaced is None and files(out) == kept

    def unchanged_so_far(_):
        assert files(out) == kept

    result = verimill.backfill(out, **choice, progress=unchanged_so_far)
    paid = [shape for shape in server.shapes() if shape != "Ready"]
    assert set(paid) == {"Solved", "DerivedOrLooking"} and len(paid) <= estimate.calls <= 3 * len(paid)
    after = tables(out)
    assert lost["id"] in {row["id"] for row in after["sft"]} and result.sft > result.sft_before
    for name in before:
        others = [[row for row in each[name] if row["seed_id"] != lost["seed_id"]] for each in (before, after)]
        assert others[0] == others[1] != []
    assert [row["question"] for row in after["traces"]] == [row["question"] for row in before["traces"]]
    assert result.seeds.pending == 0
    assert verimill.run(calm.seeds, out, config=numbers_only(), limit=4, **server.flags).sft == result.sft

    undone = verimill.restore(out)
    assert undone.version == result.replaced and files(out) == kept
    verimill.restore(out, undone.replaced)
    assert tables(out) == after


def test_new_thresholds_cost_nothing_and_become_the_runs(out, server, calm, tmp_path):
    before, config = tables(out), tmp_path / "stricter.yaml"
    config.write_text("verify: {revisions: 0}")
    command = ["backfill", str(out), "--config", str(config), "--from", "decide"]
    assert "No new call is needed" in CliRunner().invoke(app, [*command, "--dry-run"]).output
    finished = CliRunner().invoke(app, command)
    assert finished.exit_code == 0 and "--restore --version" in finished.output and server.asked == []
    assert 0 < len(tables(out)["sft"]) < len(before["sft"])
    with pytest.raises(VerimillError, match="revisions was 0, now 1"):
        verimill.run(calm.seeds, out, config=numbers_only(), limit=4, **server.flags)
    assert "is back" in CliRunner().invoke(app, ["backfill", str(out), "--restore"]).output
    assert tables(out) == before


def test_from_the_first_stage_with_nothing_changed_the_journal_gives_the_same_rows(out, server):
    before = tables(out)
    assert verimill.estimate_backfill(out, stage="tag").calls == 0
    assert verimill.backfill(out, stage="tag").seeds.pending == 0
    assert tables(out) == before and server.asked == []


def test_a_parent_that_falls_takes_its_later_rounds_and_pass_rates_along(out, server):
    before = tables(out)
    [parent] = next(row["lineage"] for row in before["sft"] if row["round"] == 2)
    fallen = next(row for row in before["sft"] if row["id"] == parent)
    marked = next(row["id"] for row in before["sft"] if row["seed_id"] != fallen["seed_id"])
    Marks(Folder(out)).add(Mark(id=marked, verdict="wrong"))
    with Run.hold(out) as run:
        asked = {
            row["id"]: hashlib.md5((row["question"] + row["checker"]).encode()).hexdigest() for row in before["rl"]
        }
        rates = [{"id": name, "asked": each} for name, each in asked.items()]
        run.publish(write_shard(run.folder, "pass_rates", rates, run.manifest.version))

    honest = server.teacher.other
    server.teacher.other = lambda asked: (replace(honest, slip=1) if fallen["question"] in asked.question else honest)(
        asked
    )
    result = verimill.backfill(out, model="other", where=f"id in ('{parent}', '{marked}')")
    after = tables(out, ("sft", "rl", "traces", "pass_rates"))
    accepted = {row["id"] for row in after["sft"]}
    assert parent not in accepted and result.seeds.pending == 0
    assert all(accepted.issuperset(row["lineage"]) for row in after["traces"])
    standing = {row["id"] for row in before["traces"] if accepted.issuperset(row["lineage"])}
    assert {row["id"] for row in after["traces"]} == standing
    assert {row["id"] for row in after["pass_rates"]} == asked.keys() & {row["id"] for row in after["rl"]}
    assert marked in accepted and marked_wrong(Run.open(out)) == {marked}


def test_a_fault_or_a_crash_in_the_swap_leaves_the_old_result(out, server, monkeypatch):
    kept = files(out)
    server.teacher.other = lambda asked: failure(401, "Key revoked") if asked.images else {"ready": True}
    with pytest.raises(VerimillError, match="Key revoked"):
        verimill.backfill(out, model="other", where="seed_id = 'seed-0'")
    assert files(out) == kept

    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(Run, "install", lambda *_: 1 / 0)
        crashing.setattr(Run, "_sweep", lambda _: None)
        verimill.backfill(out, where="seed_id = 'seed-0'")
    assert files(out) != kept and verimill.status(out).seeds.pending == 0
    with Run.hold(out):
        assert files(out) == kept and not list(out.glob("draft/*/*"))


@pytest.mark.parametrize(
    ("choice", "groups"),
    [
        ({"sources": ["seeds.jsonl"], "routes": ["table"], "since": "2001-02-03"}, 4),
        ({"sources": ["*.jsonl"], "until": "2999-01-01T00:00+02:00", "where": "seed_id < 'seed-2' and accepted"}, 2),
    ],
)
def test_choices_combine(built, choice, groups):
    assert verimill.estimate_backfill(built[0], **choice).groups == groups


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"routes": ["chart"]}, "No finished row matches"),
        ({"sources": ["eeds.jsonl"]}, "No finished row matches"),
        ({"until": "2001-02-03"}, "No finished row matches"),
        ({"since": "last week"}, "since: "),
        ({"where": "no_such_column"}, "Cannot choose the rows.*no_such_column"),
        ({"where": "true; select 1"}, "Cannot choose the rows"),
        ({"stage": "write"}, "--from must be one of tag, evolve"),
        ({"config": {"evolve": {"candidates": 5}}}, "evolve.candidates changes the stage evolve"),
        ({"stage": "decide", "config": {"roles": {"solver2": {"model": "other"}}}}, "--from solve"),
        ({"stage": "tag", "validation_share": 0.5}, "cannot change validation_share"),
    ],
)
def test_what_cannot_be_done_is_refused(built, options, message):
    with pytest.raises(VerimillError, match=message):
        verimill.backfill(built[0], **options)


def test_there_is_nothing_to_restore_before_a_backfill(built):
    with pytest.raises(VerimillError, match="no earlier result"):
        verimill.restore(built[0])


def test_a_new_model_needs_no_answer_from_the_old_ones_server(out, server, calm):
    with Server(Models(calm)) as moved:
        result = verimill.backfill(out, model="other", base_url=moved.url, where="seed_id = 'seed-0'")
    assert result.replaced is not None and "Ready" in moved.shapes() and server.asked == []

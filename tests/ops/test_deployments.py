"""The deployments' flows, called as Prefect's runner calls them."""

import shutil

import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate

import verimill
from tests.runs import rows, run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, nonsense
from tests.simulated.world import write_seeds
from verimill.flows import deployments, serve

pytestmark = pytest.mark.usefixtures("services")


def test_smoke_fails_on_a_teacher_that_gets_nothing_accepted():
    with Server(nonsense) as server:
        state = deployments.smoke(teacher=server.flags, return_state=True)
    assert state.is_failed() and "No row was accepted" in state.message and "Tag" in server.shapes()


def test_a_capped_job_says_so(calm, tmp_path):
    with Server(calm.teacher) as server:
        state = deployments.build(
            str(calm.seeds), str(tmp_path), teacher=server.flags, caps={"calls": 3}, return_state=True
        )
    assert state.name == "Capped" and "3 of --max-calls 3" in state.message and len(server.asked) == 3


def test_a_backfill_of_given_questions_with_its_dry_run(calm, tmp_path):
    seeds, tables = write_seeds(tmp_path / "seeds", 2, evolved=True)
    out = calm.fresh_folder(tmp_path / "out")
    with Server(Teacher(tables, slip=1)) as server:
        run_stages("verify", seeds, out, **server.flags)
        assert not rows(out, "sft")
        server.teacher, other = Teacher(tables), {"teacher": server.flags | {"model": "other"}, "return_state": True}
        assert "Nothing was changed" in deployments.redo(str(out), dry_run=True, **other).message
        assert deployments.redo(str(out), {"where": "not accepted"}, **other).name == "Completed"
    assert verimill.status(out).audit == {"confirmed": 2}


def test_the_place_of_a_scheduled_turn_that_crashed_is_freed():
    serve._free_watch()  # there is none yet
    watch = deployments.build.to_deployment("watch", concurrency_limit=1).apply()
    with get_client(sync_client=True) as client:
        name = client.read_deployment(watch).global_concurrency_limit.name
        client.update_global_concurrency_limit(name, GlobalConcurrencyLimitUpdate(active_slots=1))
        serve._free_watch()
        assert client.read_deployment(watch).global_concurrency_limit.active_slots == 0


def test_calibration_rates_the_rows(calm, tmp_path):
    out = shutil.copytree(calm.out, tmp_path / "out")
    with Server(lambda _: "I do not know.") as server:
        deployments.calibrate(str(out), "other", server.url, rollouts=2)
    assert [rate["passes"] for rate in rows(out, "pass_rates")] == [0] * len(rows(out, "rl")) != []

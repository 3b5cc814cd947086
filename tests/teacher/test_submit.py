import pytest

from tests.simulated.batch_api import BatchApi
from tests.simulated.server import failure
from tests.teacher.asking import answered, ask_all, echo, numbered
from verimill import VerimillError
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import read_totals
from verimill.teacher import submit
from verimill.teacher.batch import clear_requests
from verimill.teacher.preflight import preflight


class Crash(BaseException):
    pass


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(submit, "FIRST_POLL", 0.001)


def turn(path, api, count, **options):
    """As a job goes round. Returns how many requests the journal could answer."""
    folder = Folder(path)
    submit.collect(folder, lambda _: None)
    clear_requests(folder)
    replies, _ = ask_all(path, api, numbered(count), batch=True, **options)
    submit.submit(folder)
    return answered(replies)


def paid_once(api, count):
    return len(api.billed) == len({request["custom_id"] for request in api.billed}) == count


@pytest.mark.parametrize("limit", [{"batch_requests": 4}, {"batch_megabytes": 0.003}])
def test_files_keep_to_the_limits_and_are_tidied_away(tmp_path, limit):
    with BatchApi(echo, max_requests=4, max_bytes=3000) as api:
        assert [turn(tmp_path, api, 10, price={"input": 1, "output": 1}, **limit) for _ in range(2)] == [0, 10]
    assert paid_once(api, 10) and len(api.batches) == 3 and not api.files
    assert read_totals(Folder(tmp_path)).overall().cost == pytest.approx(10 * 120e-6)


@pytest.mark.parametrize("step", range(1, 17))
def test_a_crash_at_any_write_submits_nothing_twice(tmp_path, monkeypatch, step):
    left = [step]

    def crashing(method):
        def counted(*arguments, **options):
            left[0] -= 1
            if left[0] == 0:
                raise Crash
            return method(*arguments, **options)

        return counted

    with BatchApi(echo) as api:
        ask_all(tmp_path, api, numbered(6), batch=True, batch_requests=2)
        monkeypatch.setattr(Folder, "delete", crashing(Folder.delete))
        monkeypatch.setattr(submit, "_record", crashing(submit._record))
        monkeypatch.setattr(submit, "import_results", crashing(submit.import_results))
        try:
            submit.submit(Folder(tmp_path))
            submit.collect(Folder(tmp_path), lambda _: None)
        except Crash:
            pass
        left[0] = -1
        turn(tmp_path, api, 6, batch_requests=2)
        assert turn(tmp_path, api, 6) == 6
    assert paid_once(api, 6) and len(api.batches) == 3
    assert read_totals(Folder(tmp_path)).overall().calls == 6


@pytest.mark.parametrize("created", [True, False])
def test_a_lost_reply_to_the_creation_is_not_retried_blindly(tmp_path, created):
    def lossy(create):
        api.on_create = lambda create: create()
        if created:
            create()
        return failure(502, "bad gateway")

    with BatchApi(echo) as api:
        api.on_create = lossy
        assert [turn(tmp_path, api, 8, batch_requests=2) for _ in range(3)] == [0, 8 if created else 6, 8]
    assert paid_once(api, 8) and len(api.batches) == 4


def test_only_what_an_expired_or_cancelled_batch_left_is_sent_again(tmp_path):
    with BatchApi(echo) as api:
        turn(tmp_path, api, 6)
        submit.cancel(Folder(tmp_path))
        api.expire_after = 3
        assert [turn(tmp_path, api, 6) for _ in range(3)] == [1, 4, 6]
    assert paid_once(api, 6)


def test_submitted_files_count_against_the_caps(tmp_path):
    with BatchApi(echo) as api:
        for _ in range(30):
            turn(tmp_path, api, 100, caps={"tokens": 6000}, max_tokens=500)
            waiting = sum(len(data.splitlines()) for data in api.files.values())
            assert len(api.billed) * 120 + waiting * (100 + 500) <= 6000
    assert not waiting and len(api.billed) > 35


def test_a_refusal_is_passed_on_in_the_providers_words(tmp_path):
    with BatchApi(echo, max_requests=2) as api:
        turn(tmp_path, api, 3)
        assert "Too many requests." in submit.collect(Folder(tmp_path), lambda _: None).first_problem
        api.on_create = lambda _: failure(400, "Billing hard limit has been reached")
        with pytest.raises(VerimillError, match="Billing hard limit"):
            turn(tmp_path, api, 3)


def test_batch_files_leave_out_what_the_model_refused_in_the_preflight(tmp_path):
    def reasoning_model(asked):
        return failure(400, "Unsupported value: 'temperature'") if "temperature" in asked.body else echo(asked)

    with BatchApi(reasoning_model) as api:
        preflight(Folder(tmp_path), [Endpoint(**api.flags)], batch=True)
        assert [turn(tmp_path, api, 2) for _ in range(2)] == [0, 2]

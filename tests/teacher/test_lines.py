"""Pacing, replicas, and telling an outage from one bad call."""

import asyncio
import time
from collections import defaultdict
from dataclasses import replace
from email.utils import formatdate

import pytest

from tests.simulated.server import DRIBBLE, Server, completion, failure
from tests.teacher.asking import Echo, answered, ask_all, echo, numbered
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.teacher import gateway, line
from verimill.teacher.base import BadReply, Halt, Pending
from verimill.teacher.limiter import Limiter
from verimill.teacher.preflight import preflight


@pytest.mark.parametrize("rate", [{"requests_a_minute": 3000}, {"tokens_a_minute": 3000 * 20_000}])
def test_calls_are_spaced_to_the_rate(rate):
    async def main():
        limiter, begun, starts = Limiter(8, **rate), time.monotonic(), []

        async def call():
            async with limiter.slot(0):
                starts.append(time.monotonic() - begun)
                await asyncio.sleep(0.001)
                limiter.succeeded(20_000)  # five times its first guess

        await asyncio.gather(*(call() for _ in range(60)))
        return starts

    assert all(start >= (number - 12) / 50 for number, start in enumerate(asyncio.run(main())))


def test_the_rates_in_the_settings_reach_the_limiter(tmp_path):
    for name, rate in (("requests_per_minute", 600), ("tokens_per_minute", 600 * 120)):
        arrivals = []
        with Server(lambda asked, seen=arrivals: seen.append(time.monotonic()) or echo(asked)) as server:
            begun = time.monotonic()
            ask_all(tmp_path / name, server, numbered(12), **{name: rate})
        assert arrivals[-1] - begun > 1


def test_scattered_429s_leave_the_limiter_wide_open():
    async def main():
        limiter = Limiter(64)
        for _ in range(20):  # the first wave's refusals all come before its replies
            limiter.failed(1)
        for number in range(500):
            limiter.failed(1) if number % 4 == 0 and number > 44 else limiter.succeeded(100)
        entered = []

        async def call():
            async with limiter.slot(0):
                entered.append(True)
                await asyncio.Event().wait()

        calls = [asyncio.create_task(call()) for _ in range(100)]
        await asyncio.sleep(0)
        return len(entered), calls

    assert asyncio.run(main())[0] == 64


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_obeyed(tmp_path, header):
    arrivals = []

    def busy_once(asked):
        arrivals.append(time.monotonic())
        return echo(asked) if arrivals[1:] else failure(429, "slow down", {"Retry-After": header()})

    with Server(busy_once) as server:
        ask_all(tmp_path, server, numbered(1))
    assert arrivals[1] - arrivals[0] > 0.95


def test_an_image_stays_with_one_replica_and_moves_only_when_that_is_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(line, "_REST", 600)

    def homes(turn, servers):
        requests = [replace(each, branch=f"{turn}{branch}") for each in numbered(30) for branch in "abc"]
        replies, halt = ask_all(tmp_path, one, requests, replicas=[two.url, three.url])
        assert halt is None and answered(replies) == 90
        found = defaultdict(set)
        for server in servers:
            while server.asked:
                found[server.asked.pop().text].add(server)
        assert {len(each) for each in found.values()} == {1}
        return {group: server for group, (server,) in found.items()}

    with Server(echo) as one, Server(echo) as two, Server(echo) as three:
        before = homes(1, (one, two, three))
        assert set(before.values()) == {one, two, three}
        one.go_down()
        preflight(Folder(tmp_path), [Endpoint(**one.flags, replicas=[two.url])])
        two.asked.clear()
        after = homes(2, (two, three))
        assert all(after[group] is server for group, server in before.items() if server is not one)
        two.models = ()
        with pytest.raises(Halt, match="does not exist"):
            preflight(Folder(tmp_path), [Endpoint(**three.flags, replicas=[two.url])])


def test_a_replica_that_comes_back_is_used_again(tmp_path, monkeypatch):
    monkeypatch.setattr(line, "_REST", 0.05)

    async def main():
        door = gateway.Gateway(Folder(tmp_path), {"solver1": Endpoint(**one.flags, replicas=[two.url])})
        requests = iter(numbered(5000))
        while not door.pulse().lost_replicas:
            await door.ask(next(requests))
        assert door.pulse().lost_replicas == (two.url,)
        two.come_up()
        while door.pulse().lost_replicas:
            await door.ask(next(requests))
        await door.close()

    with Server(echo) as one, Server(echo) as two:
        two.go_down()
        asyncio.run(main())
    assert two.asked


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(gateway.random, "uniform", lambda *_: 0.0001)


@pytest.mark.usefixtures("no_backoff")
def test_one_row_that_always_fails_is_left_pending_and_is_no_outage(tmp_path):
    with Server(lambda asked: failure(500, "bad image") if asked.text == "0" else echo(asked)) as server:
        (first, *others), halt = ask_all(tmp_path, server, numbered(6))
    assert isinstance(first, Pending) and "bad image" in str(first)
    assert halt is None and answered(others) == 5


@pytest.mark.usefixtures("no_backoff")
def test_an_outage_is_sat_out_even_by_the_last_call(tmp_path):
    with Server(lambda asked: failure(503, "loading") if len(server.asked) < 14 else echo(asked)) as server:
        replies, halt = ask_all(tmp_path, server, numbered(1))
    assert halt is None and answered(replies) == 1


def test_a_reply_that_dribbles_for_ever_times_out(tmp_path):
    with Server(lambda asked: echo(asked) if server.asked[1:] else DRIBBLE) as server:
        assert answered(ask_all(tmp_path, server, numbered(1), timeout=2)[0]) == 1


def test_a_truncated_reply_is_asked_again_once_there_is_more_room(tmp_path):
    def wordy(asked):
        return completion("{", finish="length") if asked.text == "0" and asked.body["max_tokens"] < 50 else echo(asked)

    with Server(wordy) as server:
        firsts = [ask_all(tmp_path, server, numbered(8), max_tokens=limit)[0][0] for limit in (10, 10, 99, 10)]
    assert list(map(type, firsts)) == [BadReply, BadReply, Echo, Echo] and len(server.asked) == 9


def test_a_student_that_always_rambles_is_wrong_and_no_fault(tmp_path):
    with Server(lambda _: completion("and", finish="length")) as server:
        for _ in range(2):
            replies, halt = ask_all(tmp_path, server, numbered(40, role="student"))
            assert halt is None and all(isinstance(reply, BadReply) for reply in replies)
    assert len(server.asked) == 40

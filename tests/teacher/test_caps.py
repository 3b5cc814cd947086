import asyncio
import random

import pytest
from aiohttp import web

from tests.simulated.server import CUT, Server, completion, failure
from tests.teacher.asking import answered, ask_all, echo, numbered
from verimill import VerimillError
from verimill.config import load_settings
from verimill.schemas.calls import Usage
from verimill.schemas.settings import Caps, Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import read_totals
from verimill.teacher.budget import check_prices
from verimill.teacher.gateway import Gateway
from verimill.teacher.preflight import preflight
from verimill.teacher.prices import cost_of

PRICE = {"input": 100, "output": 400}


class Meter:
    """Bills as a provider would, whether or not the reply arrives."""

    def __init__(self, seed, lose=0):
        self.rng, self.lose = random.Random(seed), lose
        self.calls = self.tokens = self.cost = 0

    def __call__(self, asked):
        if self.rng.random() < self.lose:
            return failure(429, "slow down", {"retry-after-ms": "1"})
        prompt, written = self.rng.randint(20, 200), self.rng.randint(1, asked.body["max_tokens"])
        self.calls, self.tokens = self.calls + 1, self.tokens + prompt + written
        self.cost += (prompt * PRICE["input"] + written * PRICE["output"]) / 1e6
        usage = {"prompt_tokens": prompt, "completion_tokens": written}
        return CUT if self.rng.random() < self.lose else completion(echo(asked)) | {"usage": usage}


@pytest.mark.parametrize("lose", [0, 0.15])
@pytest.mark.parametrize(("name", "step"), [("calls", 7), ("tokens", 5000), ("cost", 1.5)])
def test_the_bill_stays_within_each_cap_and_a_higher_one_goes_on(tmp_path, name, step, lose):
    meter, got = Meter(name, lose), []
    endpoint = {"max_tokens": 500, "price": PRICE, "concurrency": 16}
    with Server(meter, latency=lambda asked: asked.rng.random() / 100) as server:
        for cap in (step, step, 2 * step, 3 * step):
            replies, halt = ask_all(tmp_path, server, numbered(80), caps={name: cap}, **endpoint)
            assert f"--max-{name}" in halt and getattr(meter, name) <= cap
            got.append(answered(replies))
        assert 0 < got[0] == got[1] < got[2] < got[3]
        if not lose:
            assert getattr(meter, name) > 2.5 * step  # the cap is used, and not only kept
            assert getattr(read_totals(Folder(tmp_path)).overall(), name) == pytest.approx(getattr(meter, name))
        assert answered(ask_all(tmp_path, server, numbered(80), **endpoint)[0]) == 80


def test_calls_in_flight_at_a_crash_still_count(tmp_path):
    async def crash(server):
        gateway = Gateway(Folder(tmp_path), {"solver1": Endpoint(**server.flags)}, caps=Caps(calls=5))
        asking = asyncio.gather(*map(gateway.ask, numbered(4)), return_exceptions=True)
        while len(server.asked) < 4:
            await asyncio.sleep(0.01)
        assert read_totals(Folder(tmp_path)).unanswered.calls == 4  # all that a kill would leave
        await gateway.close()
        await asking

    with Server(echo, latency=lambda _: 600) as server:
        asyncio.run(crash(server))
        server.latency = lambda _: 0
        replies, _ = ask_all(tmp_path, server, numbered(4), caps={"calls": 5})
    assert answered(replies) == 1 and len(server.asked) == 5


def test_a_server_that_reports_no_usage_cannot_slip_past_a_cap(tmp_path):
    with Server(lambda asked: web.json_response(completion(echo(asked)) | {"usage": None})) as server:
        for _ in range(2):
            ask_all(tmp_path, server, numbered(50), caps={"tokens": 10_000}, max_tokens=2000)
    assert 0 < len(server.asked) <= 5


def test_a_price_given_later_counts_for_the_earlier_calls(tmp_path):
    with Server(echo) as server:
        ask_all(tmp_path, server, numbered(50))  # $0.018 each
        _, halt = ask_all(tmp_path, server, numbered(60), caps={"cost": 0.9}, price=PRICE, max_tokens=20)
    assert len(server.asked) == 50 and "$0.9000 of" in halt


def test_the_preflight_keeps_to_the_caps_and_counts_against_them(tmp_path):
    with Server(echo) as server:
        for _ in range(3):
            preflight(Folder(tmp_path), [Endpoint(**server.flags)], Caps(calls=2))
        assert answered(ask_all(tmp_path, server, numbered(5), caps={"calls": 3})[0]) == 1
    assert server.shapes() == ["Ready", "Ready", "Echo"]


def test_prices_are_the_providers_or_the_configs_and_never_a_guess():
    usage = Usage(calls=1, prompt_tokens=2_000, cached_tokens=1_000, completion_tokens=1_000)
    listed = Endpoint(model="gpt-5-mini")
    assert cost_of(usage, listed) == pytest.approx(0.00025 + 0.000025 + 0.002)
    assert cost_of(usage, listed, batch=True) == pytest.approx(cost_of(usage, listed) / 2)
    own = Endpoint(model="gpt-5-mini", price={"input": 1, "cached_input": 0.5, "output": 2})
    assert cost_of(usage, own) == pytest.approx(0.0035)
    for unknown in (Endpoint(model="no-such-model"), Endpoint(model="gpt-5-mini", base_url="https://example.test/v1")):
        check_prices(Caps(tokens=5), [unknown])
        with pytest.raises(VerimillError, match=f"none is known for {unknown.model}"):
            check_prices(Caps(cost=5), [listed, unknown])


def test_a_role_inherits_neither_another_models_price_nor_another_servers_replicas():
    teacher = {"model": "a", "price": PRICE, "replicas": ["http://127.0.0.1:2"]}
    roles = {"reader": {"model": "b"}, "judge": {"base_url": "http://127.0.0.1:3"}}
    endpoints = load_settings({"teacher": teacher, "roles": roles}).endpoints()
    assert endpoints["reader"].price is None and endpoints["reader"].replicas
    assert endpoints["judge"].price and not endpoints["judge"].replicas


@pytest.mark.parametrize(("given", "hint"), [({"max_tokens": 10**7}, "caps.tokens"), ({"max_cost": 5}, "caps.cost")])
def test_a_cap_under_its_flags_name_is_not_taken_for_something_else(given, hint):
    with pytest.raises(VerimillError, match=hint):
        load_settings(model="a", **given)


def test_thinking_that_shows_only_in_the_total_is_counted(tmp_path):
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    with Server(lambda asked: completion(echo(asked)) | {"usage": usage}) as server:
        ask_all(tmp_path, server, numbered(1))
    assert read_totals(Folder(tmp_path)).overall().completion_tokens == 105

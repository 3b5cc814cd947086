import json
import random

import pytest
from aiohttp import web

from tests.simulated.server import Server, completion, failure
from tests.teacher.asking import Echo, ask_all, echo, numbered
from verimill.schemas.calls import Prose, Request
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import read_totals
from verimill.tasks.authored.refuter import DerivedOrLooking
from verimill.teacher.base import BadReply, Halt, Pending
from verimill.teacher.preflight import preflight
from verimill.teacher.wire import strict_schema


def test_equal_requests_are_paid_once_and_branches_stay_apart(tmp_path):
    requests = numbered(1) + numbered(1) + numbered(1, branch="second")
    with Server(echo) as server:
        ask_all(tmp_path, server, requests)
        replies, _ = ask_all(tmp_path, server, requests, max_tokens=99, concurrency=2)
        assert [reply.text for reply in replies] == ["0"] * 3
        assert len({asked.body["seed"] for asked in server.asked}) == len(server.asked) == 2
        ask_all(tmp_path, server, requests, revision="retrained")
        assert len(server.asked) == 4
    assert read_totals(Folder(tmp_path)).overall().tokens == 4 * 120


def test_concurrency_is_held_and_the_oldest_goes_first(tmp_path):
    requests = [Request("solver1", str(rank), Echo, priority=rank) for rank in range(30, 0, -1)]
    with Server(echo, latency=lambda _: 0.02) as server:
        ask_all(tmp_path, server, requests, concurrency=3)
    assert server.most_busy == 3
    assert {asked.text for asked in server.asked[3:9]} >= {"1", "2", "3"}


@pytest.mark.parametrize(
    ("bad", "fault", "calls"),
    [
        (lambda: completion('{"text": "cut', finish="length"), "truncated", 1),
        (lambda: completion(None, finish="length", reasoning="thinking..."), "truncated", 1),
        (lambda: completion(None, refusal="I will not."), "refused", 1),
        (lambda: completion("", finish="content_filter"), "refused", 1),
        (lambda: completion("Sure! Here it is."), "malformed", 2),
        (lambda: completion({"other": 1}), "malformed", 2),
        (lambda: failure(400, "maximum context length exceeded; lower max_tokens"), "bad_request", 1),
    ],
)
def test_one_bad_reply_costs_one_request_and_is_not_paid_again(tmp_path, bad, fault, calls):
    with Server(lambda asked: bad() if asked.text == "0" else echo(asked)) as server:
        for _ in range(2):
            (first, *others), halt = ask_all(tmp_path, server, numbered(8))
            assert isinstance(first, BadReply) and first.fault == fault
            assert halt is None and [reply.text for reply in others] == list("1234567")
        assert len(server.asked) == 7 + calls


@pytest.mark.parametrize("count", [1, 200])
def test_a_fault_that_hits_most_calls_stops_the_run_and_is_not_replayed(tmp_path, count):
    def needs_room(asked):
        return echo(asked) if asked.body["max_tokens"] > 10 else completion("{", finish="length")

    with Server(needs_room) as server:
        _, halt = ask_all(tmp_path, server, numbered(count), max_tokens=10, concurrency=4)
        assert "truncated" in halt and "max_tokens" in halt
        assert len(server.asked) < 25
        replies, halt = ask_all(tmp_path, server, numbered(count), max_tokens=100)
    assert halt is None and all(isinstance(reply, Echo) for reply in replies)


def test_a_burst_of_bad_replies_does_not_stop_the_run(tmp_path):
    with Server(lambda asked: completion("?") if int(asked.text) < 8 else echo(asked)) as server:
        replies, halt = ask_all(tmp_path, server, numbered(100), concurrency=1)
    assert halt is None and sum(isinstance(reply, BadReply) for reply in replies) == 8


def test_scattered_failures_are_retried(tmp_path):
    rng = random.Random(0)
    faults = [
        lambda: failure(429, "slow down", {"retry-after-ms": "10"}),
        lambda: failure(502, "bad gateway"),
        lambda: web.Response(text='{"choices": [{"mess'),
    ]
    with Server(lambda asked: rng.choice(faults)() if rng.random() < 0.25 else echo(asked)) as server:
        replies, halt = ask_all(tmp_path, server, numbered(60))
    assert halt is None and [reply.text for reply in replies] == [str(number) for number in range(60)]
    assert read_totals(Folder(tmp_path)).overall().calls == 60


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: failure(429, "You exceeded your quota", code="insufficient_quota"), "exceeded your quota"),
        (lambda: failure(401, "Key revoked"), "Key revoked"),
        (lambda: failure(503, "Engine is dead"), "Engine is dead"),
    ],
)
def test_a_dead_endpoint_leaves_requests_pending(tmp_path, reply, cause):
    with Server(lambda _: reply()) as server:
        replies, halt = ask_all(tmp_path, server, numbered(20), patience=0.5)
    assert cause in halt and all(isinstance(reply, Pending) for reply in replies)


def test_a_reasoning_model_gets_the_fields_that_it_takes(tmp_path):
    def reasoning_model(asked):
        if "max_tokens" in asked.body:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in asked.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0.2", param="temperature")
        if "seed" in asked.body:
            return web.json_response([{"error": {"message": 'Unknown name "seed": Cannot find field.'}}], status=400)
        return {"text": str(asked.body["max_completion_tokens"])}

    with Server(reasoning_model) as server:
        replies, _ = ask_all(tmp_path, server, numbered(5), max_tokens=77)
    assert [reply.text for reply in replies] == ["77"] * 5


def test_prose_is_asked_for_as_a_user_would(tmp_path):
    with Server(lambda _: "Plain words.") as server:
        (reply,), _ = ask_all(tmp_path, server, [Request("solver1", "Hello", Prose)])
    assert reply.text == "Plain words."
    assert server.asked[0].body["messages"] == [{"role": "user", "content": "Hello"}]
    assert "response_format" not in server.asked[0].body


def test_preflight_passes_on_the_servers_words_but_not_the_key(tmp_path, monkeypatch):
    with Server(lambda _: {"ready": True}, key="the-right-key") as server:

        def check(**changes):
            preflight(Folder(tmp_path), [Endpoint(**server.flags | changes)])

        monkeypatch.setenv("OPENAI_API_KEY", "a-wrong-secret")
        with pytest.raises(Halt, match=r"Incorrect API key provided: \[key\].*OPENAI_API_KEY"):
            check()
        monkeypatch.setenv("OPENAI_API_KEY", "the-right-key")
        with pytest.raises(Halt, match="The model `typo` does not exist"):
            check(model="typo")
        with pytest.raises(Halt, match=r"404.*/v1"):
            check(base_url=server.url.removesuffix("/v1"))
        check()
    with pytest.raises(Halt, match="no reply from"):
        check()
    assert read_totals(Folder(tmp_path)).overall().calls == 1


def test_schemas_keep_to_what_every_server_takes():
    schema = strict_schema(DerivedOrLooking)
    fact = schema["properties"]["facts"]["items"]
    assert fact["required"] == list(fact["properties"]) and fact["additionalProperties"] is False
    assert not any(word in json.dumps(schema) for word in ("$ref", "$defs", "default", "allOf"))

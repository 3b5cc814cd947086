"""A slow reply holds up neither its batch's later stages nor the later batches. Through real Prefect and Ray."""

import asyncio
from collections import Counter

import pytest

import verimill
from tests.runs import write_jsonl
from tests.simulated.server import Server
from tests.simulated.teacher import Asked, numbers_only

pytestmark = pytest.mark.usefixtures("services")


class Holding(Server):
    """Answers a request that `holds` picks only once `over` has been true, which fails if that takes two minutes."""

    def __init__(self, teacher, holds, over):
        super().__init__(teacher)
        self.holds, self.over, self.released, self.held = holds, over, asyncio.Event(), 0

    async def _complete(self, request):
        asked = Asked(await request.json())
        if self.over(asked):
            self.released.set()
        elif not self.released.is_set() and self.holds(asked):
            self.held += 1
            try:
                await asyncio.wait_for(self.released.wait(), 120)
            except TimeoutError:
                self.holds, self.held = lambda asked: False, -1000
        return await super()._complete(request)


def test_later_stages_go_ahead_and_the_straggler_ends_with_the_same_rows(calm, tmp_path):
    def first_tag(asked):
        return asked.shape == "Tag" and not server.held

    with Holding(calm.teacher, first_tag, lambda asked: asked.shape == "Ruling") as server:
        result = verimill.run(calm.seeds, calm.fresh_folder(tmp_path), config=numbers_only(), **server.flags)
    assert server.held == 1 and result.calls == len(server.asked) == calm.calls + 1  # with the endpoint's check
    calm.assert_same_rows(tmp_path)


def test_more_batches_start_while_those_on_each_core_only_wait(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 4})  # two batches at a time, of 16 seeds each
    seeds = write_jsonl(tmp_path / "seeds.jsonl", [{"question": f"What is {number} + 1?"} for number in range(48)])
    tries = Counter()

    def one_call_a_batch(asked):
        tries[asked.question] += 1
        return tries[asked.question] == 1 and any(f" {number} +" in asked.question for number in (0, 16))

    def unsure(asked):
        return {"ready": True, "facts": [], "reasoning": "", "program": "", "answer": "cannot tell"}

    with Holding(unsure, one_call_a_batch, lambda asked: " 47 +" in asked.question) as server:
        result = verimill.verify(seeds, tmp_path / "out", concurrency=4, **server.flags)
    assert server.held == 2 and result.seeds.done == 48

"""The benchmark's model of a server, on calls whose hits can be counted by hand."""

import pytest

from benchmarks.prefix_cache import Part, Sent, served


def call(stage, role, fixed=1, question=3):
    parts = [Part("fixed", [fixed] * 32), Part("image", [2] * 64), Part("own", [question] * 32)]
    return Sent(stage, role, "group", parts, reply=8)


def test_instructions_are_shared_by_all_and_an_image_only_under_the_same_instructions():
    calls = [call("solve", "first"), call("solve", "second", question=4), call("solve", "third", fixed=5)]
    shares = served(calls, 20_000)
    assert [shares[role] for role in ("first", "second", "third")] == pytest.approx([0.25, 0.75, 0.25], abs=0.01)


@pytest.mark.parametrize(("capacity", "share"), [(16_000, 0.25), (1_000_000, 0.75)])
def test_an_image_outlasts_a_stage_only_in_a_cache_that_holds_the_batch(capacity, share):
    calls = [call("solve", "solver"), call("refute", "refuter", question=4)]
    assert served(calls, capacity)["refuter"] == pytest.approx(share, abs=0.01)

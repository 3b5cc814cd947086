import json
import random
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import verimill
from tests.report.talkative import talkative
from tests.runs import rows, run_stages, write_jsonl
from tests.simulated.server import Server, failure
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import evolved_question, write_seeds
from verimill.report.estimates import spread, total
from verimill.schemas.errors import VerimillError

CONFIG = numbers_only() | {"teacher": {"price": {"input": 1, "output": 4}}}


@pytest.fixture
def world(tmp_path, original):
    seeds, tables = write_seeds(tmp_path / "seeds", 5)
    shutil.copytree(original / "ocr", tmp_path / "run/ocr")  # the same tables, so their words are known
    teacher = Teacher(tables, slip=0.2)
    teacher.Prose = lambda asked: asked.rng.choice([teacher.table(asked).truth(asked.question), "No idea."])
    with Server(talkative(teacher)) as server:
        server.tables = tables
        yield seeds, tmp_path / "run", server


def paid(server):
    return [json.dumps(asked.body) for asked in server.asked if asked.shape != "Ready"]


@given(st.integers(1, 60), st.integers(1, 3000))
def test_a_pilot_is_spread_evenly_and_a_larger_one_holds_it(count, among):
    picked = sorted(spread(count, among))
    assert len(picked) == min(count, among) and picked[0] >= 0 and picked[-1] < among
    assert set(picked) <= spread(count + 5, among)
    assert max(b - a for a, b in zip([0, *picked], [*picked, among], strict=True)) <= 1 + 3 * among / len(picked)


def test_ranges_hold_the_truth_as_often_as_they_claim():
    rng, held = random.Random(0), 0
    for _ in range(300):
        sizes = [rng.randint(1, 4) for _ in range(400)]
        values = [size * rng.lognormvariate(8, 0.6) for size in sizes]
        picked = spread(40, len(sizes))
        guess = total([values[at] for at in picked], [sizes[at] for at in picked], sum(sizes))
        held += guess.low <= sum(values) <= guess.high
    assert 0.91 <= held / 300 <= 0.99


def test_a_pilot_that_accepts_nothing_is_not_certain():
    guess = total([0] * 20, [1] * 20, 1000)
    assert guess.low == guess.expected == 0 and guess.high > 50


def test_the_run_reuses_every_reply_and_gives_the_rows_that_it_would_without_a_pilot(world, tmp_path):
    seeds, out, server = world
    plan = verimill.plan(seeds, out, pilot=3, config=CONFIG, **server.flags)
    pilot = len(paid(server))
    assert (plan.seeds, plan.pilot_seeds, plan.pilot_usage.calls) == (5, 3, pilot)
    assert verimill.status(out).seeds.pending == 5 and "Accepted samples" in (out / "pilot.html").read_text()
    again = verimill.plan(seeds, out, pilot=3, config=CONFIG, concurrency=1, **server.flags)
    assert (again.tokens, again.pace) == (plan.tokens, plan.pace) and len(paid(server)) == pilot

    run_stages("run", seeds, out, CONFIG, **server.flags)
    calls, status = paid(server), verimill.status(out)
    assert len(set(calls)) == len(calls)
    for name in ("calls", "tokens", "cost", "accepted"):
        assert getattr(plan, name).low <= getattr(status, name) <= getattr(plan, name).high
    shutil.copytree(out / "ocr", tmp_path / "direct/ocr")
    run_stages("run", seeds, tmp_path / "direct", CONFIG, **server.flags)
    assert len(paid(server)) == 2 * len(calls) and rows(out, "traces") == rows(tmp_path / "direct", "traces")
    with pytest.raises(VerimillError, match="nothing to plan"):
        verimill.plan(seeds, out, config=CONFIG, **server.flags)


def test_settings_may_change_after_a_pilot_and_earlier_calls_are_not_counted(world):
    seeds, out, server = world
    whole = verimill.plan(seeds, out, config=CONFIG, **server.flags)
    assert whole.calls.low == whole.calls.high == len(paid(server))
    other = verimill.plan(seeds, out, config=numbers_only(), model="other", base_url=server.url)
    assert other.calls.expected == len(paid(server)) - whole.calls.expected and other.cost is None


def test_rounds_a_target_and_rate_limits_are_allowed_for(world):
    seeds, out, server = world
    one = verimill.plan(seeds, out, pilot=2, config=CONFIG, **server.flags)
    slow = verimill.plan(seeds, out, pilot=2, config=CONFIG, requests_per_minute=30, **server.flags)
    assert slow.seconds.expected == pytest.approx(2 * one.calls.expected)
    few = verimill.plan(seeds, out, pilot=2, config=CONFIG, target=2, **server.flags)  # even one row points past it
    assert few.target_reached and few.tokens.expected == pytest.approx(one.tokens.expected * 2 / one.rl.expected)
    assert (
        verimill.plan(seeds, out, pilot=2, config=CONFIG, rounds=2, **server.flags).calls.expected > one.calls.expected
    )


def test_an_image_with_many_given_questions_is_sampled(world, command):
    seeds, out, server = world
    names = list(server.tables["seed-0"].values)
    questions = [evolved_question(a, b, c) for a in names[:2] for b in names[2:] for c in names[2:] if b != c]
    write_jsonl(seeds, [{"image": "0.png", "question": question} for question in questions])
    flags = ("--out", out, "--model", "simulated", "--base-url", server.url, "--job", "verify", "--json")
    plan = json.loads(command("plan", seeds, *flags).stdout)
    assert (plan["seeds"], plan["pilot_seeds"]) == (12, 3)
    assert plan["calls"]["expected"] == 4 * len(paid(server))
    assert plan["tokens"]["low"] < plan["tokens"]["expected"] < plan["tokens"]["high"]


def test_the_command_includes_calibration_when_asked(world, command, tmp_path):
    seeds, out, server = world
    (tmp_path / "config.yaml").write_text(json.dumps(CONFIG))
    flags = ["--out", out, "--model", "simulated", "--base-url", server.url, "--config", tmp_path / "config.yaml"]
    printed = command("plan", seeds, *flags, "--limit", 2, "--student", "other", "--student-url", server.url).stdout
    for part in ("All 2 seeds", "Tokens", "Cost", "Time", "Calibrating other", "Learnable"):
        assert part in printed
    plan = json.loads((out / "plan.json").read_text())
    assert plan["calibration"]["calls"]["expected"] == server.shapes().count("Prose") == 8 * plan["rl"]["expected"] > 0


def test_a_pilot_that_cannot_finish_gives_no_estimate(world):
    seeds, out, server = world
    with pytest.raises(VerimillError, match="waits for batch results"):
        verimill.plan(seeds, out, config=CONFIG, batch=True, **server.flags)
    assert not server.asked
    with pytest.raises(VerimillError, match="cap is reached"):
        verimill.plan(seeds, out, config=CONFIG, caps={"calls": 4}, **server.flags)
    assert len(server.asked) <= 4
    server.teacher = lambda asked: failure(400, "no images here") if asked.images else {"ready": True}
    with pytest.raises(VerimillError, match="no images here"):
        verimill.plan(seeds, out, config=CONFIG, **server.flags)
    assert not (out / "plan.json").exists()


def test_ctrl_c_stops_the_pilots_spending(world):
    seeds, out, server = world

    def latency(asked):
        if len(server.asked) == 4:
            process.send_signal(signal.SIGINT)
        return 30 * (len(server.asked) >= 4)

    server.latency = latency
    flags = ["--out", out, "--model", "simulated", "--base-url", server.url, "--concurrency", "1"]
    main = [sys.executable, "-c", "from verimill.cli.main import main; main()"]
    with subprocess.Popen([*main, "plan", seeds, *flags], stderr=subprocess.PIPE, text=True) as process:
        complaints = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in complaints
    assert (len(server.asked), verimill.status(out).calls) == (4, 3)

"""Calibration and evaluation, against a student on a real server whose skill the test sets."""

import json
import re

import pytest
from typer.testing import CliRunner

from tests.export.made import make_run, picture, row
from tests.runs import rows, write_jsonl
from tests.simulated.server import Server, completion, failure
from tests.training.tiny import save_tiny
from verimill import VerimillError, calibrate, evaluate, status
from verimill.cli.main import app
from verimill.export.examples import rl_example
from verimill.export.selection import select
from verimill.schemas.training import Selection
from verimill.store.journal import read_totals
from verimill.tasks.rollouts import Desk, student_endpoint

pytestmark = pytest.mark.usefixtures("services")


def student(right):
    """`right(number, asked)` says whether it gets "What is N plus 1?" right."""

    def reply(asked):
        if asked.shape == "Ready":
            return {"ready": True}
        number = int(re.search(r"\d+", asked.text)[0])
        outcome = right(number, asked)
        return f"\\boxed{{{number + outcome}}}" if isinstance(outcome, bool) else outcome

    return reply


def counting(replies):
    """Deals each question's replies out in turn."""
    return student(lambda number, asked: replies[number].pop())


def test_pass_rates_allow_for_chance_and_steer_the_selection(tmp_path):
    made = [row(0), row(1), row(2), row(3, answer="yes"), row(4, answer="yes")]
    made += [row(5, choices=["Oak", "Cod", "Tin", "Ant"], answer="A"), row(6), row(7)]
    run = make_run(tmp_path, made)
    cut = completion("\\boxed{7} and then", finish="length")
    replies = {
        0: [False] * 4,
        1: [True] * 4,
        2: [True, False, False, False],
        3: ["yes", "no"] * 2,
        4: ["yes"] * 3 + ["no"],
        5: ["Oak", "B", "C", "D"],
        6: [True, True, cut, cut],
        7: [failure(400, "This model's maximum context length is 9 tokens") for _ in range(4)],
    }
    with Server(counting(replies)) as server:
        done = calibrate(run, rollouts=4, **server.flags)

    assert (done.never, done.sometimes, done.always, done.unanswered, done.truncated) == (3, 3, 1, 1, 2)
    rates = [(each["pass_rate"], each["above_chance"]) for each in rows(run, "pass_rates")]
    assert rates == [(0, 0), (1, 1), (0.25, 0.25), (0.5, 0), (0.75, 0.5), (0.25, 0), (0.5, 0.5)]
    kept = select(Selection(runs=[run]), "rl")
    assert [each["id"] for each in kept.read()] == ["row-002", "row-004", "row-006", "row-007"]
    assert (len(rows(run, "rl")), status(run).calls) == (8, 0)

    asked = [each for each in server.asked if each.text == rl_example(made[2]).prompt]
    assert len({each.body["seed"] for each in asked}) == 4
    assert all(len(each.body["messages"]) == 1 and each.images == [picture(2)["bytes"]] for each in asked)


def test_an_outage_loses_no_reply_and_new_weights_under_an_old_name_replay_none(tmp_path):
    run = make_run(tmp_path, [row(number) for number in range(6)])
    down = student(lambda number, asked: server.shapes().count("Prose") <= 6 or failure(401, "The key has expired"))
    with Server(down) as server:

        def rerun(**options):
            server.asked.clear()
            return calibrate(run, rollouts=2, concurrency=1, **server.flags, **options).always, server.shapes().count(
                "Prose"
            )

        with pytest.raises(VerimillError, match="The key has expired"):
            rerun()
        assert rows(run, "pass_rates") == []
        server.teacher = student(lambda number, asked: True)
        assert rerun() == (6, 6)
        server.teacher = student(lambda number, asked: False)
        assert rerun() == (0, 12)
        assert [rerun(revision="v3"), rerun(revision="v3")] == [(0, 12), (0, 0)]
    assert len(rows(run, "pass_rates")) == 6


def test_a_server_that_refuses_most_rows_gives_no_pass_rates(tmp_path):
    run = make_run(tmp_path, [row(number) for number in range(3)])
    refusing = student(lambda number, asked: failure(400, "This model does not take images"))
    with Server(refusing) as server, pytest.raises(VerimillError, match="does not take images"):
        calibrate(run, **server.flags)
    assert rows(run, "pass_rates") == []


def test_a_student_that_always_rambles_scores_nothing(tmp_path):
    run = make_run(tmp_path, [row(number) for number in range(20)])
    with Server(student(lambda number, asked: completion("Well, well", finish="length"))) as server:
        done = calibrate(run, rollouts=2, **server.flags)
    assert (done.never, done.truncated) == (20, 40)


def test_a_checkpoint_replays_its_rollouts_until_its_weights_change(tmp_path):
    run, model = make_run(tmp_path / "run", [row(1)]), save_tiny(tmp_path / "model")
    calls = []
    for seed in (0, 0, 1):
        save_tiny(model, seed=seed)
        calibrate(run, model, rollouts=2, max_tokens=3)
        calls.append(read_totals(Desk(f"{run}/rollouts")).overall().calls)
    assert calls == [2, 2, 4]
    assert student_endpoint(f"embedded:{model}") == student_endpoint(model)
    assert student_endpoint("Qwen/Qwen2.5-VL-3B-Instruct").embedded
    assert not student_endpoint(model, base_url="http://127.0.0.1:1/v1").embedded


def test_eval_scores_only_held_out_rows_by_route_and_compares_models(tmp_path):
    made = [row(n, split="validation", route="chart" if n < 8 else "table") for n in range(12)]
    run = make_run(tmp_path / "run", [*made, row(50)])
    skill = student(lambda number, asked: number < (10 if asked.body["model"] == "simulated" else 2))
    with Server(skill) as server:
        options = {"base_url": server.url, "out": tmp_path / "eval"}
        done = evaluate(run, ["simulated", "other"], **options)
        shards = [f"{run}/rl", next((tmp_path / "run/rl").iterdir())]
        whole = [evaluate(shard, "simulated", **options).models[0] for shard in shards]

    good, poor = done.models
    assert [(each.hits, each.count) for each in (good.overall, poor.overall)] == [(10, 12), (2, 12)]
    assert {name: each.hits for name, each in good.routes.items()} == {"chart": 8, "table": 2}
    assert good.skills == {"multi_hop": good.overall}
    [pair] = done.comparisons
    assert (pair.only_first, pair.only_second, pair.p_value) == (8, 0, pytest.approx(2 / 2**8))
    assert 0 < pair.low < pair.difference == pytest.approx(8 / 12)
    assert [(each.overall.count, each.routes["table"].count) for each in whole] == [(13, 5)] * 2


def test_the_command_scores_a_seed_file_and_accounts_for_the_rows_that_it_cannot(tmp_path):
    (tmp_path / "1.png").write_bytes(picture(1)["bytes"])
    seeds = [
        {"question": "What is 1 plus 1?", "answer": "2", "image": "1.png"},
        {"question": "What is 2 plus 1?", "answer": "B", "choices": ["4", "3"]},
        {"question": "What is 3 plus 1?", "answer": "5"},
        {"question": "What is 4 plus 1?"},
        {"question": "What is 5 plus 1?", "answer": "6", "image": "gone.png"},
    ]
    with Server(student(lambda number, asked: True)) as server:
        flags = ["--model", "simulated", "--base-url", server.url, "--out", str(tmp_path / "eval")]
        command = ["eval", str(write_jsonl(tmp_path / "seeds.jsonl", seeds)), *flags]
        said = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert "simulated: 66.7% (2 of 3; 95% interval 20.8% to 93.9%)" in said
    assert "2 rows were not scored" in said
    assert "gone.png" in said
    scores = map(json.loads, (tmp_path / "eval/scores.jsonl").read_text().splitlines())
    assert [each["right"] for each in scores] == [True, True, False]


def test_a_run_without_held_out_rows_is_not_scored_on_its_training_rows(tmp_path):
    with pytest.raises(VerimillError, match="no held-out RL row"):
        evaluate(make_run(tmp_path / "run", [row(1)]), "embedded", out=tmp_path / "eval")

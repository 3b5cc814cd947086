"""Calibration and evaluation, against a student on a real server whose skill the test sets."""

import json
import re
import subprocess
import sys

import psutil
import pytest
from typer.testing import CliRunner

from tests.export.made import make_run, picture, row
from tests.runs import rows, write_jsonl
from tests.simulated.server import Server, completion, failure
from tests.training.tiny import save_tiny
from verimill import VerimillError, calibrate, evaluate, status
from verimill.cli.jobs import PENDING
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


@pytest.mark.parametrize("command", ["calibrate", "eval"])
@pytest.mark.parametrize(
    ("cap", "most"),  # a call takes 120 tokens and, at this price, $0.14
    [(["--max-calls", "9"], 9), (["--max-tokens", "1500"], 12), (["--max-cost", "1.5", "--price", "1000", "2000"], 10)],
)
def test_a_cap_holds_across_reruns_and_a_higher_one_pays_only_for_the_rest(tmp_path, command, cap, most):
    run = make_run(tmp_path / "run", [row(number, images=[], split="validation") for number in range(15)])
    own = ["--rollouts", "2"] if command == "calibrate" else ["--model", "other", "--out", str(tmp_path / "eval")]
    with Server(student(lambda number, asked: True)) as server:
        words = [command, run, *own, "--model", "simulated", "--base-url", server.url, "--max-reply", "20"]
        for _ in range(2):
            stopped = CliRunner().invoke(app, [*words, *cap], catch_exceptions=False)
            assert stopped.exit_code == PENDING and f"of {cap[0]}" in stopped.stderr
            assert most // 2 <= len(server.asked) <= most
        assert rows(run, "pass_rates") == [] and not (tmp_path / "eval/scores.jsonl").exists()
        higher = [cap[0], "99999", *cap[2:]]
        assert CliRunner().invoke(app, [*words, *higher], catch_exceptions=False).exit_code == 0
    assert server.shapes().count("Prose") == 30


def test_one_cap_covers_all_the_models_of_an_evaluation(tmp_path):
    run = make_run(tmp_path / "run", [row(number, split="validation") for number in range(6)])
    with Server(student(lambda number, asked: True)) as server, pytest.raises(VerimillError, match="cap is reached"):
        evaluate(run, ["simulated", "other"], out=tmp_path / "eval", base_url=server.url, caps={"calls": 10})
    assert len(server.asked) == 10


@pytest.mark.parametrize(
    ("caps", "cause"),
    [({"cost": 1}, "Give --price"), ({"calls": -1}, "calls: Input should be"), ({"dollars": 1}, "dollars: Extra")],
)
def test_a_cap_that_cannot_be_kept_is_refused_before_any_call(tmp_path, caps, cause):
    with Server(student(lambda number, asked: True)) as server, pytest.raises(VerimillError, match=cause):
        calibrate(make_run(tmp_path, [row(1)]), caps=caps, **server.flags)
    assert not server.asked


def test_without_a_prefect_server_none_is_started_and_a_sources_test_rows_are_scored(tmp_path, clean_env):
    seeds = [
        {"question": f"What is {n} plus 1?", "answer": str(n + 1), "split": s} for n, s in enumerate(["train", "test"])
    ]
    command = [
        sys.executable,
        "-c",
        "from verimill.cli.main import main; main()",
        "eval",
        "--json",
        "--out",
        tmp_path / "eval",
    ]
    children = []

    def right(number, asked):
        children.extend(process.children())
        return number == 1

    with Server(student(right)) as server:
        command += [write_jsonl(tmp_path / "seeds.jsonl", seeds), "--model", "simulated", "--base-url", server.url]
        for flags, count in (([], 2), (["--split", "test"], 1)):
            with psutil.Popen([*command, *flags], env=clean_env, stdout=subprocess.PIPE) as process:
                overall = json.load(process.stdout)["models"][0]["overall"]
            assert (overall["hits"], overall["count"], children) == (1, count, [])


def test_with_a_prefect_server_the_result_is_on_its_dashboard(tmp_path):
    from prefect.artifacts import Artifact

    with Server(student(lambda number, asked: True)) as server:
        calibrate(make_run(tmp_path, [row(1)]), rollouts=7, **server.flags)
    assert '"rollouts": 7' in Artifact.get("verimill-calibrate").data

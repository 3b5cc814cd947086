from pathlib import Path

import pytest

from tests.export.made import make_run, rate, row
from tests.runs import rows
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds
from verimill import VerimillError, loop
from verimill.config import load_settings
from verimill.store.run import Run
from verimill.tasks import calibrate
from verimill.tasks.rounds import seed_next_round


def test_the_next_round_takes_what_the_student_has_mastered_the_easiest_first(tmp_path):
    made = [*map(row, range(4)), row(4, answer="yes"), row(5, split="validation"), row(6)]
    out = make_run(tmp_path, made)
    rate(out, zip(made[:6], [0, 3, 4, 8, 5, 7], strict=True))
    with Run.hold(out) as run:
        assert seed_next_round(run, load_settings(model="simulated", rounds=2))
    new = sorted((seed for seed in rows(out, "seeds") if seed["round"] == 2), key=lambda seed: seed["position"])
    assert [seed["key"] for seed in new] == ["row-003", "row-005", "row-002", "row-006"]
    assert [seed["split"] for seed in new] == ["train", "validation", "train", "train"]


def test_the_loop_builds_trains_calibrates_and_evolves_again(services, tiny, tmp_path, monkeypatch):
    seeds, tables = write_seeds(tmp_path / "seeds", 2)
    out, passed, rated = tmp_path / "run", [], calibrate.rated

    def half_right_on_the_first(item, passes, rollouts):  # a random model passes nothing by itself
        passed.append(item.id)
        return rated(item, passes + (item.id == passed[0]), rollouts)

    monkeypatch.setattr(calibrate, "rated", half_right_on_the_first)
    config = numbers_only() | {"validation_share": 0}
    options = {
        "student": tiny,
        "sft": {"steps": 1},
        "grpo": {"steps": 1, "group": 2, "max_tokens": 2},
        "config": config,
    }
    with Server(Teacher(tables)) as server:
        first, second = loop(seeds, out, **options, **server.flags)
        calls = len(server.asked)
        assert loop(seeds, out, **options, **server.flags) == [first, second]
        assert len(server.asked) == calls

    assert [seed["key"] for seed in rows(out, "seeds") if seed["round"] == 2] == passed[:1]
    assert second.rl > first.rl == first.calibration.never + 1
    assert second.calibration.student == f"embedded:{out}/students/round-2-sft"
    assert Path(second.student) == out / "students/round-2-grpo"
    assert Path(second.student, "adapter_model.safetensors").exists()


def test_a_bad_student_is_refused_before_the_teacher_is_paid(tiny, tmp_path):
    with Server(Teacher()) as server, pytest.raises(VerimillError, match="epoch: Extra inputs"):
        loop(tmp_path / "seeds.jsonl", tmp_path / "run", student=tiny, sft={"epoch": 2}, **server.flags)
    assert not server.asked

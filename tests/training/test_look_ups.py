import json

import pytest

from tests.export.made import make_run, picture, row
from verimill import VerimillError
from verimill.schemas.training import TrainSettings
from verimill.store.folder import Folder
from verimill.store.marks import Mark, Marks
from verimill.training import snapshot
from verimill.training.look_ups import LookUps


def seen(label="Oslo", value="12", observed=None, outcome="passed", tier="measured", **more):
    fact = {"name": label, "source": "image", "kind": "number", "label": label, "value": value} | more
    return fact, {"fact": label, "outcome": outcome, "tier": tier, "observed": observed or value}


def evolved(number, *looks, **changes):
    facts, findings = zip(*looks or [seen(f"Town {'ABCDEFGHIJKL'[number]}", str(100 + number))], strict=True)
    return row(number, evidence=json.dumps({"facts": facts, "program": "", "findings": findings}), **changes)


def look_ups(rows, share=1):
    return [each for each in LookUps(share).among(rows) if "id" not in each]


def taken(run, out, method="sft", **options):
    settings = TrainSettings(method=method, runs=[run], model="any", **options)
    record = snapshot.take(Folder(out), settings, snapshot.training_rows(settings))
    return record, [each["examples"][0] for each in snapshot.open_rows(out)]


@pytest.mark.parametrize(
    ("look", "answer"),
    [
        (seen(value="31247", observed="31 247"), "31247"),
        (seen(value="2.85", observed="$2.85"), "2.85"),
        (seen(value="1:10 P.M.", kind="category"), "1:10 P.M."),
        (seen(tier="same-model"), None),
        (seen(tier="cross-model"), None),
        (seen(outcome="not_applicable", tier=None), None),
        (seen(outcome="failed"), None),
        (seen(observed="11.8 to 12.2"), None),  # measured against an axis
        (seen(observed="12; 12"), None),  # the label occurs twice
        (seen(observed="12 million"), None),
        (seen(value="12000", observed="12k"), None),
        (seen(label="Year 2019", value="2019"), None),
        (seen(value="1; 2", kind="list"), None),
        (seen(source="question"), None),
    ],
)
def test_only_a_printed_value_that_ocr_confirmed_is_asked_for(look, answer):
    assert [each["answer"] for each in look_ups([evolved(0, look)])] == [answer] * bool(answer)


def test_a_look_up_names_its_series_and_image_and_comes_once():
    images = [picture(1), picture(2)]
    [made] = look_ups([evolved(number, seen(series="Rain", image=1), images=images) for number in range(3)])
    assert 'Oslo under "Rain"' in made["question"] and "image 2" in made["question"] and "12" not in made["question"]
    assert made["images"] == images


def test_later_rows_make_up_for_those_without_a_value_and_a_seeds_own_question_needs_none():
    rich = evolved(9, *(seen(label, "5") for label in "abcdef"))
    assert len(look_ups([*(row(number, evidence=None) for number in range(7)), rich], 0.5)) == 4
    assert look_ups([evolved(0, skill="")]) == []


def test_sft_mixes_them_in_by_default_but_never_from_a_held_out_or_wrong_row(tmp_path):
    run = make_run(tmp_path / "run", [evolved(0, split="validation"), *map(evolved, range(1, 10))])
    Marks(Folder(run)).add(Mark(id="row-001", verdict="wrong"))
    record, examples = taken(run, tmp_path / "default")
    assert (record.rows.train, record.look_ups, len(examples), record.warnings) == (8, 2, 10, [])

    easy = [each for each in taken(run, tmp_path / "all", look_ups=9)[1] if "Town" in each["prompt"]]
    assert [each["images"] for each in easy] == [[picture(number)["bytes"]] for number in range(2, 10)]
    assert all(each["completion"].endswith(f"\\boxed{{{102 + at}}}") for at, each in enumerate(easy))
    assert len(taken(run, tmp_path / "none", look_ups=0)[1]) == len(taken(run, tmp_path / "rl", "grpo")[1]) == 8


def test_rows_that_allow_too_few_are_reported(tmp_path):
    record, _ = taken(make_run(tmp_path / "run", list(map(row, range(8)))), tmp_path / "out")
    assert "only 0 of 2 look-ups" in record.warnings[0]


def test_a_student_from_before_look_ups_goes_on_under_any_share_and_a_newer_one_does_not(tmp_path):
    record, _ = taken(make_run(tmp_path / "run", [evolved(0)]), tmp_path / "out")
    folder, stored = Folder(tmp_path / "out"), record.model_dump() | {"finished": True}
    other = record.settings.model_copy(update={"look_ups": 0})
    folder.write("training.json", json.dumps(stored).encode())
    with pytest.raises(VerimillError, match="look_ups was"):
        snapshot.read_record(folder, other)
    del stored["look_ups"], stored["settings"]["look_ups"]
    folder.write("training.json", json.dumps(stored).encode())
    assert all(snapshot.read_record(folder, each).finished for each in (record.settings, other))

"""A source's held-out questions are read only on request."""

import pytest

from tests.seeds.helpers import read, write
from verimill.schemas.errors import VerimillError
from verimill.seeds.exclusion import Exclusions

SAFE, HELD = [{"question": "safe"}], [{"question": "held"}] * 2
MIXED = [{"question": "held", "split": "test"}, {"question": "safe", "split": "Train"}]
SOURCES = {
    "files": {"train.jsonl": SAFE, "test.jsonl": HELD, "dev.jsonl": HELD},
    "folders": {"test/qa.jsonl": HELD, "train/qa.jsonl": SAFE, "val/qa.jsonl": HELD},
    "hub": {"data/train-00000-of-00001.jsonl": SAFE, "data/testmini-00000-of-00001.jsonl": HELD},
    "years": {"q_train2014.jsonl": SAFE, "q_test-dev2015.jsonl": HELD, "q_minival2014.jsonl": HELD},
    "other names": {"seeds.jsonl": SAFE, "TestSet.jsonl": HELD, "eval.jsonl": HELD, "held_out.jsonl": HELD},
    "words that hold a split's name": {"latest_values.jsonl": SAFE, "test.jsonl": HELD},
    "a folder named for both": {"train_test/train.jsonl": SAFE, "train_test/test.jsonl": HELD},
    "a file of all splits": {"all.jsonl": SAFE + HELD, "train.jsonl": SAFE, "test.jsonl": HELD},
    "a column": {"problems.jsonl": MIXED},
    "a column against the name": {"train.jsonl": MIXED},
    "problem folders": {"1/data.json": HELD[0] | {"data_type": "val"}, "2/data.json": SAFE[0] | {"data_type": "train"}},
}


def questions(source, **options):
    return [row.problem or row.question for row in read(source, **options)]


@pytest.mark.parametrize("name", SOURCES)
def test_held_out_splits_are_left_out(name, tmp_path, caplog):
    write(tmp_path, SOURCES[name])
    assert questions(tmp_path) == questions(f"{tmp_path}/*") == ["safe"]
    assert "--split all" in caplog.text
    assert set(questions(tmp_path, split="all")) == {"safe", "held"}


def test_one_file_of_several_splits(tmp_path):
    source = write(tmp_path, {"s.jsonl": MIXED})
    assert (questions(source), questions(source, split="test")) == (["safe"], ["held"])
    with pytest.raises(VerimillError, match="no validation split, only test and train"):
        read(source, split="validation")


def test_a_source_of_one_split_is_read_whole(tmp_path, caplog):
    write(tmp_path, {"a/test.jsonl": HELD, "b.jsonl": '{"question": "held", "split": "test"}\n{"cut\n'})
    assert questions(tmp_path / "a") == questions(tmp_path / "a/test.jsonl") == ["held"] * 2
    assert [bool(row.problem) for row in read(tmp_path / "b.jsonl")] == [False, True]
    assert not caplog.records


def test_only_held_out_splits_need_a_choice(tmp_path):
    write(tmp_path, {"test.jsonl": HELD, "val.jsonl": SAFE})
    with pytest.raises(VerimillError, match=r"only test and validation rows\. Choose with --split"):
        read(tmp_path)
    assert questions(tmp_path, split="test") == ["held"] * 2


def test_a_broken_training_file_does_not_let_the_test_split_in(tmp_path):
    write(tmp_path, {"test.jsonl": HELD, "train.json": "[{"})
    assert [(row.id, bool(row.problem)) for row in read(tmp_path)] == [("train", True)]


def test_folders_of_images(tmp_path):
    write(tmp_path, dict.fromkeys(["train/test tube.png", "test/1.png"]))
    assert [row.id for row in read(tmp_path)] == ["train/test tube"]


def test_every_split_of_a_benchmark_is_excluded(tmp_path):
    asked = "How many walnuts did Ingrid plant in Oslo?"
    write(tmp_path, {"train.jsonl": SAFE, "test.jsonl": [{"question": asked}]})
    assert "test.jsonl" in Exclusions([str(tmp_path)]).match(asked, [])

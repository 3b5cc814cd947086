from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.made import make_run, picture, rate, reversed_row, row
from verimill import VerimillError
from verimill.export.selection import describe, select
from verimill.schemas.training import Selection
from verimill.store.marks import Mark, Marks
from verimill.store.run import Run


def chosen(*runs, table="rl", **options):
    rows = select(Selection(runs=list(runs), **options), table)
    ids = {split: [each["id"] for each in rows.read(split)] for split in ("train", "validation")}
    assert (rows.counts.train, rows.counts.validation) == tuple(map(len, ids.values()))
    return ids["train"], ids["validation"], rows.counts


@settings(max_examples=8)
@given(st.lists(st.dictionaries(st.integers(0, 4), st.booleans(), min_size=1), min_size=2, max_size=3))
def test_no_image_is_on_both_sides_however_runs_split_it(tmp_path_factory, held_out):
    runs = [
        make_run(
            tmp_path_factory.mktemp("run"),
            [
                row(image, id=f"{image}-{run}", question=f"Run {run}?", split="validation" if out else "train")
                for image, out in images.items()
            ],
        )
        for run, images in enumerate(held_out)
    ]
    train, validation, _ = chosen(*runs)
    assert len(train + validation) == sum(map(len, held_out))
    assert {name[0] for name in validation} == {str(n) for images in held_out for n, out in images.items() if out}
    assert not {name[0] for name in train} & {name[0] for name in validation}


def test_an_image_stays_held_out_even_if_the_filter_hides_the_row_that_holds_it_out(tmp_path):
    first = make_run(tmp_path / "a", [row(1, question="Other?", id="other"), row(2)])
    second = make_run(tmp_path / "b", [row(1, split="validation", route="chart")])
    train, validation, counts = chosen(first, second, where="route = 'table'")
    assert (train, validation, counts.moved, counts.dropped) == (["row-002"], ["other"], 1, {"where": 1})


def test_merged_runs_keep_one_of_each_question_and_none_that_they_disagree_on(tmp_path):
    pair = [picture(8), picture(9)]
    first = make_run(tmp_path / "a", [row(1), row(2), row(3), row(4, images=pair)])
    second = make_run(
        tmp_path / "b",
        [row(1, answer="2.0"), row(2, answer="7"), row(3, question="Same id?"), row(4, images=pair[::-1], answer="0")],
    )
    train, _, counts = chosen(first, second, first + "/")
    assert train == ["row-001", "row-003", "row-004", "row-003", "row-004"]
    assert counts.dropped == {"duplicate": 1, "conflict": 2}


def test_of_two_copies_the_one_with_a_reversal_stays(tmp_path):
    runs = make_run(tmp_path / "a", [row(1)]), make_run(tmp_path / "b", [reversed_row(1, id="reversed")])
    assert chosen(*runs, table="sft")[0] == ["reversed"]


@pytest.mark.parametrize("table", ["sft", "rl"])
def test_a_row_marked_wrong_is_left_out_and_so_is_its_copy_in_another_run(tmp_path, table):
    first = make_run(tmp_path / "a", [row(1), row(2), row(3, answer="9")])
    second = make_run(tmp_path / "b", [row(1), row(3, id="mended")])
    for name, verdict in (("row-001", "wrong"), ("row-002", "unsure"), ("row-003", "wrong")):
        Marks(Run.open(first).folder).add(Mark(id=name, verdict=verdict))
    train, _, counts = chosen(first, second, table=table)
    assert (train, counts.dropped) == (["row-002", "mended"], {"marked_wrong": 3})


def test_pass_rates_thin_only_the_rl_training_rows(tmp_path):
    rows = [*map(row, range(6)), row(6, split="validation")]
    run = make_run(tmp_path, rows)
    rate(run, zip([*rows[:5], rows[6]], [0, 1, 4, 7, 8, 0], strict=True))

    train, validation, counts = chosen(run)
    assert (train, validation) == (["row-001", "row-002", "row-003", "row-005"], ["row-006"])
    assert (counts.dropped, counts.unrated) == ({"never_passed": 1, "always_passed": 1}, 1)
    assert "1 left out: they have a pass rate of 1" in describe("rl", counts)
    assert chosen(run, limit=1)[0] == ["row-002"]
    assert len(chosen(run, ignore_pass_rates=True)[0]) == len(chosen(run, table="sft")[0]) == 6
    assert chosen(run, table="sft", where="pass_rate = 0")[0] == ["row-000"]


def test_a_pass_rate_lapses_when_the_answer_changes(tmp_path):
    run = make_run(tmp_path, [row(1), row(2)])
    rate(run, [(row(1, answer="5"), 0), (row(2), 0)])
    assert chosen(run)[0] == ["row-001"]


@pytest.mark.parametrize("where", ["colour = 1", "round >", "true; drop view rl", "question::int > 1"])
def test_a_bad_filter_lists_the_columns(tmp_path, where):
    with pytest.raises(VerimillError, match=r"(?s)--where does not work.*route, skill"):
        chosen(make_run(tmp_path, [row(1)]), where=where)


@pytest.mark.parametrize("spoil", [Path.unlink, lambda shard: shard.write_bytes(b"not a Parquet file")])
def test_a_missing_or_damaged_shard_is_named(tmp_path, spoil):
    run = make_run(tmp_path, [row(1)])
    [shard] = (tmp_path / "rl").iterdir()
    spoil(shard)
    with pytest.raises(VerimillError, match=f"Cannot read a shard.*{shard.name}"):
        chosen(run)

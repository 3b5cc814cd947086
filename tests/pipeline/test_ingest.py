import json
import shutil

import pytest
from PIL import Image

import verimill
from tests.runs import rows
from tests.simulated.world import write_seeds
from verimill import VerimillError
from verimill.config import load_settings
from verimill.store.run import Run
from verimill.tasks.batches import pending_groups
from verimill.tasks.ingest import ingest


def read(seeds, out, **settings):
    with Run.hold(out, new_job="run") as run:
        ingest(run, str(seeds), load_settings(model="m", **settings))
        return list(pending_groups(run))


def test_bad_rows_are_invalid_with_line_and_cause_until_mended(tmp_path):
    seeds, tables = write_seeds(tmp_path, 3)
    (tmp_path / "1.png").write_text("not an image")
    (tmp_path / "2.png").unlink()
    seeds.write_text(seeds.read_text() + "{broken\n")
    assert len(read(seeds, tmp_path / "out")) == 1
    status = verimill.status(tmp_path / "out")
    assert dict(status.seeds) == {"total": 4, "done": 0, "invalid": 3, "pending": 1}
    assert [each.place for each in status.invalid] == ["line 2", "line 3", "line 4"]
    assert "2.png" in status.invalid[1].problem

    (tmp_path / "1.png").write_bytes(tables["seed-1"].png)
    assert len(read(seeds, tmp_path / "out")) == 2
    assert dict(verimill.status(tmp_path / "out").seeds) == {"total": 4, "done": 0, "invalid": 2, "pending": 2}


def test_an_images_seeds_share_a_group_and_a_split_wherever_they_stand(tmp_path):
    seeds, _ = write_seeds(tmp_path, 20)
    again = [json.loads(line) | {"question": "Another?"} for line in seeds.read_text().splitlines()]
    seeds.write_text(seeds.read_text() + "".join(json.dumps(row) + "\n" for row in reversed(again)))
    groups = read(seeds, tmp_path / "out", validation_share=0.5)
    assert [[work.seed.id for work in group.works] for group in groups] == [[f"seed-{n}"] * 2 for n in range(20)]
    splits = [{work.seed.split for work in group.works} for group in groups]
    assert {frozenset(split) for split in splits} == {frozenset(["train"]), frozenset(["validation"])}


def test_a_lower_limit_drops_pending_seeds_so_that_they_are_not_paid_for(tmp_path):
    seeds, _ = write_seeds(tmp_path, 5)
    read(seeds, tmp_path / "out")
    assert len(read(seeds, tmp_path / "out", limit=2)) == len(rows(tmp_path / "out", "seeds")) == 2


def test_benchmark_seeds_are_excluded(tmp_path):
    seeds, _ = write_seeds(tmp_path / "seeds", 3)
    benchmark, _ = write_seeds(tmp_path / "benchmark", 1)
    groups = read(seeds, tmp_path / "out", exclude=[str(benchmark)])
    assert [group.works[0].reason for group in groups] == ["excluded", None, None]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("teacher: {model: m, concurency: 3}", "did you mean teacher.concurrency"),
        ("teacher: {model: m}\nkeep: 3", "did you mean evolve.keep"),
        ("teacher: {model: m}\nroles: {judge: {modle: x}}", "did you mean teacher.model"),
        ("limit: 3", "name a teacher with --model"),
        ("teacher: {model: m, base_url: 'localhost:8000'}", r"http\(s\) URL"),
        ("teacher: {model: m, base_url: 'http://me:hunter2@localhost'}", "no credentials"),
        ("teacher: {model: m, api_key: hunter2}", "did you mean teacher.api_key_env"),
        ("teacher: [", "Cannot read the config"),
    ],
)
def test_a_bad_config_names_the_cause_and_never_a_secret(tmp_path, config, message):
    (tmp_path / "config.yaml").write_text(config)
    with pytest.raises(VerimillError, match=message) as error:
        load_settings(tmp_path / "config.yaml")
    assert "hunter2" not in str(error.value)


def test_a_rerun_decodes_no_image_until_the_benchmark_changes(tmp_path, monkeypatch):
    seeds, _ = write_seeds(tmp_path / "seeds", 3)
    exclude = [str(write_seeds(tmp_path / "benchmark", 1)[0])]
    read(seeds, tmp_path / "out", exclude=exclude)
    before = skips(tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", None)
        read(seeds, tmp_path / "out", exclude=exclude)
    assert skips(tmp_path / "out") == before == ["excluded", None, None]
    write_seeds(tmp_path / "benchmark", 2)
    read(seeds, tmp_path / "out", exclude=exclude)
    assert skips(tmp_path / "out") == ["excluded", "excluded", None]


def skips(out):
    return [row["skip"] for row in rows(out, "seeds")]


def test_an_image_that_a_power_cut_tore_before_the_seeds_were_published_is_stored_again(tmp_path):
    seeds, tables = write_seeds(tmp_path / "seeds", 3)
    read(seeds, tmp_path / "first")
    shutil.copytree(tmp_path / "first/images", tmp_path / "out/images")
    empty, cut, _ = files = sorted((tmp_path / "out/images").glob("*/*"))
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:200])
    read(seeds, tmp_path / "out")
    assert {file.read_bytes() for file in files} == {table.png for table in tables.values()}

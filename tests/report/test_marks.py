import time

import pytest

from tests.report.synthetic import write_run
from verimill.schemas.errors import VerimillError
from verimill.schemas.manifest import FORMAT_VERSION, Manifest
from verimill.store.folder import Folder
from verimill.store.marks import Mark, Marks, marked_wrong
from verimill.store.run import Run


@pytest.mark.parametrize("place", ["{}", "memory://{}"])
def test_the_latest_mark_wins_even_if_the_clock_goes_back(tmp_path, monkeypatch, place):
    run = Run(Folder(place.format(tmp_path)), Manifest(format_version=FORMAT_VERSION, job="run"))
    for name in "abc":
        Marks(run.folder).add(Mark(id=name, verdict="wrong"))
    monkeypatch.setattr(time, "time_ns", lambda: 1)
    Marks(run.folder).add(Mark(id="a", verdict="right"))
    Marks(run.folder).add(Mark(id="b", verdict=None))
    assert marked_wrong(run) == {"c"}
    assert Marks(run.folder).current().keys() == {"a", "c"}


def test_marks_are_made_under_the_lock_and_outlast_the_sweep(tmp_path):
    with Run.hold(write_run(tmp_path, 2)):
        Marks(Folder(tmp_path)).add(Mark(id="a", verdict="wrong"))
    with Run.hold(tmp_path) as run:
        assert marked_wrong(run) == {"a"}


def test_a_damaged_mark_is_never_skipped_but_a_stray_file_is(tmp_path):
    run = Run.open(write_run(tmp_path, 2))
    Marks(run.folder).add(Mark(id="a", verdict="wrong"))
    [file] = (tmp_path / "marks").iterdir()
    (tmp_path / "marks/.DS_Store").write_text("?")
    assert marked_wrong(run) == {"a"}
    file.write_text("{")
    with pytest.raises(VerimillError, match=file.name):
        marked_wrong(run)

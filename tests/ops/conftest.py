import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.runs import rows, run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds


@dataclass
class Calm:
    """A run that nothing disturbed."""

    seeds: Path
    teacher: Teacher
    out: Path
    calls: int

    def fresh_folder(self, out):
        """With the OCR done, which is most of a small run's time."""
        shutil.copytree(self.out / "ocr", out / "ocr")
        return out

    def assert_same_rows(self, out):
        for table in ("sft", "rl", "traces"):
            assert rows(out, table) == rows(self.out, table) != []


@pytest.fixture(scope="session")
def calm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calm")
    seeds, tables = write_seeds(folder / "seeds", 6)
    teacher = Teacher(tables, misread=0.2, refuter_slip=0.4)
    with Server(teacher) as server:
        run_stages("run", seeds, folder / "out", numbers_only(), **server.flags)
    assert "Ruling" in server.shapes()
    return Calm(seeds, teacher, folder / "out", len(server.asked))

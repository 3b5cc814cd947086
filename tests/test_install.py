"""The package as users get it: built, installed elsewhere, and run outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds

ROOT = Path(__file__).parents[1]
FOLDERS = {"core": "verimill", **{name: f"verimill/{name}" for name in ("cli", "flows", "schemas", "tasks")}}


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_a_wheel_holds_every_file_and_runs_the_main_job(tmp_path, clean_env):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package}/{file.relative_to(source / folder)}"
        for folder, package in FOLDERS.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, source], check=True)
    [wheel] = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected

    # The new environment borrows our dependencies. A path in a .pth file does not bring the editable install along.
    venv = tmp_path / "venv"
    subprocess.run(["uv", "venv", "-q", "-p", sys.executable, venv], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", venv, "--no-deps", wheel], check=True)
    [site] = venv.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    seeds, tables = write_seeds(tmp_path / "seeds", 1)
    (tmp_path / "config.yaml").write_text(json.dumps(numbers_only()))
    with Server(Teacher(tables)) as server:
        flags = ["--out", "out", "--config", "config.yaml", "--model", "simulated", "--base-url", server.url]
        shown = subprocess.check_output([venv / "bin/verimill", "run", seeds, *flags], cwd=tmp_path, env=clean_env)
    assert b"2 SFT rows, 2 RL rows" in shown

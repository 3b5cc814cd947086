"""init, doctor, and the page that lists the settings."""

import io
import re
from pathlib import Path

import pytest
import yaml
from PIL import Image

import verimill
from tests.simulated.server import Server, failure
from verimill.config import load_settings
from verimill.evidence.ocr import read_words
from verimill.report.manual import with_tables
from verimill.schemas.errors import VerimillError

PAGE = Path(__file__).parents[2] / "docs/configuration.md"


def test_the_config_holds_the_defaults_whether_or_not_its_lines_are_uncommented(tmp_path, command):
    file = tmp_path / "verimill.yaml"
    command("init", file, "--model", "no: #1")
    defaults = load_settings(model="no: #1")
    assert load_settings(file) == defaults
    file.write_text(re.sub(r"^( *)# (\w+: )", r"\1\2", file.read_text(), flags=re.MULTILINE))
    assert yaml.safe_load(file.read_text()) == defaults.model_dump(mode="json")
    assert not re.findall(r".*# *$", file.read_text(), re.MULTILINE), "these settings have no description"


def test_init_overwrites_nothing_and_stores_no_key(tmp_path, command):
    (tmp_path / "verimill.yaml").write_text("mine")
    with pytest.raises(VerimillError, match="exists already"):
        command("init", tmp_path)
    with pytest.raises(VerimillError, match="credentials"):
        command("init", tmp_path / "other.yaml", "--base-url", "http://me:secret@127.0.0.1/v1")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_page_of_settings_is_current():
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_tables(page), "run: python -m verimill.report.manual docs/configuration.md"
    models = {
        endpoint.model
        for endpoint in load_settings(yaml.safe_load(page.split("```yaml")[1].split("```")[0])).endpoints().values()
    }
    assert len(models) == 2


def capable(asked):
    if asked.shape != "Prose":
        return {name: field["const"] for name, field in asked.format["schema"]["properties"].items()}
    return read_words(Image.open(io.BytesIO(asked.images[0])))[0].text if asked.images else "ready"


def outcomes(checks):
    return {check.name: check.outcome for check in checks if check.outcome != "not_applicable"}


def test_doctor_passes_a_sound_set_up_and_leaves_nothing_behind(tmp_path, command):
    with Server(capable) as server:
        result = command("doctor", "--model", "simulated", "--base-url", server.url, "--out", tmp_path / "new/run")
    passed = re.findall(r"^ok +(\w+)", result.stdout, re.MULTILINE)
    assert passed == ["endpoint", "vision", "schemas", "ocr", "sandbox", "disk"] and result.exit_code == 0
    assert len(server.asked) == 3 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("broken", "teacher"),
    [
        ("vision", lambda asked: "I see no image." if asked.images else capable(asked)),
        ("vision", lambda asked: failure(400, "not a multimodal model") if asked.images else capable(asked)),
        ("schemas", lambda asked: capable(asked) if asked.shape == "Prose" else "{}"),
    ],
)
def test_doctor_names_what_a_server_lacks(tmp_path, broken, teacher):
    with Server(teacher) as server:
        found = outcomes(verimill.doctor(tmp_path, **server.flags))
    assert [name for name in found if found[name] == "failed"] == [broken]


def test_doctor_checks_each_roles_model_and_prints_no_key(tmp_path, command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right-key-123")
    monkeypatch.setenv("OTHER_KEY", "wrong-key-456")
    config = tmp_path / "config.yaml"
    with Server(capable, key="right-key-123") as server:
        roles = {"reader": {"model": "other", "api_key_env": "OTHER_KEY"}}
        config.write_text(yaml.safe_dump({"teacher": server.flags, "roles": roles}))
        result = command("doctor", "--config", config, "--out", config / "run")
    assert result.exit_code == 1 and "-key-" not in result.stdout
    assert re.search(r"FAILED +endpoint +other: .*OTHER_KEY", result.stdout)
    assert re.search(r"FAILED +disk +cannot write", result.stdout)

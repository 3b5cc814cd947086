import re
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def test_ports_are_on_loopback_and_no_secret_has_a_default():
    text = (ROOT / "docker-compose.yml").read_text()
    ports = [port for service in yaml.safe_load(text)["services"].values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    assert set(re.findall(r"\$\{(\w*(?:PASSWORD|KEY|TOKEN)):?-([^}]*)}", text)) == {
        ("OPENAI_API_KEY", ""),
        ("HF_TOKEN", ""),
    }


def test_make_env_writes_every_required_secret_once(tmp_path):
    subprocess.run([ROOT / "deploy/make-env"], cwd=tmp_path, check=True)
    written = (tmp_path / ".env").read_text()
    secrets = dict(line.split("=") for line in written.splitlines())
    assert secrets.keys() == set(re.findall(r"\$\{(\w+):\?", (ROOT / "docker-compose.yml").read_text()))
    assert len(set(secrets.values())) == len(secrets) and min(map(len, secrets.values())) >= 48
    with pytest.raises(subprocess.CalledProcessError):
        subprocess.run([ROOT / "deploy/make-env"], cwd=tmp_path, check=True)
    assert (tmp_path / ".env").read_text() == written and (tmp_path / ".env").stat().st_mode & 0o777 == 0o600

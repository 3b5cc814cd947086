"""The manual's commands and links are real."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from verimill.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def commands_in(page):
    blocks = re.findall(r"```(?:sh|bash)\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [found[1] for line in lines if (found := re.match(r"(?:uv run (?:--extra \w+ )?)?verimill (.*)", line))]


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in commands_in(page)}))
def test_a_documented_command_parses(line):
    name, *arguments = shlex.split(line.partition(" > ")[0].partition(" | ")[0], comments=True)
    command = typer.main.get_command(app).commands[name]
    assert command.make_context(name, arguments).args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

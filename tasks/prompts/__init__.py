"""Prompts are the templates in this folder. What users and models wrote goes in as values, never as template.

`{% filter fixed %}` marks instructions that do not depend on the sample. They are sent ahead of the images, so nothing
that a user or a model wrote belongs there. Moving a mark keeps the journal's keys; changing a word does not.
"""

import uuid
from typing import NamedTuple

import jinja2

from verimill.schemas.calls import Layout

_MARK = uuid.uuid4().hex  # which no question can hold

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["fixed"] = lambda text: f"{_MARK}{text}{_MARK}"


class Prompt(NamedTuple):
    text: str
    layout: Layout | None


def prompt(name: str, /, **values: object) -> Prompt:
    spans = _TEMPLATES.get_template(f"{name}.jinja").render(values).split(_MARK)
    fixed, own = _paragraphs(spans[1::2]), _paragraphs(spans[::2])
    # With no text of its own, as when a seed without a question is routed, the user's turn would be empty.
    return Prompt("".join(spans).strip(), Layout(fixed, own) if fixed and own else None)


def _paragraphs(spans: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, spans)))

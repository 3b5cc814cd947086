"""Prompts are the templates in this folder. What users and models wrote goes in as values, never as template."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def prompt(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.jinja").render(values).strip()

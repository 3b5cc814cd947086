"""The commented config and the tables of docs/configuration.md, both made from the settings' own descriptions.

`python -m verimill.report.manual docs/configuration.md` brings that page up to date.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from verimill.schemas.settings import ROLES, Endpoint, Settings

_MARKER = "<!-- The rest is generated: python -m verimill.report.manual docs/configuration.md -->"
_HEAD = """\
# Use this file with: verimill run SEEDS --out DIR --config {name}
# Each line shows a default. Remove its "# " to change it. Flags win over this file.
# Keys do not belong here: they are read from the environment.
"""


@dataclass(frozen=True, slots=True)
class _Setting:
    name: str
    field: FieldInfo

    @property
    def default(self) -> str:
        """JSON, which is YAML too."""
        default = self.field.get_default(call_default_factory=True)
        return "NAME" if self.field.is_required() else json.dumps(default, default=dict)

    @property
    def meaning(self) -> str:
        kinds, text = (self.field.annotation, *get_args(self.field.annotation)), self.field.description or ""
        options = [str(option) for kind in kinds if get_origin(kind) is Literal for option in get_args(kind)]
        keys = [f"`{name}` ({field.description})" for kind in kinds for name, field in _fields(kind).items()]
        if keys:
            return f"{text}. It has the keys {', '.join(keys)}"
        return text if all(option in text for option in options) else f"{text} ({', '.join(options)})"


def config_template(name: str, **teacher: str | None) -> str:
    """Every setting, commented out, except those given for the teacher."""
    lines = [_HEAD.format(name=name)]
    for section, settings in _sections(Settings):
        lines += [f"{section}:"] if section else []
        for each in settings:
            given = teacher.get(each.name) if section == "teacher" else None
            line = (
                f"{each.name}: {json.dumps(given, ensure_ascii=False)}" if given else f"# {each.name}: {each.default}"
            )
            lines.append(f"{'  ' * bool(section) + line:<42}  # {each.meaning}")
        lines.append("")
    return "\n".join(lines)


def with_tables(page: str) -> str:
    pinned = {name.replace(f"roles.{ROLES[0]}", "teacher") for name in Settings(teacher=Endpoint(model="-")).pinned()}
    lines = [page.partition(_MARKER)[0] + _MARKER]
    for section, settings in _sections(Settings):
        lines += ["", f"## `{section}`" if section else "## Top level", ""]
        lines += ["| Setting | Default | Pinned | Meaning |", "| --- | --- | --- | --- |"]
        for each in settings:
            default = "required" if each.field.is_required() else f"`{each.default}`"
            fixed = "yes" if f"{section}.{each.name}".lstrip(".") in pinned else ""
            meaning = each.meaning.replace("|", "\\|")
            lines.append(f"| `{each.name}` | {default} | {fixed} | {meaning} |")
    return "\n".join(lines) + "\n"


def _fields(kind: object) -> dict[str, FieldInfo]:
    return kind.model_fields if isinstance(kind, type) and issubclass(kind, BaseModel) else {}


def _sections(model: type[BaseModel]) -> Iterator[tuple[str, list[_Setting]]]:
    top = []
    for name, field in model.model_fields.items():
        if inner := _fields(field.annotation):
            yield name, [_Setting(*each) for each in inner.items()]
        else:
            top.append(_Setting(name, field))
    yield "", top


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")

"""The templates of both pages, and the report as one file."""

import base64
import hashlib
import io
import os
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from verimill.report import words
from verimill.report.maths import typeset, typeset_answer
from verimill.report.story import stored_image
from verimill.report.summary import summarise
from verimill.schemas.status import dollars
from verimill.store.folder import Folder
from verimill.store.run import Run

REPORT = "report.html"
_THUMBNAIL = (640, 640)


def write_report(out: str | os.PathLike[str]) -> str:
    """Writes one self-contained page into the run's folder, and returns where it is. Safe while the run is going."""
    run = Run.open(out)
    run.folder.write(REPORT, report_page(run, name_of(run.folder)))
    return run.folder.locate(REPORT)


def report_page(run: Run, title: str) -> bytes:
    style = asset("style.css")
    allowed = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return render(
        "report.html",
        title=title,
        summary=summarise(run),
        image_url=lambda name: _thumbnail(run.folder, name),
        style=Markup(style),
        policy=f"default-src 'none'; img-src data:; style-src 'sha256-{allowed}'; base-uri 'none'; form-action 'none'",
    ).encode()


def name_of(folder: Folder) -> str:
    """Not the whole path: reports get passed on."""
    return folder.uri.rstrip("/").rpartition("/")[2]


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(now=datetime.now(UTC), **values)


def asset(name: str) -> str:
    return files("verimill.report").joinpath("pages", name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["words"] = words
    environment.filters |= {
        "maths": typeset,
        "answer": typeset_answer,
        "spaced": words.spaced,
        "dollars": dollars,
        "n": "{:,}".format,
        "percent": lambda part, whole: round(100 * part / whole, 2) if whole else 0,
        "clip": lambda text, most: text if len(text) <= most else text[:most] + "…",
    }
    return environment


def _thumbnail(folder: Folder, name: str) -> str:
    from PIL import Image

    small = io.BytesIO()
    try:
        with Image.open(io.BytesIO(stored_image(folder, name))) as image:
            image.thumbnail(_THUMBNAIL)
            image.save(small, "WEBP", quality=80)
    except OSError:  # a run that was copied without its images still has a report
        return "data:,"
    return f"data:image/webp;base64,{base64.b64encode(small.getvalue()).decode()}"

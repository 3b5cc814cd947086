"""The commands for setting up: init and doctor."""

from pathlib import Path
from typing import Annotated

import typer

from verimill.cli import flags
from verimill.schemas.errors import VerimillError

_BaseUrl = Annotated[str | None, typer.Option(help="An OpenAI-compatible API. Default: OpenAI's.")]
_SIGNS = {"passed": "ok", "failed": "FAILED", "not_applicable": "-"}


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="Where to write it.")] = Path("verimill.yaml"),
    model: flags.Model = None,
    base_url: _BaseUrl = None,
) -> None:
    """Write a config that lists every setting, with its default and meaning."""
    from verimill.config import load_settings
    from verimill.report.manual import config_template

    load_settings(model=model or "-", base_url=base_url)  # refuses a URL that holds a key before it reaches a file
    file = file / "verimill.yaml" if file.is_dir() else file
    try:
        with file.open("x", encoding="utf-8") as out:
            out.write(config_template(str(file), model=model, base_url=base_url))
    except FileExistsError:
        raise VerimillError(f"{file} exists already. Name another file.") from None
    print(f"Wrote {file}. Edit it, then check it with: verimill doctor --config {file}")


def doctor(
    model: flags.Model = None,
    base_url: _BaseUrl = None,
    config: flags.Config = None,
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the run will go.")] = ".",
) -> None:
    """Check the endpoint, its vision and schemas, OCR, the sandbox and the disk."""
    from verimill.cli.terminal import plain
    from verimill.flows import doctor as flow

    checks = flow.doctor(out, config=config, model=model, base_url=base_url)
    for check in checks:
        print(plain(f"{_SIGNS[check.outcome]:<8}{check.name:<14}{check.detail}"))
    if any(check.outcome == "failed" for check in checks):
        raise typer.Exit(1)

"""`verimill operators`: the catalogue, or the prompt that a route composes."""

import random
import sys
from typing import Annotated

import typer

from verimill.schemas.errors import VerimillError


def operators(
    route: Annotated[str | None, typer.Argument(help="Print a prompt for this route")] = None,
    skill: Annotated[str | None, typer.Argument(help="Use this skill, instead of drawing three")] = None,
    contract: Annotated[str | None, typer.Argument(help="Use this answer contract")] = None,
    folder: Annotated[str | None, typer.Option(help="A folder of your own routes, skills and contracts")] = None,
) -> None:
    """List the routes, skills and answer contracts, or print a composed prompt."""
    from verimill.tasks.operators import load_catalogue
    from verimill.tasks.operators.listing import markdown

    catalogue = load_catalogue(folder)
    if route is None:
        _show(markdown(catalogue))
    elif skill is None:
        chosen = catalogue.choose([route], 3, random.Random(0), {f"route.{route}": 1})
        if not chosen:
            raise VerimillError(f"every skill or contract that fits the {route} route has a weight of 0")
        print(catalogue.prompt(chosen))
    else:
        usual = next(
            (each.contract for each in catalogue.permitted if (each.route, each.skill) == (route, skill)), None
        )
        print(catalogue.prompt([catalogue.operator(route, skill, contract or usual or "number")]))


def _show(text: str) -> None:
    """Tables on a terminal, and the Markdown itself in a pipe."""
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(text))
    else:
        print(text, end="")

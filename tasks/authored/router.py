"""Tags a seed with its routes: directly, then with a caption's help, else as generic."""

from verimill.schemas.base import Written
from verimill.schemas.samples import Routing
from verimill.schemas.seeds import Seed
from verimill.tasks.context import Context, views_of
from verimill.tasks.operators import load_catalogue
from verimill.tasks.prompts import prompt

_SURE = 0.6


class Tag(Written):
    sketch: str
    routes: list[str]
    confidence: float


class Caption(Written):
    caption: str


async def route(ctx: Context, seed: Seed) -> Routing:
    routing = await _tag(ctx, seed, caption="")
    if routing.confidence < _SURE:
        described = await ctx.ask("router", prompt("caption"), Caption, views_of(seed))
        routing = await _tag(ctx, seed, described.caption)
    if routing.confidence < _SURE:
        routing.routes = ["generic"]
    return routing


async def _tag(ctx: Context, seed: Seed, caption: str) -> Routing:
    catalogue = load_catalogue(ctx.settings.evolve.operators)
    text = prompt("route", question=seed.question, caption=caption, menu=catalogue.route_menu())
    tag = await ctx.ask("router", text, Tag, views_of(seed))
    named = dict.fromkeys(name.strip().lower() for name in tag.routes)
    known = [name for name in named if name in catalogue.routes][:2]
    return Routing(routes=known, sketch=tag.sketch, confidence=tag.confidence if known or not named else 0)

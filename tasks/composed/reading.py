"""The only thing that the composed style asks of a model: which number is printed for a label."""

import math
from decimal import Decimal

from verimill.evidence.views import valid_box
from verimill.schemas.base import Written
from verimill.schemas.evidence import Fact, View
from verimill.schemas.seeds import Seed
from verimill.tasks.composed.case import Setting
from verimill.tasks.context import Context, together
from verimill.tasks.prompts import prompt
from verimill.teacher.base import BadReply

# Each look has its own margin (in thousandths), size and strip, so that the text falls on other patches of the
# vision encoder even where the figure fills the image.
_LOOKS = ((30, 1.0, ""), (60, 1.1, " "), (15, 0.95, ""), (90, 1.05, " "))


class Value(Written):
    value: float  # small models fill a number field well, and a string field with junk


class Values(Written):
    values: list[float | None]


async def read(ctx: Context, role: str, seed: Seed, facts: list[Fact], setting: Setting, look: int) -> list[str | None]:
    """What the role's model sees for each fact's label. It is never shown a value."""
    view = _view(seed.images[facts[0].image], setting, look)
    if ctx.settings.endpoints()[role].embedded:
        # One value a call: a small model loses its place in a list, and questions share equal calls.
        seen = await together(_read_one(ctx, role, fact, view, look) for fact in facts)
    else:
        reply = await ctx.ask(role, prompt("composed_values", facts=facts), Values, [view], branch=str(look))
        seen = reply.values if len(reply.values) == len(facts) else [None] * len(facts)
    return [_as_text(value) for value in seen]


async def _read_one(ctx: Context, role: str, fact: Fact, view: View, look: int) -> float | None:
    try:
        return (await ctx.ask(role, prompt("composed_value", fact=fact), Value, [view], branch=str(look))).value
    except BadReply as error:
        if error.fault == "truncated":  # digits without end are a misreading like any other
            return None
        raise


def _as_text(value: float | None) -> str | None:
    if value is None or not math.isfinite(value) or abs(value) >= 1e18:
        return None
    return f"{Decimal(repr(round(value, 12))).normalize():f}"


def _view(image: str, setting: Setting, look: int) -> View:
    margin, zoom, stamp = _LOOKS[look % len(_LOOKS)]
    (left, top, right, bottom), (width, height) = setting.region, setting.size
    crop = valid_box([left - margin, top - margin, right + margin, bottom + margin]) or setting.region
    extent = max((crop[2] - crop[0]) * width, (crop[3] - crop[1]) * height) / 1000
    return View(image=image, crop=crop, scale=round(setting.side * zoom / extent, 3), stamp=stamp)

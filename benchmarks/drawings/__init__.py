"""Charts and tables of varied style whose every value is known."""

import io
import random

from PIL import Image

from benchmarks.drawings.charts import draw_chart
from benchmarks.drawings.data import KINDS, Drawing, Truth, make_data
from benchmarks.drawings.tables import draw_table

__all__ = ["KINDS", "Drawing", "Truth", "draw"]


def draw(seed: int, kind: str | None = None, printed: bool | None = None) -> Drawing:
    """The same arguments always give the same drawing. Those left out are chosen by the seed."""
    rng = random.Random(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    if printed is None:
        printed = kind in ("pie", "table") or rng.random() < 0.7
    data = make_data(rng, kind, printed)
    image, ticks = (draw_table(rng, data), []) if kind == "table" else draw_chart(rng, data, kind, printed)
    if rng.random() < 0.15:
        saved = io.BytesIO()
        image.save(saved, "JPEG", quality=rng.randint(80, 95))
        image = Image.open(saved).convert("RGB")
    truths = [
        Truth(label, series, data.plain(value), data.unit)
        for series, values in data.series.items()
        for label, value in zip(data.labels, values, strict=True)
    ]
    return Drawing(image, kind if printed else f"{kind}, unprinted", truths, ticks)

"""Ruled, striped and bare tables."""

import itertools
import random

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from benchmarks.drawings.charts import FONTS
from benchmarks.drawings.data import Data


def draw_table(rng: random.Random, data: Data) -> Image.Image:
    size = rng.randint(14, 22)
    font = ImageFont.truetype(findfont(rng.choice(FONTS)), size)
    look = rng.choice(["grid", "stripes", "rules", "bare"])
    tint = rng.choice(["#dbe9f6", "#fde3cf", "#e2f0d9", "#e8e8e8"])
    rows = [[label, *(data.shown(values[i]) for values in data.series.values())] for i, label in enumerate(data.labels)]
    headed = len(data.series) > 1 or rng.random() < 0.7
    if headed:
        rows.insert(0, [data.heading, *(name or data.caption for name in data.series)])
    pad, height = rng.randint(size * 2 // 3, 2 * size), round(size * rng.uniform(1.6, 2.3))
    widths = [round(max(map(font.getlength, column))) + 2 * pad for column in zip(*rows, strict=True)]
    edges = list(itertools.accumulate(widths, initial=10))
    title = f"{data.caption} by {data.heading.lower()}"
    top = 10 + height
    image = Image.new(
        "RGB", (max(edges[-1], round(font.getlength(title))) + 20, top + height * len(rows) + 10), "white"
    )
    pen = ImageDraw.Draw(image)
    pen.text((10, top - height / 2), title, "black", font, "lm")
    align = rng.choice("lmr")
    for index, row in enumerate(rows):
        y = top + index * height
        if (look == "stripes" and index % 2 == 0) or (look == "grid" and headed and not index):
            pen.rectangle((edges[0], y, edges[-1], y + height), tint)
        if look == "rules":
            pen.line((edges[0], y + height, edges[-1], y + height), "grey")
        for cell, (left, right) in zip(row, itertools.pairwise(edges), strict=True):
            if look == "grid":
                pen.rectangle((left, y, right, y + height), outline="#444444")
            anchor = align if left > edges[0] else "l"
            x = {"l": left + pad, "m": (left + right) / 2, "r": right - pad}[anchor]
            pen.text((x, y + height / 2), cell, "black", font, anchor + "m")
    return image

"""Drawings read by real OCR, once each."""

from functools import cache

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from verimill.evidence.ocr import read_words
from verimill.evidence.page import Page
from verimill.evidence.visual import measure
from verimill.schemas.evidence import Fact

FONT = ImageFont.load_default(18)


def page_of(image, engine="rapidocr"):
    return Page(image, read_words(image, engine))


@cache
def plotted(paint):
    """The page of a matplotlib chart; `paint` is given its axes."""
    figure = Figure((6, 4), 100, layout="constrained")
    paint(figure.subplots())
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return page_of(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))


@cache
def tabled(text, engine="rapidocr"):
    """The page of a ruled table, from rows parted by ";" and cells by "|"."""
    rows = [row.split("|") for row in text.split(";")]
    image = Image.new("RGB", (190 * len(rows[0]) + 20, 34 * len(rows) + 20), "white")
    pen = ImageDraw.Draw(image)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            pen.rectangle((10 + 190 * x, 10 + 34 * y, 200 + 190 * x, 44 + 34 * y), outline="grey")
            pen.text((20 + 190 * x, 27 + 34 * y), cell, "black", FONT, "lm")
    return page_of(image, engine)


def fact(label, value="1", series="", **more):
    return Fact(name="v", source="image", label=label, value=value, series=series, **{"kind": "number", **more})


def outcome(page, label, value, series="", **more):
    return measure(fact(label, value, series, **more), page).outcome


def grouped(axes):
    for offset, name, values in ((-0.2, "Agree", [41, 18, 27, 55]), (0.2, "Strongly agree", [12, 33, 49, 21])):
        axes.bar_label(axes.bar(np.arange(4) + offset, values, 0.4, label=name), padding=2)
    axes.set_xticks(range(4), ["Austria", "Australia", "Niger", "Nigeria"])
    axes.set_ylabel("Mass (kg)")
    axes.set_ylim(0, 70)
    axes.legend(loc="upper left", ncols=2)


def yearly(axes):
    axes.bar_label(axes.bar([str(year) for year in range(2015, 2021)], [12.5, 31.2, 18.4, 44.1, 27.9, 36.6]), padding=2)
    axes.set_ylabel("Sales in million dollars")
    axes.margins(y=0.15)

"""Bars, lines and pies in matplotlib's styles."""

import random
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.drawings.data import Data

_STYLES = (
    "default",
    "ggplot",
    "bmh",
    "dark_background",
    "seaborn-v0_8",
    "seaborn-v0_8-whitegrid",
    "tableau-colorblind10",
)
FONTS = ("DejaVu Sans", "DejaVu Serif", "STIXGeneral", "DejaVu Sans Mono")  # these ship with matplotlib


def draw_chart(rng: random.Random, data: Data, kind: str, printed: bool) -> tuple[Image.Image, list[str]]:
    """The image, and the numbers on its value axis."""
    size = rng.randint(9, 12)
    text = dict.fromkeys(("font.size", "xtick.labelsize", "ytick.labelsize", "legend.fontsize"), size)
    with matplotlib.style.context(["default", rng.choice(_STYLES), {"font.family": rng.choice(FONTS), **text}]):
        figure = Figure(
            (rng.uniform(6.4, 8.5), rng.uniform(4.4, 5.6)), rng.choice([90, 100, 110]), layout="constrained"
        )
        axes = figure.subplots()
        axes.set_title(f"{data.caption} by {data.heading.lower()}")
        ticks = _pie(rng, axes, data) if kind == "pie" else _plot(rng, axes, data, kind, printed)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), ticks  # type: ignore[no-untyped-call]


def _plot(rng: random.Random, axes: Any, data: Data, kind: str, printed: bool) -> list[str]:
    level = kind.startswith("level")
    (_lines if kind == "line" else _bars)(rng, axes, data, kind, printed)
    along, across = (axes.xaxis, axes.yaxis) if level else (axes.yaxis, axes.xaxis)
    crowded = not level and max(map(len, data.labels)) * len(data.labels) > 50
    slanted = not level and rng.random() < (0.6 if crowded else 0.15)
    wrap = not slanted and (crowded or rng.random() < 0.3)
    labels = [label.replace(" ", "\n") if wrap and len(label) > 8 else label for label in data.labels]
    turn = {"rotation": rng.choice([30, 45, 90]), "ha": rng.choice(["right", "center"])} if slanted else {}
    across.set_ticks(range(len(labels)), labels, **turn)
    along.set_label_text(data.caption)
    if rng.random() < 0.4:
        across.set_label_text(data.heading)
    if rng.random() < 0.4:
        along.grid(True, alpha=0.5, linestyle=rng.choice(["-", "--"]))
    if rng.random() < 0.5:
        axes.spines[["top", "right"]].set_visible(False)
    if len(data.series) > 1:
        place = rng.choice(["best", "outside right upper", "outside lower center"])
        owner = axes if place == "best" else axes.figure
        owner.legend(loc=place, ncols=3 if "lower" in place else 1, frameon=rng.random() < 0.5)
    if printed and kind != "line" and rng.random() < 0.15:
        along.set_ticks([])
    low, high = along.get_view_interval()
    return [f"{tick:g}" for tick in along.get_ticklocs() if low <= tick <= high]


def _bars(rng: random.Random, axes: Any, data: Data, kind: str, printed: bool) -> None:
    stacked, count = "stacked" in kind, len(data.series)
    width = rng.uniform(0.55, 0.85) / (1 if stacked else count)
    style: dict[str, Any] = {"edgecolor": "black", "linewidth": 0.8} if rng.random() < 0.2 else {}
    if count == 1:
        style["color"] = [f"C{i}" for i in range(6)] if rng.random() < 0.3 else f"C{rng.randrange(3)}"
    inside = stacked or (count == 1 and rng.random() < 0.2)
    base = np.zeros(len(data.labels))
    for index, (name, values) in enumerate(data.series.items()):
        places = np.arange(len(values)) + (0 if stacked else (index - (count - 1) / 2) * width)
        bars = (axes.barh if kind.startswith("level") else axes.bar)(places, values, width, base, label=name, **style)
        base = base + np.array(values) * stacked
        if printed:
            light = sum(bars[0].get_facecolor()[:3]) > 1.6
            look = {"label_type": "center", "color": "black" if light else "white"} if inside else {"padding": 2}
            axes.bar_label(bars, list(map(data.shown, values)), fontsize="small" if count > 1 else "medium", **look)
    axes.margins(**{"x" if kind.startswith("level") else "y": 0.15})


def _lines(rng: random.Random, axes: Any, data: Data, kind: str, printed: bool) -> None:
    marker, width = rng.choice(["o", "s", "o", None]), rng.uniform(1.3, 2.5)
    for name, values in data.series.items():
        axes.plot(values, marker=marker, linewidth=width, label=name)
        for place, value in enumerate(values if printed else []):
            axes.annotate(data.shown(value), (place, value), (0, 7), textcoords="offset points", ha="center")
    axes.margins(0.07, 0.15)


def _pie(rng: random.Random, axes: Any, data: Data) -> list[str]:
    values = data.series[""]
    numbers = [data.shown(value) for value in values]
    style = rng.choice(["beside", "together", "legend"])
    together = [label + (": ", "\n")[len(values) % 2] + n for label, n in zip(data.labels, numbers, strict=True)]
    ring = rng.random() < 0.25
    axes.pie(
        values,
        labels={"beside": data.labels, "together": together, "legend": None}[style],
        autopct=None if style == "together" else lambda _: numbers.pop(0),
        pctdistance=0.75 if ring else 0.62,
        startangle=rng.randrange(360),
        wedgeprops={"width": 0.5 if ring else None, "edgecolor": rng.choice(["white", "none"])},
    )
    if style == "legend":
        axes.figure.legend(axes.patches, data.labels, loc="outside right center")
    return []

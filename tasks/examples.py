"""The demo's seeds: a few charts and tables, drawn here so that nothing has to be downloaded.

The pipeline gets only the pictures and their easy questions. `EXAMPLES` holds what was drawn, for checking its labels.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXAMPLE_SETTINGS: dict[str, Any] = {"evolve": {"candidates": 4, "keep": 4}, "validation_share": 0}

_INK = "#1f2933"
_COLOURS = ("#2f6fb0", "#e08a1e", "#3a9d6e", "#c8504a", "#8265b3")


@dataclass(frozen=True)
class Example:
    name: str
    kind: Literal["columns", "bars", "line", "pie", "table"]
    title: str
    values: dict[str, float]
    question: str  # asks for the first value
    style: str = "{:g}"  # how a value is printed
    headers: tuple[str, str] = ("", "")
    colour: str = _COLOURS[0]

    @property
    def printed(self) -> list[str]:
        return [self.style.format(value) for value in self.values.values()]


EXAMPLES = (
    Example(
        "orchard",
        "columns",
        "Crates of fruit sold",
        {"Apples": 64, "Pears": 37, "Plums": 52, "Figs": 18, "Limes": 45},
        "How many crates of apples were sold?",
    ),
    Example(
        "cafe",
        "table",
        "Harbour Cafe",
        {"Soup": 4.75, "Salad": 6.25, "Bagel": 2.85, "Coffee": 3.15, "Muffin": 1.95},
        "What does the soup cost?",
        style="${:.2f}",
        headers=("Item", "Price"),
        colour=_COLOURS[3],
    ),
    Example(
        "library",
        "bars",
        "Books borrowed in May",
        {"Mystery": 286, "History": 143, "Poetry": 78, "Science": 219, "Travel": 164},
        "How many mystery books were borrowed?",
        colour=_COLOURS[2],
    ),
    Example(
        "solar",
        "line",
        "Solar roofs installed",
        {"2019": 23, "2020": 41, "2021": 36, "2022": 58, "2023": 87},
        "How many solar roofs were installed in 2019?",
        colour=_COLOURS[1],
    ),
    Example(
        "commute",
        "pie",
        "How staff get to work",
        {"Train": 34, "Bus": 23, "Bicycle": 16, "Car": 27},
        "What percentage of the staff take the train?",
        style="{:g}%",
    ),
    Example(
        "museum",
        "table",
        "Museum tickets sold",
        {"2020": 412, "2021": 537, "2022": 498, "2023": 726, "2024": 853},
        "How many tickets were sold in 2020?",
        headers=("Year", "Tickets sold"),
        colour=_COLOURS[4],
    ),
)


def draw_examples(folder: Path) -> Path:
    """Writes the images and their seed file into `folder`, and returns the seed file's path."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for example in EXAMPLES:
        image = f"{example.name}.png"
        draw(example, folder / image)
        seed = {"id": example.name, "image": image, "question": example.question, "answer": example.printed[0]}
        lines.append(json.dumps(seed | {"licence": "Apache-2.0"}) + "\n")
    path = folder / "seeds.jsonl"
    path.write_text("".join(lines), encoding="utf-8")
    return path


def draw(example: Example, path: Path) -> None:
    import matplotlib.style
    from matplotlib.figure import Figure

    # From the defaults, so that a user's matplotlibrc does not change the pictures.
    with matplotlib.style.context(["default", {"font.size": 15, "text.color": _INK}]):
        figure = Figure(figsize=(5.6, 4.6), dpi=100, layout="constrained")
        axes = figure.subplots()
        axes.set_title(example.title, fontweight="bold", pad=14)
        axes.spines[["top", "right"]].set_visible(False)
        {"columns": _columns, "bars": _bars, "line": _line, "pie": _pie, "table": _table}[example.kind](axes, example)
        figure.savefig(path)


def _columns(axes: "Axes", example: Example) -> None:
    bars = axes.bar(list(example.values), list(example.values.values()), 0.62, color=example.colour)
    axes.bar_label(bars, example.printed, padding=4)
    axes.margins(y=0.12)


def _bars(axes: "Axes", example: Example) -> None:
    bars = axes.barh(list(example.values), list(example.values.values()), 0.62, color=example.colour)
    axes.bar_label(bars, example.printed, padding=6)
    axes.invert_yaxis()
    axes.margins(x=0.16)


def _line(axes: "Axes", example: Example) -> None:
    values = list(example.values.values())
    axes.plot(list(example.values), values, color=example.colour, marker="o", markersize=9, linewidth=2.5)
    for index, (value, text) in enumerate(zip(values, example.printed, strict=True)):
        axes.annotate(text, (index, value), xytext=(0, 14), textcoords="offset points", ha="center")
    axes.set_ylim(0, max(values) * 1.2)
    axes.margins(x=0.1)


def _pie(axes: "Axes", example: Example) -> None:
    labels = [f"{label} {text}" for label, text in zip(example.values, example.printed, strict=True)]
    edges = {"edgecolor": "white", "linewidth": 2}
    axes.pie(list(example.values.values()), labels=labels, colors=_COLOURS, startangle=90, radius=0.9, wedgeprops=edges)


def _table(axes: "Axes", example: Example) -> None:
    from matplotlib.transforms import Bbox

    axes.axis("off")
    rows = [list(row) for row in zip(example.values, example.printed, strict=True)]
    table = axes.table(rows, colLabels=example.headers, cellLoc="center", bbox=Bbox.unit())
    table.auto_set_font_size(False)
    table.set_fontsize(17)
    for (row, _), cell in table.get_celld().items():
        cell.set(edgecolor="#c5ccd3", facecolor=example.colour if row == 0 else "white" if row % 2 else "#f3f5f7")
        if row == 0:
            cell.set_text_props(color="white", fontweight="bold")

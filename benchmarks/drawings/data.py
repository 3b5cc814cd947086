"""The numbers and names that a drawing shows."""

import random
from dataclasses import dataclass

from PIL import Image

KINDS = ("bar", "level bar", "grouped", "level grouped", "stacked", "level stacked", "line", "pie", "table")

_LABELS = {
    "Country": "Austria,Australia,Iceland,Ireland,Niger,Nigeria,South Korea,North Korea,Chile,China,New Zealand",
    "Fruit": "Apples,Pears,Plums,Cherries,Grapes,Melons,Figs,Blood oranges,Oranges,Limes",
    "Department": "Customer care,Field sales,Legal,Design,Human resources,Finance,Research,Logistics,Security",
    "Age": "18-24,25-34,35-44,45-54,55-64,65-74,75-84,85-94",
    "Month": "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct",
    "Site": "Site A,Site B,Site C,Site D,Site E,Site F,Site G,Site H",
}
_SERIES = ("Men,Women,Children", "Online,In store,By phone", "2019,2020,2021", "Agree,Strongly agree,Disagree")
_MEASURES = (
    ("Share", "%"),
    ("Revenue", "$"),
    ("Mass", "kg"),
    ("Distance", "km"),
    ("Output", "million"),
    ("Orders", ""),
)


@dataclass(frozen=True)
class Truth:
    label: str
    series: str
    value: str
    unit: str = ""


@dataclass(frozen=True)
class Drawing:
    image: Image.Image
    kind: str
    truths: list[Truth]  # whole series, in the figure's order
    ticks: list[str]  # the numbers on the value axis


@dataclass(frozen=True)
class Data:
    heading: str
    labels: list[str]
    series: dict[str, list[float]]  # a lone series has no name
    measure: str
    unit: str
    decimals: int

    def plain(self, value: float) -> str:
        return f"{value:.{self.decimals}f}"

    def shown(self, value: float) -> str:
        return {"%": "{}%", "$": "${}"}.get(self.unit, "{}").format(f"{value:,.{self.decimals}f}")

    @property
    def caption(self) -> str:
        return f"{self.measure} ({self.unit})" if self.unit else self.measure


def make_data(rng: random.Random, kind: str, printed: bool) -> Data:
    several = "grouped" in kind or "stacked" in kind or (kind in ("line", "table") and rng.random() < 0.6)
    names = rng.choice(_SERIES).split(",")[: rng.randint(2, 3)] if several else [""]
    count = rng.randint(3, 5) if "grouped" in kind or kind == "pie" else rng.randint(4, 8)
    heading = rng.choice(["Month", "Year"] if kind == "line" else [*_LABELS, "Year"])
    if heading == "Year":
        start = rng.randint(1990, 2010)
        labels = [str(start + index) for index in range(count)]
    else:
        pool = _LABELS[heading].split(",")
        labels = pool[:count] if heading in ("Age", "Month", "Site") else rng.sample(pool, count)
    measure, unit = _MEASURES[0] if kind == "pie" and rng.random() < 0.7 else rng.choice(_MEASURES)
    if printed:
        top, step = rng.choice([(95, 1), (950, 0.1)] + [(900, 1), (9000, 1), (900, 0.01)] * (unit != "%"))
    else:  # steps that an eye could tell apart on the axis
        top = rng.choice([12, 20, 30] if "stacked" in kind else [12, 25, 40, 60])
        step = rng.choice([1, 1, 0.1] + [10, 100] * (unit != "%"))
    series = {name: [rng.randint(top // 5, top) * step for _ in labels] for name in names}
    if kind == "pie" and unit == "%":
        total = sum(series[""])
        series = {"": [round(100 * value / total / step) * step for value in series[""]]}
    return Data(heading, labels, series, measure, unit, {0.1: 1, 0.01: 2}.get(step, 0))

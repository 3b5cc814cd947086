"""Answers a composed question from its words and the true values, sharing no code with the operators."""

import re
from decimal import ROUND_HALF_UP, Decimal
from itertools import combinations, pairwise

from verimill.tasks.examples import EXAMPLES

DRAWN = {example.name: example.values for example in EXAMPLES}


def expected(operator, question, truth, second=None):
    """`truth` maps labels to values; `second` is another series."""
    found = re.findall(rf"(?<![\w$.])({'|'.join(map(re.escape, truth))})(?![\w%])", question)
    labels = list(dict.fromkeys(found))
    shown = {label: Decimal(str(truth[label])) for label in labels}
    v = list(shown.values())
    dated = sorted((int(label), value) for label, value in shown.items() if label.isdigit())

    def number(pattern):
        return Decimal(re.search(pattern.replace("N", r"(-?\$?\d+(?:\.\d+)?)"), question)[1].replace("$", ""))

    def mean(values):
        return sum(values) / len(values)

    def shifted():
        rise, fall = (Decimal(text) / 100 for text in re.findall(r"(\d+)%", question))
        return [v[0] * (1 + rise), v[1] * (1 - fall), *v[2:]]

    def off_line():
        (t0, y0), (t1, y1), (t2, y2) = dated
        return abs(y1 - (y0 * (t2 - t1) + y2 * (t1 - t0)) / (t2 - t0))

    def basket():
        counts = map(int, re.findall(r"(\d+) (?:×|\w+ of) ", question))
        return number("(?:have|over) N") - sum(count * price for count, price in zip(counts, v, strict=True))

    result = {
        "spread": lambda: max(v) - min(v),
        "ranking": lambda: ", ".join(sorted(labels, key=shown.get, reverse=True)),
        "nearest_mean": lambda: min(labels, key=lambda label: abs(shown[label] - mean(v))),
        "far_pairs": lambda: Decimal(sum(abs(p - q) > number("more than N") for p, q in combinations(v, 2))),
        "widest_gap": lambda: max(abs(shown[label] - Decimal(str(second[label]))) for label in labels),
        "mean": lambda: mean(v),
        "lead": lambda: max(v) - mean(sorted(v)[:-1]),
        "mean_above": lambda: mean([each for each in v if each > number("(?:above|greater than) N")]),
        "reach_mean": lambda: number("(?:exactly|to average) N") * len(v) - sum(v),
        "without_top": lambda: mean(v) - mean(sorted(v)[:-1]),
        "blend": lambda: (v[2] - v[1]) / (v[0] - v[1]),
        "group_gap": lambda: v[0] + v[1] - v[2] - v[3],
        "top_share": lambda: 100 * max(v) / sum(v),
        "shifted_spread": lambda: max(shifted()) - min(shifted()),
        "bar_length": lambda: (v[1] - v[2]) * number("N cm") / v[0],
        "slice_angle": lambda: (v[0] + v[1] - v[2]) * Decimal("3.6"),
        "basket": basket,
        "fastest_change": lambda: max(abs(q[1] - p[1]) / (q[0] - p[0]) for p, q in pairwise(dated)),
        "growth_gap": lambda: abs(100 * v[1] / v[0] - 100 * v[2] / v[1]),
        "off_line": off_line,
    }[operator]()
    if places := re.search(r"to (\d+) decimal", question):
        return result.quantize(Decimal(10) ** -int(places[1]), ROUND_HALF_UP)
    return result


def is_right(answer, wanted):
    return answer == wanted if isinstance(wanted, str) else Decimal(answer) == wanted


def wrong_rows(traces):
    """The accepted rows of a run on the demo's examples that disagree with what was drawn."""
    operators = {row["id"]: re.search(r'"operator": ?"(\w+)"', row["trace"])[1] for row in traces}
    return [
        row
        for row in traces
        if row["accepted"]
        and not is_right(row["answer"], expected(operators[row["id"]], row["question"], DRAWN[row["seed_id"]]))
    ]

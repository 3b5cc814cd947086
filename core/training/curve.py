"""A training's loss and reward at each step, and what they say about it."""

import json
import math
from pathlib import Path

CURVE = "curve.jsonl"

Curve = list[dict[str, float]]


def read_curve(out: Path) -> Curve:
    text = (out / CURVE).read_text() if (out / CURVE).exists() else ""
    points = map(json.loads, text.split("\n")[:-1])  # the last line may be half written
    return [{name: value for name, value in point.items() if math.isfinite(value)} for point in points]


def warnings_of(curve: Curve) -> list[str]:
    if not curve or any(point.get("frac_reward_zero_std", 0) < 1 for point in curve):
        return []
    if all(point.get("completions/clipped_ratio") == 1 for point in curve):
        fix = "Every rollout hit the token limit: raise --max-reply, or start from an SFT student."
    elif all(point.get("reward", 0) <= 0 for point in curve):
        fix = "No rollout was right: start from an SFT student, or use easier rows."
    else:
        fix = "Run `verimill calibrate` to keep only the rows that the student gets right some of the time."
    return [f"This run is learning nothing: in every step so far, all rollouts of a row got the same reward. {fix}"]


def sketch(curve: Curve, name: str, width: int = 60) -> str:
    """The curve as a line of text, each bar the mean of a stretch of steps."""
    values = [point[name] for point in curve if name in point]
    if not values:
        return ""
    stride = math.ceil(len(values) / width)
    means = [sum(part) / len(part) for part in (values[at : at + stride] for at in range(0, len(values), stride))]
    low, span = min(means), max(means) - min(means) or 1
    bars = "".join("▁▂▃▄▅▆▇█"[round(7 * (mean - low) / span)] for mean in means)
    return f"{name} {means[0]:.3g} {bars} {means[-1]:.3g}"

"""Small measurements of one box, as text for a model."""

from typing import Literal

import numpy as np

from verimill.evidence.canvas import Canvas
from verimill.evidence.page import Page
from verimill.evidence.pixels import Array, Rect, components, difference, runs
from verimill.evidence.text import rows
from verimill.schemas.evidence import Box

Tool = Literal["ocr", "box_stats", "row_profile", "column_profile", "components"]
MAX_ITEMS = 40


def probe(page: Page, tool: Tool, box: Box) -> str:
    """Positions, in the box given and in the reply, are thousandths of the image's width and height."""
    canvas = page.canvas
    sides = (canvas.rect.width, canvas.rect.height) * 2
    rect = Rect(*(round(min(1000, max(0, edge)) * side / 1000) for edge, side in zip(box, sides, strict=True)))
    if rect.width < 1 or rect.height < 1:
        return "The box is empty. Give left, top, right, bottom from 0 to 1000, with left < right and top < bottom."
    if tool == "ocr":
        texts = [text for row in rows(t for t in canvas.texts if rect.holds(t.rect)) for text in row]
        return _listed("texts", [f'"{text.text}" at {list(canvas.box(text.rect))}' for text in texts])
    pixels = canvas.pixels[rect.slices]
    if tool == "box_stats":
        return _statistics(pixels)
    ink = difference(pixels, canvas.backgrounds[-1]) > 40
    if tool == "components":
        return _components(canvas, rect, ink)
    flip = tool == "row_profile"
    share = ink.mean(int(flip))
    start, side = rect.flipped(flip).left, canvas.rect.flipped(flip).width
    bands = [
        f"{'y' if flip else 'x'} {round(1000 * (start + a) / side)}-{round(1000 * (start + b) / side)}: "
        f"mean {share[a:b].mean():.0%}, peak {share[a:b].max():.0%} of the box's {'width' if flip else 'height'}"
        for a, b in runs(share > share.min() + 0.02)
    ]
    return _listed(f"bands of ink above the floor of {share.min():.0%}", bands)


def _listed(noun: str, lines: list[str]) -> str:
    cut = f" (the first {MAX_ITEMS} follow)" if len(lines) > MAX_ITEMS else ""
    return "\n".join([f"{len(lines)} {noun}{cut}", *lines[:MAX_ITEMS]])


def _hex(pixels: Array) -> str:
    return "#" + bytes(np.median(pixels, axis=0).astype(np.uint8)).hex()


def _statistics(pixels: Array) -> str:
    flat = pixels.reshape(-1, 3)
    keys = (flat // 32) @ np.array([64, 8, 1])
    shares = np.bincount(keys) / len(keys)
    colours = [f"{_hex(flat[keys == key])} {shares[key]:.0%}" for key in np.argsort(-shares)[:6] if shares[key] >= 0.01]
    return (
        f"{pixels.shape[1]}x{pixels.shape[0]} pixels; brightness {flat.mean():.0f} of 255, "
        f"deviation {flat.mean(1).std():.0f}; colours: {', '.join(colours)}"
    )


def _components(canvas: Canvas, rect: Rect, ink: Array) -> str:
    found = sorted(components(ink & ~canvas.text_mask[rect.slices], min_area=8), key=lambda part: -part[1])
    lines: list[str] = []
    for part, area in found:
        placed = Rect(part.left + rect.left, part.top + rect.top, part.right + rect.left, part.bottom + rect.top)
        colour = _hex(canvas.pixels[placed.slices][ink[part.slices]]) if len(lines) < MAX_ITEMS else ""
        lines.append(f"{list(canvas.box(placed))}: {area} pixels, fills {area / part.area:.0%} of its box, {colour}")
    return _listed("connected shapes apart from text, largest first", lines)

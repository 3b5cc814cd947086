"""Renders a View of a stored image."""

import io

from PIL import Image, ImageDraw, ImageFont

from verimill.schemas.evidence import Box, View

_LONGEST_SIDE = 1536  # enlarging past this buys tokens, not detail
_SHORTEST_SIDE = 32  # vision processors refuse or stretch less


def render(view: View, stored: bytes) -> bytes:
    if view.whole:
        return stored
    image = Image.open(io.BytesIO(stored)).convert("RGB")
    for cover in view.covers:
        _label(image, _pixels(cover, image), "?", fill="#555555", ink="white")
    if view.crop:
        image = image.crop(_pixels(view.crop, image))
    scale = min(view.scale, max(1.0, _LONGEST_SIDE / max(image.size)))
    size = (max(_SHORTEST_SIDE, round(image.width * scale)), max(_SHORTEST_SIDE, round(image.height * scale)))
    image = image.resize(size, Image.Resampling.LANCZOS)
    if view.stamp:
        strip = max(32, image.height // 14)
        stamped = Image.new("RGB", (max(image.width, strip * 5), image.height + strip), "white")
        stamped.paste(image)
        _label(stamped, (0, image.height, *stamped.size), view.stamp, fill="#ffe680", ink="black")
        image = stamped
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=3)
    return out.getvalue()


def _pixels(box: Box, image: Image.Image) -> Box:
    left, top = box[0] * image.width // 1000, box[1] * image.height // 1000
    right, bottom = -(-box[2] * image.width // 1000), -(-box[3] * image.height // 1000)
    return left, top, max(right, left + 1), max(bottom, top + 1)


def _label(image: Image.Image, box: Box, text: str, *, fill: str, ink: str) -> None:
    draw = ImageDraw.Draw(image)
    draw.rectangle(box, fill=fill)
    font = ImageFont.load_default(max(8, min((box[3] - box[1]) * 0.75, box[2] - box[0])))
    draw.text(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), text, fill=ink, font=font, anchor="mm")


def valid_box(numbers: list[int]) -> Box | None:
    """A model's box, clamped to the image, or None if it encloses nothing."""
    if len(numbers) != 4:
        return None
    left, top, right, bottom = (min(1000, max(0, number)) for number in numbers)
    return (left, top, right, bottom) if left < right and top < bottom else None

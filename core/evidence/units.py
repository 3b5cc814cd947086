"""Whether a claimed unit fits what the image prints."""

import re

# Within a dimension, each line is one unit under its names.
_DIMENSIONS = {
    "scale": "thousand k; million mn mil mill; billion bn; trillion tn",
    "share": "% percent percentage pct",
    "money": "$ dollar usd; € euro eur; £ gbp; ¥ yen yuan; ¢ cent; ₹ rupee",
    "mass": "mg milligram; g gram; kg kilogram kilo; t ton tonne; lb pound; oz ounce",
    "length": "mm millimeter millimetre; cm centimeter centimetre; m meter metre; km kilometer kilometre; "
    "inch inche; ft foot feet; yd yard; mi mile",
    "time": "sec second; min minute; h hr hour; day; week; month; yr year",
    "volume": "ml milliliter millilitre; l liter litre; gal gallon",
    "angle": "° degree deg; rad radian",
    "energy": "kwh; mwh; gwh; twh",
    "power": "kw kilowatt; mw megawatt; gw gigawatt",
}
_UNITS = {
    name: (dimension, unit.split()[0])
    for dimension, units in _DIMENSIONS.items()
    for unit in units.split(";")
    for name in unit.split()
}
_AMBIGUOUS = {"m": ("scale", "million"), "b": ("scale", "billion"), "pound": ("money", "£")}
Units = set[tuple[str, str]]


def _meanings(text: str, *, prose: bool = False) -> list[Units]:
    """What each unit in the text may mean. In prose a lone letter is a unit only in brackets."""
    text = text.lower()
    words = re.findall(r"[%$€£¥¢₹°]|[a-z]+", text)
    return [
        meanings
        for word in words
        if not (prose and len(word) == 1 and word.isalpha() and not re.search(rf"\({word}\)|\bin {word}\b", text))
        for name in [word if word in _UNITS or len(word) < 3 else word.removesuffix("s")]
        if (meanings := {table[name] for table in (_UNITS, _AMBIGUOUS) if name in table})
    ]


def scale_of(text: str) -> int:
    powers = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
    return sum(powers.get(unit, 0) for meanings in _meanings(text) if len(meanings) == 1 for _, unit in meanings)


def unit_fits(claimed: str, beside: str, headings: list[str]) -> bool | None:
    """False if the image gives another unit; None if the claim adds a multiple that the image does not show.

    `beside` is printed with the value or on its axis's ticks. `headings` are its column's header, then the
    other text of the page, which counts only for what the nearer text leaves open.
    """
    near = {unit for meanings in _meanings(beside) for unit in meanings}
    layers = [near] + [{unit for units in _meanings(text, prose=True) for unit in units} for text in headings]
    declared = near or {
        unit
        for text in headings
        for part in re.findall(r"\(([^()]{1,16})\)|\bin (\S+)", text)
        for meanings in _meanings(" ".join(part))
        for unit in meanings
    }
    fits: bool | None = True
    for meanings in _meanings(re.split(r"/|\bper\b|\bof\b", claimed)[0]):
        dimensions = {dimension for dimension, _ in meanings}
        layer = next((layer for layer in layers if any(dimension in dimensions for dimension, _ in layer)), None)
        if layer is not None:
            if not meanings & layer:
                return False
        elif dimensions == {"scale"}:
            fits = None
        elif any(dimension != "scale" for dimension, _ in declared):
            return False
        elif any(("share", "%") in layer for layer in layers):  # as in "% who say", over bare numbers
            fits = None
    return fits

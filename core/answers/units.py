"""Names units and converts between them. Pint is loaded only when two different units meet."""

import re
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from verimill.answers.labels import singular
from verimill.answers.numeric import LIBRARY_LOCK

_SPELLINGS = {
    "%": "percent pct percentage",
    "degree": "° deg 度",
    "radian": "rad",
    "degC": "°c celsius centigrade 摄氏度",
    "degF": "°f fahrenheit",
    "USD": "$ usd us$ dollar buck 美元",
    "USD_cent": "¢ cent",
    "EUR": "€ eur euro",
    "GBP": "£ gbp",
    "GBP_penny": "pence",
    "CNY": "¥ yuan rmb cny yen 元",
    "INR": "₹ inr rs rupee",
    "millimeter": "mm millimetre 毫米",
    "centimeter": "cm centimetre 厘米",
    "decimeter": "dm decimetre 分米",
    "meter": "m metre 米",
    "kilometer": "km kilometre 千米 公里",
    "inch": 'in "',
    "foot": "ft feet '",
    "yard": "yd",
    "mile": "mi",
    "milligram": "mg",
    "gram": "g 克",
    "kilogram": "kg kgs kilo 千克 公斤",
    "metric_ton": "tonne 吨",
    "pound": "lb lbs",
    "ounce": "oz",
    "liter": "l litre 升",
    "milliliter": "ml millilitre 毫升",
    "second": "s sec 秒",
    "minute": "min 分钟",
    "hour": "h hr hrs 小时",
    "day": "天",
    "week": "wk",
    "month": "",
    "year": "yr yrs 年 岁",
    "mile/hour": "mph",
    "kilometer/hour": "kph kmh",
    "ohm": "ω",
}
_NAMES = {word: name for name, words in _SPELLINGS.items() for word in [name.lower(), *words.split()]}
# Short symbols that Pint knows. Other short words next to a number are variables, as in `2ab`.
_SYMBOLS = "N J W V A K Hz kHz MHz GHz Pa kPa kN kJ mW kW MW MJ MPa kWh mA mV kV nm μm ms ha cc gal cal kcal mol rpm"
_SHORT_UNITS = frozenset(_SYMBOLS.split()) | {"KB", "MB", "GB", "TB", "dB", "eV", "kΩ", "sq", "cu"}
_CURRENCIES = ("USD", "EUR", "GBP", "CNY", "INR")
_POWERS = {"square": 2, "sq": 2, "平方": 2, "squared": 2, "cubic": 3, "cu": 3, "立方": 3, "cubed": 3}
_DEGREES = re.compile(r"(?:°|\bdeg(?:rees?)?) ?(c|f|celsius|centigrade|fahrenheit)\b", re.I)
_PART = re.compile(r"平方|立方|/|°[CFcf]\b|\^ ?[{(]? ?-?\d ?[})]?|\d|(?:US)?[$€£¥₹¢%°'\"]|[^\W\d]+")
_PLAIN_UNIT = re.compile(r"[A-Za-zμΩ_]{1,20}(?:\^-?\d)?(?:[ /][A-Za-zμΩ_]{1,20}(?:\^-?\d)?){0,3}")

# Words that end a unit ("5 cm long") or show that what follows the number is no unit ("5 or more").
STOP_WORDS = (
    "a an the and or nor but so if as at by for from in into of off on to with than that which who when while "
    "because since is are was were be been has have had do does did will would can could may might should not "
    "no it its this these those there then each every all total altogether long wide tall high deep old away "
    "left remain remaining more less fewer above below under over after before between plus minus maybe "
    "perhaps possibly probably approximately about exactly only again instead here now wrong incorrect "
    "ago respectively"
).replace(" ", "|")
_STOP = re.compile(rf"\b(?:{STOP_WORDS})\b")


@lru_cache(maxsize=4096)
def unit_name(text: str) -> str | None:
    """One spelling for a unit or a counted noun, such as `kilometer/hour`. None if `text` is neither."""
    text = _DEGREES.sub(lambda match: " °" + match[1][0], text).replace("per cent", "%")
    text = re.sub(r"\b(?:per|an?(?= (?:hour|day|week|month|year)))\b|每", "/", text)
    text = re.sub(r"(?:%|percentage) points?", "%", text)
    if _STOP.search(re.sub(r"\bin\b(?! \w)", "", text)) or re.search("[或不到至]", text):
        return None
    names: list[str] = []
    power = 1
    for part in _PART.findall(text):
        lowered = part.lower()
        if part[-1] in "})" or part[-1].isdigit() or lowered in ("squared", "cubed"):
            if not names or names[-1] == "/":
                return None
            names[-1] += f"^{_POWERS.get(lowered) or part.strip('^{}() ')}"
        elif lowered in _POWERS:
            power = _POWERS[lowered]
        elif name := _name(part):
            names.append(name if power == 1 else f"{name}^{power}")
            power = 1
        else:
            return None
    if power != 1:  # "4 square" or "4 squares" counts shapes
        names.append("square")
    return " ".join(names).replace(" /", "/").replace("/ ", "/") if len(names) <= 5 else None


def _name(word: str) -> str | None:
    if word == "/" or word in _SHORT_UNITS:
        return word
    if word in ("M", "G", "S", "H"):
        return None
    lowered = word.lower()
    if name := _NAMES.get(lowered) or _NAMES.get(singular(lowered)):
        return name
    is_noun = len(word) > 3 or not re.match("[A-Za-zα-ω]", word) or re.fullmatch("[^aeiou]?[aeiou]+[^aeiou]+", word)
    return singular(lowered) if is_noun and (len(word) > 2 or word > "⺀") else None


def is_measure(unit: str) -> bool:
    """Whether `unit` starts with a common unit of measure rather than a counted noun."""
    first = re.split("[ /^]", unit)[0]
    return first in _SPELLINGS or first in _SHORT_UNITS


def convert(value: Fraction, unit: str, target: str) -> Fraction | None:
    """`value` in `target` units, or None if the two do not measure the same thing."""
    ours, theirs = unit.split(), target.split()
    if is_measure(unit) and is_measure(target):  # "5 kg apples" weighs what "5 kg" does
        ours, theirs = ([word for word in words if is_measure(word)] for words in (ours, theirs))
    elif set(ours) <= set(theirs) or set(theirs) <= set(ours):  # "5 apples" and "5 red apples"
        return value
    unit, target = " ".join(ours), " ".join(theirs)
    shorter, longer = sorted((unit, target), key=len)
    if unit == target or (shorter, longer) == ("GBP", "pound"):
        return value
    if (longer, shorter) in (("degree", "degC"), ("degree", "degF")):
        return value
    if shorter in _CURRENCIES and longer.startswith(shorter + "/"):  # "$12" for "$12 per hour"
        return value
    if not (_PLAIN_UNIT.fullmatch(unit) and _PLAIN_UNIT.fullmatch(target)):
        return None
    with LIBRARY_LOCK:
        registry = _registry()
        try:
            return Fraction(registry.convert(value, unit, target))
        except (AttributeError, TypeError, ValueError):  # Pint's errors for unknown and unlike units
            return None


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(non_int_type=Fraction)
    for currency in _CURRENCIES:
        registry.define(f"{currency} = [{currency}]")
    registry.define("USD_cent = USD / 100")
    registry.define("GBP_penny = GBP / 100")
    return registry

"""Reads one number or formula, with its unit."""

import re
from dataclasses import replace
from fractions import Fraction

from verimill.answers.formula import FUNCTIONS, parse_formula, variables
from verimill.answers.numeric import Real, evaluate
from verimill.answers.units import convert, is_measure, unit_name
from verimill.answers.values import Expression, Quantity
from verimill.answers.words import SCALES

_LITERAL = re.compile(r"([-+]?) ?([1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+|(?:,\d\d)+,\d{3})|\d+|(?=\.\d))(?:\.(\d*))?")
_POWER_OF_TEN = re.compile(r"(-?\d\.\d+)(?:[eE]| ?[*x] ?10 ?\^ ?[{(]? ?)([-+]?\d{1,3}) ?[})]?", re.ASCII)
THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_CURRENCY = re.compile(r"(-?) ?((?:US)?[$€£¥₹]|(?:USD|EUR|GBP|RMB|Rs\.?)(?= ?\d)) ?(.+)")
_UNIT_START = re.compile(r"(?<=[\d)}π!.]) ?(?=[^\W\d]|[%°$€£¥¢'\"]|/ ?[a-z]{3})|(?<=[a-z]) (?=[^\W\d]|%)")
_MATH_WORD = re.compile(rf"(?:{FUNCTIONS}|[pP]i)(?![a-z])|π|e[-+]?\d")
_UNIT_TEXT = re.compile(r"(?:[^\W\d]|[ /%°$€£¥¢'\".*-]|\^ ?[{(]? ?-?\d ?[})]?|(?<=m)[23]\b)++")
_SCALE = re.compile(rf"({'|'.join(SCALES)})s?(?![a-z]) ?", re.I)
_MONEY_SCALES = {"k": 10**3, "K": 10**3, "m": 10**6, "M": 10**6, "B": 10**9}
_TRIGONOMETRY = re.compile("sin|cos|tan|cot|sec |csc")
_COMPOUND = re.compile(r"(\d+ ?[^\W\d]+|\d+ ?['°]),? ?(?:and )?(\d[\d.]* ?(?:[^\W\d]+|['\"])|\d.*)")


def read_scalar(text: str) -> Quantity | Expression | None:
    if literal := read_literal(text):
        return literal
    currency = ""
    if money := _CURRENCY.fullmatch(text):
        currency, text = money[2], money[1] + money[3]
    for start in list(_UNIT_START.finditer(text))[-6:]:
        amount, unit = text[: start.start()], text[start.end() :]
        if value := _with_unit(amount, unit, currency):
            return replace(value, text=text) if isinstance(value, Quantity) else value
    value = _amount(text)
    return replace(value, unit=unit_name(currency) or "") if value and currency else value


def read_literal(text: str) -> Quantity | None:
    literal = _LITERAL.fullmatch(text)
    if not literal:
        return None
    decimals = literal[3] or ""
    digits = literal[1] + literal[2].replace(",", "").replace(" ", "") + decimals
    return Quantity(Real(Fraction(int(digits), 10 ** len(decimals))), places=len(decimals), text=text)


def read_formula(text: str) -> Quantity | Expression | None:
    """`text` as pure mathematics, in which every letter is a variable."""
    tree = parse_formula(THOUSANDS.sub(lambda number: number[0].replace(",", ""), text))
    if tree is None:
        return None
    if variables(tree):
        return Expression(tree)
    number = evaluate(tree)
    return Quantity(number, text=text) if number else None


def read_compound(text: str) -> Quantity | None:
    """`2 hours 30 minutes` or `5 ft 3 in`, in the smaller unit."""
    compound = _COMPOUND.fullmatch(text)
    if not compound:
        return None
    large, small = read_scalar(compound[1]), read_scalar(compound[2])
    if not (isinstance(large, Quantity) and isinstance(small, Quantity)):
        return None
    if (large.unit, small.unit) == ("degree", "foot"):  # the prime marks minutes of arc
        return Quantity(Real(large.number.value + small.number.value / 60), "degree")
    if large.unit == small.unit or not (is_measure(large.unit) and is_measure(small.unit)):
        return None
    factor = convert(Fraction(1), large.unit, small.unit)
    if not factor or not 0 <= small.number.value < factor:
        return None
    # No bare number stands for a compound, which an empty `text` marks.
    return Quantity(Real(large.number.value * factor + small.number.value), small.unit)


def _amount(text: str) -> Quantity | Expression | None:
    if (scientific := _POWER_OF_TEN.fullmatch(text)) and (mantissa := read_literal(scientific[1])):
        exponent = int(scientific[2])
        number = mantissa.number.times(Fraction(10) ** exponent)
        places = (mantissa.places or 0) - exponent
        # `4.5e4` is the whole number 45000, not anything that rounds to it.
        return Quantity(number, places=places if places > 0 else None, text=text)
    return read_literal(text) or read_formula(text)


def _with_unit(amount: str, unit: str, currency: str) -> Quantity | Expression | None:
    if _MATH_WORD.match(unit) and not re.fullmatch(r"sec\.?", unit):
        return None
    if not _UNIT_TEXT.fullmatch(unit) or (unit == "°" and _TRIGONOMETRY.search(amount)):
        return None
    scale, written = 1, unit
    if word := _SCALE.match(unit):
        scale, unit = SCALES[word[1].lower()], unit[word.end() :]
    elif unit in _MONEY_SCALES and (currency or unit == "k"):
        scale, unit = _MONEY_SCALES[unit], ""
    if re.search(r"[A-Za-z] ?[-*] |[-*/]$|\b[A-Za-z]-[A-Za-z]\b", unit):
        return None
    name, money = unit_name(unit), unit_name(currency) or ""
    if name is None or not (value := _amount(amount)):
        return None
    if money and not name.startswith(money):
        name = money + name if name.startswith("/") else money
    if isinstance(value, Expression):
        is_variable = len(written) < 3 and written not in ("cm", "mm", "km", "kg", "°", "%")
        has_coefficient = re.search(r"[\d+*/^π-]", amount) and not re.fullmatch(r"[A-Za-z]+\d+", amount)
        return replace(value, unit=name) if has_coefficient and not is_variable and _counts(name) else None
    # A lone letter after a sum or a product is a variable: `1 + 2m`, `2*m`, `πh`.
    if re.fullmatch(r"[A-Za-z](?:\^.*)?", written) and written[0] != "m" and re.search(r"\d ?[-+]|π|pi", amount):
        return None
    return Quantity(value.number.times(scale), name, value.places, scale)


def _counts(unit: str) -> bool:
    return is_measure(unit) or unit.startswith("unit")

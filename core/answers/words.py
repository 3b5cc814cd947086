"""Rewrites numbers and operations that are spelt out, in English or Chinese, as digits and signs."""

import re
import unicodedata

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
SCALES |= {"billion": 10**9, "bn": 10**9, "trillion": 10**12, "万": 10**4, "亿": 10**8}
_PARTS = {word: n for word, n in ORDINALS.items() if n > 2}
_PARTS |= {"half": 2, "halve": 2, "quarter": 4, "hundredth": 100, "thousandth": 1000}

_DIGIT = "|".join(_SMALL.split()[:10])
_UNDER_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT})\b)?|{_SMALL.replace(' ', '|')})\b"
_SCALE = r"(?:hundred|thousand|million|billion)\b"
_NUMBER = re.compile(
    rf"\b(?:{_UNDER_100}|a(?= {_SCALE}))(?: {_SCALE}(?:(?: and)? {_UNDER_100})?)*"
    rf"(?: point((?: (?:{_DIGIT})\b)+))?",
    re.I,
)
# "3 quarters" in digits are coins or periods, so only a spelt-out count makes a fraction.
_FRACTION = re.compile(
    rf"\b(?:and )?({_UNDER_100}|an?|\d{{1,3}}(?= (?:ten|hundred|thousand)ths))[ -]({'|'.join(_PARTS)})s?\b"
    r"(?! (?:quadrant|row|column|bar|time))",
    re.I,
)
_PRONOUN = re.compile(
    r"\b(?:the|this|that|which|each|no|any|every|last|other|\w+est) one\b"
    r"|\bone (?:of|another|[wc]ould|can|must|should|may|might)\b",
    re.I,
)
# Each rewrite runs only where its first item, a word or a Chinese character, occurs.
_OPERATIONS = [
    (cue, re.compile(pattern, re.I), sign)
    for cue, pattern, sign in [
        ("half", r"^half$", "1/2"),
        ("dozen", r"^a dozen\b", "12"),
        ("plus", r"\bplus or minus ", "±"),
        ("plus", r"(?<=\d) plus (?=\d)", " + "),
        ("minus", r"(?<=\d) minus (?=\d)", " + -"),
        ("minus", r"\bminus (?=[$\d])", "-"),
        ("negative", r"\bnegative (?=[$\d])", "-"),
        ("times", r"(?<=\d) times (?=\d)", " * "),
        ("out", r"(?<=\d) out of (?=\d++(?! [a-z]))", "/"),
        ("over", r"(?<=\d) over (?=\d+\.?$)", "/"),
        ("divided", r"(?<=\d) divided by (?=\d)", "/"),
        ("root", r"(?:(?:the )?square |(?<!cube )\b)root (?:of )?(?=\d)", "√"),
        ("root", r"(?:the )?cube root of (?=\d)", "√[3]"),
        ("squared", r"(?<=\d) squared\b", "^2"),
        ("cubed", r"(?<=\d) cubed\b", "^3"),
        ("factorial", r"(?<=\d) factorial\b", "!"),
        ("greater", r"(?<=\b[a-z]) is greater than or equal to (?=-?\d)", " ≥ "),
        ("greater", r"(?<=\b[a-z]) is greater than (?=-?\d)", " > "),
        ("less", r"(?<=\b[a-z]) is less than or equal to (?=-?\d)", " ≤ "),
        ("less", r"(?<=\b[a-z]) is less than (?=-?\d)", " < "),
        ("负", r"负(?=\d)", "-"),
        ("根", r"根号", "√"),
        ("之", r"(?<!\d)(\d++)分之(\d+)", r"\2/\1"),
        ("比", r"(?<=\d)比(?=\d)", ":"),
    ]
]
_NUMBER_WORDS = frozenset([*_CARDINALS, *_PARTS, *SCALES, "tenths", "hundredths", "thousandths"])
_CUES = _NUMBER_WORDS | {cue for cue, _, _ in _OPERATIONS}
_WORD = re.compile("[a-z]+|[负根之比]")
_HAN = "零〇一二两三四五六七八九十百"
_HAN_NUMBER = re.compile(rf"(?<![\d第之统唯])[{_HAN}][{_HAN}千万]*+(?![角边定样些般起致共分])")
_HAN_FRACTION = re.compile(rf"([{_HAN}]++)分之([{_HAN}]+|[\d.]+)")


def with_digits(text: str) -> str:
    """`text` with "twenty-one" as 21, "two thirds" as 2/3 and "root 2" as √2."""
    if not text.isascii():
        text = _HAN_NUMBER.sub(lambda number: _han(number[0]), _HAN_FRACTION.sub(_han_fraction, text))
    cues = _CUES.intersection(_WORD.findall(text.lower()))
    if not cues:
        return text
    if cues & _NUMBER_WORDS:
        text = _NUMBER.sub(_cardinal, _FRACTION.sub(_fraction, text))
    for cue, pattern, sign in _OPERATIONS:
        if cue in cues:
            text = pattern.sub(sign, text)
    return text


def _whole(words: str) -> int:
    total = group = 0
    for word in _WORD.findall(words.lower()):
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            total, group = total + group * SCALES[word], 0
        elif word != "and":
            group += _CARDINALS.get(word, 1)
    return total + group


def _cardinal(match: re.Match[str]) -> str:
    if match[0].lower() == "one" and _PRONOUN.search(match.string, max(0, match.start() - 12), match.end() + 8):
        return match[0]
    whole, _, decimals = match[0].lower().partition(" point ")
    return str(_whole(whole)) + ("." + "".join(str(_CARDINALS[d]) for d in decimals.split()) if decimals else "")


def _fraction(match: re.Match[str]) -> str:
    return f"{match[1] if match[1].isdigit() else _whole(match[1])}/{_PARTS[match[2].lower()]}"


def _han(numeral: str) -> str:
    if numeral[0] not in _HAN:
        return numeral
    total = group = digits = 0
    for character in numeral.replace("两", "二"):
        value = int(unicodedata.numeric(character))
        if value < 10:
            digits = digits * 10 + value
        elif value < 10_000:
            group, digits = group + (digits or 1) * value, 0
        else:
            total, group, digits = total + (group + digits) * value, 0, 0
    return str(total + group + digits)


def _han_fraction(match: re.Match[str]) -> str:
    return f"{_han(match[2])}%" if match[1] == "百" else f"{_han(match[2])}/{_han(match[1])}"

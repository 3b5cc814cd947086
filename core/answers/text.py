"""Reduces LaTeX, Markdown and Unicode variants to one plain notation.

Braces stay, because only the parser can tell a set from a group. `\\frac{a}{b}` becomes `frac{a}{b}`.
"""

import re
import unicodedata
from fractions import Fraction

_GREEK = {
    name: unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}")
    for name in ("alpha", "beta", "gamma", "delta", "epsilon", "theta", "lambda", "mu", "pi", "rho", "sigma")
} | {"tau": "τ", "phi": "φ", "varphi": "φ", "omega": "ω", "Omega": "Ω", "Delta": "Δ"}
_SPELLINGS = {
    "": "left right big Big bigg Bigg bigl bigr Bigl Bigr displaystyle textstyle rm bf it limits",
    " ": "quad qquad space",
    "*": "times cdot ast",
    "/": "div",
    "±": "pm mp",
    "≤": "le leq leqslant",
    "≥": "ge geq geqslant",
    "≠": "ne neq",
    "<": "lt",
    ">": "gt",
    "≈": "approx simeq sim",
    "∞": "infty",
    "∈": "in",
    "∪": "cup",
    "∩": "cap",
    "∅": "emptyset varnothing",
    "°": "circ degree textdegree",
    "∠": "angle measuredangle",
    "△": "triangle",
    "√": "sqrt surd",
    "→": "to rightarrow longrightarrow",
    " so ": "Rightarrow implies therefore Longrightarrow",
    " or ": "lor vee",
    " and ": "land wedge",
    "|": "vert lvert rvert mid",
    "(": "langle",
    ")": "rangle",
    "{": "lbrace",
    "}": "rbrace",
    " floor(": "lfloor",
    " ceil(": "lceil",
    ") ": "rfloor rceil",
    "...": "dots ldots cdots",
    ":": "colon",
    "£": "pounds",
    "€": "euro",
    "frac": "frac dfrac tfrac cfrac",
    "binom": "binom dbinom tbinom",
}
_COMMANDS = _GREEK | {name: sign for sign, names in _SPELLINGS.items() for name in names.split()}
# An escaped dollar hides as a full-width one until the dollars that delimit maths are gone.
_ESCAPES = {"$": "＄", "(": "", ")": "", "[": " ", "]": " ", "!": ""} | dict.fromkeys(",;: \\\n", " ")
_BEFORE_NFKC = str.maketrans({"º": "°", "˚": "°", "″": '"', "…": "...", "，": ", "})
_AFTER_NFKC = str.maketrans(
    dict.fromkeys("−–—‐‑‒", "-")
    | dict.fromkeys("×·⋅∙∗✕", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("‘’′", "'")
    | dict.fromkeys("“”「」", '"')
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\ufe0f✅✓✔", "")
    | dict.fromkeys("⩽≦", "≤")
    | dict.fromkeys("⩾≧", "≥")
    | {"。": ". ", "、": ", ", "∶": ":", "∘": "°", "∛": "√[3]", "∜": "√[4]", "⟨": "(", "⟩": ")"}
    | {"【": "(", "】": ")", "∓": "±", "∴": " so ", "⇒": " so "}
)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿˣ]+(?![⁄/][₀-₉])")
_VULGAR = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_WRAPPER = re.compile(
    r"\\(?:text(?:bf|it|rm|sf|tt|normal)?|math(?:rm|bf|it|sf|bb|cal)|mbox|operatorname|boldsymbol|bm|emph"
    r"|overline|underline|widehat|overarc|overrightarrow|boxed|fbox|(?:text)?color\{\w+\})"
    r" ?\{((?:[^{}]|\{[^{}]*+\})*+)\}"
)
_MATRIX = re.compile(r"\\begin\{[pb]?matrix\}(.{0,500}?)\\end\{[pb]?matrix\}", re.S)
_REPEATING = re.compile(r"(?<![\d.])(\d{0,9})\.(\d{0,9})(?:\\(?:overline|bar|dot) ?\{(\d{1,12})\})")
_TRAILING_DOTS = re.compile(r"(?<![\d.])(\d{1,9})\.(\d{0,6}?)(\d{1,6}?)\3{2,}\.\.\.")
_BARE_FRAC = re.compile(r"frac ?(\{[^{}]*+\}|[^\W_]) ?(\{|[^\W_])")
_OVER = re.compile(r"\{([^{}\\]++)\\over\b([^{}]++)\}")
_COMMAND = re.compile(r"\\(?:(?:begin|end|hspace)\{[\w*.]+\}|(?:left|right)\.|([A-Za-z]+)|(.))", re.S)
_DIGIT_GAP = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\[, ]) ?(?=\d{3}(?!\d))")
_DEGREE = re.compile(r"(?:\{ ?\})? ?\^ ?(?:°|o\b|\{ ?[°o] ?\})")
_MATH_MODE = re.compile(r"\$([^$\n]*+)\$(?!\d)")
_STRAY_DOLLAR = re.compile(r"(?<!\d)\$(?! ?-?\.?\d)")
BOLD = re.compile(r"(?<![A-Za-z0-9)])\*\*(?=\S)([^\n]{1,200}?)\*\*(?![A-Za-z0-9(])")
_STRAY_STARS = re.compile(r"(?<![\w)])(?<![\w)] )\*\*+|\*\*+(?! ?[\w(-])|`+|</?(?:b|i|p|em|strong|u)>")
_ITALIC = re.compile(r"(?<![\w)*])([*_]|__)(?=\w)([^*_\n]{1,100})(?<=\S)\1(?![\w(*])")
_ASCII_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠", "->": "→", "+/-": "±", "==": "=", "=>": " so ", "~=": "≈"}
_ASCII_SIGN = re.compile("|".join(map(re.escape, _ASCII_SIGNS)))
_BRACKET = re.compile(r"[(\[{]|[)\]}]")


def plain(text: str) -> str:
    """One line of text in the plain notation."""
    if not text.isascii():
        text = _SUPERSCRIPT.sub(lambda run: f"^{{{run[0]}}}", _VULGAR.sub(" ", text.translate(_BEFORE_NFKC)))
        text = unicodedata.normalize("NFKC", text).translate(_AFTER_NFKC)
    if "\\" in text:
        text = _without_latex(text)
    if "$" in text:
        text = _STRAY_DOLLAR.sub("", _MATH_MODE.sub(r"\1", text.replace("$$", " ")))
    text = text.replace("＄", "$").replace("{,}", "")
    if "°" in text or "^" in text:
        text = _DEGREE.sub("°", text)
    if "..." in text:
        text = _TRAILING_DOTS.sub(_repeating, text)
    if "*" in text or "`" in text or "<" in text or "_" in text:
        text = _ITALIC.sub(r"\2", _STRAY_STARS.sub("", BOLD.sub(r"\1", text)))
    return " ".join(_ASCII_SIGN.sub(lambda sign: _ASCII_SIGNS[sign[0]], text).split())


def _without_latex(text: str) -> str:
    text = _REPEATING.sub(_repeating, _DIGIT_GAP.sub("", _MATRIX.sub(_matrix, text)))
    text = _OVER.sub(r"frac{\1}{\2}", text)
    for _ in range(4):
        text, count = _WRAPPER.subn(_unwrapped, text)
        if not count:
            break
    text = _COMMAND.sub(_command, text).replace("~", " ").replace("&=", "=")
    return _BARE_FRAC.sub(_braced_fraction, text)


def _unwrapped(match: re.Match[str]) -> str:
    # `5\text{cm}` and `\pi\text{cm}` need the gap, while `\text{R}2` must not get one after it.
    return " " + match[1]


def _command(match: re.Match[str]) -> str:
    name, escaped = match.groups()
    if name:
        return _COMMANDS.get(name, f" {name} ")
    return _ESCAPES.get(escaped, escaped) if escaped else ""


def _braced_fraction(match: re.Match[str]) -> str:
    top, bottom = match.groups()
    return "frac" + "".join(part if part[0] == "{" else f"{{{part}}}" for part in (top, bottom))


def _matrix(match: re.Match[str]) -> str:
    rows = [row.replace("&", ", ") for row in match[1].split("\\\\") if row.strip()]
    nested = len(rows) > 1 and "&" in match[1]
    return "(" + ", ".join(f"({row})" if nested else row for row in rows) + ")"


def _repeating(match: re.Match[str]) -> str:
    whole, fixed, cycle = match.groups()
    value = Fraction(f"0{whole}.{fixed}0") + Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(fixed))
    return f"frac{{{value.numerator}}}{{{value.denominator}}}"


def split_outside_brackets(text: str, separator: re.Pattern[str]) -> tuple[list[str], list[str]]:
    """The parts of `text` and the separators between them, ignoring separators inside brackets."""
    parts: list[str] = []
    separators: list[str] = []
    start = scanned = depth = 0
    for match in separator.finditer(text):
        for bracket in _BRACKET.findall(text, scanned, match.start()):
            depth += 1 if bracket in "([{" else -1
        scanned = match.start()
        if depth <= 0:
            parts.append(text[start : match.start()].strip())
            separators.append(match[0].strip())
            start = match.end()
    return [*parts, text[start:].strip()], separators


def closing_bracket(text: str, opening: int, brackets: re.Pattern[str] = _BRACKET) -> int | None:
    """Where the bracket at `opening` is closed. Any kind closes any other, as in `[1, 5)`."""
    depth = 0
    for bracket in brackets.finditer(text, opening):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.start()
    return None

"""Untrusted text as HTML: everything stays text, except that LaTeX becomes MathML."""

import html
import re
from xml.etree.ElementTree import Element

from markupsafe import Markup, escape

_LONGEST = 2000  # characters in one formula

_FORMULA = re.compile(
    rf"\$\$(?P<block>[^$]{{1,{_LONGEST}}})\$\$"
    rf"|\\\[(?P<brackets>.{{1,{_LONGEST}}}?)\\\]"
    rf"|\\\((?P<parentheses>.{{1,{_LONGEST}}}?)\\\)"
    # A sign that touches a number from outside ("5$", "$6") belongs to that number.
    rf"|(?<![\\\d])\$(?P<dollars>(?:\\.|[^$\\\n]){{1,{_LONGEST}}})\$(?!\.?\d)",
    re.DOTALL,
)
_COMMAND = re.compile(r"\\[a-zA-Z]{2}")
_PROSE = re.compile(r"\s[a-z]{3}|[a-z]{3}\s|\s(?:or|to|is|at|in|of)\s|^[),.;:/]|[(/]$")
_MACRO = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|let|DeclareMathOperator)\b")  # can expand without end

_TAGS = re.compile(r"m(ath|frac|i|n|o|over|root|space|sqrt|style|sub|subsup|sup|table|td|text|tr|under|underover)")
# Nothing that links, colours, hides or moves.
_ATTRIBUTES = {
    "accent",
    "display",
    "displaystyle",
    "fence",
    "form",
    "linethickness",
    "mathvariant",
    "stretchy",
    "width",
}
_MODEST = re.compile(r"[a-z-]+|[0-2](?:\.\d+)?(?:em)?")


def typeset(text: str) -> Markup:
    parts: list[str] = []
    done = at = 0
    while found := _FORMULA.search(text, at):
        latex = found[found.lastgroup or 0]
        if found["dollars"] and _is_money(latex, text[found.end() : found.end() + 1]):
            at = found.end() - 1  # its closing sign may open a formula
            continue
        parts += [text[done : found.start()], _mathml(latex, bool(found["block"] or found["brackets"])) or found[0]]
        done = at = found.end()
    return Markup().join([*parts, text[done:]])


def typeset_answer(text: str) -> Markup:
    """Answers and options are often bare LaTeX, with no delimiters."""
    bare = _COMMAND.search(text) and not _FORMULA.search(text) and not _PROSE.search(re.sub(r"\\\w+", "x", text))
    return (bare and _mathml(text, block=False)) or typeset(text)


def _is_money(between: str, after: str) -> bool:
    """Of the text between two dollar signs, and the character after them."""
    amount = re.match(r"\.?\d|\s[^\\^_]*$", between)
    if between[-1].isspace() and (amount or after.isalnum() or after == "\\"):  # the second sign opens something
        return True
    return not _COMMAND.search(between) and bool(_PROSE.search(between))


def _mathml(latex: str, block: bool) -> Markup | None:
    from latex2mathml.converter import convert_to_element

    if len(latex) > _LONGEST or _MACRO.search(latex) or re.search(r"(?<!\\)%", latex):  # % would drop what follows
        return None
    try:
        return _serialised(convert_to_element(latex, display="block" if block else "inline"))
    except Exception:  # its errors share no base class; the source is shown instead
        return None


def _serialised(element: Element) -> Markup:
    """The library's own serialiser lets markup inside \\text{} through."""
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    kept = (each for each in element.attrib.items() if each[0] in _ATTRIBUTES and _MODEST.fullmatch(each[1]))
    attributes = Markup().join(Markup(' {}="{}"').format(*each) for each in kept)
    inner = escape(html.unescape(element.text or "")) + Markup().join(map(_serialised, element))
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, inner)

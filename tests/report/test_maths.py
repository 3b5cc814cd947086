import html
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verimill.report.maths import typeset, typeset_answer


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $6",
        "$5,$6 or $7.50-$8",
        "5$, then 6$",
        "from US$5 to US$6",
        "$ 5 and $ 6",
        "Price ($) and cost ($)",
        "$.50+$.25",
        "$x + $y",
        "$5 each, in total (in $)",
        r"$2.50 \times 3 = $7.50",
        r"\$5 and \$6",
        "$5\nand 6$",
        "How much, in $, is left of the $?",
        "$50% + x$",
        r"$\def\a{\a\a}\a$",
        r"$\frac{1}{$",
    ],
)
def test_money_and_broken_formulae_stay_as_typed(text):
    assert html.unescape(str(typeset(text))) == text


@pytest.mark.parametrize(
    "formula",
    [
        "$x$",
        "$AB=4,$",
        r"$\gamma $",
        "$2x + 1$",
        "$5$",
        r"$ \frac{1}{2} $",
        r"\(a_1\)",
        r"\[x^2\]",
        "$$x\n+1$$",
        r"$\$5$",
        r"$\angle ABC$",
    ],
)
def test_formulae_are_typeset_beside_money(formula):
    shown = typeset(f"Pay $5 for {formula}, and $6.")
    assert re.fullmatch(r"Pay \$5 for <math.*</math>, and \$6\.", shown)
    assert shown.count("<math") == 1


def test_a_bare_answer_is_typeset_only_if_it_is_latex():
    assert "<mfrac>" in typeset_answer(r"\frac{\sqrt{3}}{2}")
    for text in ("1/2", "$4.50", r"the folder C:\temp or another"):
        assert typeset_answer(text) == text


def test_a_formula_cannot_link_or_hide():
    shown = typeset(r"$\href{javascript:f()}{a} \color{white}{b} \phantom{c} \hspace{900em} \style{color:red}{d}$")
    assert "<math" in shown
    assert not re.search("href|javascript|color|phantom|900", shown)


PIECES = ["$", "$$", r"\(", r"\)", r"\text{", r"\frac", r"\href", "{", "}", "<script>", "&lt;b&gt;", '"', "x", " ", "^"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_but_mathml_comes_out(text):
    for shown in (typeset(text), typeset_answer(text), typeset(f"${text}$")):
        assert all(each.tag.startswith("m") for each in ElementTree.fromstring(f"<mine>{shown}</mine>").iter())

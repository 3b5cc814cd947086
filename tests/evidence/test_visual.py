import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.drawings import KINDS, draw
from benchmarks.drawings.faults import FAULTS, RIGHT
from benchmarks.planted_faults import tally
from tests.evidence.pages import FONT, fact, grouped, outcome, page_of, plotted, tabled, yearly
from verimill.evidence.page import Page
from verimill.evidence.visual import measure

UNSURE = "not_applicable"


def test_no_planted_fault_passes_and_right_solutions_do():
    drawings = [draw(seed) for seed in range(2 * len(KINDS), 4 * len(KINDS))]
    counts = tally((drawing, page_of(drawing.image)) for drawing in drawings)
    assert all(counts[fault]["contradicted"] for fault in FAULTS)
    assert counts["all faults"]["passed"] == 0
    assert counts[RIGHT]["passed"] >= 0.85 * counts[RIGHT].total()


@pytest.mark.parametrize(
    ("label", "series", "value", "unit", "expected"),
    [
        ("Niger", "Agree", "27", "", "passed"),
        ("agree", "NIGER", "27 kg", "", "passed"),
        ("Niger (strongly agree)", "", "49.0", "kilograms", "passed"),
        ("Niger", "Agree", "55", "", "failed"),  # Nigeria's
        ("Austria", "Agree", "18", "", "failed"),  # Australia's
        ("Niger", "Strongly agree", "27", "", "failed"),
        ("Niger", "Agree", "30", "", "failed"),  # a tick
        ("Niger", "Agree", "27", "g", "failed"),
        ("Niger", "Agree", "27", "%", "failed"),
        ("Niger", "", "99", "", "failed"),
        ("Niger", "", "27", "", UNSURE),
        ("Niger", "Somewhat agree", "27", "", UNSURE),
        ("Niger", "Agree", "27", "million", UNSURE),
        ("Niger and Austria", "Agree", "27", "", UNSURE),
        ("Niger", "total", "76", "", "failed"),
        ("highest value", "Agree", "55", "", "failed"),
        ("Chad", "Agree", "63", "", "failed"),
        ("number of countries", "", "4", "", UNSURE),
        ("top of the axis", "", "70", "", UNSURE),
    ],
)
def test_a_value_passes_only_under_its_own_label_and_series(label, series, value, unit, expected):
    assert outcome(plotted(grouped), label, value, series, unit=unit) == expected


@pytest.mark.parametrize(
    ("label", "series", "value", "unit", "expected"),
    [
        ("Sales (2018)", "", "$44.1", "million", "passed"),
        ("Sales", "2018", "44.1", "", "passed"),
        ("2018", "", "44.1", "billion", "failed"),
        ("2018", "", "44.1", "€", "failed"),
        ("2018", "", "44.7", "", "failed"),
        ("2018", "", "44100000", "$", UNSURE),
        ("2018 to 2019", "", "44.1", "", UNSURE),
        ("2021", "", "36.6", "", UNSURE),
        ("increase in 2018", "", "25.7", "", "failed"),
    ],
)
def test_loose_wording_of_a_single_series(label, series, value, unit, expected):
    assert outcome(plotted(yearly), label, value, series, unit=unit) == expected


def test_a_failure_says_what_is_there_and_where():
    page = plotted(yearly)
    finding = measure(fact("2016", "18.4"), page)
    assert finding.observed == "31.2"
    printed = {page.canvas.box(text.rect): text.text for text in page.canvas.texts}
    assert [printed[box] for box in finding.boxes] == ["2016", "31.2"]


def test_readings_list_what_the_page_binds():
    readings = plotted(grouped).readings
    assert [(r.label, r.series, r.value) for r in readings[:2]] == [
        ("Austria", "Agree", "41"),
        ("Austria", "Strongly agree", "12"),
    ]
    assert len(readings) == 8
    assert all(r.printed and r.interval.holds(float(r.value)) for r in readings)


def test_lists_must_be_whole_and_in_order():
    page = plotted(grouped)
    assert outcome(page, "Agree", "41; 18; 27; 55", kind="list") == "passed"
    assert outcome(page, "Agree", "18; 41; 27; 55", kind="list") == UNSURE
    assert outcome(page, "Agree", "41; 18; 27", kind="list") == UNSURE
    assert outcome(page, "Agree", "41; 18; 27; 56", kind="list") == "failed"
    assert outcome(page, "legend", "Agree; Strongly agree", kind="list") == "passed"
    assert outcome(page, "countries above 10", "Austria; Australia; Niger; Nigeria", kind="list") == UNSURE


def bare(axes):
    axes.bar(["Oak", "Elm", "Ash", "Fir"], [7, -3, 12, 5])


def fine(axes):
    axes.bar(["Oak", "Elm", "Ash", "Fir"], [4012, 2347, 5861, 3179])


def two_lines(axes):
    axes.plot(range(2000, 2007), [3, 9, 4, 14, 11, 17, 12], label="North")
    axes.plot(range(2000, 2007), [8, 2, 13, 6, 5, 7, 1], label="South")
    axes.set_xticks(range(2000, 2007, 2))
    axes.legend(loc="upper left")


def test_an_unprinted_mark_is_measured():
    assert [outcome(plotted(bare), "Oak", value) for value in ("7", "8", "7.02")] == ["passed", "failed", UNSURE]
    assert [outcome(plotted(bare), "Elm", value) for value in ("-3", "3")] == ["passed", "failed"]
    page = plotted(two_lines)  # 2003 has no label of its own
    assert [outcome(page, "2003", value, "North") for value in ("14", "15", "6")] == ["passed", "failed", "failed"]
    assert outcome(page, "South", "2002; 13", kind="point") == "passed"


def test_pixels_confirm_no_more_digits_than_they_show():
    outcomes = [outcome(plotted(fine), "Oak", value) for value in ("4012", "4000", "4300")]
    assert outcomes == [UNSURE, UNSURE, "failed"]


def boxes(axes):
    axes.boxplot(
        [[2, 3, 5, 7, 8], [1, 3, 4, 6, 9], [2, 4, 6, 7, 9]], patch_artist=True, tick_labels=["Oak", "Elm", "Ash"]
    )


def stems(axes):
    axes.stem(range(12), [30, 55, 20, 85, 60, 45, 70, 25, 90, 50, 35, 65])


def bars_and_line(axes):
    axes.bar_label(axes.bar(["Oak", "Elm", "Ash"], [20, 35, 28], label="Cost"))
    axes.plot([50, 44, 58], color="red", label="Price")
    axes.legend(loc="upper left")


def labelled_at_first_bar(axes):
    for index, (name, values) in enumerate({"Red": [4, 5], "Tan": [6, 9], "Sky": [3, 8]}.items()):
        axes.bar([index * 0.3, 1 + index * 0.3], values, 0.3, label=name)
    axes.set_xticks([0, 1], ["Oak", "Elm"])
    axes.legend(loc="upper left")


def overprinted(axes):
    axes.bar_label(axes.bar(["Oak", "Elm", "Ash", "Fir"], [20, 35, 28, 12]), ["20", "12", "28", "12"], padding=2)
    axes.margins(y=0.15)


def test_look_alikes_do_not_pass():
    assert {outcome(plotted(boxes), "Oak", value) for value in ("3", "5", "7")} == {UNSURE}
    assert outcome(plotted(stems), "4", "0") == UNSURE
    assert outcome(plotted(bars_and_line), "Elm", "35", "Cost") == "passed"
    assert outcome(plotted(bars_and_line), "Elm", "35", "Price") == UNSURE
    assert [outcome(plotted(labelled_at_first_bar), label, "3", "Sky") for label in ("Oak", "Elm")] == [
        "passed",
        "failed",
    ]
    assert {outcome(plotted(overprinted), "Elm", value) for value in ("12", "35")} == {UNSURE}


def test_tables():
    prices = tabled("silk scraps|$8.50 per lb;lace scraps|$12.25 per lb;felt scraps|$1,010 per lb")
    assert outcome(prices, "price of silk scraps", "8.5", unit="$/lb") == "passed"
    assert outcome(prices, "felt", "1010") == "passed"
    assert outcome(prices, "lace scraps", "8.50") == "failed"
    times = tabled("Event|Begin|End;luge|3:10 P.M.|7:25 P.M.;ice hockey|12:25 P.M.|3:50 P.M.")
    claims = ("3:10 PM", "3:10 A.M.", "7:25 P.M.")
    assert [outcome(times, "luge", claim, "Begin", kind="category") for claim in claims] == [
        "passed",
        "failed",
        "failed",
    ]
    repeated = tabled("Level|2002|2005;19|2|11;19|4|12;13|18|15")
    assert outcome(repeated, "13", "15", "2005") == "passed"
    assert outcome(repeated, "19", "4", "2002") == UNSURE


def test_stem_and_leaf():
    page = tabled("Stem|Leaf;2|2 3 7 7;3|0 4;4|1 1 1 8")
    claims = ("1; 1; 1; 8", "41; 41; 41; 48", "1; 1; 8")
    assert [outcome(page, "stem 4", claim, "Leaf", kind="list") for claim in claims] == ["passed", "passed", "failed"]


def test_a_diagram_passes_only_what_it_clearly_marks():
    image = Image.new("RGB", (420, 320), "white")
    pen = ImageDraw.Draw(image)
    pen.line([(60, 260), (360, 260), (60, 50), (60, 260), (160, 120)], "navy", 2)
    marks = {"A": (46, 274), "B": (376, 270), "C": (50, 34), "D": (170, 104), "24": (210, 276), "17": (40, 155)}
    for text, place in (marks | {"35°": (296, 245), "29": (226, 140)}).items():
        pen.text(place, text, "black", FONT, "mm")
    page = page_of(image)
    assert outcome(page, "side BA", "24") == "passed"
    assert outcome(page, "AB", "17") == "failed"
    assert outcome(page, "∠ABC", "35", unit="°") == "passed"
    assert outcome(page, "∠ACB", "35") == UNSURE
    # The 29 stands by the middle of BC, on which D lies: it may mark either span.
    assert {outcome(page, part, "29") for part in ("BC", "BD", "CD")} == {UNSURE}


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (900, 3), (300, 200)])
def test_an_image_with_no_figure_settles_nothing(size):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8))
    for page in (page_of(noise), page_of(Image.new("RGB", size, "white"))):
        assert outcome(page, "AB", "3") == UNSURE
        assert page.readings == []


def test_words_that_ocr_missed_never_turn_into_a_wrong_pass():
    whole, rng = plotted(grouped), np.random.default_rng(0)
    truths = {(r.label, r.series): r.value for r in whole.readings}
    for _ in range(25):
        page = Page(whole.image, [word for word in whole.words if rng.random() > 0.12])
        for (label, series), truth in truths.items():
            passing = {value for value in truths.values() if outcome(page, label, value, series) == "passed"}
            assert passing <= {truth}


def with_empty_bar(axes):
    for offset, name, values in ((-0.2, "Men", [40, 25, 31]), (0.2, "Women", [22, 0, 36])):
        axes.bar_label(axes.bar(np.arange(3) + offset, values, 0.36, label=name), padding=2)
    axes.set_xticks(range(3), ["Oak", "Elm", "Ash"])
    axes.set_ylim(0, 55)
    axes.legend()


def diverging(axes):
    rows = ["Young", "Old", "Everyone"]
    for name, sign, values, shades in (
        ("Against", -1, [44, 61, 52], ["orange", "orange", "sienna"]),
        ("For", 1, [50, 33, 41], ["yellowgreen", "yellowgreen", "darkgreen"]),
    ):
        bars = axes.barh(rows, sign * np.array(values), color=shades)
        axes.bar_label(bars, values, padding=3)
        axes.text(sign * 22, 2.55, name, ha="center")
    axes.set(xticks=[], xlim=(-72, 85), ylim=(-0.5, 2.9), title="% who say")
    axes.text(75, 2.55, "Net", ha="center")
    for place, net in enumerate([94, 95, 93]):
        axes.text(75, place, net, ha="center", va="center")
    axes.spines[:].set_visible(False)


def test_a_bar_too_short_to_see_keeps_its_number():
    assert outcome(plotted(with_empty_bar), "Elm", "0", "Women") == "passed"


def test_series_named_over_their_columns():
    page = plotted(diverging)
    assert [outcome(page, "Old", value, "Against") for value in ("61", "33")] == ["passed", "failed"]
    assert outcome(page, "Everyone", "41", "For", unit="%") == "passed"
    assert outcome(page, "Everyone", "41", "For", unit="kg") == UNSURE
    assert outcome(page, "Old", "95", "Net") == UNSURE


def years_on_a_pie(axes):
    axes.pie([30, 45, 25], labels=["1990", "1991", "1992"], autopct="%d%%")


def test_years_beside_a_pie_are_names():
    assert [outcome(plotted(years_on_a_pie), "1991", value) for value in ("45", "30")] == ["passed", "failed"]


def test_a_year_in_brackets_is_not_the_value():
    page = tabled("Country|Share;Chad|73.3% (1995);Peru|55.7% (1998);Laos|35% (1996)")
    assert outcome(page, "Chad", "73.3") == "passed"
    assert outcome(page, "bracketed year for Chad", "1995") == UNSURE
    assert outcome(page, "bracketed year for Chad", "1998") == outcome(page, "Chad", "1995") == "failed"

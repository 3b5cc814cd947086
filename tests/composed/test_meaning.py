import pytest

from verimill.evidence.readings import Reading
from verimill.tasks.composed.meaning import are_quantities, is_item, measure_alike, traits_of
from verimill.tasks.composed.panels import _bare

BOX = (0, 0, 1, 1)
PEOPLE, YEARS, DAYS = "Ann|Bob|Cyd", "2011|2012|2013", "Monday|Tuesday|Wednesday"


def column(series, labels, texts, kind="table"):
    pairs = zip(labels.split("|"), texts.split("|"), strict=True)
    return [Reading(kind, label, series, text, BOX, BOX) for label, text in pairs]


@pytest.mark.parametrize(
    ("heading", "series", "labels", "texts", "wanted"),
    [
        ("Name", "Stickers", PEOPLE, "4|9|6", True),
        ("Name", "Number of pages read", PEOPLE, "1990|2004|1875", True),
        ("x", "y", "1|2|3", "4|9|6", True),
        ("Name", "Joined", PEOPLE, "1990|2004|1875", False),
        ("Name", "Rank", PEOPLE, "2|1|3", False),
        ("Name", "Finish", PEOPLE, "4th|6th|5th", False),
        ("Name", "Room number", PEOPLE, "204|117|310", False),
        ("Name", "Wakes", PEOPLE, "7 A.M.|9 A.M.|6 A.M.", False),
        ("Name", "Wakes", PEOPLE, "0730|0915|1100", False),
        ("", "", "3|4|5", "566|12|1124", False),
        ("", "Car", "Length (m)|Mass (kg)|Doors", "4|900|5", False),
        ("", "Ann", "Height|Age|Weight", "170|31|66", False),
        ("Metric", "Ann", "Steps|Sleep|Pulse", "9000|7|66", False),
    ],
)
def test_only_amounts_of_one_thing_are_compared(heading, series, labels, texts, wanted):
    assert are_quantities(column(series, labels, texts), heading) is wanted


@pytest.mark.parametrize(
    ("series", "labels", "texts", "title", "has", "lacks"),
    [
        ("Number of stores", PEOPLE, "4|9|6", "", "additive scalable", "times prices"),
        ("Number of stores", YEARS, "4|9|6", "", "years times", "additive"),
        ("Cakes", DAYS, "4|9|6", "Cakes sold", "additive times", "years"),
        ("Cakes", "Monday|Friday|Tuesday", "4|9|6", "", "", "times additive"),
        ("Minutes", PEOPLE, "4|9|6", "Average time spent", "", "additive"),
        ("Height", PEOPLE, "4|9|6", "Trees planted", "", "additive"),
        ("Noon", DAYS, "4|9|6", "Temperature", "", "additive scalable"),
        ("Votes", PEOPLE, "40%|9%|6%", "", "", "additive absolute slices"),
        ("Votes", PEOPLE, "85%|10%|5%", "", "", "independent"),
        ("Profit", PEOPLE, "$4|-$9|$6", "", "", "scalable prices"),
        ("", "cup|jug|pan", "$4|$9|$6", "", "prices", "additive"),
        ("", "rent|wages|tax", "$4|$9|$6", "Budget", "", "prices"),
        ("Price", YEARS, "$4|$9|$6", "", "", "prices additive"),
    ],
)
def test_an_operation_is_allowed_only_where_it_means_something(series, labels, texts, title, has, lacks):
    readings = column(series, labels, texts)
    traits = traits_of(readings, readings[0].unit, title)
    assert traits >= set(has.split()) and not traits & set(lacks.split())


def test_angles_need_the_whole_pie():
    assert "slices" in traits_of(column("", PEOPLE, "50%|30%|20%", "pie"), "%", "")
    assert "slices" not in traits_of(column("", PEOPLE, "50%|30%|45%", "pie"), "%", "")


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("2002", "2005", True),
        ("Quantity demanded", "Quantity supplied", True),
        ("Height", "Weight", False),
        ("Average height (cm)", "Average weight (kg)", False),
    ],
)
def test_only_like_columns_are_subtracted(first, second, wanted):
    assert measure_alike(*(column(series, "Ann", "1")[0] for series in (first, second))) is wanted


def test_labels_are_tidied():
    printed = ["Tram &Metro", "R&D", "km/h", "Bus / coach", "J. Crew**", "'More'", "Don't know"]
    assert list(map(_bare, printed)) == ["Tram & Metro", "R&D", "km/h", "Bus / coach", "J. Crew", "More", "Don't know"]


def test_summaries_and_cut_off_labels_are_no_items():
    labels = ["Total", "EU average", "All ages", "Democratic Rep...", "Netherlands", "Allies"]
    assert list(filter(is_item, labels)) == ["Netherlands", "Allies"]

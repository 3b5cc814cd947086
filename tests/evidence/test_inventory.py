import pytest
from PIL import Image

from tests.evidence.pages import fact, grouped, plotted, tabled, yearly
from verimill.evidence.inventory import UNREADABLE
from verimill.evidence.page import Page
from verimill.evidence.visual import check_inventory

COUNTRIES = ["Austria", "Australia", "Niger", "Nigeria"]


def verdict(page, question, facts):
    check = check_inventory(question, "", facts, [page])
    return UNREADABLE if check.detail == UNREADABLE else check.outcome


@pytest.mark.parametrize(
    ("question", "years", "expected"),
    [
        ("What were the highest sales?", "15 16 17 18 19 20", "passed"),
        ("What were the highest sales?", "15 16 17 19 20", "failed"),
        ("What is the gap between the highest and the lowest?", "15 18", "failed"),
        ("How many years are above 30?", "16 17 18 19 20", "failed"),
        ("What is the average of all the bars?", "15 16 17 18 19", "failed"),
        ("What is the total from 2016 to 2019?", "16 17 18 19", "passed"),
        ("What is the total from 2016 to 2019?", "16 17 19", "failed"),
        ("What is the total of 2016 and 2019?", "16 19", "not_applicable"),
        ("How many more were sold in 2016 than in 2015?", "15 16", "not_applicable"),
        ("What is the average of the last three years?", "18 19 20", UNREADABLE),
        ("What is the highest value after 2017?", "18 19 20", UNREADABLE),
    ],
)
def test_facts_must_cover_what_the_question_ranges_over(question, years, expected):
    assert verdict(plotted(yearly), question, [fact(f"20{year}") for year in years.split()]) == expected


def test_the_question_chooses_the_series_or_row():
    page = plotted(grouped)
    agree = [fact(country, series="Agree") for country in COUNTRIES]
    assert verdict(page, "What is the lowest value for Agree?", agree) == "passed"
    assert verdict(page, "What is the lowest value in the chart?", agree) == UNREADABLE
    assert (
        verdict(page, "What is the lowest value for Agree?", [fact("Agree", "41; 18; 27; 55", kind="list")]) == "passed"
    )
    assert "Niger / Agree" in check_inventory("What is the sum for Agree?", "", agree[:2] + agree[3:], [page]).detail
    table = tabled("Name|May|June|July;Eve|4|15|6;Eli|12|5|9;Total|16|20|15")
    assert verdict(table, "What is Eve's total?", [fact("Eve", series=month) for month in ("May", "June")]) == "failed"
    assert verdict(table, "Who had the most in May?", [fact(name, series="May") for name in ("Eve", "Eli")]) == "passed"


def test_an_unread_page_says_so_only_for_a_question_about_everything():
    page, facts = Page(Image.new("RGB", (50, 50)), []), [fact("AB"), fact("BC")]
    assert verdict(page, "Which side is the longest?", facts) == UNREADABLE
    assert verdict(page, "What is the sum of AB and BC?", facts) == "not_applicable"


def test_a_series_called_total_is_inventoried_like_any_other():
    page = tabled("Year|Local|Total;2016|7|67;2017|8|69;2018|9|63")
    facts = [fact(year, series="Total") for year in ("2016", "2018")]
    assert verdict(page, "What is the highest value for Total?", facts) == "failed"


def test_a_sorted_plot_needs_only_the_stems_that_can_matter():
    page = tabled("Stem|Leaf;2|2 3 7 7;3|0 4;4|1 1 1 8")
    last = [fact("Stem 4", "1; 1; 1; 8", "Leaf", kind="list")]
    assert verdict(page, "How many stores have exactly 41 pairs?", last) == "passed"
    assert verdict(page, "What is the largest number of pairs?", last) == "passed"
    assert verdict(page, "How many stores have exactly 34 pairs?", last) == UNREADABLE
    assert verdict(page, "What is the sum of all the values?", last) == "failed"


SHOPS = "Shop|Staff|Sales;Ash|4|150;Bay|12|520;Cove|9|310;Dale|3|640;Elm|7|280"


@pytest.mark.parametrize(
    ("condition", "read", "expected"),
    [
        ("more than 6", "Bay Cove Elm", UNREADABLE),
        ("more than 6", "Bay Cove", "failed"),
        ("more than 6", "Cove Elm", "failed"),
        ("more than 6", "Ash Dale", "failed"),  # the other side
        ("at least 7", "Bay Cove Elm", UNREADABLE),
        ("at least 7", "Bay Cove", "failed"),
        ("above the mean", "Bay Cove", UNREADABLE),
        ("fewer than 9", "Ash Dale Elm", UNREADABLE),
        ("fewer than 9", "Ash Dale", "failed"),
        ("any number of", "Bay Cove Elm", "failed"),
    ],
)
def test_rows_that_a_condition_rules_out_need_no_further_facts(condition, read, expected):
    staff = [fact(shop, series="Staff") for shop in ("Ash", "Bay", "Cove", "Dale", "Elm")]
    sales = [fact(shop, series="Sales") for shop in read.split()]
    question = f"Keep the shops with {condition} staff. What are their highest sales?"
    assert verdict(tabled(SHOPS), question, staff + sales) == expected
    assert verdict(tabled(SHOPS), question, staff[1:] + sales) == "failed"


@pytest.mark.parametrize(
    ("label", "values", "passes"),
    [
        ("2015 to 2020", "12.5; 31.2; 18.4; 44.1; 27.9; 36.6", True),
        ("2015 to 2020", "12.5; 31.2; 18.4; 27.9; 36.6", False),
        ("2016 to 2020", "31.2; 18.4; 44.1; 27.9; 36.6", False),
        ("2015 and 2020", "12.5; 36.6", False),
    ],
)
def test_a_list_named_by_its_ends_covers_what_lies_between(label, values, passes):
    found = verdict(plotted(yearly), "What were the highest sales?", [fact(label, values, kind="list")])
    assert (found == "passed") == passes

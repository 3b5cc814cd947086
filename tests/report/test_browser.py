"""Both pages in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import verimill
from tests.report.hostile import MARKUP
from tests.runs import rows
from verimill.report.viewer import viewing
from verimill.schemas.samples import Sample
from verimill.store.marks import marked_wrong
from verimill.store.run import Run

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser):
    """It fails the test on any complaint in the console, which is where a broken security policy shows."""
    page, complaints = browser.new_page(), []
    page.asked = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    yield page
    page.close()
    assert not complaints


@pytest.fixture
def url(out):
    with viewing(out, port=0) as url:
        yield url


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def assert_inert(page):
    assert page.title().endswith("verimill")
    assert page.locator("main script, main [onerror], #bold").count() == 0


def first(out, **columns):
    return next(row for row in rows(out, "traces") if columns.items() <= row.items())


def test_the_report_works_offline_and_shows_markup_as_text(page, out, tmp_path):
    moved = shutil.move(verimill.write_report(out), tmp_path / "elsewhere.html")
    page.context.set_offline(True)
    page.goto(moved.as_uri())
    assert_inert(page)
    assert [url for url in page.asked if not url.startswith("data:")] == [moved.as_uri()]
    assert page.evaluate("document.images.length > 3 && [...document.images].every(image => image.naturalWidth)")
    expect(page.locator(".tiles")).to_have_css("display", "grid")
    card = page.locator(".exhibit").first
    card.locator("summary").click()
    for text in (MARKUP, "<b id=bold>Think.</b>", "It costs $5 and $6, and"):
        assert text in card.inner_text()
    assert card.locator("math mtext").text_content().replace("\xa0", " ") == "<b id=bold>"
    above, below = (each.bounding_box() for each in card.locator("math mfrac mn").all())
    assert above["y"] < below["y"] - 3


def test_boxes_surround_their_evidence_and_branches_stand_side_by_side(page, url, out):
    row = first(out, accepted=True)
    page.goto(f"{url}sample/{row['id']}")
    assert_inert(page)
    boxes = [box for finding in Sample.model_validate_json(row["trace"]).witness.findings for box in finding.boxes]
    image, drawn = page.locator(".picture img").bounding_box(), page.locator(".boxes rect").all()
    assert len(drawn) == len(boxes) >= 3
    for (left, top, right, bottom), rect in zip(boxes, (each.bounding_box() for each in drawn), strict=True):
        assert rect["x"] + rect["width"] / 2 == pytest.approx(
            image["x"] + image["width"] * (left + right) / 2000, abs=2
        )
        assert rect["y"] + rect["height"] / 2 == pytest.approx(
            image["y"] + image["height"] * (top + bottom) / 2000, abs=2
        )
    cards = [each.bounding_box() for each in page.locator(".branches .card").all()]
    assert len(cards) == 3 and len({card["y"] for card in cards}) == 1
    assert MARKUP[2:] in page.locator("pre").first.inner_text()
    page.keyboard.press("b")
    expect(page.locator(".boxes")).to_be_hidden()

    page.goto(f"{url}sample/{first(out, reason='evidence_failed')['id']}")
    assert page.locator(".boxes g.failed").count() == 1
    page.goto(f"{url}sample/{first(out, reason='refuted')['id']}")
    assert_inert(page)
    assert f"I object. {MARKUP}" in page.inner_text("main")
    assert all(asked.startswith((url, "data:")) for asked in page.asked)


def test_filtering_searching_and_marking_from_the_keyboard(page, url, out):
    page.goto(url)
    assert_inert(page)
    with page.expect_navigation():
        page.select_option("[name=verdict]", "accepted")
    page.keyboard.press("/")
    page.keyboard.type("SEED-2 think")
    press(page, "Enter")
    found = {row["id"] for row in rows(out, "sft") if row["seed_id"].startswith("seed-2")}
    assert page.locator(".row").count() == len(found) == 2
    page.keyboard.press("j")
    press(page, "Enter")
    found.remove(page.inner_text("#sample"))
    press(page, "j")
    assert {page.inner_text("#sample")} == found and not page.locator("[data-key=j]").count()

    page.keyboard.press("t")
    page.keyboard.type(f"wrong row {MARKUP}")  # its letters must not act as keys, nor Enter as a verdict
    page.keyboard.press("Enter")
    assert not (out / "marks").exists()
    press(page, "w")
    expect(page.locator("#marked")).to_be_visible()
    assert_inert(page)
    assert marked_wrong(Run.open(out)) == found
    assert verimill.query(out, "select note from marks") == [{"note": f"wrong row {MARKUP}"}]
    press(page, "c")
    assert not marked_wrong(Run.open(out))


def test_an_audit_turns_marks_into_a_precision(page, url, out):
    page.goto(f"{url}audit")
    accepted, seen = {row["id"] for row in rows(out, "sft")}, []
    for key in "wu" + "r" * (len(accepted) - 2):
        seen.append(page.inner_text("#sample"))
        press(page, key)
    assert set(seen) == accepted and marked_wrong(Run.open(out)) == {seen[0]}
    assert "Every accepted sample has been audited" in page.inner_text("main")
    figure = rf"{len(seen) - 2} of {len(seen) - 1}; 95% interval [\d.]+% to [\d.]+%"
    expect(page.locator("#precision")).to_contain_text(re.compile(f"{figure}; 1 unsure"))
    page.goto(f"{url}report")
    assert_inert(page)
    expect(page.locator(".tile", has_text="Audited precision")).to_contain_text(re.compile(figure))

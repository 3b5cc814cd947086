"""Visual reversal: cover one fact in the image, give the answer, and ask for what was covered."""

from itertools import pairwise
from typing import TYPE_CHECKING

from PIL import Image

from verimill.evidence.numerals import numeral
from verimill.evidence.quotes import numbers_in
from verimill.evidence.views import valid_box
from verimill.schemas.evidence import Box, Check, Fact, View
from verimill.schemas.samples import Reversal
from verimill.tasks.context import Context, rng_for
from verimill.tasks.prompts import prompt
from verimill.tasks.reverse.backward import solve_backward
from verimill.tasks.reverse.forward import answer_text
from verimill.tasks.reverse.givens import hideable, is_determined
from verimill.tasks.verify.channels import Case

if TYPE_CHECKING:
    from verimill.evidence.page import Page
    from verimill.evidence.readings import Reading

_BLANK = 235  # the least brightness of an empty plot
_PAD = 8  # thousandths of the image, so that no edge of a digit shows


async def reverse_image(ctx: Context, case: Case, reversal: Reversal) -> None:
    facts = hideable(case.solution, "image")
    found = await ctx.pages.look(case.images, lambda pages: _coverable(case, facts, pages)) if facts else None
    if not found:
        reversal.reason = "nothing_to_cover"
        return
    fact, cover = found
    answer = answer_text(case.question, case.solution.answer)
    reversal.question = prompt("covered", question=case.question.text, answer=answer).text
    reversal.answer = fact.value
    reversal.views = [
        View(image=name, covers=[cover] * (index == fact.image)) for index, name in enumerate(case.images)
    ]
    await solve_backward(ctx, reversal)


async def channel(ctx: Context, case: Case) -> Check:
    """As a refutation channel: working back from a wrong answer does not give the covered value."""
    reversal = Reversal()
    await reverse_image(ctx, case, reversal)
    if reversal.reason in ("nothing_to_cover", "ambiguous"):
        return Check(name="reversal", outcome="not_applicable", detail=reversal.reason)
    return Check.of("reversal", reversal.reason is None, reversal.checks[-1].detail)


def _coverable(case: Case, facts: list[Fact], pages: "list[Page]") -> tuple[Fact, Box] | None:
    boxes = {finding.fact: finding.boxes for finding in case.solution.findings if finding.tier == "measured"}
    stated = numbers_in(f"{case.question.text} {answer_text(case.question, case.solution.answer)}")
    for fact in rng_for(case.question.text).sample(facts, len(facts)):
        page, number = pages[fact.image], numeral(fact.value)
        reading = next((each for each in page.readings if each.value_box in boxes.get(fact.name, ())), None)
        if not (number and reading and reading.printed) or abs(number.value) in stated:
            continue
        copies = sum(abs(number.value) in numbers_in(word.text) for each in pages for word in each.words)
        cover = _cover(reading, page) if copies == 1 else None
        if cover and is_determined(fact, case.solution, case.question):
            return fact, cover
    return None


def _cover(reading: "Reading", page: "Page") -> Box | None:
    """None where the drawing would still give the value away: a slice, a line, stacked or grouped bars."""
    if reading.figure == "table":
        # As wide as the column's widest value, or the box would tell how many digits it hides.
        column = [each.value_box for each in page.readings if each.series == reading.series and each.printed]
        left, right = min(box[0] for box in column), max(box[2] for box in column)
        return valid_box([left - _PAD, reading.value_box[1] - _PAD, right + _PAD, reading.value_box[3] + _PAD])
    if reading.figure == "bar" and page.figure and page.figure.complete and len(page.figure.tracks) == 1:
        return _lane(reading, page.figure.readings, page.image)
    return None


def _lane(hidden: "Reading", bars: "list[Reading]", image: Image.Image) -> Box | None:
    """The whole strip that a bar stands in, as long as the longest other bar and its printed value."""
    others = [bar for bar in bars if bar is not hidden]
    values = [bar.number.value for bar in bars if bar.number]
    if len(values) < len(bars) or len(bars) < 3 or min(values) < 0 or not hidden.number:
        return None
    if hidden.number.value >= max(values):
        return None
    upright = all(bar.value_box[3] <= bar.label_box[1] for bar in bars)
    if not (upright or all(bar.value_box[0] >= bar.label_box[2] for bar in bars)):
        return None
    across = 0 if upright else 1

    def centre(bar: "Reading") -> int:
        return (bar.value_box[across] + bar.value_box[across + 2]) // 2

    pitch = min(after - before for before, after in pairwise(sorted(map(centre, bars))))
    start, end = centre(hidden) - pitch // 2, centre(hidden) + pitch // 2
    if upright:
        cover = [
            start,
            min(bar.value_box[1] for bar in others) - _PAD,
            end,
            min(bar.label_box[1] for bar in bars) - _PAD,
        ]
    else:
        cover = [max(bar.label_box[2] for bar in bars) + 1, start, max(bar.value_box[2] for bar in others) + _PAD, end]
    box = valid_box(cover)
    if not (box and _inside(hidden.value_box, box)):
        return None
    # Where values are printed inside their bars, the bar may stick out past the cover.
    x, y = (centre(hidden), box[1]) if upright else (box[2], centre(hidden))
    past = image.convert("L").getpixel((x * (image.width - 1) // 1000, y * (image.height - 1) // 1000))
    return box if isinstance(past, int) and past >= _BLANK else None


def _inside(inner: Box, outer: Box) -> bool:
    return outer[0] <= inner[0] and outer[1] <= inner[1] and inner[2] <= outer[2] and inner[3] <= outer[3]

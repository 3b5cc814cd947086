"""For a question about everything in a series or row: did the facts skip anything?"""

import operator
import re
import statistics

from verimill.evidence import names
from verimill.evidence.binding import bind, items
from verimill.evidence.names import Tokens, tokens
from verimill.evidence.page import Page
from verimill.evidence.readings import Figure, Reading
from verimill.schemas.evidence import Check, Fact

UNREADABLE = "unreadable"

_EXTREMUM = (
    r"(high|low|larg|small|great|bigg|tall|short|long|few|cheap|heavi|light|old|young|earli|lat|fast|slow|wid|"
    r"narrow|steep|clos|hott|cold|warm)est|(?<!at )(most|least)|maximum|minimum|max|min|peak(ed)?|best|worst|"
    r"median|mode|range|rank(ed)?|top"
)
_COMPARISON = r"than|above|below|over|under|exceed\w*|at least|at most|between|or more|or fewer|or less"
_COUNT = rf"(how many|number of|count)(?! (more|fewer|less)\b).* ({_COMPARISON}|exactly|equal|same)"
_TOTAL = r"total|sum|average|mean|altogether|combined|in all|add(ed)? up"
_EVERYTHING = r"all|every|each|overall|whole|entire"
_ONE_SIDE = rf"{_COMPARISON}|after|before|since|until|from|through|onward|prior|up to|starting"
_SOME = r"(first|last|past|final|recent) (\d+|two|three|four|five|six|seven|eight|nine|ten)|odd|even|only|among"
_RANGE = r"from .*(to|through|until)|between"
_FILTERS = {
    r"above|over|exceed\w*|(more|greater|higher|larger) than": operator.gt,
    r"below|under|(less|fewer|lower|smaller) than": operator.lt,
    "at least|or more": operator.ge,
    "at most|or fewer|or less": operator.le,
}
_COLOURS = r"blue|navy|red|green|orange|yellow|purple|pink|brown|gr[ae]y|black|white|dark|light|upper|lower|bottom"
_SUMMARY_ROWS = {tokens(name) for name in ("total", "all", "overall", "average", "sum", "grand total", "world")}


def check_inventory(question: str, program: str, facts: list[Fact], pages: list[Page]) -> Check:
    """`facts` are the image facts that the answer rests on."""
    checks = [
        _check_page(question, program, [fact for fact in facts if fact.image == index], page)
        for index, page in enumerate(pages)
        if any(fact.image == index for fact in facts)
    ]
    worst_first = [("failed", False), ("not_applicable", True), ("passed", False), ("not_applicable", False)]
    return min(
        checks,
        key=lambda check: worst_first.index((check.outcome, check.detail == UNREADABLE)),
        default=_not_applicable(),
    )


def _not_applicable(detail: str = "the question does not range over a whole series or row") -> Check:
    return Check(name="inventory", outcome="not_applicable", detail=detail)


def _says(pattern: str, words: Tokens) -> bool:
    return re.search(rf"\b({pattern})\b", " ".join(words)) is not None


def _check_page(question: str, program: str, facts: list[Fact], page: Page) -> Check:
    figure, words = page.figure, tokens(question)
    printed = names.mentions(words, figure.labels + figure.series if figure else [fact.label for fact in facts])
    used = {tokens(name) for fact in facts for name in (fact.label, fact.series)}
    printed = {name: span for name, span in printed.items() if tokens(name) not in _SUMMARY_ROWS - used}
    wording = names.without(words, printed.values())  # a label such as "Total" or "Most days" asks for nothing
    selects = _says(f"{_EXTREMUM}|{_COUNT}", wording) or bool(re.search(r"\b(max|min|sorted|median)\(", program))
    if not selects and not _says(_TOTAL, wording):
        return _not_applicable()
    if figure is None:
        all_named = len(printed) > 1 and all(fact.label in printed for fact in facts)
        return _not_applicable() if all_named and not _says(_EVERYTHING, wording) else _not_applicable(UNREADABLE)
    covered, unbound = _covered(facts, page, figure)
    if figure.kind == "stem-and-leaf" and (stems := _stems_needed(words, figure)):
        held = stems <= {reading.label for reading in covered}
        return Check.of("inventory", True) if held and figure.complete else _not_applicable(UNREADABLE)
    named = [label for label in figure.labels if label in printed]
    scope = _scope(words, wording, named, covered, figure, selects)
    if scope is None:
        return _not_applicable(UNREADABLE) if unbound else _not_applicable()
    missing = [
        reading
        for reading in scope
        if reading not in covered and reading.label not in named[: len(named) * _says("except|excluding|other", words)]
        if reading.printed or figure.kind != "stem-and-leaf"
    ]
    # A "Total" row or column is no item, unless the question is about the values as such.
    tracks = {reading.track for reading in covered}
    summaries = [
        r
        for r in missing
        if tokens(r.label) in _SUMMARY_ROWS or (tokens(r.series) in _SUMMARY_ROWS and r.track not in tracks)
    ]
    if summaries == missing and not _says(f"{_EVERYTHING}|value|bar", wording):
        missing = []
    if not missing:
        return Check.of("inventory", True) if figure.complete and covered else _not_applicable(UNREADABLE)
    # "The European countries" or "the last three years" pick rows in a way that only a reader of the question sees.
    few = not selects and 2 * len(missing) > len(scope) and not _says(_EVERYTHING, wording)
    by_label = _says(_ONE_SIDE, wording) and all(re.search(r"\d", label) for label in figure.labels)
    at_ends = not any(reading in missing for reading in _between(scope, covered))
    # A series that no fact touches may be one that the question rules out in words of its own.
    other_series = not {reading.track for reading in missing} & tracks and len({r.label for r in scope}) > 1
    # A line passes over years for which it has no point.
    shown = {word.text for word in page.canvas.words}
    unmarked = figure.kind == "line" and not any(
        r.printed or r.label in shown or not r.label.isdecimal() for r in missing
    )
    one_side = by_label and at_ends and not _is_threshold(words, figure)
    picked = _says(_SOME, wording) or _is_filtered(wording, scope, missing)
    if unbound or few or other_series or unmarked or one_side or summaries == missing or picked:
        return _not_applicable(UNREADABLE)
    skipped = ", ".join(" / ".join(filter(None, (reading.label, reading.series))) for reading in missing[:5])
    return Check.of("inventory", False, f"the facts skip {skipped}")


def _stems_needed(words: Tokens, figure: Figure) -> set[str]:
    """The plot is sorted, so one stem settles "exactly 41", and an end stem settles an extreme."""
    numbers = [word for word in words if word[0].isdigit()]
    if _says(rf"{_TOTAL}|{_COMPARISON}|median|mode|common|frequent\w*|often|second|third|two|three", words):
        return set()
    if _says("exactly", words):
        return {number[:-1] or "0" for number in numbers}
    filled = [reading.label for reading in figure.readings if reading.value_box != reading.label_box]
    ends = {
        "smallest|lowest|least|fewest|minimum|range": filled[:1],
        "largest|highest|greatest|maximum|range": filled[-1:],
    }
    return {stem for pattern, end in ends.items() if _says(pattern, words) and not numbers for stem in end}


def _is_threshold(words: Tokens, figure: Figure) -> bool:
    """ "How many years are above 40" bounds the values; "how many scored above 3" may bound the labels."""
    bounds = [float(word) for word in words if word[0].isdigit()]
    marks = [float(word) for label in figure.labels for word in tokens(label) if word[0].isdigit()]
    inside = any(min(marks) <= bound <= max(marks) for bound in bounds)
    return bool(bounds) and not inside and figure.kind != "stem-and-leaf"


def _between(scope: list[Reading], covered: set[Reading]) -> list[Reading]:
    held = [index for index, reading in enumerate(scope) if reading in covered]
    return scope[held[0] : held[-1]] if held else []


def _span(ends: list[Reading], figure: Figure) -> list[Reading]:
    tracks = {reading.track for reading in ends}
    return [*_between([reading for reading in figure.readings if reading.track in tracks], set(ends)), *ends[-1:]]


def _is_filtered(words: Tokens, scope: list[Reading], missing: list[Reading]) -> bool:
    """Whether the rows that were skipped are just those on one side of a bound, in a series that was read whole.

    The bound is a number in the question, or that series' mean or median if the question speaks of one.
    """
    skipped = {reading.label for reading in missing}
    for track in {reading.track for reading in scope} - {reading.track for reading in missing}:
        values = {r.label: float(r.number.value) for r in scope if r.track == track and r.number}
        if values.keys() != {reading.label for reading in scope} or values.keys() == skipped:
            continue
        bounds = [float(word) for word in words if word[0].isdigit()]
        for name, centre in (("mean|average", statistics.mean), ("median", statistics.median)):
            bounds += [centre(values.values())] * _says(name, words)
        for wording, keeps in _FILTERS.items():
            dropped = ({label for label, value in values.items() if not keeps(value, bound)} for bound in bounds)
            if _says(wording, words) and skipped in dropped:
                return True
    return False


def _covered(facts: list[Fact], page: Page, figure: Figure) -> tuple[set[Reading], bool]:
    """The readings that the facts speak of, and whether any fact could not be placed."""
    covered: set[Reading] = set()
    unbound = False
    for fact in facts:
        binding = bind(fact, page, figure)
        readings = binding.readings if binding.labels or binding.series else figure.readings
        if fact.kind == "list" and figure.kind != "stem-and-leaf":
            values = items(fact.value)
            if len(binding.labels) == 2 and len(values) > len(readings):  # "2009 to 2018" names only its ends
                readings = _span(readings, figure)
            if len(values) >= len(readings):
                covered.update(readings)
            elif not all(names.find(tokens(value), figure.labels + figure.series)[0] for value in values):
                unbound = True
        elif len(binding.labels) == 1 and (len(readings) == 1 or len({r.track for r in readings}) == 1):
            fresh = [reading for reading in readings if reading not in covered]  # a label may head two rows
            covered.update(fresh[:1])
        else:
            unbound = True
    return covered, unbound


def _scope(
    words: Tokens, wording: Tokens, named: list[str], covered: set[Reading], figure: Figure, selects: bool
) -> list[Reading] | None:
    """The readings that the question ranges over; None if it names its own."""
    labels = {reading.label for reading in covered}
    series = [name for name in figure.series if name in names.mentions(words, figure.series)]
    tracks = {reading.track for reading in covered if reading.label not in named}
    tracks = tracks or {reading.track for reading in covered}
    if len(named) == 2 and _says(_RANGE, wording) and not _says("difference|change|increase|decrease", wording):
        first, last = (figure.labels.index(label) for label in named)
        if labels - set(named) or not _says("between", wording):
            return [r for r in figure.readings if r.track in tracks and r.label in figure.labels[first : last + 1]]
    if named and labels <= set(named):
        across = len(tracks) > 1 and not series and (len(named) == 1 or _says(_EVERYTHING, wording))
        return [reading for reading in figure.readings if reading.label in labels] if across else None
    if len(labels) == 1 and not selects and not _says(_EVERYTHING, wording):
        return None
    # A series of which one value was read beside another's many is looked up, not ranged over.
    counts = {track: sum(reading.track == track for reading in covered) for track in tracks}
    ranged = {track for track, count in counts.items() if count > 1} or tracks
    # With no word for a series, by name or by colour, the question is about them all.
    hinted = set(words) & set(tokens(" ".join(figure.series))) or _says(_COLOURS, wording) or not figure.series
    return [reading for reading in figure.readings if reading.track in ranged or not hinted]

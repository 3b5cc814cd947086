"""The visual channel: is this value bound to this label in the image?"""

from verimill.evidence import names
from verimill.evidence.binding import Binding, bind, captions, items, unprinted
from verimill.evidence.compare import agrees
from verimill.evidence.figures.diagrams import part_name
from verimill.evidence.inventory import check_inventory
from verimill.evidence.names import DERIVED, STRUCTURE, tokens
from verimill.evidence.numerals import Numeral, numeral
from verimill.evidence.page import Page
from verimill.evidence.readings import Figure, Reading
from verimill.evidence.units import unit_fits
from verimill.schemas.evidence import Fact, Finding, Outcome

__all__ = ["check_inventory", "measure"]

_LISTS = names.vocabulary(
    "all the of in on x y axis legend chart table labels names categories series entries rows columns bars "
    "slices years months days countries items groups shown"
)


def measure(fact: Fact, page: Page) -> Finding:
    """Passed only if the image binds the value to the label; failed only if it shows something else."""
    figure = page.figure
    if fact.source != "image" or fact.kind == "relation":
        return _finding(fact, None, "only values read from the image are measured")
    if figure is None:
        part = page.parts.get(part_name(fact.label)) if fact.kind in ("number", "category") else None
        if part is None:
            return _finding(fact, None, "no chart or table was recognised, nor a part that this clearly marks")
        return _finding(fact, *_judge(fact.value, fact, part, page, Figure("diagram", [part], False)), [part])
    if fact.kind == "point":
        x, _, y = fact.value.strip("() ").partition(";")
        if figure.kind != "line" or names.find(tokens(fact.label), figure.labels)[0] not in ([], [x.strip()]):
            return _finding(fact, None, "a point is measured only on a line chart")
        fact = fact.model_copy(update={"label": x, "series": fact.series or fact.label, "value": y})
    binding = bind(fact, page, figure)
    if figure.kind == "stem-and-leaf":
        return _leaves(fact, binding, figure)
    if fact.kind == "list":
        return _list(fact, binding, page, figure)
    if len(binding.labels) != 1 or not binding.readings or _is_conclusion(binding, page, figure):
        return _unbound(fact, binding, page, figure)
    return _single(fact, binding, page, figure)


def _finding(fact: Fact, verdict: bool | None, detail: str = "", seen: list[Reading] | None = None) -> Finding:
    outcome: Outcome = "not_applicable" if verdict is None else "passed" if verdict else "failed"
    return Finding(
        fact=fact.name,
        outcome=outcome,
        tier=None if verdict is None else "measured",
        observed="; ".join(reading.text or str(reading.interval or "?") for reading in seen or []),
        image=fact.image,
        boxes=list(dict.fromkeys(box for reading in seen or [] for box in (reading.label_box, reading.value_box))),
        detail="" if verdict else detail,
    )


def _judge(value: str, fact: Fact, reading: Reading, page: Page, figure: Figure) -> tuple[bool | None, str]:
    where = ", ".join(filter(None, (reading.label, reading.series)))
    verdict = agrees(value, fact.unit, reading, figure)
    if verdict is False:
        return False, f'the image shows {reading.text or reading.interval} for "{where}", not {value}'
    claim = numeral(value)
    unit = f"{claim.unit if claim else ''} {fact.unit}".strip()
    headings = [reading.series, reading.label if figure.kind == "table" else "", " ".join(captions(page, figure))]
    fits = unit_fits(unit, reading.unit or " ".join(figure.units), headings) if claim else True
    if fits is False:
        return False, f'the image gives "{where}" in another unit than {unit}'
    return verdict and fits, f'the image cannot settle "{where}" to that precision'


def _single(fact: Fact, binding: Binding, page: Page, figure: Figure) -> Finding:
    readings = binding.readings
    keyed = bool(figure.heading) and names.equal(tokens(fact.series), tokens(figure.heading))
    if names.equal(tokens(fact.value), tokens(readings[0].label)) and not binding.series:
        # The label itself is the value: a price in the first column, a year on the axis.
        if not binding.doubt and (keyed or names.spans(binding.rest, tokens(figure.heading))):
            return _finding(fact, True).model_copy(
                update={"observed": readings[0].label, "boxes": [readings[0].label_box]}
            )
        keyed = True
    if binding.doubt or (keyed and binding.series):
        return _finding(fact, None, binding.doubt or "the value is looked up from another column")
    if binding.rest and any(f"({fact.value})" in reading.text for reading in readings):
        return _finding(fact, None, "it speaks of a note printed beside the value", readings)
    verdicts = [_judge(fact.value, fact, reading, page, figure) for reading in readings]
    if all(verdict for verdict, _ in verdicts) and (binding.series or len(figure.tracks) == 1):
        return _finding(fact, True, seen=readings)
    if all(verdict is False for verdict, _ in verdicts) and not keyed and (binding.series or figure.complete):
        return _finding(fact, False, verdicts[0][1], readings)
    if len(readings) > 1 or len(figure.tracks) > 1 > len(binding.series):
        return _finding(fact, None, "the label alone does not single out one value")
    return _finding(fact, None, verdicts[0][1], readings)


def _is_conclusion(binding: Binding, page: Page, figure: Figure) -> bool:
    return bool(unprinted(binding.rest, page, figure) & DERIVED - set(tokens(" ".join(binding.series))))


def _unbound(fact: Fact, binding: Binding, page: Page, figure: Figure) -> Finding:
    """The fact names no one label. A number fails if the whole figure was read and cannot have given it."""
    claim = numeral(fact.value)
    unsure = _finding(fact, None, f'no single label in the figure matches "{fact.label}"')
    read = figure.complete and all(reading.value for reading in figure.readings)
    if fact.kind != "number" or not claim or not read or _may_count(claim, binding, figure):
        return unsure
    showing = [r for r in figure.readings if agrees(fact.value, fact.unit, r, figure) is not False]
    printed = any(names.spans(tokens(text.text), tokens(fact.value)) for text in page.canvas.texts)
    if _is_conclusion(binding, page, figure):
        # Models say "total" or "average" of a plain reading too, and a stack's total may be printed over it.
        plain = len(binding.labels) == 1 and set(showing) & set(binding.readings)
        if plain or (printed and not showing):
            return unsure
        return _finding(fact, False, f'"{fact.label}" is worked out, not shown in the figure')
    if printed or showing:
        return unsure
    return _finding(fact, False, f'the figure shows neither "{fact.label}" nor {fact.value}')


def _may_count(claim: Numeral, binding: Binding, figure: Figure) -> bool:
    """The number of bars, or an axis's limit, is seen directly though no reading gives it."""
    counts = len(figure.labels), len(figure.tracks), len(figure.readings)
    counting = not binding.labels and claim.step == 1 and claim.value <= counts[2] + 2 and "number" in binding.rest
    return counting or claim.value in counts or bool(set(binding.rest) & STRUCTURE)


def _list(fact: Fact, binding: Binding, page: Page, figure: Figure) -> Finding:
    values = items(fact.value)
    if not values or not figure.complete or len(binding.labels) > 1:
        return _finding(fact, None, "the figure was not read whole")
    # A bare list of the labels says nothing false; "countries above 40" would be a conclusion.
    if not binding.readings and set(binding.rest) <= _LISTS | set(tokens(figure.heading)):
        for shown in (figure.labels, figure.series):
            if [names.find(tokens(value), shown) for value in values] == [([name], ()) for name in shown]:
                return _finding(fact, True).model_copy(update={"observed": "; ".join(shown)})
    if binding.doubt:
        return _finding(fact, None, binding.doubt)
    readings = binding.readings or (figure.readings if len(figure.tracks) == 1 else [])
    if len(readings) == len(values):
        verdicts = [_judge(v, fact, reading, page, figure) for v, reading in zip(values, readings, strict=True)]
        if all(verdict for verdict, _ in verdicts):
            return _finding(fact, True, seen=readings)
        # A list in another order is no misreading, so only an item that is nowhere in the series fails.
        for value, (_, detail) in zip(values, verdicts, strict=True):
            if binding.readings and all(agrees(value, fact.unit, r, figure) is False for r in readings):
                return _finding(fact, False, detail, readings)
    return _finding(fact, None, "the list is not one whole row or series in the figure's order")


def _leaves(fact: Fact, binding: Binding, figure: Figure) -> Finding:
    """A stem's leaves, as digits or as whole values; or every value of the plot."""
    rows = binding.readings if binding.labels else figure.readings
    values = [word for value in items(fact.value) for word in value.split()]
    if fact.kind == "number" or binding.doubt or len(binding.labels) > 1 or not all(map(str.isdecimal, values)):
        return _finding(fact, None, "only lists of leaves are measured in a stem-and-leaf plot")
    leaves = [(row.label, leaf) for row in rows for leaf in items(row.text)]
    whole = [(stem + leaf).lstrip("0") or "0" for stem, leaf in leaves]
    if binding.labels and rows and rows[0].printed:
        same = sorted(values) in (sorted(whole), sorted(leaf for _, leaf in leaves))
        plain = set(binding.rest) <= names.vocabulary("stem leaf leaves row for of in with the values")
        return _finding(fact, same or (False if plain else None), f"stem {rows[0].label} has other leaves", rows)
    same = figure.complete and values == whole and all(row.printed or row.value_box == row.label_box for row in rows)
    return _finding(fact, same or None, "the list is not one stem's leaves or the whole plot", rows if same else [])

"""Turn one file's records into seed rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedRow
from verimill.seeds.columns import Columns, Layout, plain
from verimill.seeds.files import Location, NoSeeds, Record
from verimill.seeds.locate import ImageFinder, references
from verimill.seeds.positions import ANY_READING, likely_readings, option_answer
from verimill.seeds.splits import split_column, split_of
from verimill.seeds.turns import Turn, has_placeholder, read_turns, strip_placeholders, unnest
from verimill.seeds.values import BadRow, lift_options, read_answer, read_choices, text, unpacked

MAX_IMAGES = 16
_SAMPLE_ROWS = 200  # what holds for a whole file is decided from this many
_MAX_LAYOUTS = 1000
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".txt", ".md", "")
_RELATIONS = ["entailment", "neutral", "contradiction"]


class RowReader:
    """Reads one file. `label` starts the ids of rows that have none."""

    def __init__(self, file: Location, label: str, columns: Columns, finder: ImageFinder, licence: str | None) -> None:
        self._file, self._source, self._label = file, str(file), label
        self._columns, self._finder, self._licence = columns, finder, licence
        self._example: dict[str, Any] = {}  # the first value of each column
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._readings = ANY_READING  # of a number that answers a question with options
        self._split_column: str | None = None
        self._named_images = False  # images are named after the rows' ids

    def rows(self, records: Iterator[Record]) -> Iterator[SeedRow]:
        flat = (
            part._replace(fields=fields) if (fields := self._columns.flatten(part.fields)) is not part.fields else part
            for record in records
            for part in unnest(record, self._columns)
        )
        sample = list(islice(flat, _SAMPLE_ROWS))
        self._study(sample)
        number, split = 0, self._split(self._example)
        for record in chain(sample, flat):
            number += record.part == 1
            made_id = self._label if record.alone else f"{self._label}-{number}"
            split = split if record.problem else self._split(record.fields)  # a broken row goes with its neighbour
            row = SeedRow(self._source, record.place, made_id, problem=record.problem, split=split)
            if record.problem:
                yield row
                continue
            try:
                yield from self._read(record, row)
            except (BadRow, VerimillError) as fault:
                row.problem = str(fault)
                yield row

    def _study(self, sample: list[Record]) -> None:
        readable = [record for record in sample if not record.problem]
        if not readable:
            if sample:
                raise VerimillError(f"no row can be read; {sample[0].place}: {sample[0].problem}")
            raise NoSeeds("there are no rows")
        for record in readable:
            for name, value in record.fields.items():
                if self._example.get(name) in (None, "", []):
                    self._example[name] = value
        try:  # else a column with a garbled name would be passed over
            for name in self._example:
                text(name, "name of a column")
        except BadRow as fault:
            raise VerimillError(str(fault)) from None
        self._columns.require_mapped(self._example)
        self._split_column = split_column(self._example)
        laid_out, faults = [], []
        for record in readable:
            try:
                laid_out.append((record, self._layout(record)))
            except VerimillError as fault:
                faults.append(fault)
        if not laid_out:
            raise faults[0]
        self._readings = likely_readings(laid_out, typed=self._file.suffix not in _TABLES)
        if not any(layout.images for _, layout in laid_out):
            named = 0
            for record, layout in laid_out:
                with suppress(BadRow):
                    row_id = _user_id(record, layout)
                    named += bool(row_id and self._finder.by_id(row_id, self._split(record.fields)))
            self._named_images = 2 * named >= len(laid_out)

    def _split(self, fields: dict[str, Any]) -> str | None:
        stated = fields.get(self._split_column) if self._split_column else None
        return split_of(stated) if isinstance(stated, str) else None

    def _layout(self, record: Record) -> Layout:
        names = tuple(record.fields)
        if (layout := self._layouts.get(names)) is None:
            layout = self._columns.layout({n: self._example.get(n, v) for n, v in record.fields.items()})
            if len(self._layouts) < _MAX_LAYOUTS:
                self._layouts[names] = layout
        return layout

    def _read(self, record: Record, row: SeedRow) -> list[SeedRow]:
        """Fills in `row`, and adds one for each later turn of a conversation."""
        row.id = text(record.key, "id") or row.id
        fields, layout = record.fields, self._layout(record)
        user_id = _user_id(record, layout)
        row.id = user_id or row.id
        if record.part > 1 and layout.id not in record.own:
            row.id += f"-{record.part}"
        stated = fields[layout.licence] if layout.licence else None
        row.licence = (text(stated, "licence") if isinstance(stated, str) else "") or self._licence
        asked = fields[layout.question] if layout.question else None
        given = fields[layout.answer] if layout.answer and layout.question else None
        column = plain(layout.answer or "")
        if isinstance(asked, str) and asked.startswith("[{"):
            asked = unpacked(asked)
        turns = read_turns(asked) if isinstance(asked, list) else [Turn(asked, None, [])]
        if isinstance(given, list) and given and isinstance(given[0], dict) and "role" in given[0]:
            given = read_turns([{"role": "user"}, *given])[0].answer
        if answer := read_answer(given, column):
            turns = [turns[-1]._replace(answer=None)]  # an answer column speaks of the last question
        rows: list[SeedRow] = []
        for number, turn in enumerate(turns, 1):
            if number > 1:
                if not row.images:
                    break  # without an image to be about, a follow-up is about the earlier turns
                first = rows[0]
                row = SeedRow(first.source, f"{first.place}, turn {number}", f"{first.id}-{number}")
                row.licence, row.split = first.licence, first.split
            rows.append(row)
            row.question = text(turn.question, "question")
            row.answer = answer or read_answer(turn.answer, "") or None
            row.images = self._images(record, layout, turn, user_id, row.split)
            self._complete(row, fields, layout)
        return rows

    def _images(
        self, record: Record, layout: Layout, turn: Turn, user_id: str | None, split: str | None
    ) -> list[str | bytes]:
        found = list(references(turn.images)) if turn.images else []
        for group in layout.images:
            if found and isinstance(found[0], bytes):
                break
            other = [image for name in group for image in references(record.fields[name])]
            if other and (not found or isinstance(other[0], bytes)):
                found = other
        if not found and record.alone and not layout.images:
            found = list(self._finder.beside())
        if not found and self._named_images and user_id:
            found = [self._finder.by_id(user_id, split) or user_id]
        if len(found) > MAX_IMAGES:
            raise BadRow(f"{len(found)} images, over the limit of {MAX_IMAGES}")
        return [image if isinstance(image, bytes) else self._finder.find(image, user_id, split) for image in found]

    def _complete(self, row: SeedRow, fields: dict[str, Any], layout: Layout) -> None:
        if not row.images and has_placeholder(row.question):
            raise BadRow("the question has an <image> mark but the row has no image; try --map images=COLUMN")
        question = strip_placeholders(row.question, len(row.images))
        if not question and (row.answer or not row.images):
            raise BadRow("the question is empty")
        choices, labels = read_choices([fields[name] for name in layout.choices]) if layout.choices else ([], [])
        choices = [strip_placeholders(choice, len(row.images)) or choice for choice in choices]
        # Beside an image, a context is often a text copy of it, which would make the image needless.
        wanted = layout.context and (layout.context_chosen or not row.images)
        context = fields[layout.context] if layout.context and wanted else None
        context = text(context, "context") if isinstance(context, str) else ""
        asked_in = plain(layout.question or "")
        if asked_in in ("hypothesis", "sentence2") and not choices:
            question, choices, row.answer = _inference(context, question, row.answer)
        elif context and context not in question:
            question = context + (" " if plain(layout.context or "") == "body" else "\n\n") + question
        if asked_in == "instruction" and isinstance(fields.get("input"), str):
            question = f"{question}\n\n{strip_placeholders(text(fields['input'], 'input'), 1)}".strip()
        if "\n" in question:
            question, listed = lift_options(question, choices)
            if listed and not choices and row.answer:
                row.answer = re.sub(r"^\(([A-Z])\)$", r"\1", row.answer)
            choices = listed
        row.question, row.choices = text(question, "question"), choices or None
        if choices and row.answer:
            row.answer = option_answer(row.answer, choices, labels, layout, self._readings)


def _user_id(record: Record, layout: Layout) -> str | None:
    return (text(record.fields[layout.id], "id", limit=1000) if layout.id else "") or text(record.key, "id") or None


def _inference(premise: str, hypothesis: str, label: str | None) -> tuple[str, list[str], str | None]:
    """A premise and hypothesis as a question. Without a premise, the image is the premise."""
    question = (
        f"Premise: {premise}\n" if premise else ""
    ) + f"Hypothesis: {hypothesis}\nHow does the {'premise' if premise else 'image'} relate to the hypothesis?"
    names = {key: name for at, name in enumerate(_RELATIONS) for key in (str(at), name[0], name)}
    if label is None or label in ("-", "-1"):  # the annotators did not agree
        return question, list(_RELATIONS), None
    if label.casefold() not in names:
        raise BadRow(f"the label {label[:40]!r} is not one of {', '.join(_RELATIONS)}")
    return question, list(_RELATIONS), names[label.casefold()]

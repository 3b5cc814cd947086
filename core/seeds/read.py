"""Read seeds from a file, a folder, a glob or a URI, one row at a time."""

import glob
import logging
import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedOptions, SeedRow
from verimill.seeds.columns import Columns
from verimill.seeds.files import Location, NoSeeds, Record, is_image_name, natural_order
from verimill.seeds.folders import Folders
from verimill.seeds.json_files import read_json
from verimill.seeds.locate import ImageFinder
from verimill.seeds.rows import RowReader
from verimill.seeds.splits import UNNAMED, rows_of_split, split_of
from verimill.seeds.table_files import read_arrow, read_delimited, read_workbook
from verimill.seeds.values import MAX_TEXT

_log = logging.getLogger(__name__)

_JSON, _DELIMITED = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")
_WORKBOOKS, _ARROW = (".xlsx", ".xlsm"), (".parquet", ".arrow", ".feather")
_SUFFIXES = (*_JSON, *_DELIMITED, *_WORKBOOKS, *_ARROW)
_QUESTION_FILES = ("question.txt", "question.md", "problem.txt", "problem.md", "prompt.txt")
_BOOKKEEPING = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_Walk = Callable[[], Iterable[tuple[Location, list[str]]]]


class _Setup(NamedTuple):
    options: SeedOptions
    columns: Columns
    folders: Folders
    wanted: Callable[[str | None], bool]  # of a split


def read_seeds(source: str, options: SeedOptions | None = None) -> Iterator[SeedRow]:
    """The rows of a seed source, in a fixed order.

    A row that cannot be used has `problem` set. A source that cannot be read at all raises VerimillError.
    """
    options = options or SeedOptions()
    if options.image_root and not (root := Location.of(options.image_root)).store.isdir(root.path):
        raise VerimillError(f"--image-root {options.image_root} is not a folder")
    setup = partial(_Setup, options, Columns(options.columns), Folders())
    for row in rows_of_split(lambda wanted: _read_source(source, setup(wanted)), options.split, source):
        if row.problem:
            row.problem = f"{posixpath.basename(row.source)}, {row.place}: {row.problem}"
        yield row


def _read_source(source: str, setup: _Setup) -> Iterator[SeedRow]:
    try:
        where = Location.of(source)
        store = where.store
        if source.startswith(("http://", "https://")) or store.isfile(where.path):
            rows = _read_file(where, where.stem, setup)
        elif store.isdir(where.path):
            if {"traces", "rl", "sft"} <= set(where.subfolders()):
                raise VerimillError(f"{where} is a run folder; name its table, such as {where / 'rl'}")
            rows = _read_many(where, where.walk, setup)
        elif glob.has_magic(where.path) and (paths := store.glob(where.path)):
            while glob.has_magic(where.path):
                where = where.parent
            rows = _read_many(where, lambda: _matches(where, paths), setup)
        else:
            like_hub_name = source.count("/") == 1 and "." not in source and not glob.has_magic(source)
            hint = f"; for a Hugging Face dataset, write hf://datasets/{source}" if like_hub_name else ""
            raise VerimillError(f"no file, folder or match for {source}{hint}")
    except VerimillError:
        raise
    except Exception as error:  # each store's client has its own types
        raise VerimillError(f"cannot read {source}: {error}") from error
    return rows


def _matches(root: Location, paths: list[str]) -> Iterator[tuple[Location, list[str]]]:
    ordered = (Location(root.store, path) for path in sorted(paths, key=natural_order))
    for folder, group in groupby(ordered, lambda match: match.parent):
        names = [match.name for match in group]
        subfolders, files = map(set, folder.listing())
        yield folder, [name for name in names if name in files]
        for name in filter(subfolders.__contains__, names):
            yield from (folder / name).walk()


def _read_many(root: Location, walk: _Walk, setup: _Setup) -> Iterator[SeedRow]:
    """The seeds of every file that has some. If none has, each image is a seed without a question."""
    faults: list[SeedRow] = []  # held back until some file proves that this is a seed source
    skipped, first_skipped, found = 0, None, False
    for folder, names in walk():
        seeds, passed_over = 0, []
        files = {file: _label(root, file) for file in filter(_may_hold_seeds, (folder / name for name in names))}
        splits = set(map(split_of, files.values())) - {None}
        unstated = UNNAMED if "train" in splits and len(splits) > 1 else None
        for file, label in files.items():
            split = split_of(label)
            try:
                for row in _read_file(file, label, setup):
                    seeds, found = seeds + 1, True
                    row.split = split if split not in (None, "train") else row.split or split or unstated
                    yield row
                    if split not in (None, "train") and not setup.wanted(split):
                        break  # one row shows that the split is there
            except NoSeeds as error:
                passed_over.append(str(error))
            except VerimillError as error:
                cause = str(error).removeprefix(f"{file}: ")
                faults.append(SeedRow(str(file), "whole file", label, problem=cause, split=split))
            if found:
                yield from faults
                faults.clear()
        if passed_over and seeds != 1:  # the other files in a problem's own folder are its annotations
            skipped, first_skipped = skipped + len(passed_over), first_skipped or passed_over[0]
    if faults:
        raise VerimillError(f"{faults[0].source}: {faults[0].problem}")
    if found:
        if skipped:
            _log.warning("Passed over %d file(s) without seeds. The first is %s", skipped, first_skipped)
        return
    for folder, names in walk():
        for name in filter(is_image_name, names):
            if first_skipped and setup.options.columns.get("question") != "":
                # That file may well hold the questions, under names that we do not know.
                raise VerimillError(f"{first_skipped}. To use only the folder's images, pass --map question=")
            found = True
            row = _image_row(folder / name, _label(root, folder / name), setup.options)
            row.split = split_of(posixpath.dirname(row.id))  # an image's own name tells what it shows
            yield row
    if not found:
        raise VerimillError(first_skipped or f"{root} has no images and no {', '.join(_SUFFIXES)} files")


def _may_hold_seeds(file: Location) -> bool:
    if is_image_name(file.name) or file.name in _BOOKKEEPING or file.name.startswith("cache-"):
        return False
    return file.suffix in _SUFFIXES or file.name.lower() in _QUESTION_FILES


def _label(root: Location, file: Location) -> str:
    return (file.parent / file.stem).path.removeprefix(root.path).lstrip("/")


def _image_row(file: Location, label: str, options: SeedOptions) -> SeedRow:
    return SeedRow(str(file), "whole file", label, images=[str(file)], licence=options.licence)


def _read_file(file: Location, label: str, setup: _Setup) -> Iterator[SeedRow]:
    if is_image_name(file.name):
        yield _image_row(file, label, setup.options)
        return
    try:
        finder = ImageFinder(file, setup.options, setup.folders)
        reader = RowReader(file, label, setup.columns, finder, setup.options.licence)
        yield from reader.rows(_records(file, setup.columns, setup.options.encoding))
    except VerimillError as error:
        raise type(error)(f"{file}: {error}") from error
    except Exception as error:  # each format's library and each store's client has its own types
        raise VerimillError(f"{file}: cannot read the file: {error}") from error


def _records(file: Location, columns: Columns, encoding: str) -> Iterator[Record]:
    if file.name.lower() in _QUESTION_FILES:
        return _read_text_files(file, columns, encoding)
    with file.open() as raw:
        head = raw.read(64)
    if not head:
        raise NoSeeds("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise VerimillError("this is a Git LFS pointer, not the data; run `git lfs pull`")
    unmarked = file.suffix in ("", ".txt")
    if file.suffix in _JSON or (unmarked and head.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"{", b"["))):
        return read_json(file, columns, encoding)
    if file.suffix in _DELIMITED or unmarked:
        return read_delimited(file, columns, encoding)
    if file.suffix in _WORKBOOKS:
        return read_workbook(file, columns)
    if file.suffix in _ARROW:
        return read_arrow(file, columns)
    raise VerimillError(f"cannot read {file.suffix} files; save it as one of {', '.join(_SUFFIXES)}")


def _read_text_files(file: Location, columns: Columns, encoding: str) -> Iterator[Record]:
    """A problem kept as question.txt, with answer.txt and choices.txt beside it."""
    fields = {}
    for name in file.parent.listing()[1]:
        part = file.parent / name
        if part.suffix in (".txt", ".md") and columns.count_known([part.stem]):
            with part.text(encoding) as text:
                fields[part.stem] = text.read(10 * MAX_TEXT)
    yield Record("whole file", fields, alone=True)

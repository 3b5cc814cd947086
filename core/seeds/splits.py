"""Which of a source's own splits is read. Its test questions must not reach training data by accident."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from verimill.schemas.errors import VerimillError
from verimill.schemas.seeds import SeedRow
from verimill.seeds.columns import plain

_log = logging.getLogger(__name__)

UNNAMED = "unnamed"  # a file beside those of several splits, which often repeats them all
_NAME = re.compile(
    r"(?<![a-z])(?:mini)?(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing|dev)?|eval(?:uation)?|h[eo]ld[ _-]?out)"
    r"|(?P<validation>val(?:id|idation)?|dev))(?:mini|set|data)?(?![a-z])"
)
_COLUMNS = {"split", "datasplit", "datatype", "extrainfosplit"}

# Reads a source. It may cut short a file whose split the function that it is given does not want.
Read = Callable[[Callable[[str | None], bool]], Iterable[SeedRow]]


@lru_cache(maxsize=4096)
def split_of(path: str) -> str | None:
    """The split that a name or a relative path states: "train", "validation" or "test"."""
    stated = set()
    for part in path.lower().split("/"):
        found = {match.lastgroup for match in _NAME.finditer(part)}
        if len(found) == 1 or "train" not in found:  # "train_test_split" holds both, and "test-dev" is a test
            stated |= found
    return next((split for split in ("test", "validation", "train") if split in stated), None)


def split_column(example: Mapping[str, Any]) -> str | None:
    return next((name for name, value in example.items() if plain(name) in _COLUMNS and isinstance(value, str)), None)


def rows_of_split(read: Read, chosen: str | None, source: str) -> Iterator[SeedRow]:
    """Without a choice: all but the held-out splits, unless one of those is all that there is."""

    def wanted(split: str | None) -> bool:
        return chosen in ("all", split) if chosen else split in (None, "train")

    left: dict[str | None, SeedRow] = {}  # the first row of each split that is not read
    taken, told = False, 0
    for row in read(wanted):
        if wanted(row.split):
            taken = True
            yield row
        else:
            left.setdefault(row.split, row)
        if taken and not chosen and told < len(left):
            for first in list(left.values())[told:]:
                what = "files that name no split" if first.split == UNNAMED else f"the {first.split} split"
                _log.warning("Left out %s, from %s on. To read every split, pass --split all", what, first.source)
            told = len(left)
    if taken or not left:
        return
    named = " and ".join(sorted(split or UNNAMED for split in left))
    if chosen:
        raise VerimillError(f"{source} has no {chosen} split, only {named} rows")
    if len(left) > 1:
        raise VerimillError(f"{source} has no training split, only {named} rows. Choose with --split, or name one file")
    yield from rows_of_split(read, named, source)

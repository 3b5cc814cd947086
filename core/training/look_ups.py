"""Easy rows to go between evolved ones, so that a student still answers a plain question plainly.

Each asks for one printed value that an accepted row rests on, and that its solver and OCR read alike. No seed's own
answer is used, and no model is called.
"""

import random
import re
from collections.abc import Iterable, Iterator

from verimill.evidence.numerals import numeral
from verimill.schemas.base import Model, digest
from verimill.schemas.evidence import Fact, Finding
from verimill.store.shards import Row

_QUESTIONS = (
    "What does {image} show for {name}?",
    "What value is given for {name} in {image}?",
    "Look at {image}. Which value belongs to {name}?",
    "Read the value for {name} from {image}.",
    "In {image}, what is printed for {name}?",
)


class _Evidence(Model):
    facts: list[Fact]
    findings: list[Finding]
    program: str


class LookUps:
    """Makes `share` look-ups for each evolved row. Rows that allow none are made up for by later ones."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._asked = set[str]()
        self.wanted = 0.0

    @property
    def made(self) -> int:
        return len(self._asked)

    def among(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows, each followed by any look-ups on its images. These have the columns that SFT reads."""
        for row in rows:
            yield row
            if not (row["skill"] and row["images"]):  # a seed's own question has no skill, and is easy already
                continue
            self.wanted += self._share
            if self.made + 1 <= self.wanted:
                yield from self._from(row)

    def _from(self, row: Row) -> Iterator[Row]:
        facts, rng = _printed(row["evidence"]), random.Random(row["id"])
        rng.shuffle(facts)
        for fact in facts:
            asked = digest(row["group_id"], fact.image, fact.label.casefold(), fact.series.casefold())
            if asked in self._asked or self.made + 1 > self.wanted:
                continue
            self._asked.add(asked)
            name = f'{fact.label} under "{fact.series}"' if fact.series else fact.label
            image = f"image {fact.image + 1}" if len(row["images"]) > 1 else "the image"
            yield {
                "question": rng.choice(_QUESTIONS).format(image=image, name=name),
                "reasoning": f"{image.capitalize()} shows {fact.value} for {name}.",
                "answer": fact.value,
                "images": row["images"],
                "backward_question": None,
            }


def _printed(evidence: str | None) -> list[Fact]:
    if not evidence:
        return []
    held = _Evidence.model_validate_json(evidence)
    seen = {each.fact: each.observed for each in held.findings if (each.outcome, each.tier) == ("passed", "measured")}
    facts = (fact for fact in held.facts if fact.source == "image" and fact.kind in ("number", "category"))
    return [fact for fact in facts if fact.name in seen and _is_plain(fact, seen[fact.name])]


def _is_plain(fact: Fact, shown: str) -> bool:
    """The value is the printed one, not an estimate or a conversion, and the label does not give it away."""
    if any(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", fact.label, re.IGNORECASE) for text in (fact.value, shown)):
        return False
    claim, number = numeral(fact.value), numeral(shown)
    return fact.value == shown or bool(claim and number and (claim.value, claim.power) == (number.value, number.power))

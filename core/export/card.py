"""The dataset card: where the rows came from, under which licences, and what it took to get them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import yaml

from verimill.export.selection import describe
from verimill.export.trainer import Data, folder_of
from verimill.schemas.training import Exported, Selection
from verimill.store.run import Run
from verimill.store.status import status_of

_SOURCES_SHOWN = 50


def card(trainer: str, selection: Selection, runs: list[Run], written: list[Data], exported: Exported) -> str:
    configs = [
        {
            "config_name": data.table,
            "data_files": [
                {"split": split, "path": f"{folder_of(files)}/*.parquet"}
                for split, files in (("train", data.train), ("validation", data.validation))
                if files
            ],
            "default": data is written[0],
        }
        for data in written
    ]
    front = yaml.safe_dump({"tags": ["synthetic", "verimill"], "configs": configs}, sort_keys=False)
    tables = exported.tables.items()
    parts = [
        f"---\n{front}---",
        f"# Verified reasoning data for {trainer}",
        "Made by verimill. The answers and reasoning are model-labelled and passed its checks. The split "
        "is by image (by question, for text), so all the questions about one image are on the same side.",
        "\n".join(f"- {describe(table, counts)}." for table, counts in tables),
        *([f"Filter: {_text(selection.where)}"] if selection.where else []),
        "## Train",
        f"In this folder, with {trainer} installed:",
        "```sh\n" + "\n".join(exported.commands) + "\n```",
        *map(_text, exported.notes),
        "## Licences and sources",
        "A row carries the licence of its seed. The terms of the teacher models apply too.",
        _table(("Table", "Licence", "Rows"), ((t, *pair) for t, counts in tables for pair in counts.licences.items())),
        _table(
            ("Table", "Seed file", "Rows"),
            ((t, *pair) for t, counts in tables for pair in list(counts.sources.items())[:_SOURCES_SHOWN]),
        ),
        *map(_provenance, runs),
    ]
    return "\n\n".join(parts) + "\n"


def _provenance(run: Run) -> str:
    manifest, status = run.manifest, status_of(run)
    teachers = {
        value for settings in manifest.settings.values() for name, value in settings.items() if name.endswith(".model")
    }
    funnel = (
        (step.stage, step.unit, step.entered, step.left, ", ".join(f"{why} {n:,}" for why, n in step.reasons.items()))
        for step in status.funnel
    )
    return (
        f"## Run {_text(PurePath(run.folder.uri).name)}\n\n"
        f"Job `{manifest.job}`, manifest version {manifest.version}, settings `{manifest.current}`. "
        f"Teachers: {_text(', '.join(sorted(teachers)))}. "
        f"{status.seeds.done:,} of {status.seeds.total:,} seeds done, in {status.calls:,} calls."
        f"{f' Canary precision: {status.canaries}.' if status.canaries else ''}\n\n"
        + _table(("Stage", "Counting", "In", "Out", "Reasons"), funnel)
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *([_text(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    return re.sub(r"[\\*\[\]<>|]", r"\\\g<0>", " ".join(text.split()))

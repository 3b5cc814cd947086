"""Arrow schemas of the Parquet tables in a run folder. docs/formats.md describes each column."""

import json

import pyarrow as pa

from verimill.schemas.manifest import FORMAT_VERSION

_TEXT = pa.string()
_TEXTS = pa.list_(_TEXT)
# `datasets` decodes images only from exactly this type, and silently ignores its metadata otherwise.
_IMAGES = pa.list_(pa.struct([("bytes", pa.binary()), ("path", _TEXT)]))


def _schema(*columns: tuple[str, pa.DataType]) -> pa.Schema:
    metadata = {"verimill.format_version": str(FORMAT_VERSION)}
    images = {name: {"_type": "List", "feature": {"_type": "Image"}} for name, kind in columns if kind == _IMAGES}
    if images:
        metadata["huggingface"] = json.dumps({"info": {"features": images}})
    return pa.schema(columns, metadata=metadata)


_SAMPLE = (
    ("id", _TEXT),
    ("seed_id", _TEXT),
    ("seed_key", _TEXT),
    ("group_id", _TEXT),
    ("split", _TEXT),
    ("question", _TEXT),  # as the student sees it: options included, no image placeholder
    ("choices", _TEXTS),
    ("answer", _TEXT),
    ("contract", _TEXT),
    ("route", _TEXT),
    ("skill", _TEXT),
    ("style", _TEXT),
    ("tier", _TEXT),
    ("round", pa.int32()),
    ("lineage", _TEXTS),
    ("source", _TEXT),
    ("licence", _TEXT),
)

SCHEMAS: dict[str, pa.Schema] = {
    "sft": _schema(
        *_SAMPLE,
        ("images", _IMAGES),
        ("reasoning", _TEXT),
        ("evidence", _TEXT),  # JSON: the facts, the program and the findings
        ("backward_question", _TEXT),  # the backward columns are null without a sound reversal
        ("backward_reasoning", _TEXT),
        ("backward_answer", _TEXT),
        ("backward_images", _IMAGES),
        ("backward_failure", _TEXT),
    ),
    "rl": _schema(
        *_SAMPLE,
        ("images", _IMAGES),
        ("checker", _TEXT),  # JSON: a checker spec
        ("verdict", _TEXT),  # JSON: each gate's outcome
    ),
    "traces": _schema(
        *_SAMPLE,
        ("image_names", _TEXTS),
        ("seed_question", _TEXT),
        ("seed_answer", _TEXT),
        ("accepted", pa.bool_()),
        ("stage", _TEXT),
        ("reason", _TEXT),
        ("detail", _TEXT),
        ("sft_only", _TEXT),
        ("audit", _TEXT),
        ("canary", pa.bool_()),
        ("facts", pa.int32()),  # how many facts the answer rests on
        ("trace", _TEXT),  # JSON: the whole Sample
    ),
    # One row for each seed that is done.
    "outcomes": _schema(
        ("seed_key", _TEXT),
        ("seed_id", _TEXT),
        ("group_id", _TEXT),
        ("round", pa.int32()),
        ("routes", _TEXTS),
        ("sketch", _TEXT),
        ("samples", pa.int32()),
        ("accepted", pa.int32()),
        ("stage", _TEXT),  # with reason and detail: why the seed gave no sample
        ("reason", _TEXT),
        ("detail", _TEXT),
        ("finished", pa.timestamp("s", tz="UTC")),
    ),
    # One row for each RL row that the latest `calibrate` rated.
    "pass_rates": _schema(
        *((name, _TEXT) for name in ("id", "asked", "student")),  # asked: MD5 of the question and its checker
        *((name, pa.int32()) for name in ("rollouts", "passes")),
        *((name, pa.float64()) for name in ("pass_rate", "chance", "above_chance")),
    ),
    # One row for each seed that was read: the fields of `Seed`, in the order of reading.
    "seeds": _schema(
        ("position", pa.int64()),
        ("key", _TEXT),
        ("id", _TEXT),
        ("group_id", _TEXT),
        ("split", _TEXT),
        ("question", _TEXT),
        ("answer", _TEXT),
        ("choices", _TEXTS),
        ("images", _TEXTS),
        ("source", _TEXT),
        ("place", _TEXT),
        ("licence", _TEXT),
        ("round", pa.int32()),
        ("lineage", _TEXTS),
        ("skip", _TEXT),
        ("problem", _TEXT),
    ),
}

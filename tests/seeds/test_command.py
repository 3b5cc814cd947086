import json

import pytest
import typer
from typer.testing import CliRunner

from tests.seeds.helpers import PNG, read, write
from verimill.cli.seeds import seeds
from verimill.schemas.errors import VerimillError


def run(*arguments):
    app = typer.Typer()
    app.command()(seeds)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_json_has_exactly_the_seed_and_problems_go_to_stderr(tmp_path):
    table = "ask,answer,pic,solution\nWhy?,007,a.png,Because\nHow?,1,gone.png,\nWho?,2,a.png,\n"
    source = write(tmp_path, {"in/s.csv": table, "far/away/a.png": None})
    result = run(source, "--json", "--map", "question=ask", "--image-root", tmp_path / "far/away", "--limit", 2)
    images = [str(tmp_path / "far/away/a.png")]
    assert json.loads(result.stdout) == {
        "id": "s-1",
        "question": "Why?",
        "answer": "007",
        "choices": None,
        "images": images,
    }
    assert "s.csv, line 3: the image gone.png" in result.stderr


def test_json_output_is_a_seed_file(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"question": ["Why?"], "image": [PNG]}), tmp_path / "s.parquet")
    again = write(tmp_path, {"again.jsonl": run(tmp_path / "s.parquet", "--json").stdout})
    assert [(row.id, row.images) for row in read(again)] == [("s-1", [PNG])]


def test_summary_counts_every_row_and_keeps_text_inert(tmp_path):
    source = write(
        tmp_path, {"s.jsonl": [{"question": "[red]a\x1b]0;title\x07", "answer": 1}] * 12 + [{"question": ""}]}
    )
    shown = run(source).stdout
    assert shown.count(r"[red]a\x1b]0;title\x07") == 10
    assert shown.endswith("12 seeds, 0 with images, 12 with answers; 1 more cannot be used\n")


def test_refusals(tmp_path):
    source = write(tmp_path, {"s.jsonl": [{"question": ""}]})
    with pytest.raises(VerimillError, match="none of the 1 rows"):
        run(source)
    with pytest.raises(VerimillError, match="FIELD=COLUMN"):
        run(source, "--map", "query")

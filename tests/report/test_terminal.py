"""explain and query."""

import csv
import io
import json

import pytest

import verimill
from tests.report.hostile import MARKUP
from tests.runs import rows
from verimill.schemas.errors import VerimillError
from verimill.store.run import Run


def test_explain_tells_why_a_sample_was_accepted_or_not(out, command):
    traces = {row["reason"]: row for row in rows(out, "traces")}
    told = command("explain", out, traces[None]["id"][:8]).stdout
    for part in ("ACCEPTED", traces[None]["question"], "; measured", "[pass] consensus", "answer = ", "Refuter"):
        assert part in told
    assert "\x1b" not in told
    misread = verimill.explain(out, traces["evidence_failed"]["id"])
    assert "REJECTED at solve" in misread and "[FAIL]" in misread and traces["evidence_failed"]["detail"] in misread
    assert "I object." in verimill.explain(out, traces["refuted"]["id"])


def test_explain_takes_a_seeds_id_even_if_nothing_came_of_it(out):
    assert verimill.explain(out, f"seed-2{MARKUP}").count("Sample ") == 3
    assert "absent.png" in verimill.explain(out, "lost")
    assert "no_image" in verimill.explain(out, "bare")
    for name in ("", "%", "' or true --"):
        with pytest.raises(VerimillError, match="no sample or seed"):
            verimill.explain(out, name)


def test_calls_add_up_to_the_status_and_skip_a_torn_line(out):
    with next((out / "journal").iterdir()).open("a") as segment:
        segment.write('{"key": "torn", "ro')
    sql = "select count(*) as calls, sum(prompt_tokens + completion_tokens) as tokens, sum(cost) as cost from calls"
    assert verimill.query(out, sql) == [
        pytest.approx(verimill.status(out).model_dump(include={"calls", "tokens", "cost"}))
    ]


def test_every_view_works_on_an_empty_run(tmp_path):
    with Run.hold(tmp_path, new_job="run"):
        views = [row["name"] for row in verimill.query(tmp_path, "show tables")]
        assert {"sft", "rl", "traces", "calls", "marks"} <= set(views)
        assert verimill.query(tmp_path, " union all ".join(f"select 1 from {view}" for view in views)) == []


@pytest.mark.parametrize("flags", [(), ("--csv",), ("--json",)])
def test_image_bytes_are_hidden(out, command, flags):
    printed = command("query", out, "from rl limit 1", *flags).stdout
    assert " bytes>" in printed and "PNG" not in printed


def test_csv_cells_are_no_formulae_and_json_is_exact(out, command):
    texts = ["=1+1", "+1", "-1+A1", "@SUM(1)", " =1", "\t1"]
    sql = f"select unnest({[*texts, '-2.5', 'a,b']}) as \"=h\", -3 as n, 'nan'::double as n".replace("\\t", "\t")
    table = list(csv.reader(io.StringIO(command("query", out, sql, "--csv").stdout)))
    assert [row[0] for row in table] == ["'=h", *(f"'{text}" for text in texts), "-2.5", "a,b"]
    assert table[1][1] == "-3"
    lines = command("query", out, sql, "--json").stdout.splitlines()
    assert json.loads(lines[0]) == {"=h": "=1+1", "n": -3, "n_1": "nan"}


def test_a_table_is_cut_short_and_steers_no_terminal(out, command):
    result = command("query", out, "select range, '[red]' || chr(27) as text, finished from range(500), outcomes")
    assert result.stdout.count("[red]\ufffd") == 100 and "first 100 rows" in result.stderr


def test_a_query_changes_nothing(out):
    def files():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    before, copy = files(), f"copy (select 1) to '{out}/manifest.json'"
    inside = [f"with a as ({copy}) select 1", "with a as (copy (select 1) to 'run://root/manifest.json') select 1"]
    for sql in (copy, f"{copy}; select 1", *inside, f"export database '{out}'", "delete from sft", ""):
        with pytest.raises(VerimillError, match="only reads"):
            verimill.query(out, sql)
    with pytest.raises(VerimillError, match="The views are sft"):
        verimill.query(out, "from samples")
    with pytest.raises(VerimillError, match="syntax"):
        verimill.query(out, "selec 1")
    assert verimill.query(out, "pivot (select tier from sft) on tier") == [{"measured": len(rows(out, "sft"))}]
    assert files() == before

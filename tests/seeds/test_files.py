"""The same seeds saved in many ways, and files with faults."""

import csv
import datetime
import functools
import gzip
import io
import json
import threading
import tracemalloc
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.seeds.helpers import PNG, read, seen, write
from verimill.schemas.errors import VerimillError
from verimill.seeds import json_files
from verimill.seeds.images import InvalidImage, load_image
from verimill.seeds.read import read_seeds

CSV = 'question,answer\n"Café, größer?",007\nShare?,0.20\n'
LINES = '{"question": "Café, größer?", "answer": "007"}\n{"question": "Share?", "answer": 0.20, "x": NaN}\n'
ARRAY = "[" + LINES.replace("}\n", "},\n") + "]"
SAVED = {
    "bom.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac.CSV": CSV.replace("\n", "\r"),
    "semicolons.csv": "sep=;\nQuestions;;\n;;\n QUESTION ;Answer;\nCafé, größer?;007;\n;;\n\nShare?;0.20;\n",
    "unicode.txt": "question\tanswer\nCafé, größer?\t007\nShare?\t0.20".encode("utf-16"),
    "joined.csv": 'Q,A\n"Cafe\u0301,\u00a0größer?",007\nQ,A\nShare?, 0.20\n',
    "bom.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "joined.jsonl": LINES.replace("\n", ""),
    "array.jsonl": ARRAY,
    "lines.json": LINES,
    "task.json": f'{{"prompt": "Answer these.", "examples": {ARRAY}}}',
    "long.json": LINES.replace('"007"', '"007", "notes": "' + "x" * 2**21 + '"'),
    "powershell.json": ARRAY.encode("utf-16"),
    "fenced.json": f"```json\n// seeds\n{ARRAY}\n```",
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
}
EXPECTED = [("Café, größer?", "007", None, []), ("Share?", "0.20", None, [])]


@pytest.mark.parametrize("name", SAVED)
def test_ways_of_saving(name, tmp_path):
    source = write(tmp_path / "a [copy]", {name: SAVED[name]})
    assert seen(source, tmp_path) == EXPECTED
    assert [row.id[-2:] for row in read(source)] == ["-1", "-2"]


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850", "gb18030"])
@pytest.mark.parametrize(("name", "content"), [("s.csv", CSV), ("s.jsonl", LINES), ("s.json", ARRAY)])
def test_another_encoding_is_named_and_never_guessed(name, content, encoding, tmp_path):
    source = write(tmp_path, {name: content.encode(encoding)})
    accented, plain = read(source)
    assert "after 'Caf" in accented.problem
    assert "--encoding" in accented.problem
    assert (plain.problem, plain.answer) == (None, "0.20")
    assert seen(source, tmp_path, encoding=encoding) == EXPECTED
    assert seen(write(tmp_path, {name: content.encode("utf-8-sig")}), tmp_path, encoding=encoding) == EXPECTED


@pytest.mark.parametrize("asked", ["Is ∠A 5 × 9°?", "Сколько яблок?", "图中有几个苹果", "كم عدد التفاح"])
@pytest.mark.parametrize("at", range(3))
def test_a_stray_byte_spoils_only_its_row(asked, at, tmp_path):
    lines = [f"{asked},½\n".encode()] * 2
    lines.insert(at, b"What\x92s left?,3\n")
    rows = read(write(tmp_path, {"s.csv": b"question,answer\n" + b"".join(lines)}))
    assert rows.pop(at).problem.startswith(f"s.csv, line {at + 2}: the question has a byte")
    assert [(row.question, row.answer, row.problem) for row in rows] == [(asked, "½", None)] * 2


def test_a_garbled_column_name_is_not_passed_over(tmp_path):
    with pytest.raises(VerimillError, match=r"name of a column.*--encoding"):
        read(write(tmp_path, {"s.csv": "question,réponse\nWhy?,So\n".encode("cp1252")}))


def test_a_late_accent_in_a_long_plain_file(tmp_path):
    source = write(tmp_path, {"s.csv": "question\n" + ("x" * 999 + "\n") * 300 + "Café\n"})
    assert read(source)[-1].question == "Café"


def test_workbook_cells_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the questions"])
    sheet = book.create_sheet("Data")
    sheet.append(["Export"])
    sheet.append([None, "Question", "Answer"])
    cells = [(7, "000"), (0.25, "0%"), (0.2, "0.00"), (0.125, "0.0"), (0.1 + 0.2, "General"), (12.0, "General")]
    for value, shape in [*cells, (datetime.date(2024, 1, 2), "d-mmm")]:
        sheet.append([None, "Q?", value])
        sheet.cell(sheet.max_row, 3).number_format = shape
    book.save(tmp_path / "s.xlsx")
    answers = [row.answer for row in read(tmp_path / "s.xlsx")]
    assert answers == ["007", "25%", "0.20", "0.125", "0.3", "12", "2024-01-02"]


def test_pictures_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["question"], ["Plain?"], ["Pictured?"]):
        book.active.append(row)
    book.active.add_image(openpyxl.drawing.image.Image(io.BytesIO(PNG)), "B3")
    book.save(tmp_path / "s.xlsx")
    assert [row.images for row in read(tmp_path / "s.xlsx")] == [[], [PNG]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"question": "cut', "not valid JSON"),
        (b"42", "expected a JSON object"),
        (b'{"question": "caf\xe9"}', "UTF-8"),
        (b'{"question": " ", "answer": "1"}', "empty"),
        (b'{"question": "' + b"x" * 20_001 + b'"}', "limit of 20,000"),
        (b'{"question": ' + b"[" * 100_000, "nested too deeply"),
        (b'{"question": "Q", "image": "gone.png"}', "--image-root"),
        (b'{"question": "Q", "image": "http://127.0.0.1/a.png"}', "--fetch-urls"),
        (b'{"question": "<image> Q"}', "no image"),
        (b'{"question": "Q", "choices": "1,000,2,000"}', "cannot tell the options apart"),
        (b'{"question": "Q", "choices": ["a", "", "c"]}', "option B is empty"),
        (b'{"question": "Q", "answer": {"x": 1}}', "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_the_rest_go_on(line, cause, tmp_path):
    first, bad, last = read(write(tmp_path, {"s.jsonl": b'{"question": "A"}\n' + line + b'\n{"question": "B"}\n'}))
    assert (first.problem, last.problem, last.question, last.id) == (None, None, "B", "s-3")
    assert bad.problem.startswith("s.jsonl, line 2: ")
    assert cause in bad.problem


def test_bad_table_rows_do_not_take_their_neighbours(tmp_path):
    rows = read(write(tmp_path, {"s.csv": 'question,answer\n"Open,1\nTwo,2\n"Three\nlines",3\nA, b,4\nFive,5\n'}))
    assert [(row.place, row.answer) for row in rows if not row.problem] == [
        ("line 3", "2"),
        ("line 4", "3"),
        ("line 7", "5"),
    ]
    assert [row.place for row in rows if row.problem] == ["line 2", "line 6"]
    assert read(write(tmp_path, {"s.tsv": 'question\tanswer\n"Up" or down?\tup\n'}))[0].question == '"Up" or down?'


def test_a_broken_file_in_a_folder_is_a_bad_row(tmp_path, caplog):
    write(tmp_path, {"a.json": "[{", "b.jsonl": LINES, "c.csv": "x,y\n1,2\n"})
    assert [row.id for row in read(tmp_path) if row.problem] == ["a"]
    assert len(read(tmp_path)) == 3
    assert "c.csv" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "ask,reply\nWhy?,So\n", "'ask', 'reply'.*--map question=COLUMN"),
        ("s.json", {"items": [{"ask": "Why?", "reply": "So"}]}, "'ask', 'reply'.*--map question=COLUMN"),
        ("s.csv", "question_en,question_de\nWhy?,Warum?\n", "--map question=question_en"),
        ("s.csv", "query,prompt\nWhy?,Be brief\n", "--map question=query"),
        ("s.csv", "question,answer,answer\nWhy?,1,2\n", "--map answer=answer"),
        ("s.json", '[\n{"question": "A"},\n{"question" "B"}]', "line 3: not valid JSON"),
        ("s.json", '[{"question": "A"}', "cut short"),
        ("s.jsonl", "", "empty"),
        ("s.csv", "question,answer\n", "no rows"),
        ("s.parquet", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("s.parquet", "PAR1 and no more", "cannot read"),
        ("s.xlsx", "no zip", "cannot read"),
        ("s.xls", "old", "save it as"),
    ],
)
def test_unreadable_files_say_why(name, content, message, tmp_path):
    with pytest.raises(VerimillError, match=f"{name}.*{message}"):
        read(write(tmp_path, {name: content}))


def test_map_settles_the_columns(tmp_path):
    row = {"ask": "Why?", "question": "No", "gold": {"value": 3}, "x": "cat", "y": "3", "note": "Look."}
    source = write(tmp_path, {"s.jsonl": [row]})
    columns = {"question": "ASK", "answer": "gold.value", "choices": "x,y", "context": "note"}
    assert seen(source, tmp_path, columns=columns) == [("Look.\n\nWhy?", "3", ["cat", "3"], [])]
    with pytest.raises(VerimillError, match="--map answer=gld names no column"):
        read(source, columns={"answer": "gld"})
    with pytest.raises(VerimillError, match="no field 'anser'"):
        read(source, columns={"anser": "x"})


def test_an_image_is_never_guessed(tmp_path):
    rows = [{"question": "Q", "image": "1.png"}]
    write(tmp_path, {"s.jsonl": rows, "test.jsonl": rows, "a/train/1.png": None, "b/train/1.png": None})
    assert "could be" in read(tmp_path / "s.jsonl")[0].problem
    assert "is not in or near" in read(tmp_path / "test.jsonl")[0].problem
    assert seen(tmp_path / "s.jsonl", tmp_path, image_root=str(tmp_path / "b"))[0][3] == ["b/train/1.png"]


def test_ids_survive_more_rows_and_files(tmp_path):
    write(tmp_path, {"b/s.jsonl": LINES})
    before = [row.id for row in read(f"{tmp_path}/*/s.jsonl")]
    write(tmp_path, {"b/s.jsonl": LINES * 2, "a/s.jsonl": LINES})
    after = [row.id for row in read(f"{tmp_path}/*/s.jsonl")]
    assert after[2:4] == before
    assert len(set(after)) == 6


def test_object_store(tmp_path):
    root = f"memory:///{tmp_path.name}"
    files = {f"{root}/s.csv": b"question,image\nQ,a.png\n", f"{root}/images/a.png": PNG}
    fsspec.filesystem("memory").pipe(files)
    for source in (root, f"{root}/*.csv", f"{root}/s.csv"):
        (row,) = read(source)
        assert [load_image(image) for image in row.images] == [PNG]


def test_urls_are_fetched_only_on_request(tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        source = write(tmp_path, {"s.csv": f"question,image\nQ,{base}/a b.png\nR,a b.png\n", "a b.png": None})
        assert "--fetch-urls" in read(source)[0].problem
        for ref in (f"{base}/a b.png", f"simplecache::{base}/a b.png"):
            with pytest.raises(InvalidImage):
                load_image(ref)
        assert not asked
        rows = read(f"{base}/s.csv?v=1", fetch_urls=True)
        assert [load_image(row.images[0], fetch_urls=True) for row in rows] == [PNG, PNG]
        with pytest.raises(InvalidImage, match="404"):
            load_image(f"{base}/gone.png", fetch_urls=True)
        server.shutdown()


@pytest.mark.parametrize("shape", ["{}", '{{"data": {}}}'])
def test_json_is_streamed(shape, tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "_CHUNK", 2**14)
    source = write(tmp_path, {"s.json": shape.format(json.dumps([{"question": "x" * 2000}] * 2000))})
    next(read_seeds(str(source)))
    tracemalloc.start()
    count = sum(1 for _ in read_seeds(str(source)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < source.stat().st_size / 4


WORDS = st.text("ab é,;\"'\\{}[]\n\t|0", max_size=12).map(lambda inner: f"x{inner}y")


@settings(max_examples=40)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=30), st.sampled_from(",;\t"), st.integers(8, 300))
def test_any_text_survives(tmp_path_factory, pairs, delimiter, chunk):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("question", "answer"), *pairs])
    keyed = {"n": 123456.75, "rows": {str(at): {"question": q, "answer": a} for at, (q, a) in enumerate(pairs)}}
    folder = tmp_path_factory.mktemp("any")
    write(folder, {"s.csv": table.getvalue(), "s.json": keyed})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "_CHUNK", chunk)
        assert [(row.question, row.answer) for row in read(folder)] == pairs * 2

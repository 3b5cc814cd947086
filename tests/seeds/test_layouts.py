"""Invented rows in the shapes that public datasets and trainers use."""

import base64
import random
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.seeds.helpers import PNG, read, seen, write
from verimill.schemas.errors import VerimillError
from verimill.schemas.tables import SCHEMAS

Q = "How many cones?"
PETS = ["cat", "dog", "eel"]
B64 = base64.b64encode(PNG).decode()
RELATIONS = ["entailment", "neutral", "contradiction"]
NLI = "Premise: It rains.\nHypothesis: It is dry.\nHow does the premise relate to the hypothesis?"


def chat(*texts, role="from", content="value", names=("human", "gpt")):
    return [{role: names[at % 2], content: text} for at, text in enumerate(texts)]


# fmt: off
ROWS = {
    "question beats query": ({"question": Q, "query": "Hint: " + Q, "answer": "3", "solution": "1 + 2"}, Q, "3", None),
    "worked answer": ({"question": Q, "answer": "1 + 2 = <<1+2=3>>3\n#### 3"}, Q, "3", None),
    "boxed": ({"problem": Q, "solution": r"So $\boxed{\frac{1}{2}}$."}, Q, r"\frac{1}{2}", None),
    "two boxes": ({"problem": Q, "solution": "(a) \\boxed{1}\n(b) \\boxed{2}"}, Q, None, None),
    "unmarked working": ({"problem": Q, "solution": "Count them.\nThere are 3."}, Q, None, None),
    "answer tags": ({"problem": Q, "solution": "<think>hm</think><answer> 3 </answer>"}, Q, "3", None),
    "boolean": ({"qid": "x", "question": Q, "answer": False, "facts": ["f"]}, Q, "no", None),
    "nan": ({"question": Q, "answer": float("nan")}, Q, None, None),
    "zero": ({"question": Q, "answer": 0}, Q, "0", None),
    "votes": ({"question": Q, "answers": [{"answer": a} for a in "233"]}, Q, "3", None),
    "list answer": ({"question": Q, "answer": [2003, 2009]}, Q, "[2003, 2009]", None),
    "body": ({"Body": "Al has 3.", "Question": Q, "Equation": "3", "Answer": 3.0}, f"Al has 3. {Q}", "3.0", None),
    "alpaca": ({"instruction": "Add.", "input": "1, 2", "output": "3"}, "Add.\n\n1, 2", "3", None),
    "loose names": ({"Question (EN)": Q, "Model Answer": "9", "The Answer": "3"}, Q, "3", None),
    "labelled list": ({"question": Q, "options": ["A)cat", "B)dog", "C)eel"], "correct": "B"}, Q, "B", PETS),
    "labelled text": ({"question": Q, "option": "A. cat;B. dog; C. eel", "answer": "B"}, Q, "B", PETS),
    "spaced labels": ({"Problem": Q, "options": "a ) cat , b ) dog , c ) eel", "correct": "b"}, Q, "b", PETS),
    "label in option": ({"q": Q, "options": "A. at B. Go; B. no"}, Q, None, ["at B. Go", "no"]),
    "python list": ({"question": Q, "options": "['cat', \"dog\", 'eel']", "answer": "B"}, Q, "B", PETS),
    "numpy list": ({"question": Q, "options": "['cat' 'dog'\n 'eel']"}, Q, None, PETS),
    "latex list": ({"question": Q, "options": r"['\\frac12', '\tau']"}, Q, None, [r"\frac12", r"\tau"]),
    "no options": ({"question": Q, "options": "[]", "answer": "3"}, Q, "3", None),
    "by letter": ({"question": Q, "options": {"B": "dog", "A": "cat", "C": "eel"}}, Q, None, PETS),
    "columns": ({"question": Q, "A": "cat", "B": "dog", "C": "eel", "D": None, "answer": "A"}, Q, "A", PETS),
    "stem": ({"question": {"stem": Q, "choices": [{"label": k, "text": t} for k, t in zip("ABC", PETS, strict=True)]},
              "answerKey": "C"}, Q, "C", PETS),
    "digit labels": ({"question": Q, "choices": {"text": PETS, "label": list("123")}, "answerKey": "2"}, Q, "B", PETS),
    "index": ({"question": Q, "choices": PETS, "answer": 1, "hint": "dog", "lecture": "x"}, Q, "B", PETS),
    "number as text": ({"question": Q, "choices": list("321"), "answer": "1"}, Q, "1", list("321")),
    "options block": ({"input": Q + "\nOptions:\n(A) cat\n(B) dog\n(C) eel", "target": "(B)"}, Q, "B", PETS),
    "inline options": ({"question": Q + " (A) 1 (B) 2", "answer": "(B)"}, Q + " (A) 1 (B) 2", "(B)", None),
    "listed twice": ({"question": Q + "\nChoices:\nA. cat\nB. dog\nC. eel", "choices": PETS}, Q, None, PETS),
    "anli": ({"context": "It rains.", "hypothesis": "It is dry.", "label": "c"}, NLI, "contradiction", RELATIONS),
    "nli numbers": ({"premise": "It rains.", "hypothesis": "It is dry.", "label": 2}, NLI, "contradiction", RELATIONS),
    "snli": ({"Sentence1": "It rains.", "Sentence2": "It is dry.", "gold_label": "-"}, NLI, None, RELATIONS),
    "sharegpt": ({"conversations": chat(Q, "Count.\nThe answer is 3.", "Sure?", "Yes")}, Q, "3", None),
    "trl": ({"prompt": [{"role": "user", "content": Q}], "completion": [{"role": "assistant", "content": "3"}]},
            Q, "3", None),
}
# fmt: on

# The first file is the source. Each gives the question Q, the answer "3" and the image named last.
FILES = {
    "sibling folder": {"d/test.json": [{"imgname": "a.png", "query": Q, "label": "3"}], "d/png/a.png": None},
    "parent": {
        "d/data/t.jsonl": [{"question": Q + "\n<image1>", "answer": "3", "image": "i/a.png"}],
        "d/i/a.png": None,
    },
    "named by key": {"p.json": {"7": {"question": Q, "answer": "3", "table": "x | 3"}}, "tables/7.png": None},
    "context stays out": {
        "p.jsonl": [{"question": Q, "answer": "3", "context": "3 cones", "img": "a.png"}],
        "a.png": None,
    },
    "wrapped, by split": {
        "d/questions/set_val.json": {
            "info": {"split": "val"},
            "questions": [
                {"image_index": 0, "image_filename": "0.png", "question": Q, "answer": "3", "program": [{"inputs": []}]}
            ],
        },
        "d/images/train/0.png": None,
        "d/images/val/0.png": None,
    },
    "numbered": {
        "q_val2014.json": {"license": {"url": "u"}, "questions": [{"image_id": 42, "question": Q, "answer": "3"}]},
        "val2014/X_val2014_000420.jpg": None,
        "val2014/X_val2014_000042.jpg": None,
    },
    "indexed": {"qa.json": {"qa_pairs": [{"image_index": 0, "question_string": Q, "answer": 3}]}, "png/0.png": None},
    "folder for each id": {
        "p.json": {"2": {"question": Q, "answer": "3", "image": "image.png", "split": "test"}},
        "images/test/1/image.png": None,
        "images/test/2/image.png": None,
    },
    "keyed in a wrapper": {
        "p.json": {"v": 1, "set": {"a": {"question": Q, "answer": "3", "image": "a.png"}}},
        "a.png": None,
    },
    "column by column": {
        "p.json": {"question": {"0": Q}, "answer": {"0": "3"}, "image": {"0": "a.png"}},
        "a.png": None,
    },
    "nested": {"p.json": [{"image": "a.png", "qas": [{"question": Q, "answer": "3"}]}], "a.png": None},
    "parallel": {"p.jsonl": [{"image": "a.png", "questions": [Q], "answers": ["3"]}], "a.png": None},
    "llava": {"p.json": [{"image": "a.png", "conversations": chat("<image>\n" + Q, "3")}], "images/a.png": None},
    "llava eval": {"p.jsonl": [{"question_id": 1, "image": "a.png", "text": Q, "label": "3"}], "a.png": None},
    "qwen": {"p.json": [{"conversations": chat(f"Picture 1: <img>a.png</img>\n{Q}", "3")}], "a.png": None},
    "unknown column": {
        "p.jsonl": [{"question": Q, "answer": "3", "vis": "a.png", "solution_img": "s.png"}],
        "a.png": None,
    },
    "backslashes": {"p.jsonl": [{"question": Q, "answer": "3", "image": ".\\i\\A.PNG"}], "i/a.png": None},
    "moved": {"p.jsonl": [{"question": Q, "answer": "3", "image": "C:\\Users\\me\\i\\a.png"}], "i/a.png": None},
    "accents": {"p.jsonl": [{"question": Q, "answer": "3", "image": "caf\u00e9.png"}], "cafe\u0301.png": None},
}


@pytest.mark.parametrize("name", ROWS)
def test_columns(name, tmp_path):
    row, *expected = ROWS[name]
    assert seen(write(tmp_path, {"s.jsonl": [row]}), tmp_path) == [(*expected, [])]


@pytest.mark.parametrize("name", FILES)
def test_images_are_found(name, tmp_path):
    files = FILES[name]
    assert seen(write(tmp_path, files), tmp_path) == [(Q, "3", None, [list(files)[-1]])]


EMBEDDED = {"bytes": PNG, "path": "gone.png"}
PARTS = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{B64}"}}, {"type": "text", "text": Q}]


@pytest.mark.parametrize(
    "row",
    [
        {"problem": "<image>" + Q, "answer": "3", "images": [EMBEDDED]},
        {"question": Q, "answer": "3", "image": "images/1.jpg", "decoded_image": EMBEDDED},
        {"question": "<image 1> " + Q, "answer": "3", "image_1": EMBEDDED, "image_2": None},
        {"index": 0, "question": Q, "answer": "3", "image": B64},
        {"images": [PNG], "texts": [{"user": Q, "assistant": "3", "source": "x"}]},
        {"messages": [{"role": "user", "content": PARTS}, {"role": "assistant", "content": [{"text": "3"}]}]},
        {
            "prompt": [{"role": "system", "content": "Think."}, {"role": "user", "content": "<image>\n" + Q}],
            "images": [EMBEDDED],
            "reward_model": {"style": "rule", "ground_truth": "3"},
            "extra_info": {"index": 5, "answer": "the working"},
        },
    ],
)
def test_embedded_images(row, tmp_path):
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "s.parquet")
    assert seen(tmp_path / "s.parquet", tmp_path) == [(Q, "3", None, [PNG])]


def test_our_own_shards(tmp_path):
    row = {"id": "s1", "question": Q + "\n(A) cat\n(B) dog\n(C) eel", "choices": PETS, "answer": "B"}
    row |= {"images": [EMBEDDED], "backward_question": "No", "backward_answer": "No", "licence": "MIT"}
    for name in ("rl", "traces", "sft"):
        (tmp_path / name).mkdir()
    pq.write_table(pa.Table.from_pylist([row], SCHEMAS["sft"]), tmp_path / "sft/0.parquet")
    assert seen(tmp_path / "sft", tmp_path) == [(Q, "B", PETS, [PNG])]
    assert [(r.id, r.licence) for r in read(tmp_path / "sft", licence="other")] == [("s1", "MIT")]
    with pytest.raises(VerimillError, match="run folder"):
        read(tmp_path)


def test_a_dataset_saved_by_hugging_face(tmp_path):
    import datasets

    features = {"question": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])}
    features |= {"image": datasets.Image()}
    rows = {"question": [Q], "label": [1], "image": [EMBEDDED]}
    datasets.DatasetDict(train=datasets.Dataset.from_dict(rows, datasets.Features(features))).save_to_disk(tmp_path)
    assert seen(tmp_path, tmp_path) == [(Q, "yes", None, [PNG])]


def test_folder_for_each_problem(tmp_path, caplog):
    files = {"10/data.json": {"problem_text": Q, "answer": "3"}, "10/logic.json": {"points": {"A": [0, 1]}}}
    files |= dict.fromkeys(["10/fig.png", "10/fig_point.png", "10/solution.png", "9/a.png", "9/b.png"])
    write(tmp_path, files | {"9/question.txt": "\ufeffWhy?\r\n", "9/answer.txt": "007\n"})
    assert seen(tmp_path, tmp_path) == [("Why?", "007", None, ["9/a.png", "9/b.png"]), (Q, "3", None, ["10/fig.png"])]
    assert not caplog.records


def test_files_paired_by_name(tmp_path):
    write(tmp_path, {"1.json": {"question": Q}, "1.png": None, "2.json": {"question": "Why?"}})
    assert seen(tmp_path, tmp_path) == [(Q, None, None, ["1.png"]), ("Why?", None, None, [])]


def test_questions_as_keys(tmp_path):
    entry = {"imageName": "0.png", "questions": {Q: {"answerTexts": PETS, "correctAnswer": 0, "questionId": "0-0"}}}
    write(tmp_path, {"questions/0.png.json": entry, "images/0.png": None})
    assert seen(tmp_path, tmp_path) == [(Q, "A", PETS, ["images/0.png"])]


def test_plain_folder_of_images(tmp_path):
    write(tmp_path, dict.fromkeys(["b/10.JPG", "b/2.png", "._2.png", "a.webp"]) | {"README.md": "Hello"})
    assert [(row.id, row.question) for row in read(tmp_path)] == [("a", ""), ("b/2", ""), ("b/10", "")]
    assert [row.id for row in read(f"{tmp_path}/**/*.png")] == ["b/2"]


def test_captions_are_not_taken_for_questions(tmp_path):
    write(tmp_path, {"train/metadata.jsonl": [{"file_name": "a.png", "text": "Three cones"}], "train/a.png": None})
    with pytest.raises(VerimillError, match=r"'file_name', 'text'.*--map question="):
        read(tmp_path)
    assert seen(tmp_path, tmp_path, columns={"question": ""}) == [("", None, None, ["train/a.png"])]


def test_each_turn_on_an_image_is_a_seed(tmp_path):
    row = {"id": "c", "image": "a.png", "conversations": chat(Q + "\n<image>", "3", "Colour?", "red")}
    rows = read(write(tmp_path, {"s.jsonl": [row], "a.png": None}))
    assert [(r.id, r.question, r.answer, len(r.images)) for r in rows] == [
        ("c", Q, "3", 1),
        ("c-2", "Colour?", "red", 1),
    ]


def test_references_to_images_become_words(tmp_path):
    row = {
        "question": "Compare <image 1> with <image 2>.",
        "options": ["<image 1>", "<image 2>"],
        "images": "a.png; a.png",
    }
    one = {"question": "What is shown in <image 1>?", "images": "a.png"}
    rows = read(write(tmp_path, {"s.jsonl": [row, one], "a.png": None}))
    assert [r.question for r in rows] == ["Compare image 1 with image 2.", "What is shown in the image?"]
    assert rows[0].choices == ["image 1", "image 2"]


@pytest.mark.parametrize(
    ("answers", "columns", "letters"),
    [("021", {}, "ACB"), ("321", {}, "CBA"), ("12", {"answer_number": "answer"}, "AB"), ("12", {}, ""), ("03", {}, "")],
)
def test_positions_are_counted_as_the_whole_file_shows(answers, columns, letters, tmp_path):
    source = write(tmp_path, {"s.csv": "question,choices,answer\n" + "".join(f"Q,cat|dog|eel,{a}\n" for a in answers)})
    if letters:
        assert "".join(row.answer for row in read(source, columns=columns)) == letters
    else:
        with pytest.raises(VerimillError, match="--map answer_index=answer"):
            read(source)


def answers_read(tmp_path, choices, answers, column="answer", **options):
    rows = [{"question": Q, "choices": choices, column: answer} for answer in answers]
    return [row.problem or row.answer for row in read(write(tmp_path, {"s.jsonl": rows}), **options)]


@pytest.mark.parametrize(
    ("choices", "answers"),
    [
        (PETS, [1]),
        (PETS, [1, 2, 2]),
        (PETS, ["1", "2"]),
        (PETS, [0, 3]),
        ([3, 1, 2], [1, 2]),
        ([3, 1, 2], [1, 2, 3]),
        (["2", "0", "1"], [0, 1, 2]),
        (["2 cm", "1 cm", "9 cm"], [1, 2]),
        (PETS, [1, 2] * 60 + [0]),  # one row in so many may be a slip
    ],
)
def test_numbers_that_the_rows_do_not_settle_are_refused(choices, answers, tmp_path):
    with pytest.raises(VerimillError, match=r"answer_index=answer.*answer_number=answer.*answer_text=answer"):
        answers_read(tmp_path, choices, answers)


@pytest.mark.parametrize(
    ("choices", "answers", "column", "expected"),
    [
        ([3, 1, 7], [1, 7], "answer", "17"),
        ([3, 1, 7], [0, 1], "answer", "AB"),
        ([1, 2, 3], [1, 2, 3], "answer", "123"),  # as text or counted from 1, the same options
        (PETS, ["0E+00", "２", 1.0], "answer", "ACB"),
        (PETS, [1, 2], "answer_index", "BC"),
        (PETS, [1, 3], "answer_index", "AC"),
    ],
)
def test_numbers_that_the_rows_settle(choices, answers, column, expected, tmp_path):
    assert answers_read(tmp_path, choices, answers, column) == list(expected)


@pytest.mark.parametrize(("form", "answer"), [("answer_index", "B"), ("answer_number", "A"), ("answer_text", "1")])
def test_map_settles_a_number(form, answer, tmp_path):
    assert answers_read(tmp_path, [3, 2, 1], [1], columns={form: "answer"}) == [answer]


def test_one_slip_does_not_turn_answers_into_positions(tmp_path):
    *good, slip = answers_read(tmp_path, [3, 1, 7], [1, 7] * 10 + [2])
    assert set(good) == {"1", "7"}
    assert "none of the options" in slip


def test_a_late_row_is_not_guessed_from_rows_without_options(tmp_path):
    rows = [{"question": Q, "choices": None, "answer": 1}] * 200 + [{"question": Q, "choices": [2, 1], "answer": 1}]
    assert "--map answer_index=answer" in read(write(tmp_path, {"s.jsonl": rows}))[-1].problem


def test_an_answer_that_is_taken_is_the_option_that_was_meant(tmp_path):
    rng, taken = random.Random(0), 0
    for _ in range(300):
        first, meant, rows = rng.choice([None, 0, 1]), [], []
        for _ in range(rng.choice([1, 2, 5, 30])):
            choices, at = rng.sample(range(rng.choice([4, 6, 40])), 4), rng.randrange(4)
            rows.append({"question": Q, "choices": choices, "answer": choices[at] if first is None else at + first})
            meant.append({"ABCD"[at], str(choices[at])})
        with suppress(VerimillError):
            found = read(write(tmp_path, {"s.jsonl": rows}))
            assert all(row.answer in right for row, right in zip(found, meant, strict=True))
            taken += 1
    assert taken > 150

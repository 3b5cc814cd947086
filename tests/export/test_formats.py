"""The rules here are those of each trainer's own loader; docs/exports.md names the versions."""

import ast
import io
import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from tests.export.made import awkward_rows, make_run, reversed_row, row
from verimill import VerimillError
from verimill.answers import format_instruction, make_spec, reward
from verimill.cli.main import app
from verimill.export import write
from verimill.export.examples import inert, sft_examples
from verimill.export.write import write_export

TABLES = {"verl": "sft rl", "easyr1": "rl", "trl": "sft rl", "llamafactory": "sft", "swift": "sft rl"}
EVERY = [(name, table) for name, tables in TABLES.items() for table in tables.split()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), awkward_rows())


@pytest.fixture(scope="module")
def exports(run, tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in TABLES}
    for name, folder in folders.items():
        write_export(run, format=name, out=folder)
    return folders


def read(folder, table, split="train"):
    return pq.read_table(folder / "data" / table / split).to_pylist()


def config(folder, table):
    return yaml.safe_load((folder / f"{table}.yaml").read_text())


@pytest.mark.parametrize(("name", "table"), EVERY)
def test_each_image_has_one_placeholder_and_text_has_none(exports, name, table):
    rows = read(exports[name], table)
    assert len(rows) == (9 if table == "sft" else 7)
    assert [each["id"] for each in read(exports[name], table, "validation")] == ["row-007"]
    for each in rows:
        chat = each.get("messages") or each.get("prompt") or [{"role": "user", "content": each["problem"]}]
        chat += each.get("completion", [])
        assert [message["role"] for message in chat] == ["user", "assistant"][: 2 if table == "sft" else 1]
        tags = re.findall(r"<(?:image|video|audio|\|\w+\|)>", "".join(message["content"] for message in chat))
        assert tags == ([] if name == "trl" else ["<image>"] * len(each["images"]))
        assert chat[0]["content"].endswith(format_instruction()) == (each.get("task") != "backward_question")
        assert all(image["path"] is None and Image.open(io.BytesIO(image["bytes"])) for image in each["images"])
    # EasyR1 and LLaMA-Factory take the format from whatever file comes first in the folder.
    assert {file.suffix for file in (exports[name] / "data" / table / "train").iterdir()} == {".parquet"}


def test_a_reversal_becomes_three_rows_with_the_covered_image_on_the_last(exports, run, tmp_path):
    source = reversed_row(4)
    forward, question, backward = (each for each in read(exports["trl"], "sft") if each["id"] == "row-004")
    assert forward["completion"][0]["content"] == "One more than 4.\n\n\\boxed{5}"
    assert question["prompt"][0]["content"].startswith(source["question"])
    assert question["completion"][0]["content"] == source["backward_question"]
    assert backward["prompt"][0]["content"].startswith(source["backward_question"])
    assert backward["completion"][0]["content"].endswith("\\boxed{4}")
    assert [each["answer"] for each in (forward, question, backward)] == ["5", None, "4"]
    shown = [each["images"][0]["bytes"] for each in (forward, question, backward)]
    assert shown == [source["images"][0]["bytes"]] * 2 + [source["backward_images"][0]["bytes"]]
    write_export(run, format="trl", out=tmp_path, forward_only=True)
    assert {each["task"] for each in read(tmp_path, "sft")} == {"forward"}


@pytest.mark.parametrize(
    "reasoning",
    ["So \\boxed{\\frac{4}{2}}.", "First \\boxed{7}, then \\fbox{2}", "<answer>2</answer>", "", "<think>Hm"],
)
def test_a_target_earns_the_full_reward(reasoning):
    [example] = sft_examples(row(1, reasoning=reasoning, backward_question=None), forward_only=False)
    assert reward(example.completion, example.row["checker"]) == 1


def test_only_what_looks_like_a_control_token_is_changed():
    for tag in ("<image>", "<|image_pad|>", "<end_of_utterance>", "<global-img>", "</s>", "<img>", "<｜User｜>"):
        assert inert(f"a {tag} b") == f"a < {tag[1:]} b"
    for text in ("a<b and c>d", "<div>x</div>", "0<x_1 and y>2", "-1<|x|<1", "the vector <3, 4>", "x<y>z"):
        assert inert(text) == text


def test_configs_carry_the_papers_recipe_and_shrink_to_small_data(exports, tmp_path):
    write_export(
        make_run(tmp_path / "run", [row(n, images=[]) for n in range(600)]), format="verl", out=tmp_path / "big"
    )
    sft, rl = (config(tmp_path / "big", table) for table in ("sft", "rl"))
    assert (sft["data"]["train_batch_size"], sft["optim"]["lr"], sft["trainer"]["total_epochs"]) == (512, 5e-5, 10)
    assert (rl["data"]["train_batch_size"], rl["actor_rollout_ref"]["rollout"]["n"]) == (256, 16)
    assert (rl["trainer"]["test_freq"], rl["trainer"]["val_before_train"]) == (-1, False)  # nothing is held out
    assert "images" not in read(tmp_path / "big", "rl")[0]

    small = config(exports["verl"], "rl")
    assert small["data"]["train_batch_size"] == small["trainer"]["n_gpus_per_node"] == 7  # it drops a short batch
    assert small["data"]["max_prompt_length"] > 900 * 800 / 28**2
    assert not small["data"]["filter_overlong_prompts"]
    assert config(exports["llamafactory"], "sft")["image_max_pixels"] == 900 * 800
    entry = json.loads((exports["llamafactory"] / "dataset_info.json").read_text())["verimill_train"]
    assert set(entry["tags"]) == {"role_tag", "content_tag", "user_tag", "assistant_tag", "system_tag"}


CALLS = {
    "verl": "lambda text, spec: reward.compute_score(data_source='verimill', solution_str=text, ground_truth=spec,"
    " extra_info={}, reward_router_address=None)['score']",
    "easyr1": "lambda text, spec: reward.compute_score([dict(response=text, response_length=1, ground_truth=spec)])"
    "[0]['overall']",
    "swift": "lambda text, spec: sys.modules['swift.rewards'].orms['verimill'](None)([text], solution=[spec], x=1)[0]",
}
WITHOUT_VERIMILL = """
import concurrent.futures, importlib.util, json, sys, types
sys.path += {libraries!r}
sys.modules["swift.rewards"] = types.SimpleNamespace(ORM=type("ORM", (), dict(__init__=lambda *_: None)), orms=dict())
spec = importlib.util.spec_from_file_location("custom_reward", {file!r})
reward = importlib.util.module_from_spec(spec)
spec.loader.exec_module(reward)
assert sys.modules["verimill"].__file__.startswith(reward.LIB)
with concurrent.futures.ThreadPoolExecutor(4) as threads:
    print(json.dumps(list(threads.map({call}, *zip(*json.load(sys.stdin))))))
"""


@pytest.mark.parametrize("name", CALLS)
def test_the_reward_works_in_threads_where_verimill_is_not_installed(exports, name):
    odd = make_spec("3", program="answer = candidate % 2 == 1").to_json()
    cases = [
        ("\\boxed{0.5}", make_spec("1/2").to_json(), 1),
        ("The answer is 0.5.", make_spec("1/2").to_json(), 0.9),
        ("\\boxed{0.6}", make_spec("1/2").to_json(), 0),
        ("\\boxed{(x+1)^2}", make_spec("x^2+2x+1").to_json(), 1),
        ("\\boxed{2000 m}", make_spec("2 km").to_json(), 1),
        ("\\boxed{March 4, 2020}", make_spec("2020-03-04").to_json(), 1),
        ("\\boxed{7}", odd, 1),
        ("\\boxed{8}", odd, 0),
    ]
    libraries = [str(metadata.distribution("sympy").locate_file(""))]  # without the .pth files, which lead to us
    script = WITHOUT_VERIMILL.format(libraries=libraries, file=str(exports[name] / "reward.py"), call=CALLS[name])
    given = json.dumps([case[:2] for case in cases])
    done = subprocess.run([sys.executable, "-IS", "-c", script], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == pytest.approx([case[2] for case in cases])


def test_the_copied_checker_imports_only_itself_and_its_listed_requirements(exports):
    lib, imported = exports["verl"] / "lib", set()
    for node in (node for file in lib.rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))):
        imported |= {node.module} if isinstance(node, ast.ImportFrom) else set()
        imported |= {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()
    for path in (lib / name.replace(".", "/") for name in imported if name.startswith("verimill")):
        assert path.is_dir() or path.with_suffix(".py").is_file()
    outside = {name.partition(".")[0] for name in imported} - {"verimill", *sys.stdlib_module_names}
    listed = re.findall(r"^(?:python-)?([\w-]+)", (exports["verl"] / "requirements.txt").read_text(), re.MULTILINE)
    assert outside == {name.replace("-", "_") for name in listed}


def test_the_card_gives_provenance_but_no_local_path(tmp_path):
    run = make_run(tmp_path / "june", [row(1), row(2, licence=None), row(3, licence="<b>A|B</b>")])
    write_export(run, format="easyr1", out=tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    for fact in ("| rl | CC-BY-4.0 | 1 |", "| rl | not stated | 1 |", "\\<b\\>A\\|B", "| rl | seeds.jsonl | 3 |"):
        assert fact in card
    for fact in ("## Run june", "Teachers: simulated", "| solve | questions | 3 | 3 |", "python -m verl.trainer.main"):
        assert fact in card
    assert str(tmp_path) not in card
    assert "/home/ada" not in card


def test_exporting_again_replaces_the_export_and_nothing_else(run, tmp_path, monkeypatch):
    monkeypatch.setattr(write, "_FILE_BYTES", 1)
    monkeypatch.setattr(write, "_GROUP_ROWS", 2)
    write_export(run, format="swift", out=tmp_path)
    assert len(config(tmp_path, "rl")["dataset"]) == 4
    assert len(read(tmp_path, "rl")) == 7
    (tmp_path / "notes.txt").write_text("mine")

    write_export(run, format="llamafactory", out=tmp_path, where="id = 'row-000'")

    left = {str(file.relative_to(tmp_path)) for file in tmp_path.rglob("*") if file.is_file()}
    ours = {"README.md", "export.json", "sft.yaml", "dataset_info.json", "data/sft/train/part-00000.parquet"}
    assert left == ours | {"notes.txt"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "axolotl"}, "Choose from easyr1, llamafactory, swift, trl, verl"),
        ({"format": "easyr1", "only": "sft"}, "EasyR1 takes rl rows, not sft"),
        ({"where": "false"}, "no training rows to export.*8 left out"),
        ({"student": "./nowhere"}, "no model folder"),
        ({"gpus": 0}, "gpus must be at least 1"),
    ],
)
def test_a_refused_export_writes_nothing(run, tmp_path, options, cause):
    with pytest.raises(VerimillError, match=cause):
        write_export(run, out=tmp_path / "out", **{"format": "trl"} | options)
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_refused(run):
    with pytest.raises(VerimillError, match="not empty and holds no export"):
        write_export(run, format="trl", out=run)
    assert not Path(run, "README.md").exists()


def test_the_command_says_what_went_and_how_to_start(run, tmp_path):
    flags = ["--format", "verl", "--out", str(tmp_path), "--only", "rl", "--where", "id < 'row-004'", "--gpus", "2"]
    said = CliRunner().invoke(app, ["export", run, *flags], catch_exceptions=False).stdout
    assert "RL: 4 training and 0 validation rows; 4 left out: they do not match --where." in said
    assert "python -m verl.trainer.main_ppo" in said

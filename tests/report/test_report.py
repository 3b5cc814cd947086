import dataclasses
import html
import re
import shutil
from collections import Counter
from pathlib import Path

import fsspec

import verimill
from tests.report.synthetic import write_run
from tests.runs import rows, run_stages
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds
from verimill.report.render import render
from verimill.report.story import Story
from verimill.report.summary import summarise
from verimill.schemas.evidence import View
from verimill.schemas.samples import Reversal
from verimill.schemas.status import dollars
from verimill.store.marks import Mark, Marks
from verimill.store.run import Run
from verimill.store.shards import write_shard
from verimill.tasks.calibrate import rated
from verimill.tasks.rollouts import Item


def text_of(out):
    page = Path(verimill.write_report(out)).read_text().partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_its_figures_are_those_of_the_shards(out):
    traces, summary = rows(out, "traces"), summarise(Run.open(out))
    for kind in ("route", "skill", "contract"):
        tried = Counter(row[kind] for row in traces if row["reason"] != "outranked")
        accepted = Counter(row[kind] for row in rows(out, "sft"))
        found = {row["name"]: (row["tried"], row["accepted"]) for row in summary.yields[kind]}
        assert found == {name: (count, accepted[name]) for name, count in tried.items()}
    count = len(rows(out, "sft"))
    assert summary.tiers == {"measured": count} and summary.facts["3"] == count
    assert {story.sample.reason for story in summary.rejected} >= {"evidence_failed", "refuted"}
    [spent] = verimill.query(out, "select sum(prompt_tokens + 4 * completion_tokens) / 1e6 as dollars from calls")
    text = text_of(out)
    assert f"Cost per accepted sample {dollars(spent['dollars'] / count)}" in text
    assert str(out.parent) not in text


def test_the_gallery_leaves_out_what_is_marked_wrong(out):
    run = Run.open(out)
    shown = summarise(run).accepted[0].sample.id
    Marks(run.folder).add(Mark(id=shown, verdict="wrong"))
    text = text_of(out)
    assert shown not in text and "1 marked wrong" in text


def test_pass_rates_appear_once_a_student_is_calibrated(out):
    assert not summarise(Run.open(out)).pass_rates
    items = [Item(row["id"], "", row["question"], [], row["checker"]) for row in rows(out, "rl")]
    with Run.hold(out) as run:
        rates = [rated(item, passes, 8) for item, passes in zip(items, (0, 1, 4, 7, 8), strict=False)]
        run.publish(write_shard(run.folder, "pass_rates", rates, 9))
    assert "never 1 up to 25% 1 up to 50% 1 up to 75% 0 under 100% 1 always 1" in text_of(out)


def test_canary_precision_comes_with_its_caveat(tmp_path):
    seeds, tables = write_seeds(tmp_path / "seeds", 1, evolved=True)
    config = numbers_only()
    config["evolve"]["canaries"] = 1
    with Server(Teacher(tables)) as server:
        run_stages("run", seeds, tmp_path / "run", config, **server.flags)
    text = text_of(tmp_path / "run")
    assert "Canary precision 100.0% 1 of 1; 95% interval 20.7% to 100.0%" in text
    assert "easier than evolved questions" in text


def test_it_does_not_grow_with_the_run(tmp_path):
    small, large = (Path(verimill.write_report(write_run(tmp_path / str(n), n))).stat().st_size for n in (100, 3000))
    assert large < 1.05 * small < 500_000


def test_a_run_on_an_object_store_or_without_its_images(out):
    shutil.rmtree(out / "images")
    fsspec.filesystem("memory").put(str(out), str(out), recursive=True)
    with fsspec.open(verimill.write_report(f"memory://{out}"), "rt") as page:
        assert "Accepted samples" in page.read()
    assert verimill.query(f"memory://{out}", "select count(*) as n from calls")[0]["n"] > 0


def test_a_backward_question_is_shown_with_its_cover(out):
    story = Story(next(row for row in rows(out, "traces") if row["accepted"]))
    views = [View(image=story.row["image_names"][0], covers=[(100, 200, 300, 500)])]
    story.sample.reversal = Reversal(question="What is <covered>?", answer="7", views=views)
    page = render("sample.html", story=story, marks={}, link=str, image_url=str)
    assert "What is &lt;covered&gt;?" in page
    summary = dataclasses.replace(summarise(Run.open(out)), accepted=[story])
    assert "What is &lt;covered&gt;?" in render("report.html", summary=summary, image_url=str)
    assert 'class="cover" x="10.0%" y="20.0%" width="20.0%" height="30.0%"' in page

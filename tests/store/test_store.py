import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from verimill import VerimillError
from verimill.schemas.calls import Entry, Reply
from verimill.schemas.manifest import TABLES
from verimill.schemas.status import Proportion
from verimill.schemas.tables import SCHEMAS
from verimill.store.folder import Folder
from verimill.store.journal import Journal, read_totals
from verimill.store.run import Run
from verimill.store.scratch import ScratchMap
from verimill.store.shards import write_shard


def fill(folder, numbers, *, close=True):
    async def main():
        journal = Journal(folder)
        for number in numbers:
            await journal.append(
                Entry(key=str(number), role="solver1", model="m", reply=Reply(text=f"line\n{number}\u2028"))
            )
        if close:
            await journal.close()

    asyncio.run(main())


@pytest.mark.parametrize("remote", [False, True])
def test_the_journal_keeps_every_reply_across_crashes_and_merges(tmp_path, remote):
    folder, count = Folder(f"memory://{tmp_path.name}" if remote else tmp_path), 0
    for more, clean_exit in [(1, True), (30, False), (300, True), (300, False), (1, False), (30, True)]:
        fill(folder, range(count, count + more), close=clean_exit)
        count += more
        assert read_totals(folder).overall().calls == count
    journal = Journal(folder)
    assert [journal.get(str(number)).text for number in range(count)] == [f"line\n{n}\u2028" for n in range(count)]
    assert len(folder.files("journal")) < count / 2


def test_a_torn_tail_loses_only_its_own_reply(tmp_path):
    fill(Folder(tmp_path), range(3))
    (segment,) = (tmp_path / "journal").iterdir()
    segment.write_bytes(segment.read_bytes()[:-20])
    journal = Journal(Folder(tmp_path))
    assert [bool(journal.get(key)) for key in "012"] == [True, True, False]


def test_a_merge_cut_short_counts_nothing_twice(tmp_path):
    fill(Folder(tmp_path), range(3), close=False)
    small = sorted((tmp_path / "journal").iterdir())
    (tmp_path / "journal/0000000001-0000000003.jsonl").write_bytes(b"".join(path.read_bytes() for path in small))
    assert read_totals(Folder(tmp_path)).overall().calls == 3


def test_unpublished_shards_are_swept_and_other_files_are_not(tmp_path):
    with Run.hold(tmp_path, new_job="run") as run:
        run.publish(write_shard(run.folder, "rl", [{"id": "kept"}], 1))
        write_shard(run.folder, "rl", [{"id": "orphan"}], 2)
    (tmp_path / "rl/mine.parquet").write_text("the user's own")
    with Run.hold(tmp_path) as run:
        assert run.folder.files("rl") == ["rl/mine.parquet", run.manifest.of("rl")[0].path]


def test_shards_without_their_manifest_are_never_swept(tmp_path):
    with Run.hold(tmp_path, new_job="run") as run:
        run.publish(write_shard(run.folder, "rl", [{"id": "kept"}], 1))
    shutil.move(tmp_path / "manifest.json", tmp_path / "aside.json")
    with pytest.raises(VerimillError, match=r"no manifest\.json"), Run.hold(tmp_path, new_job="run"):
        pass
    assert len(list((tmp_path / "rl").iterdir())) == 1


@pytest.mark.parametrize(("manifest", "message"), [({"format_version": 99}, "Upgrade"), ({"name": "app"}, "damaged")])
def test_a_manifest_that_we_cannot_read_is_named(tmp_path, manifest, message):
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(VerimillError, match=message):
        Run.open(tmp_path)


def test_every_table_has_a_versioned_schema():
    assert {name: SCHEMAS[name].metadata[b"verimill.format_version"] for name in SCHEMAS} == dict.fromkeys(TABLES, b"1")


def test_the_interval_is_wilsons():
    interval = Proportion.of(81, 263)  # Newcombe (1998), table I
    assert (round(interval.low, 4), round(interval.high, 4)) == (0.2553, 0.3662)


def test_threads_can_share_a_scratch_map():
    def put_and_get(number):
        shared.update([(str(number), b"%d" % number)])
        return int(shared.get(str(number)))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(20):
            shared = ScratchMap()
            assert list(pool.map(put_and_get, range(200))) == list(range(200))

import time

import pytest

from verimill import VerimillError
from verimill.store import lease
from verimill.store.folder import Folder
from verimill.store.run import Run


@pytest.fixture
def out(tmp_path):
    return f"memory://{tmp_path.name}"


def test_a_live_holder_keeps_others_out_and_a_released_lease_is_free_at_once(out, monkeypatch):
    monkeypatch.setattr(lease, "TERM", 12)
    with Run.hold(out, new_job="run"), pytest.raises(VerimillError, match="Another verimill process is writing"):
        Run.hold(out).__enter__()
    monkeypatch.setattr(lease, "TERM", 1e6)
    with Run.hold(out) as run:
        assert len(run.folder.files("lease")) == 1


def test_a_silent_holder_is_succeeded_and_can_then_publish_nothing(out, monkeypatch):
    monkeypatch.setattr(lease, "TERM", 0.3)
    with Run.hold(out, new_job="run"):
        pass
    frozen = lease._Lease(Folder(out))  # nothing renews it
    stale, began = Run(Folder(out), Run.open(out).manifest, frozen.check), time.monotonic()
    with Run.hold(out):
        assert time.monotonic() - began >= 0.3
    with pytest.raises(VerimillError, match="taken over"):
        stale.publish()
    assert Run.open(out).manifest.version == stale.manifest.version


def test_of_two_who_see_it_free_only_one_gets_it(out, monkeypatch):
    lease._Lease(Folder(out)).renew(b"free")
    outwait = lease._Lease._outwait

    def overtaken(self, path):
        outwait(self, path)
        monkeypatch.undo()
        lease._Lease(Folder(out))

    monkeypatch.setattr(lease._Lease, "_outwait", overtaken)
    with pytest.raises(FileExistsError):
        lease._Lease(Folder(out))

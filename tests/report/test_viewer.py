"""The viewer over HTTP."""

import http.client
import re
import socket
from collections import Counter
from urllib.parse import quote, urlencode, urlsplit

import fsspec
import psutil
import pytest

import verimill
from tests.report.synthetic import IMAGE, write_run
from tests.runs import rows
from verimill.report import audit
from verimill.report.index import Index
from verimill.report.viewer import viewing
from verimill.schemas.errors import VerimillError
from verimill.store.marks import marked_wrong
from verimill.store.query import connect
from verimill.store.run import Run
from verimill.store.shards import write_shard


class Client:
    def __init__(self, url):
        self.host = urlsplit(url).netloc

    def send(self, path, form=None, **headers):
        connection = http.client.HTTPConnection(self.host)
        connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        connection.close()
        return response

    def total(self, query=""):
        return int(re.search(r'id="total".*<b>(\d+)</b>', self.send(f"/?{query}").text)[1])

    def form(self, path):
        text = self.send(path).text
        return re.search(r'action="(.*?)"', text)[1], {"row": re.search(r'name="row" value="(\w+)"', text)[1]}

    def mark(self, path, **fields):
        action, form = self.form(path)
        return self.send(action, form | fields, Origin=f"http://{self.host}")


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", 120, 2)


@pytest.fixture
def client(run):
    with viewing(run, port=0) as url:
        yield Client(url)


def test_it_answers_only_on_loopback_and_to_its_own_name(client):
    port = int(client.host.partition(":")[2])
    listening = [each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    assert client.send("/", Host="localhost:9000").status == 200  # as through an SSH tunnel
    for host in ("elsewhere.test", "127.0.0.1.elsewhere.test"):
        assert client.send("/", Host=host).status == 400
    policy = client.send("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_only_its_own_pages_can_mark(client, run):
    action, form = client.form("/audit")
    for headers in ({}, {"Origin": "null"}, {"Origin": "http://elsewhere.test"}, {"Origin": "http://127.0.0.1:1"}):
        assert client.send(action, form | {"verdict": "wrong"}, **headers).status == 403
    assert client.send(f"{action}?verdict=wrong").status == 405
    assert client.mark("/audit", verdict="odd").status == 400
    assert client.mark("/audit", verdict="wrong", note="x" * 2001).status == 400
    assert client.mark("/audit", verdict="wrong", row="of another question").status == 409
    assert not (run / "marks").exists()
    assert client.mark("/audit", verdict="wrong").status == 303
    assert len(marked_wrong(Run.open(run))) == client.total("mark=wrong") == 1


def test_it_serves_no_file_but_the_runs_images(client, run, tmp_path):
    (tmp_path / "private.png").write_text("private")
    linked = "ab" + "0" * 30 + ".png"
    (run / "images/ab" / linked).symlink_to(tmp_path / "private.png")
    assert client.send(f"/image/{IMAGE}").headers["Content-Type"] == "image/png"
    for name in (linked, "../manifest.json", "..%2Fmanifest.json", "..%2F..%2Fprivate.png", "%00", "c" * 32 + ".png"):
        assert client.send(f"/image/{name}").status == 404
    assert client.send("/manifest.json").status == client.send("/sample/none").status == 404


def test_filters_pages_and_odd_queries(client, run):
    traces = rows(run, "traces")
    wanted = [row for row in traces if row["accepted"] and row["route"] == "chart" and "Walnut" in row["question"]]
    assert client.total("verdict=accepted&route=chart&q=walnut") == len(wanted) > 0
    pages = [re.findall(r'href="/sample/(\w+)', client.send(f"/?page={number}").text) for number in (1, 2, 3, 4)]
    assert sorted(name for page in pages for name in page) == [row["id"] for row in traces]
    for odd in ("' or true --", "%", "_", "\x00", "\\"):
        assert client.total(f"q={quote(odd)}&page={quote(odd)}") == client.total(f"route={quote(odd)}") == 0
    assert client.total("page=99999999999") == 120


def test_it_keeps_up_with_a_run_from_its_start(tmp_path):
    with Run.hold(tmp_path, new_job="run"):
        pass
    with viewing(tmp_path, port=0) as url:
        client = Client(url)
        assert client.total() == 0
        assert client.send("/audit").status == client.send("/report").status == 200
        write_run(tmp_path, 10)
        assert client.total() == 10
        write_run(tmp_path, 6, start=10)
        assert client.total() == 16

        client.mark("/audit", verdict="right", audit="1")
        client.mark("/audit", verdict="wrong")  # as if found by browsing, which is no random sample
        assert "1 of 1; 95%" in client.send("/audit").text
        with Run.hold(tmp_path) as run:  # a backfill changes every answer
            changed = [row | {"answer": "7"} for row in rows(tmp_path, "traces")[1:]]
            run.publish(write_shard(run.folder, "traces", changed, 9), run.manifest.of("traces"))
        assert client.total() == 15
        assert "1 of 1" not in client.send("/audit").text


def test_any_start_of_the_deal_mirrors_the_run(tmp_path):
    run = Run.open(write_run(tmp_path, 1000))
    strata = {row["id"]: (row["route"], row["tier"]) for row in rows(tmp_path, "sft")}
    with connect(run, ()) as db:
        Index(run, db).refresh()
        dealt = audit.deal(db, [], 10_000)
        assert audit.deal(db, dealt[:7], 3) == dealt[7:10]
    assert sorted(dealt) == sorted(strata)
    for count in (10, 30, 100, 300):
        seen = Counter(strata[name] for name in dealt[:count])
        for stratum, size in Counter(strata.values()).items():
            assert seen[stratum] == pytest.approx(count * size / len(strata), abs=2)


def test_a_run_on_an_object_store_can_be_viewed_and_marked(run):
    fsspec.filesystem("memory").put(str(run), str(run), recursive=True)
    with viewing(f"memory://{run}", port=0) as url:
        client = Client(url)
        assert client.total() == 120 and client.send(f"/image/{IMAGE}").status == 200
        client.mark("/audit", verdict="wrong")
    assert len(marked_wrong(Run.open(f"memory://{run}"))) == 1


def test_a_taken_port_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(VerimillError, match="already in use"):
        verimill.view(run, port=taken.getsockname()[1])

"""A user's own operator files."""

import random

import pytest

from verimill.schemas.errors import VerimillError
from verimill.tasks.operators import load_catalogue

ROUTE = "summary: sheet music\noffers: [items]\nmoves: [add up note lengths]\nevidence: the notes\navoid: lyrics\n"


def load(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_catalogue(str(folder))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_file_adds_a_route(tmp_path, encoding):
    catalogue = load(tmp_path, {"routes/Music.yml": ROUTE.replace("\n", "\r\n").encode(encoding)})
    assert "music: sheet music" in catalogue.route_menu()
    assert "add up note lengths" in catalogue.prompt(catalogue.choose(["music"], 3, random.Random(0), {}))
    assert catalogue.fingerprint != load_catalogue().fingerprint
    assert "music" not in load_catalogue().routes


def test_one_file_adds_a_skill_to_each_route_that_can_bear_it(tmp_path):
    catalogue = load(tmp_path, {"skills/trend.yaml": "ask: Find the trend.\nneeds: [sequence]\ncontracts: [number]"})
    routes = {each.route for each in catalogue.permitted if each.skill == "trend"}
    assert "chart" in routes
    assert "geometry" not in routes


def test_an_override_keeps_the_fields_that_it_leaves_out(tmp_path):
    chart = load(tmp_path, {"routes/chart.yaml": "avoid: pies"}).routes["chart"]
    assert (chart.avoid, chart.moves) == ("pies", load_catalogue().routes["chart"].moves)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no operator files"),
        ({"music.yaml": ROUTE}, "music.yaml would be ignored"),
        ({"route/music.yaml": ROUTE}, "music.yaml would be ignored"),
        ({"routes/sheet music.yaml": ROUTE}, "is its id"),
        ({"routes/music.yaml": ROUTE, "routes/music.yml": ROUTE}, "also defines"),
        ({"routes/music.yaml": "summary: [oops"}, "music.yaml cannot be read as YAML"),
        ({"routes/music.yaml": b"summary: \xff"}, "music.yaml cannot be read as YAML"),
        ({"routes/music.yaml": ""}, "field: value"),
        ({"routes/music.yaml": "summary: x"}, "offers: Field required"),
        ({"routes/music.yaml": ROUTE.replace("items", "notes")}, "offers.0: Input should be 'values'"),
        ({"routes/chart.yaml": "avoids: pies"}, "avoids: Extra inputs"),
        ({"routes/chart.yaml": "weight: -1"}, "weight"),
        ({"routes/chart.yaml": "#" * 30_000}, "larger than"),
        ({"contracts/poem.yaml": "answer: a poem"}, "no answer checker"),
        ({"skills/odd.yaml": "ask: x\nneeds: [coordinates, algebra, units]\ncontracts: [number]"}, "no operator"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, files, message):
    with pytest.raises(VerimillError, match=message):
        load(tmp_path, files)


def test_a_missing_folder(tmp_path):
    with pytest.raises(VerimillError, match="does not exist"):
        load_catalogue(str(tmp_path / "absent"))

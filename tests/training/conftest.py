import pytest

from tests.export.made import awkward_rows, make_run


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tests.training.tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("awkward"), awkward_rows())

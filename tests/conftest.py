import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Tests must never reach a developer's own endpoint or Prefect server.
for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "PREFECT_API_URL", "RAY_ADDRESS"):
    os.environ.pop(name, None)
_CLEAN = dict(os.environ)

# A shell's background job starts with SIGINT ignored, and the tests of Ctrl-C would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def clean_env():
    """The environment for a command that must start Prefect and Ray by itself."""
    return dict(_CLEAN)


@pytest.fixture(scope="session")
def services():
    """One real Prefect server and Ray for all in-process flows, as starting them is most of a small run."""
    from verimill.flows.services import services

    with services():
        yield

"""Prefect flows and their Ray tasks."""

import gc
import os

# Ray and Prefect read these when they are imported. Without them both report to their makers, and Ray listens on
# the network and ships the working directory to its workers.
for _name, _value in {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # we print causes ourselves; the dashboard keeps the logs
}.items():
    os.environ.setdefault(_name, _value)


def collect_seldom() -> None:
    """At Python's threshold, a quarter of importing Prefect goes on collecting garbage."""
    gc.set_threshold(50_000, 1, 1)

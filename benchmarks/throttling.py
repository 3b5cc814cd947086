"""Time to finish the three-call workload when a simulated endpoint refuses a fifth of the requests at random.

    python -m benchmarks.throttling [--curator PYTHON] [--seeds 500] [--repeats 3]

PYTHON is that of another environment, which has bespokelabs-curator.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import Endpoint, write_seeds

_OFFLINE = {
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "0",
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}


def measure(program: list[str], options: list[str], seeds: int) -> tuple[float, float, int]:
    """Seconds for the whole command, seconds from the first request to the last reply, and requests sent."""
    with tempfile.TemporaryDirectory() as scratch, Endpoint(median=0.1, refused=0.2).serving() as endpoint:
        write_seeds(Path(scratch), seeds)
        env = os.environ | _OFFLINE | {"CURATOR_CACHE_DIR": f"{scratch}/cache"}
        started = time.monotonic()
        done = subprocess.run([*program, scratch, endpoint.url, *options], env=env, capture_output=True, text=True)
        seconds = time.monotonic() - started
    if done.returncode or len(endpoint.finished) != seeds:
        sys.exit(f"{program[-1]} finished {len(endpoint.finished)} of {seeds} seeds:\n{done.stderr[-3000:]}")
    return seconds, endpoint.last - endpoint.first, endpoint.requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--curator", metavar="PYTHON")
    parser.add_argument("--seeds", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    ours = [sys.executable, "-m", "benchmarks.workload"]
    engines = {"verimill, a stage for each call": (ours, ["3"]), "verimill, one stage": (ours, ["1"])}
    if given.curator:
        curator = [given.curator, "-P", str(Path(__file__).with_name("throttling_curator.py"))]
        engines["Curator"] = (curator, [])
    print(f"Medians of {given.repeats}; load average {os.getloadavg()[0]:.1f} at the start.\n")
    print("| Engine | Whole command, s | First request to last reply, s | Requests |\n| --- | --- | --- | --- |")
    for name, (program, options) in engines.items():
        runs = [measure(program, options, given.seeds) for _ in range(given.repeats)]
        whole, calling, requests = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {whole:.1f} | {calling:.1f} | {requests:,.0f} |", flush=True)


if __name__ == "__main__":
    main()

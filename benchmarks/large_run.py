"""How quickly help, status, the viewer and the report answer on a large run.

    python -m benchmarks.large_run [FOLDER] [--samples 250000] [--shards 1000]

The run is synthetic: no model made it. Each of its tables has `--shards` files. A FOLDER that holds one is reused.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from tests.report.synthetic import write_run

VERIMILL = [sys.executable, "-c", "from verimill.cli.main import main; main()"]
REPEATS = 3


def command(*arguments: str) -> None:
    subprocess.run([*VERIMILL, *arguments], check=True, capture_output=True)


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return str(response.read().decode())


def show(name: str, job: Callable[[], object], cpu: Callable[[], float]) -> None:
    walls, cpus = [], []
    for _ in range(REPEATS):
        started, used = time.perf_counter(), cpu()
        job()
        walls.append(time.perf_counter() - started)
        cpus.append(cpu() - used)
    print(f"{name:<34}{statistics.median(walls):6.2f} s  (best {min(walls):.2f}; CPU {statistics.median(cpus):.2f})")


def children_cpu() -> float:
    times = psutil.Process().cpu_times()
    return float(times.children_user + times.children_system)


def with_viewer(out: str, then: Callable[[str, str, psutil.Process], None] | None = None) -> None:
    with subprocess.Popen([*VERIMILL, "view", out, "--port", "0"], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            assert viewer.stdout
            url = viewer.stdout.readline().split()[1]
            first_page = fetch(url)
            if then:
                then(url, first_page, psutil.Process(viewer.pid))
        finally:
            viewer.kill()


def browse(url: str, first_page: str, viewer: psutil.Process) -> None:
    sample = random.Random(0).choice(re.findall(r'href="/(sample/\w+)', first_page))
    pages = {"filter": "?verdict=rl&route=chart&page=100", "search": "?q=walnut+cedar", "sample": sample}
    for name, path in (pages | {"audit": "audit"}).items():
        show(f"viewer: {name}", partial(fetch, url + path), lambda: sum(viewer.cpu_times()[:2]))
    print(f"viewer: memory {viewer.memory_info().rss / 1e6:,.0f} MB")


def measure(out: Path, samples: int, shards: int) -> None:
    if not (out / "manifest.json").exists():
        write_run(out, samples, shards)
    show("--help", partial(command, "--help"), children_cpu)
    show("status", partial(command, "status", str(out)), children_cpu)
    show("view, from start to first page", partial(with_viewer, str(out)), children_cpu)
    with_viewer(str(out), browse)
    show("report", partial(command, "report", str(out)), children_cpu)
    print(f"report.html: {(out / 'report.html').stat().st_size / 1e3:,.0f} kB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--samples", type=int, default=250_000)
    parser.add_argument("--shards", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure(options.folder or Path(temporary), options.samples, options.shards)

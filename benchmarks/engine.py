"""verimill's engine beside its peers', on the three-call workload and a simulated endpoint.

    python -m benchmarks.engine cpu|slots|throttling|memory [--peers FOLDER] [--seeds N ...] [--repeats N]

FOLDER holds an environment for each peer to measure, named like its requirements in benchmarks/peers.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.processes import Cost, cost_of
from benchmarks.workload import CALLS, Endpoint, write_seeds

_PEERS = {"curator": "Curator", "data-designer": "Data Designer", "distilabel": "distilabel"}


@dataclass(frozen=True)
class Engine:
    name: str
    program: list[object]
    scratch: Path

    def run(self, seeds: int, endpoint: Endpoint, *, weigh: bool = False, watch: bool = True) -> Cost:
        folder = _seeds(self.scratch, seeds)
        given = set(folder.iterdir())
        tuned = ["throttled"] if endpoint.refused else []
        with endpoint.serving():
            cost = cost_of([*self.program, folder, endpoint.url, endpoint.slots, *tuned], weigh=weigh, watch=watch)
        if len(endpoint.finished) != seeds:
            sys.exit(f"{self.name} finished {len(endpoint.finished)} of {seeds} seeds.")
        for made in set(folder.iterdir()) - given:
            shutil.rmtree(made)
        return cost


@cache
def _seeds(scratch: Path, count: int) -> Path:
    return write_seeds(scratch / str(count), count).parent


def cpu(engine: Engine, options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    """What a request adds is the difference between two sizes, which leaves start-up out."""
    before = None
    for seeds in options.seeds or (200, 1000, 3000):
        cost = engine.run(seeds, endpoint := Endpoint(median=0))
        if before:
            added = (cost.cpu_seconds - before[1]) * 1000 / CALLS / (seeds - before[0])
            yield f"CPU-ms a request, {before[0]:,} to {seeds:,} seeds", added
        else:
            yield "Seconds to the first request", endpoint.first - cost.started
        yield f"CPU-s for {seeds:,} seeds", cost.cpu_seconds
        before = seeds, cost.cpu_seconds
    yield f"Seconds for {seeds:,} seeds", cost.seconds


def slots(engine: Engine, options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    for seeds, count in zip(options.seeds or (2000, 20_000), options.slots, strict=True):
        engine.run(seeds, endpoint := Endpoint(median=0.5, slots=count), watch=False)
        yield f"% busy of {count} slots, {seeds:,} seeds", 100 * endpoint.slot_use()


def throttling(engine: Engine, options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    for seeds in options.seeds or (500,):
        cost = engine.run(seeds, endpoint := Endpoint(median=0.1, refused=0.2))
        yield f"Seconds for {seeds:,} seeds", cost.seconds
        yield "From first request to last reply", endpoint.last - endpoint.first


def memory(engine: Engine, options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    for seeds in options.seeds or (10_000, 100_000):
        cost = engine.run(seeds, Endpoint(median=0), weigh=True)
        yield f"Peak MiB, {seeds:,} seeds", cost.peak_mib
        yield f"CPU-s, {seeds:,} seeds", cost.cpu_seconds


def _engines(peers: Path | None, scratch: Path) -> Iterator[Engine]:
    yield Engine("verimill", [sys.executable, "-m", "benchmarks.workload"], scratch)
    for folder, name in _PEERS.items():
        if peers and (python := peers / folder / "bin/python").exists():
            script = Path(__file__).with_name("peers") / f"on_{folder.replace('-', '_')}.py"
            yield Engine(name, [python, "-P", script], scratch)


def main() -> None:
    measures: dict[str, Callable[..., Iterator[tuple[str, float]]]] = {
        each.__name__: each for each in (cpu, slots, throttling, memory)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--peers", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--slots", type=int, nargs="+", default=(32, 512), help="for `slots`: one for each size")
    parser.add_argument("--repeats", type=int, default=1, help="medians are given")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for number, engine in enumerate(_engines(options.peers, Path(scratch))):
            runs = [list(measures[options.measure](engine, options)) for _ in range(options.repeats)]
            if not number:
                print("| Engine |", " | ".join(name for name, _ in runs[0]), "|\n|" + " --- |" * (len(runs[0]) + 1))
            medians = (statistics.median(value for _, value in column) for column in zip(*runs, strict=True))
            print(f"| {engine.name} |", " | ".join(f"{value:,.2f}" for value in medians), "|", flush=True)


if __name__ == "__main__":
    main()

"""What each command costs, typed and called from Python, on a small input and a large one.

    python -m benchmarks.commands [JOB ...] [--sizes SIZE ...] [--ways WAY ...] [--keep FOLDER] [--like RUN]

A JOB is a row's name or its first word. Without one, the jobs that call a teacher run at the small size only, and
from the command line only. The teacher is simulated, and the run that the other jobs read is grown from one of its
runs, or from `--like RUN`, whose bytes on disk are then shown too.
"""

import argparse
import itertools
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import verimill
from benchmarks.clients import REWARDS
from benchmarks.inputs import SIZES, Inputs, Wordy
from benchmarks.processes import cost_of
from tests.simulated.server import Server

Ways = dict[str, Sequence[object]]  # a command line for each

_VERIMILL = [sys.executable, "-c", "from verimill.cli.main import main; main()"]
_CLIENT = [sys.executable, "-m", "benchmarks.clients"]
_TAUGHT = ("run", "verify", "reverse", "backfill")
_SAMPLED = 0.6  # seconds; a shorter command is over before its memory has been sampled
_FOLDERS = ("images", "ocr", "journal", "traces", "sft", "rl")


def both(typed: Sequence[object], function: str, *arguments: object, **named: object) -> Ways:
    """`named` become flags after `typed`, and keywords after `arguments`."""
    flags = [part for name, value in named.items() for part in (f"--{name.replace('_', '-')}", value)]
    plain = {name: str(value) if isinstance(value, Path) else value for name, value in named.items()}
    call = f"import verimill; verimill.{function}(*{list(map(str, arguments))}, **{plain})"
    return {"cli": [*_VERIMILL, *typed, *flags], "python": [sys.executable, "-c", call]}


def on_run(command: str, function: str, *arguments: object) -> Callable[[Inputs], Ways]:
    return lambda given: both([command, given.run(), *arguments], function, given.run(), *arguments)


def seeds(source: Path) -> Ways:
    call = f"from verimill.seeds.read import read_seeds\nfor row in read_seeds({str(source)!r}): assert not row.problem"
    return {"cli": [*_VERIMILL, "seeds", source], "python": [sys.executable, "-c", call]}


def export(trainer: str, given: Inputs) -> Ways:
    return both(["export", given.run()], "write_export", given.run(), format=trainer, out=given.fresh("export"))


def view(given: Inputs) -> Ways:
    call = f"import verimill; verimill.view({str(given.run())!r}, port=0, ready=lambda url: print(url, flush=True))"
    ways: Ways = {"cli": [*_VERIMILL, "view", given.run(), "--port", 0], "python": [sys.executable, "-c", call]}
    return {way: [*_CLIENT, "browse", *command] for way, command in ways.items()}


def explain(given: Inputs) -> Ways:
    [row] = verimill.query(given.run(), "select median(id) as id from traces")
    return on_run("explain", "explain", row["id"])(given)


def dry_run(given: Inputs) -> Ways:
    return both(
        ["backfill", given.run(), "--dry-run"],
        "estimate_backfill",
        given.run(),
        model="other",
        base_url=given.server.url,
    )


def import_results(given: Inputs) -> Ways:
    out, results = given.awaiting()
    return both(["import", out, results], "import_results", out, results)


def reward(trainer: str, given: Inputs) -> Ways:
    command = [*_CLIENT, "score", given.export(trainer), trainer, given.rollouts()]
    return {"python": [*command, 1], "threads": [*command, 8]}


def job(name: str, given: Inputs) -> Ways:
    source, out = given.tables(evolved=name != "run"), given.fresh("out")
    return both([name, source, "--out", out], name, source, out, config=given.config(), **given.server.flags)


def backfill(given: Inputs) -> Ways:
    out = shutil.copytree(given.taught(), given.fresh("out"))
    return both(["backfill", out], "backfill", out, model="other", base_url=given.server.url)


JOBS: dict[str, Callable[[Inputs], Ways]] = {
    "seeds jsonl": lambda given: seeds(given.seed_file()),
    "seeds parquet": lambda given: seeds(given.run() / "sft"),
    "status": on_run("status", "status"),
    **{f"export {name}": partial(export, name) for name in ("verl", "easyr1", "trl", "llamafactory", "swift")},
    "report": on_run("report", "write_report"),
    "view": view,
    "query traces": on_run("query", "query", "select route, reason, count(*) from traces group by all"),
    "query calls": on_run("query", "query", "select role, sum(completion_tokens) from calls group by all"),
    "explain": explain,
    "dry-run": dry_run,
    "restore": lambda given: both(["backfill", given.run(), "--restore"], "restore", given.run()),
    "import": import_results,
    "doctor": lambda given: both(["doctor"], "doctor"),
    **{f"reward {name}": partial(reward, name) for name in REWARDS},
    **{name: partial(job, name) for name in ("run", "verify", "reverse")},
    "backfill": backfill,
}


def show_disk(run: Path) -> None:
    accepted = verimill.status(run).accepted
    sizes = {name: sum(file.stat().st_size for file in (run / name).rglob("*") if file.is_file()) for name in _FOLDERS}
    print(
        f"Bytes for each of {accepted:,} accepted samples:",
        *(f"{n} {size // max(1, accepted):,}" for n, size in sizes.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "large"])
    parser.add_argument("--ways", nargs="+", choices=["cli", "python", "threads"], default=["cli", "python", "threads"])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the inputs here, and reuse them")
    parser.add_argument("--like", type=Path, metavar="RUN")
    options = parser.parse_args()
    if unknown := set(options.jobs) - {*JOBS, *(name.split()[0] for name in JOBS)}:
        parser.error(f"there is no job {min(unknown)!r}")
    chosen = [name for name in JOBS if not options.jobs or {name, name.split()[0]} & set(options.jobs)]
    if options.like:
        show_disk(options.like)
    print(f"{'Job':<20}{'Size':<9}{'Way':<9}{'Wall s':>8}{'CPU s':>8}{'MiB':>7}")
    with tempfile.TemporaryDirectory() as temporary, Server(Wordy(misread=0.1, refuter_slip=0.1)) as server:
        folder = (options.keep or Path(temporary)).resolve()
        for name, size, way in itertools.product(chosen, options.sizes, options.ways):
            brief = not options.jobs and name in _TAUGHT
            if way == ("cli" if name.startswith("reward") else "threads") or (
                brief and (size, way) != ("small", "cli")
            ):
                continue
            cost = cost_of(JOBS[name](Inputs(folder, SIZES[size], server, options.like))[way])
            memory = f"{cost.peak_mib:.0f}" if cost.seconds >= _SAMPLED else "-"
            print(f"{name:<20}{size:<9}{way:<9}{cost.seconds:8.2f}{cost.cpu_seconds:8.2f}{memory:>7}", flush=True)


if __name__ == "__main__":
    main()

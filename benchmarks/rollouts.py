"""What `calibrate` and `eval` cost this machine: `python -m benchmarks.rollouts`

The student is simulated, on loopback, and answers at once. Its server's work is not counted; Prefect's is.
"""

import argparse
import io
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.processes import cost_of
from tests.export.made import make_run, row
from tests.simulated.server import Server
from verimill.seeds.images import normalise

ROLLOUTS = 2
ROWS_AN_IMAGE = 4
CLI = [sys.executable, "-c", "from verimill.cli.main import main; main()"]


def speckled(number):
    """30 kB, as a chart has."""
    png = io.BytesIO()
    Image.frombytes("RGB", (100, 100), random.Random(number).randbytes(30_000)).save(png, "PNG")
    image = normalise(png.getvalue())
    return {"bytes": image.data, "path": image.name}


def made(out, rows):
    images = [speckled(number) for number in range(rows // ROWS_AN_IMAGE + 1)]
    return make_run(out, [row(n, images=[images[n // ROWS_AN_IMAGE]], split="validation") for n in range(rows)])


def commands(run, out, url):
    flags, named = ["--model", "simulated", "--base-url", url], f"{run!r}, 'simulated', base_url={url!r}"
    python = [sys.executable, "-c"]
    return {
        ("calibrate", "CLI"): [*CLI, "calibrate", run, *flags, "--rollouts", ROLLOUTS],
        ("calibrate", "Python"): [*python, f"import verimill; verimill.calibrate({named}, rollouts={ROLLOUTS})"],
        ("eval", "CLI"): [*CLI, "eval", run, *flags, "--out", out],
        ("eval", "Python"): [*python, f"import verimill; verimill.evaluate({named}, out={out!r})"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20, 5000])

    def student(asked):
        server.asked.clear()
        if asked.shape == "Ready":
            return {"ready": True}
        number = int(re.search(r"\d+", asked.text)[0])
        return "I read the values and add them up. " * 12 + f"\\boxed{{{number + asked.body['seed'] % 2}}}"

    print("| Rows | Command | Through | CPU-s | Peak MiB | Wall s |\n| --- | --- | --- | --- | --- | --- |")
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as scratch, Server(student) as server:
            run, out = made(Path(scratch, "run"), rows), f"{scratch}/eval"
            for (name, way), command in commands(run, out, server.url).items():
                cost = cost_of(command)
                figures = f"{cost.cpu_seconds:.1f} | {cost.peak_mib:,.0f} | {cost.seconds:.1f}"
                print(f"| {rows:,} | `{name}` | {way} | {figures} |", flush=True)
                shutil.rmtree(out if name == "eval" else f"{run}/rollouts")


if __name__ == "__main__":
    main()

"""The inputs of `benchmarks.commands`. Each is made when it is first needed, and kept."""

import json
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import verimill
from benchmarks.large_run import PROSE, grow, write_results
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import NAMES, evolved_question, write_seeds
from verimill.answers import make_spec

_GROUP = 16  # rollouts a question


@dataclass(frozen=True)
class Size:
    samples: int  # in the run that is read; also the seed rows, batch results and rollouts
    seeds: int  # that a job is given


SIZES = {"small": Size(30, 10), "large": Size(20_000, 200), "tenfold": Size(200_000, 2000)}


class Wordy(Teacher):
    def Solved(self, asked: Any) -> Any:
        reply = super().Solved(asked)
        return reply | {"reasoning": f"{reply['reasoning']} {PROSE}"}

    def Backward(self, asked: Any) -> Any:
        return {"reasoning": PROSE, "answer": "0", "only_answer": False}  # it cannot read a covered table


@dataclass(frozen=True)
class Inputs:
    folder: Path
    size: Size
    server: Server
    like: Path | None  # a run to grow, in place of the simulated teacher's

    def _kept(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / name
        if not (made := self.folder / f"{name}.made").exists():
            shutil.rmtree(path, ignore_errors=True)
            self.folder.mkdir(parents=True, exist_ok=True)
            make(path)
            made.touch()
        return path

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def tables(self, *, evolved: bool = False) -> Path:
        """Seeds that the simulated teacher can answer."""
        name = f"tables-{self.size.seeds}{'-evolved' * evolved}"
        seeds, tables = write_seeds(self.folder / name, self.size.seeds, evolved=evolved)
        self.server.teacher.tables.update(tables)
        return Path(seeds)

    def config(self) -> Path:
        return self._kept("config.yaml", lambda path: path.write_text(json.dumps(numbers_only())))

    def taught(self) -> Path:
        seeds = self.tables()
        return self._kept(
            f"taught-{self.size.seeds}", lambda out: verimill.run(seeds, out, config=self.config(), **self.server.flags)
        )

    def run(self) -> Path:
        def make(out: Path) -> None:
            grow(self.like or Inputs(self.folder, SIZES["small"], self.server, None).taught(), out, self.size.samples)

        return self._kept(f"run-{self.size.samples}", make)

    def seed_file(self) -> Path:
        def make(path: Path) -> None:
            rng, images = random.Random(0), [image.relative_to(self.folder) for image in self.run().glob("images/*/*")]
            with path.open("w") as lines:
                for number in range(self.size.samples):
                    row = {"id": number, "question": evolved_question(*rng.sample(NAMES, 3)), "answer": number % 4}
                    row |= {"choices": rng.sample(NAMES, 4), "image": str(images[number % len(images)])}
                    print(json.dumps(row), file=lines)

        return self._kept(f"seeds-{self.size.samples}.jsonl", make)

    def awaiting(self) -> tuple[Path, Path]:
        """A copy of the run's journal that waits for batch results, and those results."""
        out, results = self.fresh("awaiting"), self.folder / "results.jsonl"
        shutil.copytree(self.run() / "journal", out / "journal")
        for name in ("manifest.json", "usage.json"):
            shutil.copy(self.run() / name, out)
        write_results(out, results, self.size.samples)
        return out, results

    def export(self, trainer: str) -> Path:
        run = Inputs(self.folder, SIZES["small"], self.server, self.like).run()
        verimill.write_export(run, format=trainer, only="rl", out=self.fresh("export"))
        return self.folder / "export"

    def rollouts(self) -> Path:
        def make(path: Path) -> None:
            rng = random.Random(0)
            with path.open("w") as lines:
                for _ in range(-(-self.size.samples // _GROUP)):
                    answer, choices, right, wrong = _question(rng)
                    checker = make_spec(answer, choices=choices).to_json()
                    for passes in rng.choices([True, False], k=_GROUP):
                        final = rng.choice(right if passes else wrong)
                        said = f"{_working(rng)}\n\nSo the answer is $\\boxed{{{final}}}$."
                        print(json.dumps([said, checker, passes]), file=lines)

        return self._kept(f"rollouts-{self.size.samples}.jsonl", make)


def _question(rng: random.Random) -> tuple[str, list[str] | None, list[str], list[str]]:
    """An answer, its options, right ways to give it and wrong ones."""
    n, (name, *others), misses = rng.randrange(11, 5000), rng.sample(NAMES, 4), rng.sample(range(1, 400), 6)
    forms = [
        ("{}", "{}.0"),
        ("{}.25", "{}.250"),
        ("{}.5%", "{}.5\\%"),
        ("{} cm", "{} \\text{{ cm}}"),
        ("{}/7", "\\frac{{{}}}{{7}}"),
        ("{}\\sqrt{{2}}", "\\sqrt{{2}} \\cdot {}"),
        ("x^2 + {}x", "x(x + {})"),
        ("({}, 3)", "\\left({}, 3\\right)"),
    ]
    kind = rng.choices(["number", "option", "name"], [7, 2, 1])[0]
    if kind == "option":
        return "A", [name, *others], ["A", f"\\text{{(A) {name}}}"], ["B", "C", f"\\text{{{others[2]}}}"]
    if kind == "name":
        return name, None, [name, f"\\text{{{name}}}"], others
    ways = rng.choices(forms, [6, 3, 2, 2, 1, 1, 1, 1])[0]
    return ways[0].format(n), None, [way.format(n) for way in ways], [rng.choice(ways).format(n + m) for m in misses]


def _working(rng: random.Random) -> str:
    steps = (
        f"**Step {step}.** The chart shows {a} for {rng.choice(NAMES)}, so the total is ${a} + {b} = {a + b}$."
        for step in range(1, rng.choice([5, 15, 30, 80]))
        for a, b in [rng.sample(range(900), 2)]
    )
    return "\n".join(steps)

"""How close `verimill plan` comes to the full run, with the simulated teacher.

    python -m benchmarks.pilot [--seeds 200]

The teacher errs at random, and its token counts are log-normal by image and by call. After one real pilot and run, the
estimate is repeated on that run's recorded calls, with the seeds in other orders.
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

import verimill
from tests.report.talkative import talkative
from tests.simulated.server import Server
from tests.simulated.teacher import Teacher, numbers_only
from tests.simulated.world import write_seeds
from verimill.report.estimates import spread, total

ORDERS = 2000


def measure(folder: Path, count: int) -> None:
    seeds, tables = write_seeds(folder / "seeds", count)
    out, teacher = folder / "run", Teacher(tables, misread=0.15, shared_misread=0.1, slip=0.1, refuter_slip=0.15)
    with Server(talkative(teacher)) as server:
        plan = verimill.plan(seeds, out, config=numbers_only(), **server.flags)
        result = verimill.run(seeds, out, config=numbers_only(), **server.flags)
    repeated = verimill.query(out, "select count(*) - count(distinct key) as n from calls")[0]["n"]
    print(f"A pilot of {plan.pilot_seeds} of {count} seeds. Calls that the run made again: {repeated}")
    for name in ("accepted", "calls", "tokens"):
        guess, truth = getattr(plan, name), getattr(result, name)
        print(
            f"{name:<9}{guess.expected:12,.0f} ({guess.low:,.0f} to {guess.high:,.0f}); "
            f"the run: {truth:,}; off by {guess.expected / truth - 1:+.1%}"
        )

    by_image = "select sum(prompt_tokens + completion_tokens) as n from calls where group_id != '' group by group_id"
    tokens, rng = sorted(row["n"] for row in verimill.query(out, by_image)), random.Random(0)
    print(f"Tokens an image: {tokens[0]:,} to {tokens[-1]:,}")
    errors, covered = [], 0
    for _ in range(ORDERS):
        rng.shuffle(tokens)
        guess = total([tokens[at] for at in spread(plan.pilot_seeds, count)], [1] * plan.pilot_seeds, count)
        errors.append(abs(guess.expected / sum(tokens) - 1))
        covered += guess.low <= sum(tokens) <= guess.high
    print(
        f"In {ORDERS:,} other orders: median error {statistics.median(errors):.1%}, within 25% in "
        f"{sum(error <= 0.25 for error in errors) / ORDERS:.1%}, inside the range in {covered / ORDERS:.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary), parser.parse_args().seeds)

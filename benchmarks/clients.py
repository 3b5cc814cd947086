"""What `benchmarks.commands` runs in place of a browser and of a trainer. It imports nothing of verimill's.

python -m benchmarks.clients browse COMMAND...
python -m benchmarks.clients score EXPORT FORMAT ROLLOUTS THREADS
"""

import json
import re
import runpy
import subprocess
import sys
import time
import types
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# One rollout in each trainer's signature.
REWARDS: dict[str, Callable[[dict[str, Any], str, str], float]] = {
    "verl": lambda file, said, checker: file["compute_score"]("verimill", said, checker)["score"],
    "easyr1": lambda file, said, checker: file["compute_score"]([{"response": said, "ground_truth": checker}])[0][
        "overall"
    ],
    "trl": lambda file, said, checker: file["verimill_reward"]([[{"content": said}]], [checker])[0],
    "swift": lambda file, said, checker: file["VerimillReward"]()([said], [checker])[0],
}


def browse(command: list[str]) -> None:
    """Starts the viewer, and loads its list, a filter, a search, a sample and the audit."""
    import urllib.request

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            assert viewer.stdout
            url = next(word for word in viewer.stdout.readline().split() if word.startswith("http"))
            sample = re.findall(r'href="/(sample/\w+)', opener.open(url).read().decode())[-1]
            for path in ("?verdict=rl&page=10", "?q=walnut+cedar", sample, "audit"):
                opener.open(url + path).read()
            time.sleep(0.25)  # so that its memory is sampled
        finally:
            viewer.kill()


def score(export: str, trainer: str, rollouts: str, threads: str) -> None:
    """Fails unless just the right rollouts are rewarded."""
    registry = types.SimpleNamespace(ORM=object, orms={})  # all that the reward takes from ms-swift
    sys.modules |= dict.fromkeys(("swift", "swift.rewards"), registry)  # type: ignore[arg-type]
    file = runpy.run_path(f"{export}/reward.py")

    def agrees(line: str) -> bool:
        said, checker, right = json.loads(line)
        return bool((REWARDS[trainer](file, said, checker) == 1) == right)

    with Path(rollouts).open() as lines, ThreadPoolExecutor(int(threads)) as pool:
        while step := lines.readlines(1 << 22):
            if wrong := list(pool.map(agrees, step) if int(threads) > 1 else map(agrees, step)).count(False):
                sys.exit(f"{wrong} rollouts got the wrong reward.")


if __name__ == "__main__":
    browse(sys.argv[2:]) if sys.argv[1] == "browse" else score(*sys.argv[2:])

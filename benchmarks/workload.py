"""The workload on which engines are compared: each seed has its own 40 KB PNG, and makes three dependent calls with it.

    python -m benchmarks.workload FOLDER URL STAGES     takes FOLDER/seeds.jsonl through verimill's engine

The endpoint is simulated, on loopback. Verimill's side is its whole engine (ingest, Prefect, Ray, gateway, journal and
shards), with these calls in place of the verifier's: as 3 stages, each of which waits for a batch's slowest call, or 1.
"""

import asyncio
import contextlib
import json
import math
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

CALLS = 3
SLOTS = 64
MODEL = "simulated"


def write_seeds(folder: Path, count: int) -> Path:
    from PIL import Image

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "seeds.jsonl").open("w") as lines:
        for number in range(count):
            Image.frombytes("RGB", (116, 115), random.Random(number).randbytes(116 * 115 * 3)).save(
                folder / f"{number}.png"
            )
            print(json.dumps({"id": str(number), "image": f"{number}.png", "question": f"Seed {number}."}), file=lines)
    return folder / "seeds.jsonl"


@dataclass
class Endpoint:
    """Has SLOTS slots and log-normal latency, and refuses a share of the requests at random."""

    median: float  # seconds
    refused: float = 0.0
    url: str = ""
    requests: int = 0
    first: float = math.inf  # when the first request with an image came, and the last was answered
    last: float = 0.0
    finished: set[str] = field(default_factory=set)  # the replies that ended a seed's chain

    @contextlib.contextmanager
    def serving(self) -> Iterator["Endpoint"]:
        import orjson
        from aiohttp import web

        from tests.simulated.server import Server, completion, failure

        rng, slots = random.Random(0), asyncio.Semaphore(SLOTS)

        async def complete(request: web.Request) -> web.Response:
            messages = orjson.loads(await request.read())["messages"]
            parts = messages[-1]["content"] if messages else ""
            if isinstance(parts, str):  # a client's check that the endpoint is there
                return web.json_response(completion({"ready": True}))
            self.requests, self.first = self.requests + 1, min(self.first, time.monotonic())
            if rng.random() < self.refused:
                return failure(429, "Rate limit reached.", {"Retry-After": "1"}, code="rate_limit_exceeded")
            async with slots:
                await asyncio.sleep(self.median * rng.lognormvariate(0, 1))
            reply = next(part["text"] for part in parts if part["type"] == "text") + " Next."
            if reply.count("Next.") == CALLS:
                self.finished.add(reply)
            self.last = time.monotonic()
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            return web.json_response(completion(reply) | {"usage": usage})

        class Plain(Server):
            def routes(self) -> list[Any]:
                return [web.post("/v1/chat/completions", complete)]

        with Plain(None) as server:
            self.url = server.url
            yield self


async def _call(times: int, ctx: Any, group: Any) -> None:
    from verimill.schemas.calls import Prose
    from verimill.tasks.context import views_of

    for work in group.works * times:
        work.detail = (await ctx.ask("solver1", work.detail or work.seed.question, Prose, views_of(work.seed))).text


def run_verimill(folder: Path, url: str, stages: int) -> None:
    import verimill
    from verimill.tasks.jobs import JOBS

    JOBS["verify"] = {f"stage {number + 1}": partial(_call, CALLS // stages) for number in range(stages)}
    result = verimill.verify(folder / "seeds.jsonl", folder / "out", model=MODEL, base_url=url, concurrency=SLOTS)
    if result.seeds.pending:
        sys.exit(f"Seeds are pending: {result.waiting}")


if __name__ == "__main__":
    run_verimill(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

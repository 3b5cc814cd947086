"""The workload on which engines are compared: each seed has its own 40 KB PNG, and makes three dependent calls with it.

    python -m benchmarks.workload FOLDER URL SLOTS      takes FOLDER/seeds.jsonl through verimill's engine

The endpoint is simulated, on loopback. Verimill's side is its whole engine (ingest, Prefect, Ray, gateway, journal and
shards), with these calls in place of the verifier's, as three stages.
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
from pathlib import Path
from typing import Any

CALLS = 3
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
    """Has log-normal latency, and refuses a share of the requests at random."""

    median: float  # seconds
    slots: int = 64
    refused: float = 0.0
    url: str = ""
    requests: int = 0
    first: float = math.inf  # when the first request with an image came
    served: list[tuple[float, float]] = field(default_factory=list)  # when each request took a slot, and left it
    finished: set[str] = field(default_factory=set)  # the replies that ended a seed's chain

    @property
    def last(self) -> float:
        return self.served[-1][1]

    def slot_use(self) -> float:
        """From the first request until nine tenths of them are answered."""
        until = self.served[len(self.served) * 9 // 10][1]
        busy = sum(min(end, until) - start for start, end in self.served if start < until)
        return busy / self.slots / (until - self.first)

    @contextlib.contextmanager
    def serving(self) -> Iterator["Endpoint"]:
        import orjson
        from aiohttp import web

        from tests.simulated.server import Server, completion, failure

        rng, slots = random.Random(0), asyncio.Semaphore(self.slots)

        async def complete(request: web.Request) -> web.Response:
            messages = orjson.loads(await request.read())["messages"]
            parts = messages[-1]["content"] if messages else ""
            if isinstance(parts, str):  # a client's check that the endpoint is there
                return web.json_response(completion({"ready": True}))
            self.requests, self.first = self.requests + 1, min(self.first, time.monotonic())
            if rng.random() < self.refused:
                return failure(429, "Rate limit reached.", {"Retry-After": "1"}, code="rate_limit_exceeded")
            async with slots:
                started = time.monotonic()
                await asyncio.sleep(self.median * rng.lognormvariate(0, 1))
                self.served.append((started, time.monotonic()))
            reply = next(part["text"] for part in parts if part["type"] == "text") + " Next."
            if reply.count("Next.") == CALLS:
                self.finished.add(reply)
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            return web.json_response(completion(reply) | {"usage": usage})

        class Plain(Server):
            def routes(self) -> list[Any]:
                return [web.post("/v1/chat/completions", complete)]

        with Plain(None) as server:
            self.url = server.url
            yield self


async def _call(ctx: Any, group: Any) -> None:
    from verimill.schemas.calls import Prose
    from verimill.tasks.context import views_of

    for work in group.works:
        work.detail = (await ctx.ask("solver1", work.detail or work.seed.question, Prose, views_of(work.seed))).text


def run_verimill(folder: Path, url: str, slots: int) -> None:
    import verimill
    from verimill.tasks.jobs import JOBS

    JOBS["verify"] = {f"stage {number + 1}": _call for number in range(CALLS)}
    result = verimill.verify(folder / "seeds.jsonl", folder / "out", model=MODEL, base_url=url, concurrency=slots)
    if result.seeds.pending:
        sys.exit(f"Seeds are pending: {result.waiting}")


if __name__ == "__main__":
    run_verimill(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

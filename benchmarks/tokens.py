"""What an accepted sample costs in tokens, and how much of that a server's prefix cache serves.

    python -m benchmarks.tokens SEEDS RUN --model NAME [--tokenizer HUB_ID]

RUN is a finished `verimill run SEEDS --batch` with default settings. Its stages are replayed from its journal, and the
requests and replies are counted. The first call writes a plain solve of each accepted question to RUN/batch/requests:
have those answered, `verimill import` them, and call again.
"""

import argparse
import asyncio
import io
import itertools
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from PIL import Image
from tokenizers import Tokenizer

from benchmarks import prefix_cache
from benchmarks.prefix_cache import Part, Sent
from verimill.config import load_settings
from verimill.evidence.views import render
from verimill.schemas.calls import Layout, Prose, Request
from verimill.schemas.evidence import View
from verimill.schemas.settings import Endpoint
from verimill.store.folder import Folder
from verimill.store.journal import Journal
from verimill.store.run import Run
from verimill.tasks.batches import pending_groups
from verimill.tasks.context import Context, together, views_of
from verimill.tasks.ingest import ingest
from verimill.tasks.jobs import JOBS, run_stage
from verimill.tasks.questions import full_text
from verimill.teacher.base import Call
from verimill.teacher.batch import clear_requests
from verimill.teacher.gateway import Gateway
from verimill.teacher.keys import REASKS, Keys
from verimill.teacher.wire import chat_body

PLAIN = "plain"
_PATCH = 28  # pixels along the side of an image token of Qwen2.5-VL
_LARGE = 1500  # tokens
# Tokens that fit on one 80 GB GPU: vLLM takes 90% of it, less the weights and about 5 GB for activations.
_CAPACITIES = {
    "Qwen2.5-VL-7B": int((72e9 - 16.6e9 - 5e9) / (28 * 4 * 128 * 2 * 2)),  # layers, heads, width, K and V, bytes
    "Qwen2.5-VL-32B in 8 bits": int((72e9 - 35e9 - 5e9) / (64 * 8 * 128 * 2 * 2)),
}
_SMALLEST = min(_CAPACITIES.values())

Arrangement = Callable[[Layout], Layout | None]


@dataclass(frozen=True)
class Exchange:
    stage: str
    request: Request
    reply: str

    @property
    def role(self) -> str:
        return PLAIN if self.stage == PLAIN else self.request.role.rstrip("123")


class Recorder:
    """A teacher that answers from a run's journal, and notes each distinct call that was paid for."""

    def __init__(self, folder: Folder, endpoints: dict[str, Endpoint]) -> None:
        self.gateway, self.stage, self.exchanges = Gateway(folder, endpoints, batch=True), "", dict[str, Exchange]()
        self._journal, self._keys = Journal(folder), Keys(endpoints)

    async def ask(self, request):
        for key in (self._keys.of(request, reask) for reask in range(REASKS + 1)):
            if reply := self._journal.get(key):
                self.exchanges[key] = Exchange(self.stage, request, reply.text)
        await asyncio.sleep(0)  # calls that go out together are noted before any that follow them
        return await self.gateway.ask(request)


async def solve_plainly(ctx: Context, group) -> None:
    asks = [
        ctx.ask("solver1", f"{full_text(each.question)}\nReason step by step, then give the answer.", Prose, views)
        for work in group.works
        for views in [views_of(work.seed)]
        for each in work.samples
        if each.accepted
    ]
    await together(asks)


def replay(seeds: str, folder: Folder, model: str) -> list[Exchange]:
    settings = load_settings(None, model=model, batch=True)
    with tempfile.TemporaryDirectory() as scratch, Run.hold(scratch, new_job="run") as run:
        run.pin("run", settings.pinned())
        ingest(run, seeds, settings)
        groups = list(pending_groups(run))

    async def advance() -> list[Exchange]:
        recorder = Recorder(folder, settings.endpoints())
        for recorder.stage, stage in (JOBS["run"] | {PLAIN: solve_plainly}).items():
            await run_stage(Context.of(settings, recorder, folder), stage, groups)
        await recorder.gateway.close()
        return list(recorder.exchanges.values())

    clear_requests(folder)
    exchanges = asyncio.run(advance())
    if waiting := sum(bool(group.pending) for group in groups):
        raise SystemExit(f"{waiting} images wait for replies to the requests in {folder.uri}/batch/requests.")
    return exchanges


class Ruler:
    """Turns a request into what a Qwen-VL server would feed its model."""

    def __init__(self, tokenizer: str, folder: Folder) -> None:
        self._tokenizer, self._folder = Tokenizer.from_pretrained(tokenizer), folder
        self._encode, self._image = cache(self._encode), cache(self._image)

    def sent(self, exchange: Exchange, arrange: Arrangement = lambda layout: layout, *, large: bool = False) -> Sent:
        request = replace(exchange.request, layout=exchange.request.layout and arrange(exchange.request.layout))
        *system, user = chat_body(Call("0", request, Endpoint(model="any"), []), {})["messages"]
        start = "".join(f"<|im_start|>system\n{each['content']}<|im_end|>\n" for each in system)
        parts = [
            Part("fixed", self._encode(f"{start}<|im_start|>user\n")),
            *(Part("image", self._image(view.model_dump_json(), large)) for view in request.views),
            Part("own", self._encode(f"{user['content']}<|im_end|>\n<|im_start|>assistant\n")),
        ]
        return Sent(exchange.stage, exchange.role, request.group, parts, len(self._encode(exchange.reply)) + 1)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _image(self, view_json: str, large: bool) -> list[int]:
        view = View.model_validate_json(view_json)
        stored = self._folder.read_image(view.image)
        if large:
            image, enlarged = Image.open(io.BytesIO(stored)), io.BytesIO()
            scale = _PATCH * math.sqrt(_LARGE / math.prod(image.size))
            image.resize([round(side * scale) for side in image.size], Image.Resampling.NEAREST).save(enlarged, "BMP")
            stored = enlarged.getvalue()
        size = Image.open(io.BytesIO(render(view, stored))).size
        return [hash(view_json)] * (math.prod(max(1, round(side / _PATCH)) for side in size) + 2)  # with its two marks


def report_costs(calls: list[Sent], plain: list[Sent], cached: dict[str, float]) -> None:
    """`cached` is the share of each role's prompt tokens that the cache serves."""
    rows = defaultdict(lambda: [0.0] * 6)
    for call in (*calls, *plain):
        image = sum(len(part.tokens) for part in call.parts if part.kind == "image")
        served = call.prompt * cached.get(call.role, 0)
        counts = (1, call.prompt - image, image, served, call.reply, call.prompt + call.reply)
        for row in (call.role,) if call.role == PLAIN else (call.role, "all"):
            rows[row] = [total + count / len(plain) for total, count in zip(rows[row], counts, strict=True)]
    print("| For each accepted sample | Calls | Prompt text | Image | Of those two, cached | Reply | Tokens |")
    print("| --- |" + " ---: |" * 6)
    for row in sorted(rows, key=lambda name: (name == PLAIN, name == "all")):
        print(f"| {row} | {rows[row][0]:.2f} |", *(f"{count:,.0f} |" for count in rows[row][1:]))
    print(f"\n{len(plain)} accepted samples, each at {rows['all'][-1] / rows[PLAIN][-1]:.2f} times a plain solve.\n")


def report_layouts(exchanges: list[Exchange], ruler: Ruler, accepted: int) -> None:
    layouts = {each.role + each.request.shape.__name__: each.request.layout for each in exchanges}
    handbook = "\n\n".join(layout.fixed for layout in layouts.values() if layout)
    arrangements: dict[str, Arrangement] = {
        "Instructions, image, question (ours)": lambda layout: layout,
        "Image, question, instructions": lambda layout: None,
        "Image, instructions, question": lambda layout: Layout("", f"{layout.fixed}\n\n{layout.own}"),
        "Every role's instructions, image, question": lambda layout: Layout(handbook, layout.own),
    }
    print("| Share served; uncached prompt tokens for each accepted sample | Images | Prompt tokens |", end=" ")
    print(*(f"{model}: {tokens:,} tokens |" for model, tokens in _CAPACITIES.items()))
    print("| --- | --- | ---: |" + " ---: |" * len(_CAPACITIES))
    for large, (name, arrange) in itertools.product((False, True), arrangements.items()):
        calls = [ruler.sent(each, arrange, large=large) for each in exchanges]
        prompt = sum(call.prompt for call in calls) / accepted
        shares = (prefix_cache.served(calls, tokens)["all"] for tokens in _CAPACITIES.values())
        cells = (f"{share:.0%}; {prompt * (1 - share):,.0f} |" for share in shares)
        print(f"| {name} | {f'at {_LARGE:,} tokens' if large else 'as they are'} | {prompt:,.0f} |", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds")
    parser.add_argument("run")
    parser.add_argument("--model", required=True, help="as it was named for the run")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="one that knows ChatML")
    args = parser.parse_args()
    folder = Folder(args.run)
    exchanges, ruler = replay(args.seeds, folder, args.model), Ruler(args.tokenizer, folder)
    plain = [ruler.sent(each) for each in exchanges if each.role == PLAIN]
    exchanges = [each for each in exchanges if each.role != PLAIN]
    calls = list(map(ruler.sent, exchanges))
    report_costs(calls, plain, prefix_cache.served(calls, _SMALLEST))
    report_layouts(exchanges, ruler, len(plain))


if __name__ == "__main__":
    main()

"""A model of one vLLM server under a run: the order in which calls reach it, and what its prefix cache serves."""

import heapq
import itertools
import random
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

_BLOCK = 16  # tokens; only whole blocks are cached
_SLOTS = 64
_BATCH = 4 * _SLOTS  # images, as the driver sizes a batch
_AT_WORK = 3  # batches
_IMAGES = 8 * _BATCH


class Part(NamedTuple):
    kind: Literal["fixed", "image", "own"]
    tokens: list[int]


@dataclass(frozen=True, eq=False)
class Sent:
    stage: str
    role: str
    group: str
    parts: list[Part]
    reply: int  # tokens

    @cached_property
    def prompt(self) -> int:
        return sum(len(part.tokens) for part in self.parts)

    def blocks(self, image: int) -> list[int]:
        """The prompt's, had it been about the run's `image`th image: two images share only their fixed text."""
        shared = len(self.parts[0].tokens) // _BLOCK
        return self._hashes[:shared] + [each + image + 1 for each in self._hashes[shared:]]

    @cached_property
    def _hashes(self) -> list[int]:
        """Each covers all that comes before it. The last token is always computed, for its logits."""
        tokens = [token for part in self.parts for token in part.tokens][:-1]
        blocks = (tuple(tokens[end - _BLOCK : end]) for end in range(_BLOCK, len(tokens) + 1, _BLOCK))
        return list(itertools.accumulate(blocks, lambda before, block: hash((before, block)), initial=0))[1:]


def _events(calls: list[Sent]) -> Iterator[tuple[bool, int, Sent]]:
    """Whether a call starts or ends, its image's number, and the call, in the order of time.

    The run's images are drawn from the recorded ones. A batch goes through one stage at a time, an image's calls to
    one role wait for those to the role before, and a free slot goes to the earliest image.
    """
    rng, waves = random.Random(0), defaultdict(lambda: defaultdict(list))
    for call in calls:
        own = waves[call.group][call.stage]
        if not own or own[-1][0].role != call.role:
            own.append([])
        own[-1].append(call)
    images = rng.choices([waves[group] for group in sorted(waves)], k=_IMAGES)
    stages = list(dict.fromkeys(call.stage for call in calls))
    waiting, running, arrivals = [], [], itertools.count()
    unanswered, busy, later, now = Counter(), Counter(), {}, 0.0
    steps = [iter(stages) for _ in range(_IMAGES // _BATCH)]
    unstarted = iter(range(len(steps)))

    def next_wave(image: int) -> None:
        for call in next(later[image], ()):
            heapq.heappush(waiting, (image, next(arrivals), call))
            unanswered[image] += 1
            busy[image // _BATCH] += 1

    def next_stage(batch: int | None) -> None:
        while batch is not None and not busy[batch]:
            if stage := next(steps[batch], None):
                for image in range(batch * _BATCH, (batch + 1) * _BATCH):
                    later[image] = iter(images[image][stage])
                    next_wave(image)
            else:
                batch = next(unstarted, None)

    for batch in list(itertools.islice(unstarted, _AT_WORK)):
        next_stage(batch)
    while waiting or running:
        while waiting and len(running) < _SLOTS:
            image, number, call = heapq.heappop(waiting)
            heapq.heappush(running, (now + call.reply * rng.lognormvariate(0, 0.5), number, image, call))
            yield True, image, call
        now, _, image, call = heapq.heappop(running)
        yield False, image, call
        unanswered[image] -= 1
        busy[image // _BATCH] -= 1
        if not unanswered[image]:
            next_wave(image)
        next_stage(image // _BATCH)


def served(calls: list[Sent], capacity: int) -> dict[str, float]:
    """The share of prompt tokens found in a cache of `capacity` tokens, by role and for "all"."""
    cache: OrderedDict[object, None] = OrderedDict()
    hits, totals = Counter(), Counter()
    for starts, image, call in _events(calls):
        blocks: list[object] = [*call.blocks(image)]
        if starts:
            found = _BLOCK * len(list(itertools.takewhile(cache.__contains__, blocks)))
            for row in (call.role, "all"):
                hits[row] += found
                totals[row] += call.prompt
        blocks += [(image, id(call), block) for block in range(call.reply // _BLOCK + 1)]  # replies take room too
        for block in reversed(blocks):  # a sequence's tail is evicted before its head
            cache[block] = None
            cache.move_to_end(block)
        while len(cache) > capacity // _BLOCK:
            cache.popitem(last=False)
    return {row: hits[row] / totals[row] for row in totals}

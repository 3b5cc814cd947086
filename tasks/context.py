"""What a stage has to work with."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from verimill.schemas.base import digest
from verimill.schemas.calls import R, Request
from verimill.schemas.evidence import View
from verimill.schemas.samples import Group, Sample
from verimill.schemas.seeds import Seed
from verimill.schemas.settings import Settings
from verimill.store.folder import Folder
from verimill.tasks.pages import Pages
from verimill.tasks.prompts import Prompt
from verimill.teacher.base import BadReply, Teacher

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    teacher: Teacher
    pages: Pages
    models: dict[str, str]  # by role
    group: str = ""
    priority: int = 0

    @classmethod
    def of(cls, settings: Settings, teacher: Teacher, folder: Folder, priority: int = 0) -> "Context":
        models = {role: endpoint.model for role, endpoint in settings.endpoints().items()}
        return cls(settings, teacher, Pages(folder, settings.verify.ocr), models, priority=priority)

    async def ask(
        self,
        role: str,
        text: str | Prompt,
        shape: type[R],
        views: Sequence[View] = (),
        temperature: float = 0,
        branch: str = "",
    ) -> R:
        """Raises BadReply, which costs the sample, or Pending, which stages let pass."""
        whole, layout = (text, None) if isinstance(text, str) else text
        request = Request(role, whole, shape, tuple(views), temperature, branch, self.group, self.priority, layout)
        return await self.teacher.ask(request)


Stage = Callable[[Context, Group], Awaitable[None]]


def views_of(seed: Seed) -> list[View]:
    return [View(image=name) for name in seed.images]


def rng_for(*item: object) -> random.Random:
    """Randomness belongs to the item, so order, timing and crashes change nothing."""
    return random.Random(digest(*item))


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Lets every job finish before raising, so that one batch pass collects all the requests that it can."""
    results = await asyncio.gather(*jobs, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        # A bad reply settles the matter only once nothing else is open: which fault is named must not hang on timing.
        raise min(errors, key=lambda error: isinstance(error, BadReply))
    return [result for result in results if not isinstance(result, BaseException)]


def for_open_samples(name: str, step: Callable[[Context, Seed, Sample], Awaitable[None]]) -> Stage:
    """A stage that takes each undecided sample one step further. A bad reply rejects just that sample."""

    async def guarded(ctx: Context, seed: Seed, sample: Sample) -> None:
        try:
            await step(ctx, seed, sample)
        except BadReply as error:
            sample.reject(name, error.fault, error.detail)

    async def stage(ctx: Context, group: Group) -> None:
        await together(guarded(ctx, work.seed, each) for work in group.works for each in work.samples if each.open)

    return stage

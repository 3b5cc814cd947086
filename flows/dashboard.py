"""A flow run's side of the Prefect dashboard: progress, funnel, cost and sample rows, and its Cancel button."""

import contextlib
import contextvars
import logging
import re
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence
from uuid import UUID

from prefect import get_run_logger
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext

from verimill.flows.servers import prefect_is_private
from verimill.schemas.status import Progress, Status
from verimill.store.query import connect, stream
from verimill.store.run import Run
from verimill.store.status import status_of

_TICK = 2  # seconds
_SAMPLES = 5
_LONGEST_SAMPLE = 3000  # characters
_WIDTH = 72  # the dashboard does not wrap code


class Dashboard:
    """Talks to the server from a thread of its own, so that a slow or absent server never holds the run up."""

    def __init__(self, run: Run) -> None:
        self.progress = Progress("Starting")
        self.cancelled = False
        self._run = run
        self._artifacts: dict[str, UUID] = {}
        self._next_summary = 0.0
        self._logged = ""

    @contextlib.contextmanager
    def shown(self) -> Iterator[None]:
        context = FlowRunContext.get()
        if prefect_is_private() or not (context and context.flow_run):
            yield
            return
        flow_run, over = context.flow_run, threading.Event()

        def follow() -> None:
            with get_client(sync_client=True) as client:
                last = False
                while not last:
                    last = over.wait(_TICK)
                    try:
                        self._update(client, flow_run, last)
                    except Exception:
                        logging.getLogger(__name__).debug("The dashboard was not updated", exc_info=True)

        follower = threading.Thread(target=contextvars.copy_context().run, args=[follow], daemon=True)
        follower.start()
        try:
            yield
        finally:
            over.set()
            follower.join(10)

    def _update(self, client: SyncPrefectClient, flow_run: FlowRun, last: bool) -> None:
        def put(key: str, kind: str, data: str | float, description: str) -> None:
            if key in self._artifacts:
                client.update_artifact(self._artifacts[key], ArtifactUpdate(data=data, description=description))
            else:
                new = ArtifactCreate(key=key, type=kind, data=data, description=description, flow_run_id=flow_run.id)
                self._artifacts[key] = client.create_artifact(new).id

        if not flow_run.deployment_id:  # else Prefect's runner sends us a signal
            state = client.read_flow_run(flow_run.id).state
            self.cancelled = bool(state and (state.is_cancelling() or state.is_cancelled()))
        progress = self.progress
        if (kind := progress.activity.partition(":")[0]) != self._logged:
            self._logged = kind
            get_run_logger().log(logging.WARNING if kind == "Paused" else logging.INFO, "%s", progress)
        put("progress", "progress", 100 * progress.done / (progress.total or 1), verbatim(str(progress)))
        if last or time.monotonic() > self._next_summary:
            started, run = time.monotonic(), Run(self._run.folder, self._run.manifest)
            status = status_of(run)
            put("funnel", "markdown", funnel(status), "Seeds and questions, in and out of each stage")
            put("cost", "markdown", cost(status), "All that this run's folder has spent")
            put("samples", "markdown", samples(run), "The latest accepted rows")
            self._next_summary = time.monotonic() + max(10, 20 * (time.monotonic() - started))


def funnel(status: Status) -> str:
    seeds = status.seeds
    rows = [
        (step.stage, step.unit, step.entered, step.left, ", ".join(f"{k} {n:,}" for k, n in step.reasons.items()))
        for step in status.funnel
    ]
    return (
        f"{seeds.done:,} of {seeds.total:,} seeds are done, {seeds.invalid:,} invalid and {seeds.pending:,} pending. "
        f"They gave **{status.sft:,} SFT** and **{status.rl:,} RL** rows.\n\n"
    ) + _table(("Stage", "Counting", "In", "Out", "Reasons"), rows)


def cost(status: Status) -> str:
    rows = [
        (
            model,
            role,
            use.calls,
            use.prompt_tokens,
            use.completion_tokens,
            f"{use.cost:,.4f}" if use.priced_calls else "",
        )
        for model, roles in status.usage.items()
        for role, use in roles.items()
    ]
    heading = ("Model", "Role", "Calls", "Prompt tokens", "Reply tokens", "US dollars")
    return f"{status.spending}\n\n{_table(heading, rows)}"


def samples(run: Run) -> str:
    latest = Run(run.folder, run.manifest.model_copy(update={"shards": run.manifest.of("sft")[-1:]}))
    with connect(latest, ("sft",)) as db:
        rows = stream(db, "select id, seed_id, question, reasoning, answer from sft limit ?", _SAMPLES)
        texts = ["{id}, from {seed_id}\nQuestion: {question}\nAnswer: {answer}\n{reasoning}".format(**r) for r in rows]
    return "\n\n".join(verbatim(text[:_LONGEST_SAMPLE]) for text in texts) or "No row has been accepted yet."


def verbatim(text: str) -> str:
    """As a code block that the text cannot end, so that none of it becomes a link, an image or HTML."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    lines = (textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in text.splitlines())
    return "\n".join([fence, *lines, fence])


def _table(heading: tuple[str, ...], rows: Sequence[tuple[str | int, ...]]) -> str:
    def cell(value: str | int) -> str:
        if isinstance(value, int):
            return f"{value:,}"
        return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(value.split()))

    lines = [heading, ["---"] * len(heading), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

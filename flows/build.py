"""The flow behind every job that makes data."""

import contextlib
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import ray
from prefect import flow
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import CancelledRun
from prefect.states import Cancelled
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options

from verimill.flows import vllm
from verimill.flows.cluster import check_nodes
from verimill.flows.dashboard import Dashboard
from verimill.flows.driver import Driver
from verimill.flows.gateway import shared_gateway
from verimill.flows.stages import Shared
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Settings
from verimill.schemas.status import Left, Progress
from verimill.store.run import Run
from verimill.tasks.batches import Pass
from verimill.tasks.quota import Quota
from verimill.teacher.base import Halt


class RunCancelled(VerimillError):
    def __init__(self) -> None:
        super().__init__("Cancelled from the dashboard. Rerun to go on.")


# Prefect stores a flow's parameters and copies the flow into every task, so the work itself travels beside it.
_WORK: ContextVar[Callable[[], None]] = ContextVar("work")


def build(name: str, run: Run, settings: Settings, passes: Iterable[Pass], report: Callable[[Progress], None]) -> Left:
    """Works off the passes, as far as it can. Raises Halt on a fault."""
    left = Left()

    def work() -> None:
        try:
            _drive(run, settings, passes, report, left)
        except ray.exceptions.RayError as error:
            raise Halt(f"Ray failed: {error}") from error

    context = FlowRunContext.get()
    if context and context.flow and context.flow.name == f"verimill-{name}":  # a deployment of this very job
        work()
        return left
    token = _WORK.set(work)
    try:
        _job.with_options(name=f"verimill-{name}")(run.folder.uri, settings)
    except CancelledRun:
        raise RunCancelled from None
    finally:
        _WORK.reset(token)
    return left


@flow(persist_result=False, flow_run_name="{out}")
def _job(out: str, settings: Settings) -> State[Any] | None:
    return _do_work()


def _do_work() -> State[Any] | None:
    try:
        _WORK.get()()
    except RunCancelled:
        return Cancelled()
    return None


def _drive(
    run: Run, settings: Settings, passes: Iterable[Pass], report: Callable[[Progress], None], left: Left
) -> None:
    dashboard = Dashboard(run)

    def tell(progress: Progress) -> None:
        dashboard.progress = progress
        report(progress)
        if dashboard.cancelled:
            raise RunCancelled

    check_nodes(run.folder)
    with contextlib.ExitStack() as stack:
        stack.enter_context(dashboard.shown())
        # Tasks mostly wait. Unbounded, Ray would retry one that runs out of memory for ever.
        stack.enter_context(remote_options(num_cpus=0.5, max_retries=3))
        runner: RayTaskRunner[Any] = stack.enter_context(RayTaskRunner())
        endpoints = stack.enter_context(vllm.served(settings, lambda: tell(Progress("Starting vLLM"))))
        afterwards = stack.enter_context(contextlib.ExitStack())
        gateway = stack.enter_context(shared_gateway(run, settings, endpoints))
        shared = Shared(run.folder.uri, run.folder.drafting, settings, gateway)
        driver = Driver(run, runner, shared, Quota.of(run, settings), tell)
        afterwards.callback(driver.settle)
        for work in passes:
            if not driver.work_off(work):
                break
        left.waiting, left.capped = driver.waiting, driver.capped

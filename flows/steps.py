"""The steps that a job and a backfill share. Prefect and Ray are imported only once there is work for them."""

from collections.abc import Callable, Iterable

from verimill.flows.services import services
from verimill.schemas.errors import VerimillError
from verimill.schemas.settings import Settings
from verimill.schemas.status import Left, Progress, Result
from verimill.store.run import Run
from verimill.store.status import status_of
from verimill.tasks.batches import Pass
from verimill.teacher import batch
from verimill.teacher.budget import check_prices
from verimill.teacher.preflight import preflight

Report = Callable[[Progress], None]


def check_spending(settings: Settings) -> None:
    endpoints = settings.endpoints().values()
    check_prices(settings.caps, endpoints)
    if settings.batch and any(endpoint.on_vllm for endpoint in endpoints):
        raise VerimillError("Batch mode starts no server. Name the model without `vllm:`, for `vllm run-batch`.")


def check_endpoints(run: Run, settings: Settings, progress: Report) -> None:
    if settings.submit or not settings.batch:
        progress(Progress("Checking the teacher"))
        preflight(run.folder, settings.endpoints().values(), settings.caps, batch=settings.batch)


def collect_batches(run: Run, progress: Report) -> batch.Imported:
    """Before any call, in any mode: what a Batch API still has would be paid twice, and unseen by the caps."""
    if not run.folder.files(batch.SUBMITTED):
        return batch.Imported()
    from verimill.teacher.submit import collect

    def report(activity: str) -> None:
        run.check_lock()
        progress(Progress(activity))

    return collect(run.folder, report)


def work_off(name: str, run: Run, settings: Settings, passes: Callable[[], Iterable[Pass]], progress: Report) -> Left:
    """With `submit`, goes round until no request is left."""
    progress(Progress("Starting Prefect and Ray"))
    while True:
        with services(settings.ray_address):
            from verimill.flows.build import build

            left = build(name, run, settings, passes(), progress)
        if not (settings.submit and left.waiting and run.folder.files(batch.REQUESTS)):
            return left
        from verimill.teacher.submit import submit

        progress(Progress("Submitting batch files"))
        submit(run.folder)
        results = collect_batches(run, progress)
        if not results.new:
            raise VerimillError(f"The Batch API answered nothing: {results.first_problem}. Rerun to try again.")


def result_of(run: Run, left: Left) -> Result:
    return Result(
        **dict(status_of(run)),
        waiting=dict(left.waiting.most_common()),
        capped=left.capped,
        requests=[run.folder.locate(path) for path in run.folder.files(batch.REQUESTS)],
    )

"""A lasting Prefect server, with the jobs as its deployments."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from verimill.flows.servers import start_server, using
from verimill.flows.services import services
from verimill.schemas.errors import VerimillError


@dataclass(frozen=True, slots=True)
class Watch:
    """A build that runs on a schedule."""

    parameters: dict[str, Any]
    every: float | None  # seconds
    cron: str | None


def serve(home: Path, port: int, watch: Watch | None, training_pool: str | None, say: Callable[[str], None]) -> None:
    """Until it is interrupted. With PREFECT_API_URL set, the deployments go to that server, and none is started."""
    import prefect
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.deployments.runner import RunnerDeployment
    from prefect.settings import get_current_settings
    from prefect.types.entrypoint import EntrypointType

    from verimill.flows import deployments as flows

    def offer(name: str, flow: Any, **options: Any) -> RunnerDeployment:
        return RunnerDeployment.from_flow(flow, name, entrypoint_type=EntrypointType.MODULE_PATH, **options)

    named = {"build": flows.build, "verify": flows.verify, "reverse": flows.reverse, "backfill": flows.redo}
    named |= {"calibrate": flows.calibrate, "smoke": flows.smoke}
    offered = [offer(name, flow) for name, flow in named.items()]
    if watch:
        # A turn that comes while the last is still at work has nothing to add: the next one sees the new seeds.
        alone = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
        when = {"cron": watch.cron} if watch.cron else {"interval": timedelta(seconds=watch.every or 3600)}
        try:
            offered.append(offer("watch", flows.build, parameters=watch.parameters, concurrency_limit=alone, **when))
        except ValueError:
            raise VerimillError(f"{watch.cron!r} is no cron schedule. An example is '0 3 * * *'.") from None

    with services(ray=False) if get_current_settings().api.url else _own_server(home, port, say):
        if training_pool:
            _ensure_pool(training_pool)
            offer("train", flows.train).apply(work_pool_name=training_pool)
        else:
            offered.append(offer("train", flows.train))
        _free_watch()
        say(f"Serving {', '.join(each.name for each in offered)}. Ctrl-C stops.")
        prefect.serve(*offered, print_starting_message=False, query_seconds=2)


@contextlib.contextmanager
def _own_server(home: Path, port: int, say: Callable[[str], None]) -> Iterator[None]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    source = "PREFECT_SERVER_API_AUTH_STRING"
    if not (password := os.environ.get(source)):
        file = home / "password"
        file.touch(mode=0o600)
        if not (password := file.read_text().strip()):
            file.write_text(password := f"verimill:{secrets.token_urlsafe(18)}")
        source = str(file)
    env = {
        "PREFECT_UI_API_URL": "/api",  # so that it also works through an SSH tunnel
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    }
    with start_server(home, port, password, env) as server, using(server) as wait:
        wait()
        say(f"The dashboard is at {os.environ['PREFECT_API_URL'].removesuffix('/api')}. Its password is in {source}.")
        yield


def _free_watch() -> None:
    """After a crash in mid-turn, the server can hold that turn's place for ever. The run's lock guards it anyway."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
    from prefect.exceptions import ObjectNotFound

    with get_client(sync_client=True) as client, contextlib.suppress(ObjectNotFound):
        if limit := client.read_deployment_by_name("verimill-run/watch").global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _ensure_pool(name: str) -> None:
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    pool = WorkPoolCreate(name=name, type="process", base_job_template=ProcessWorker.get_default_base_job_template())
    with get_client(sync_client=True) as client, contextlib.suppress(ObjectAlreadyExists):
        client.create_work_pool(pool)

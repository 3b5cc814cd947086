"""`verimill serve`."""

from pathlib import Path
from typing import Annotated

import typer

from verimill.cli import flags
from verimill.schemas.errors import VerimillError


def serve(
    home: Annotated[Path, typer.Option(metavar="DIR", help="Where the server keeps its state.")] = Path("~/.verimill"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The dashboard's port, on loopback.")] = 4200,
    watch: Annotated[str | None, typer.Option(metavar="SEEDS", help="Build from these seeds on a schedule.")] = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="The scheduled build's folder.")] = None,
    every: Annotated[float | None, typer.Option(metavar="SECONDS", min=10, help="How often. Default: 3600.")] = None,
    cron: Annotated[str | None, typer.Option(help="When, as a cron line in UTC, in place of --every.")] = None,
    model: flags.Model = None,
    base_urls: flags.BaseUrls = None,
    concurrency: flags.Concurrency = None,
    config: flags.Config = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = None,
    max_calls: flags.MaxCalls = None,
    training_pool: Annotated[str | None, typer.Option(help="Leave training to this work pool's workers.")] = None,
) -> None:
    """Start a Prefect dashboard that offers every job, and can build from a seed folder on a schedule."""
    from verimill.config import load_settings
    from verimill.flows import serve as serving
    from verimill.flows.steps import check_spending
    from verimill.tasks.jobs import checked_settings

    caps, urls = flags.caps(max_cost, max_tokens, max_calls), flags.urls(base_urls)
    scheduled = None
    if watch and out and not (every and cron):
        settings = load_settings(config, model=model, concurrency=concurrency, caps=caps, **urls)
        checked_settings("run", settings)  # now, and not at three in the morning
        check_spending(settings)
        replicas = urls.pop("replicas", None)
        parameters = {
            "seeds": watch,
            "out": out,
            "config": config,
            "caps": caps,
            "teacher": {"model": model, "concurrency": concurrency, **urls},
            "settings": None if replicas is None else {"teacher": {"replicas": replicas}},
        }
        scheduled = serving.Watch(parameters, every, cron)
    elif any([watch, out, every, cron, model, urls, concurrency, config, caps]):
        raise VerimillError("These flags are for a scheduled build, which needs --watch, --out, and --every or --cron.")
    serving.serve(home.expanduser().resolve(), port, scheduled, training_pool, lambda line: print(line, flush=True))

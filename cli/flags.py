"""Flags that the commands which call a teacher have in common."""

from typing import Annotated, Any

import typer

Model = Annotated[str | None, typer.Option(help="The teacher's name, `embedded`, or vllm:HUB_ID.")]
BaseUrls = Annotated[
    list[str] | None,
    typer.Option("--base-url", help="An OpenAI-compatible API; repeat it for replicas. Default: OpenAI's."),
]
Concurrency = Annotated[int | None, typer.Option(help="Requests in flight. Default: 32.")]
Config = Annotated[str | None, typer.Option(metavar="FILE", help="Settings, as YAML.")]
Batch = Annotated[bool, typer.Option("--batch", help="Write requests to batch files instead.")]
Submit = Annotated[bool, typer.Option("--submit", help="Send batch files to the Batch API, and wait for them.")]
MaxCost = Annotated[float | None, typer.Option(metavar="DOLLARS", help="Cap on all that the run ever spends.")]
MaxTokens = Annotated[int | None, typer.Option(help="The same, in prompt and reply tokens.")]
MaxCalls = Annotated[int | None, typer.Option(help="The same, in calls.")]
RayAddress = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The Ray cluster that this machine is in.")]


def urls(given: list[str] | None) -> dict[str, Any]:
    return {"base_url": given[0], "replicas": given[1:]} if given else {}


def caps(cost: float | None, tokens: int | None, calls: int | None) -> dict[str, Any]:
    return {name: cap for name, cap in (("cost", cost), ("tokens", tokens), ("calls", calls)) if cap is not None}

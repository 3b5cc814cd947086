"""`verimill train` and `verimill loop`."""

from typing import Annotated, Any, Literal

import typer

from verimill.cli import export as rows
from verimill.cli import flags
from verimill.cli import seeds as seed_flags
from verimill.cli.student import show_calibration

Pairs = list[str] | None
ProcessorOption = Annotated[
    Pairs, typer.Option(metavar="NAME=VALUE", help="A setting of the image processor, as in max_pixels=401408.")
]


def train(
    method: Annotated[Literal["sft", "grpo"], typer.Argument(metavar="sft|grpo")],
    runs: rows.Runs,
    model: Annotated[str, typer.Option(help="The student to start from: a hub id or a folder.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="The trained student's folder. Rerunning resumes.")],
    lora_rank: Annotated[int | None, typer.Option(help="0 trains the full weights. Default: 16.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Default: 1.")] = None,
    steps: Annotated[int | None, typer.Option(help="Take N steps, whatever the epochs.")] = None,
    batch: Annotated[int | None, typer.Option(help="Rows a step. Default: 16.")] = None,
    micro_batch: Annotated[int | None, typer.Option(help="Rows or rollouts in memory at once. Default: 1.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Default: by method and LoRA.")] = None,
    look_ups: Annotated[float | None, typer.Option(help="SFT: easy rows for each evolved one. Default: 0.25.")] = None,
    group: Annotated[int | None, typer.Option(help="GRPO: rollouts a row. Default: 8.")] = None,
    max_tokens: Annotated[int | None, typer.Option("--max-reply", help="GRPO: in tokens. Default: 1024.")] = None,
    vllm: Annotated[bool, typer.Option("--vllm", help="GRPO: generate the rollouts with vLLM.")] = False,
    workers: Annotated[int | None, typer.Option(help="GPUs to train on, through Ray Train. Default: 1.")] = None,
    ray_address: flags.RayAddress = None,
    save_every: Annotated[int | None, typer.Option(help="Steps between checkpoints. Default: 50.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    processor: ProcessorOption = None,
    trl: Annotated[
        Pairs, typer.Option(metavar="NAME=VALUE", help="A setting of TRL's SFTConfig or GRPOConfig.")
    ] = None,
    where: rows.Where = None,
    limit: rows.Limit = None,
    ignore_pass_rates: rows.IgnoreRates = False,
    forward_only: rows.ForwardOnly = False,
) -> None:
    """Train a student on runs' SFT or RL rows."""
    options = {name: value for name, value in locals().items() if name not in ("method", "runs", "out")}

    from verimill.cli.progress import live_progress
    from verimill.cli.terminal import plain
    from verimill.export.selection import describe
    from verimill.flows import train as flow
    from verimill.training.curve import sketch

    options |= {"processor": _parsed(processor), "trl": _parsed(trl)}
    with live_progress() as progress:
        done = flow.train(method, *runs, out=out, progress=progress, **options)
    lines = [
        f"{describe('sft' if method == 'sft' else 'rl', done.rows)}.",
        *([f"{done.look_ups:,} look-ups were added, from values that OCR confirmed."] if done.look_ups else []),
        f"{len(done.curve):,} steps: {sketch(done.curve, 'loss' if method == 'sft' else 'reward')}",
        *done.warnings,
        f"The student is in {out}.",
    ]
    print(plain("\n".join(lines)))


def loop(
    seeds: Annotated[str, typer.Argument(metavar="SEEDS", help="A file, folder, glob or URI.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="The run's folder. Rerunning resumes it.")],
    student: Annotated[str, typer.Option(help="The student to start from: a hub id or a folder.")],
    model: flags.Model = None,
    base_urls: flags.BaseUrls = None,
    config: flags.Config = None,
    max_cost: flags.MaxCost = None,
    limit: seed_flags.LimitOption = None,
    rounds: Annotated[int, typer.Option(help="Turns of the loop.")] = 2,
    sft: Annotated[Pairs, typer.Option(metavar="NAME=VALUE", help="An option of `train sft`, as in epochs=2.")] = None,
    grpo: Annotated[Pairs, typer.Option(metavar="NAME=VALUE", help="One of `train grpo`; it turns GRPO on.")] = None,
    processor: ProcessorOption = None,
) -> None:
    """Build, train, calibrate, and evolve again what the student has mastered."""
    from verimill.cli.progress import live_progress
    from verimill.cli.terminal import plain
    from verimill.flows import loop as flow

    with live_progress() as progress:
        turns = flow.loop(
            seeds,
            out,
            student=student,
            rounds=rounds,
            sft={"processor": _parsed(processor)} | _parsed(sft),
            grpo=_parsed(grpo) or None,
            config=config,
            progress=progress,
            model=model,
            limit=limit,
            caps=flags.caps(max_cost, None, None),
            **flags.urls(base_urls),
        )
    for turn in turns:
        print(plain(f"Round {turn.number}: {turn.sft:,} SFT and {turn.rl:,} RL rows; the student is in {turn.student}"))
        show_calibration(turn.calibration)
        for warning in turn.warnings:
            print(warning)


def _parsed(pairs: Pairs) -> dict[str, Any]:
    """A value is JSON if it reads as JSON, else text."""
    import json

    values = {}
    for pair in pairs or ():
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise typer.BadParameter(f"{pair!r} must be NAME=VALUE")
        try:
            parsed = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        except ValueError:
            parsed = value
        values[name.replace("-", "_")] = parsed
    return values

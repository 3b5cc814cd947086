"""`verimill export`, and the flags that choose rows."""

from typing import Annotated, Literal

import typer

Runs = Annotated[list[str], typer.Argument(metavar="DIR...", help="Runs' folders. Several are merged.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="A condition on the rows, as in \"tier = 'measured'\".")]
Limit = Annotated[int | None, typer.Option(min=1, help="At most N training rows; for RL, the middling pass rates.")]
IgnoreRates = Annotated[bool, typer.Option("--ignore-pass-rates", help="Keep RL rows whatever their pass rate.")]
ForwardOnly = Annotated[bool, typer.Option("--forward-only", help="Leave out the backward tasks of reversals.")]


def export(
    runs: Runs,
    format: Annotated[str, typer.Option(metavar="TRAINER", help="verl, easyr1, trl, llamafactory or swift.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder, or an earlier export to replace.")],
    student: Annotated[str | None, typer.Option(help="A hub id or folder. Default: Qwen2.5-VL-7B-Instruct.")] = None,
    gpus: Annotated[int, typer.Option(min=1, help="How many the configs are for.")] = 8,
    only: Annotated[Literal["sft", "rl"] | None, typer.Option(help="Export just this table.")] = None,
    where: Where = None,
    limit: Limit = None,
    ignore_pass_rates: IgnoreRates = False,
    forward_only: ForwardOnly = False,
) -> None:
    """Write data, reward, configs and a dataset card for an outside trainer."""
    import shlex

    from verimill.cli.terminal import plain
    from verimill.export import write
    from verimill.export.selection import describe

    done = write.write_export(
        *runs,
        format=format,
        out=out,
        student=student,
        gpus=gpus,
        only=only,
        where=where,
        limit=limit,
        ignore_pass_rates=ignore_pass_rates,
        forward_only=forward_only,
    )
    lines = [f"{describe(table, counts)}." for table, counts in done.tables.items()]
    commands = [f"  {command}" for command in (f"cd {shlex.quote(out)}", *done.commands)]
    print(plain("\n".join([*lines, *done.notes, "To train, in the trainer's environment:", *commands])))

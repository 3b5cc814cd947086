"""The `verimill` command. Commands import what they need when they run, so that help is instant."""

import signal
import sys
from collections.abc import Callable

import typer

from verimill.cli import (
    ablation,
    backfill,
    export,
    jobs,
    look,
    operators,
    plan,
    seeds,
    serve,
    setup,
    status,
    student,
    train,
)
from verimill.flows import collect_seldom
from verimill.schemas.errors import VerimillError

app = typer.Typer(
    help="Turn easy image-question seeds into harder questions with verified answers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
    rich_markup_mode=None,
)

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": jobs.demo,
    "plan": plan.plan,
    "run": jobs.command("run", "Evolve harder questions from seeds, verify them, and write SFT and RL shards."),
    "verify": jobs.command("verify", "Label the given questions, or find wrong labels among them."),
    "reverse": jobs.command("reverse", "Write forward reasoning, a backward question and its reasoning (RevThink)."),
    "import": jobs.import_results,
    "backfill": backfill.backfill,
    "serve": serve.serve,
    "init": setup.init,
    "doctor": setup.doctor,
    "seeds": seeds.seeds,
    "operators": operators.operators,
    "ablation": ablation.ablation,
    "status": status.status,
    "report": look.report,
    "view": look.view,
    "explain": look.explain,
    "query": look.query,
    "export": export.export,
    "train": train.train,
    "calibrate": student.calibrate,
    "eval": student.evaluate,
    "loop": train.loop,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    collect_seldom()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as cleanly as on Ctrl-C
    try:
        app()
    except (VerimillError, OSError) as error:
        from verimill.cli.terminal import plain

        sys.exit(f"Error: {plain(str(error))}")

"""Live progress on stderr: a bar on a terminal, and a line now and then in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator

from rich import progress as bars

from verimill.cli.terminal import console, plain
from verimill.schemas.status import Progress

_LOG_EVERY = 15  # seconds


@contextlib.contextmanager
def live_progress() -> Iterator[Callable[[Progress], None]]:
    out = console(stderr=True)
    if not out.is_terminal:
        shown: dict[str, float] = {}

        def log(progress: Progress) -> None:
            if time.monotonic() - shown.get(progress.activity, -_LOG_EVERY) >= _LOG_EVERY:
                shown[progress.activity] = time.monotonic()
                out.print(_line(progress))

        yield log
        return
    text = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.SpinnerColumn(), bars.BarColumn(bar_width=16), bars.TimeElapsedColumn(), text)
    with bars.Progress(*columns, console=out, transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda progress: bar.update(
            task, description=_line(progress), completed=progress.done, total=progress.total
        )


def _line(progress: Progress) -> str:
    if progress.usage is None:
        return plain(progress.activity + (f": {progress.done:,}" if progress.done else ""))
    return plain(
        f"{progress.done:,} of {progress.total:,} seeds, {progress.accepted:,} accepted, "
        f"{progress.usage.calls:,} calls, {progress.usage.tokens:,} tokens. {progress.activity}"
    )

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
            kind = progress.activity.partition(":")[0]  # a server may word each refusal differently
            if kind not in shown or time.monotonic() - shown[kind] >= _LOG_EVERY:
                shown[kind] = time.monotonic()
                out.print(plain(str(progress)))

        yield log
        return
    text = bars.TextColumn("{task.description}", markup=False)
    columns = (bars.SpinnerColumn(), bars.BarColumn(bar_width=16), bars.TimeElapsedColumn(), text)
    with bars.Progress(*columns, console=out, transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda progress: bar.update(
            task, description=plain(str(progress)), completed=progress.done, total=progress.total
        )

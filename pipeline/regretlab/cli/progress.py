"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from regretlab.cli.printing import write_line
from regretlab.messages.progress import Progress

SECONDS_BETWEEN_LINES = 10


@contextmanager
def shown_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console, one_at_a_time = Console(stderr=True), threading.Lock()
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:

        def show(stage: str, done: int, total: int) -> None:
            with one_at_a_time:
                if not bar.tasks or bar.tasks[0].description != stage:
                    for task in bar.task_ids:
                        bar.remove_task(task)
                    bar.add_task(stage, total=total or None)
                bar.update(bar.task_ids[0], completed=done)

        yield show


class _Lines:
    """Stages overlap, so each is named when it starts, and later only with a count now and then."""

    def __init__(self) -> None:
        self._stages: set[str] = set()
        self._printed = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage not in self._stages or time.monotonic() - self._printed > SECONDS_BETWEEN_LINES:
            count = f": {done:,} of {total:,}" if total else ""
            write_line(f"{time.strftime('%H:%M:%S')} {stage}{count}", error=True)
            self._stages.add(stage)
            self._printed = time.monotonic()

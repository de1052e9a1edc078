"""Reads a job's tables without its gate and report, which take most of a small run's time."""

from contextlib import contextmanager

from regretlab.jobs.intake import take_in
from regretlab.settings import Settings
from regretlab.warehouse.output import hold_output


@contextmanager
def tables(folder, **settings):
    """Yields a function from a table's name to a frame."""
    with (
        hold_output(folder / "out") as output,
        take_in(Settings(**settings), output, lambda *progress: None) as graph,
    ):
        yield graph.reader().frame

"""The contexts of the log."""

from regretlab.domain.log import Log
from regretlab.warehouse.declarations import step


@step()
def log(timed_log: Log) -> Log:
    """The log as it is scanned."""
    return timed_log

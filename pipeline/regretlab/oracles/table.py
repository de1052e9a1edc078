"""A μ table that the user supplies. It is joined after the scan, so new values rescan nothing."""

from regretlab.oracles.oracle import Oracle
from regretlab.warehouse.declarations import step


@step(oracle="oracle")
def oracle() -> Oracle:
    return Oracle("Takes the μ table as exact.")

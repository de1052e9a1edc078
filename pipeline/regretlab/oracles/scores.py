"""A model's scores in the log. Every round has a μ of its own, so the scan sums the gaps."""

from regretlab.oracles.oracle import Oracle
from regretlab.warehouse.declarations import step


@step(oracle="logged_scores")
def oracle() -> Oracle:
    return Oracle(
        "Takes the scores as exact. A policy judged by its own model's scores will look good,"
        " whatever it earned.",
        has_table=False,
    )

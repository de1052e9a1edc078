"""Whether the scan has propensities to add up."""

from regretlab.domain.log import Log, by_layout
from regretlab.warehouse.declarations import step


@step()
def has_propensities(opened_log: Log) -> bool:
    """Whether any file has the column, whatever its values."""
    return any(layout.column("propensity") for layout, _ in by_layout(opened_log.files))

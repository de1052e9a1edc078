"""Names for the columns of the published `contexts` table."""

from regretlab.domain.log import Log
from regretlab.warehouse.declarations import step


@step()
def context_columns(log: Log) -> dict[int, str]:
    """By position from 1. The label itself has taken the name `context`."""
    names = log.context
    if [name.lower() for name in names] == ["context"]:
        return {}
    spare = "context_value" + "_" * sum(name.lower().startswith("context_value") for name in names)
    return {
        position: spare if name.lower() == "context" else name
        for position, name in enumerate(names, 1)
    }

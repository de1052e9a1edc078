"""Apache Hudi, which is refused."""

from regretlab.errors import InputError
from regretlab.ingest.files import Store
from regretlab.ingest.folders import TableFormat


def _refuse(store: Store, folder: str) -> None:
    raise InputError(
        f"{folder} is a Hudi table, whose folder also holds deleted and replaced rows."
        " Export it to plain Parquet or to Delta first."
    )


TABLE = TableFormat("Hudi table", ".hoodie", _refuse)

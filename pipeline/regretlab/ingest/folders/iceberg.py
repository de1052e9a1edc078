"""Apache Iceberg, which is refused."""

import re

from regretlab.errors import InputError
from regretlab.ingest.files import Store
from regretlab.ingest.folders import TableFormat

METADATA = re.compile(r"version-hint\.text|(v\d+|\d+-[0-9a-f-]+)(\.gz)?\.metadata\.json(\.gz)?")


def _refuse(store: Store, folder: str) -> None:
    if any(map(METADATA.fullmatch, store.names(f"{folder}/metadata"))):
        raise InputError(
            f"{folder} is an Iceberg table, whose folder also holds deleted and replaced rows."
            " Export it to plain Parquet or to Delta first."
        )


TABLE = TableFormat("Iceberg table", "metadata", _refuse)

"""Turns paths, globs and s3:// addresses into a sorted list of files that DuckDB can read."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from regretlab.domain.log import Log
from regretlab.errors import InputError
from regretlab.ingest import disk
from regretlab.ingest.files import InputFile
from regretlab.warehouse.database import Database

if TYPE_CHECKING:
    from regretlab.ingest.s3 import FoundObjects

# A connection takes one file system for each scheme.
_registered: WeakKeyDictionary[Database, "FoundObjects"] = WeakKeyDictionary()


def find_files(
    db: Database, patterns: Iterable[str], ignore: Collection[Path | str] = ()
) -> list[InputFile]:
    """Each file once, by location. Folders and globs leave out paths and addresses in `ignore`."""
    found: dict[str, InputFile] = {}
    for pattern in patterns:
        if "://" in pattern:
            files = _find_objects(db, pattern, [one for one in ignore if isinstance(one, str)])
        else:
            files = disk.find(pattern, [one for one in ignore if isinstance(one, Path)])
        if not files:
            raise InputError(
                f"Found no Parquet, CSV, TSV or JSON Lines file at {pattern}. Check the path."
            )
        found |= {file.location: file for file in files}
    return [found[location] for location in sorted(found)]


def changed_files(log: Log) -> list[str]:
    """The locations of files that are no longer as they were found."""
    remote = [file.location for file in log.files if file.is_remote]
    local = [file.location for file in log.files if not file.is_remote]
    versions = {location: disk.describe(Path(location)).version for location in local}
    if remote:
        from regretlab.ingest.s3 import Store

        versions.update(zip(remote, Store().versions(remote), strict=True))
    return [file.location for file in log.files if versions[file.location] != file.version]


def _find_objects(db: Database, pattern: str, ignore: Collection[str]) -> list[InputFile]:
    if not pattern.startswith("s3://"):
        raise InputError(f"Cannot read {pattern}. Give a local path or an s3:// address.")
    from regretlab.ingest.s3 import FoundObjects, Store  # local runs need not load the client

    files = Store().find(pattern, ignore)
    if db not in _registered:
        _registered[db] = FoundObjects()
        db.connection.register_filesystem(_registered[db])
    _registered[db].add(files)
    return files

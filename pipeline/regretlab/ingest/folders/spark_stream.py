"""The output of Spark's structured streaming, where a failed task leaves its files behind."""

import json
import re
from itertools import takewhile
from urllib.parse import unquote

from regretlab.errors import InputError
from regretlab.ingest.files import Store, concurrently
from regretlab.ingest.folders import LiveFiles, TableFormat

SIGN = "_spark_metadata"


def _live_files(store: Store, folder: str) -> LiveFiles:
    """Each batch lists its files, and a compact one lists those of all earlier batches too."""
    names = store.names(f"{folder}/{SIGN}")
    batches = {int(m[1]): m[0] for name in names if (m := re.fullmatch(r"(\d+)(\.compact)?", name))}
    first = max((number for number in batches if batches[number].endswith("compact")), default=0)
    needed = range(first, max(batches, default=-1) + 1)
    try:
        logs = concurrently(store.read, [f"{folder}/{SIGN}/{batches[one]}" for one in needed])
        entries = [json.loads(line) for log in logs for line in log.splitlines()[1:]]
        added = (entry["path"] for entry in entries if entry["action"] == "add")
        return dict.fromkeys(_within(folder, address) for address in added)
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder}/{SIGN} is damaged or lacks a batch, so it does not say which files the"
            " stream committed. Copy the files that count to another folder."
        ) from None


def _within(folder: str, address: str) -> str:
    """The partition folders and the name, since the whole folder may have been moved."""
    *folders, name = unquote(address).split("/")
    own = folder.rpartition("/")[2]
    partitions = list(takewhile(lambda part: "=" in part and part != own, reversed(folders)))
    return "/".join([*reversed(partitions), name])


TABLE = TableFormat(
    "Spark stream", SIGN, _live_files, re.compile(r"(?s)part-.*"), keeps_dead_files=False
)

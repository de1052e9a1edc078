"""Folders of plain files, in which Spark's writers record the ones that they committed."""

import json
import re
from itertools import takewhile
from urllib.parse import unquote

from regretlab.errors import InputError
from regretlab.ingest.input_file import LiveFiles
from regretlab.ingest.stores import Store, concurrently, is_hidden

STREAM_LOG = "_spark_metadata"


def stream_files(store: Store, folder: str) -> LiveFiles:
    """Those that Spark's structured streaming committed. A failed task leaves its own behind.

    Each batch lists its files, and a compact one lists those of all earlier batches too.
    """
    names = store.names(f"{folder}/{STREAM_LOG}")
    batches = {int(m[1]): m[0] for name in names if (m := re.fullmatch(r"(\d+)(\.compact)?", name))}
    first = max((number for number in batches if batches[number].endswith("compact")), default=0)
    needed = range(first, max(batches, default=-1) + 1)
    try:
        logs = concurrently(store.read, [f"{folder}/{STREAM_LOG}/{batches[one]}" for one in needed])
        entries = [json.loads(line) for log in logs for line in log.splitlines()[1:]]
        added = (entry["path"] for entry in entries if entry["action"] == "add")
        return dict.fromkeys(_within(folder, address) for address in added)
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder}/{STREAM_LOG} is damaged or lacks a batch, so it does not say which files the"
            " stream committed. Copy the files that count to another folder."
        ) from None


def _within(folder: str, address: str) -> str:
    """The partition folders and the name, since the whole folder may have been moved."""
    *folders, name = unquote(address).split("/")
    own = folder.rpartition("/")[2]
    partitions = list(takewhile(lambda part: "=" in part and part != own, reversed(folders)))
    return "/".join([*reversed(partitions), name])


def databricks_files(store: Store, folder: str) -> LiveFiles | None:
    """Those directly in the folder that Databricks would read, or None if it left no markers.

    A file's name has the id of its job. VACUUM removes old markers, so a job with none counts.
    """
    names = store.names(folder)
    jobs = {m[2] for name in names if (m := re.fullmatch(r"_(started|committed)_(.+)", name))}
    if not jobs:
        return None
    markers = [f"{folder}/{name}" for name in names if name.startswith("_committed_")]
    added, removed = set(), set()
    for marker, content in zip(markers, concurrently(store.read, markers), strict=True):
        try:
            commit = json.loads(content or "{}")  # it is empty until the job has committed
            added |= set(commit.get("added", ()))
            removed |= set(commit.get("removed", ()))
        except (ValueError, TypeError, AttributeError):
            raise InputError(
                f"{marker} is damaged, so it does not say which files Databricks committed."
                " Copy the files that count to another folder."
            ) from None

    def is_committed(name: str) -> bool:
        job = re.search(r"-tid-([^-]+)-", name)
        return name in added or not job or job[1] not in jobs

    visible = (name for name in names if not is_hidden(name) and name not in removed)
    return dict.fromkeys(filter(is_committed, visible))

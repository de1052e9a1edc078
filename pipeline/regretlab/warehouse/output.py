"""The output folder: one folder a run, and `latest`, which only ever names a whole one."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from regretlab.errors import InputError

RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{6}Z")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    """One job's hold on an output folder. The run is built in `draft`, out of readers' sight."""

    root: Path
    started: datetime

    @property
    def run_id(self) -> str:
        return f"{self.started:%Y%m%dT%H%M%S.%f}Z"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def latest(self) -> Path:
        return self.root / "latest"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def history(self) -> Path:
        return self.root / "history.jsonl"

    @property
    def scratch(self) -> Path:
        return self.root / ".staging"

    @property
    def draft(self) -> Path:
        return self.scratch / "run"

    def file_draft(self) -> Path:
        """Move the finished draft among the runs."""
        for path in (*self.draft.iterdir(), self.draft):
            _flush(path)
        self.runs.mkdir(exist_ok=True)
        folder = self.draft.rename(self.runs / self.run_id)
        _flush(self.runs)
        return folder

    def publish(self, folder: Path) -> None:
        # A relative link survives a move of the output folder, and a rename is atomic.
        link = self.scratch / "latest"
        link.symlink_to(folder.relative_to(self.root), target_is_directory=True)
        link.replace(self.latest)
        _flush(self.root)

    def prune(self, keep: int) -> None:
        """Delete all but the newest `keep` runs, and never the latest published one."""
        runs = sorted(path for path in self.runs.iterdir() if RUN_ID.fullmatch(path.name))
        for folder in runs[:-keep]:
            if folder.name not in (self.run_id, self.latest.resolve().name):
                # Moved first, so that a kill leaves no half-deleted run in sight.
                shutil.rmtree(folder.rename(self.scratch / folder.name))


@contextmanager
def hold_output(root: Path) -> Iterator[Output]:
    """Wait for other jobs on this folder, and clear what a killed one left half-built."""
    root = root.expanduser().resolve()
    if root.exists() and not root.is_dir():
        raise InputError(f"--out {root} is a file. Name a folder.")
    if "?" in str(root):
        raise InputError(f"DuckDB cannot write under {root}. Choose an --out without a '?'.")
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.warning("Another job is writing to %s; waiting for it to finish.", root)
        lock.acquire()
    output = Output(root, datetime.now(UTC))
    try:
        if output.latest.exists() and not output.latest.is_symlink():
            raise InputError(
                f"{output.latest} is not a symbolic link, so it cannot be swapped. Move it away,"
                " or choose another --out."
            )
        shutil.rmtree(output.scratch, ignore_errors=True)
        output.draft.mkdir(parents=True)
        yield output
    finally:
        shutil.rmtree(output.scratch, ignore_errors=True)
        lock.release()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

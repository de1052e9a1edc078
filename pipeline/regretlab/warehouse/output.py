"""The output folder: one folder a run, and `latest`, which only ever names a whole one."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from regretlab.errors import InputError
from regretlab.warehouse.database import FILE_NAME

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
        if (self.draft / FILE_NAME).exists():
            # The next `latest`. While it waits here, it shows that the run is not yet published.
            # It is relative, so as to survive a move of the output folder.
            link = self.scratch / f"{self.run_id}.link"
            link.symlink_to(Path(self.runs.name, self.run_id), target_is_directory=True)
        for path in (*self.draft.iterdir(), self.draft, self.scratch):
            _flush(path)
        self.runs.mkdir(exist_ok=True)
        folder = self.draft.rename(self.runs / self.run_id)
        _flush(self.runs)
        return folder

    def publish(self, folder: Path) -> None:
        (self.scratch / f"{folder.name}.link").replace(self.latest)  # a rename is atomic
        _flush(self.root)

    def clear_scratch(self) -> None:
        """A run that stopped before `latest` moved goes too, or it would pass for published."""
        for link in list(self.scratch.glob("*.link")):
            if RUN_ID.fullmatch(link.stem) and (self.runs / link.stem).exists():
                (self.runs / link.stem).rename(self.scratch / link.stem)
        shutil.rmtree(self.scratch, ignore_errors=True)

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
    root = root.resolve()
    if root.exists() and not root.is_dir():
        raise InputError(f"--out {root} is a file. Name a folder.")
    if marks := [mark for mark in "?\\" if mark != os.sep and mark in str(root)]:
        raise InputError(
            f"DuckDB cannot write under {root}. Choose an --out without a '{marks[0]}'."
        )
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
        output.clear_scratch()
        output.draft.mkdir(parents=True)
        yield output
    finally:
        with suppress(OSError):  # the next job tries again
            output.clear_scratch()
        lock.release()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

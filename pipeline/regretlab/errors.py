"""The failures that a caller is meant to handle. Anything else is a bug."""

from collections.abc import Sequence
from pathlib import Path

from regretlab.checks import Check


class RegretlabError(Exception):
    """Base of every error that regretlab raises on purpose."""


class InputError(RegretlabError):
    """Bad usage or unreadable input. The message names the cause and the remedy."""


class GateBlockedError(RegretlabError):
    """A blocking check failed, so no figure was published.

    `checks` holds every check, and `folder` the gate's report if one was written.
    """

    def __init__(self, checks: Sequence[Check], folder: Path | None = None) -> None:
        super().__init__(checks, folder)
        self.checks = list(checks)
        self.folder = folder

    def __str__(self) -> str:
        failed = (check for check in self.checks if check.status == "failed")
        return "\n".join(f"Blocked: {check.name}. {check.message}" for check in failed)

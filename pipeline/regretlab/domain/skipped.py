"""A file that lay among the inputs and was not read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SkippedFile:
    """`reason` follows the path in a sentence. A routine skip, of a dead file, loses no row."""

    path: str
    reason: str
    routine: bool = False

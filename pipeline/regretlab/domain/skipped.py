"""A file that lay among the inputs and was not read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SkippedFile:
    """`reason` follows "a file" in a sentence. A routine skip, of a dead file, loses no row."""

    path: str
    reason: str
    routine: bool = False

    def __str__(self) -> str:
        return f"{self.path}, a file {self.reason}"

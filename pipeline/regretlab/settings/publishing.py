"""Where runs go, and what they keep."""

from typing import Annotated, Literal

from pydantic import BaseModel, field_validator

from regretlab.settings.declaring import Count, Option, Text


class PublishingSettings(BaseModel):
    out: Annotated[
        Text | None,
        Option("DIR", "The local folder for runs and their cache.", only="run", is_path=True),
    ] = None
    rounds: Annotated[
        Literal["auto", "stored", "view", "none"],
        Option(
            "auto|stored|view|none", "How to keep the table of single rounds.", "auto", only="run"
        ),
    ] = "auto"
    keep: Annotated[
        Count | None,
        Option("N", "Delete all but the newest N runs, and never latest.", "all", only="run"),
    ] = None

    @field_validator("out")
    @classmethod
    def _local(cls, out: str | None) -> str | None:
        if out and "://" in out:
            raise ValueError("the output folder must be local; copy runs elsewhere afterwards")
        return out

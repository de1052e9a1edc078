"""What does the work, and how much of the machine it may take."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from regretlab.messages.wording import quoted
from regretlab.settings.declaring import Count, Option, Text


class EngineSettings(BaseModel):
    engine: Annotated[
        Literal["duckdb", "spark"], Option("duckdb|spark", "What scans the logs.", "duckdb")
    ] = "duckdb"
    spark_master: Annotated[
        Text | None, Option("URL", "Such as spark://host:7077.", "Spark's own setting, or local")
    ] = None
    memory_limit: Annotated[
        Text | None,
        Option(
            "SIZE",
            "DuckDB spills to disk past this. Python needs about 0.5 GB more.",
            "300MB a thread, at least 1GB, within a container's limit",
        ),
    ] = None
    threads: Annotated[
        Annotated[Count, Field(le=1024)] | None,
        Option("N", "Threads of DuckDB and of local Spark.", "one a core"),
    ] = None

    @field_validator("memory_limit")
    @classmethod
    def _size(cls, size: str | None) -> str | None:
        if size and not re.fullmatch(r"(?i)\d{1,6}(\.\d+)? ?[MGT]i?B", size):
            raise ValueError(f"{quoted(size)} is not a size such as 800MB or 4GB")
        return size

"""Where the logs are."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, model_validator

from regretlab.settings.declaring import Option, Text, Texts


class SourceSettings(BaseModel):
    logs: Annotated[
        Texts,
        Option(
            "PATH", "Files, folders or globs.", flag=False, is_path=True, overrules=("policy_log",)
        ),
    ] = []
    policy_log: Annotated[
        dict[Text, Texts],
        Option(
            "NAME PATH", "Logs whose policy is in no column.", is_path=True, overrules=("logs",)
        ),
    ] = {}
    log_format: Annotated[
        Text | None,
        Option(
            "NAME",
            "The logs' format, where their names do not tell it: parquet, csv, jsonl or dsjson.",
        ),
    ] = None
    time_unit: Annotated[
        Literal["s", "ms", "us", "ns"] | None,
        Option("s|ms|us|ns", "Numeric times are Unix times in this unit, not round numbers."),
    ] = None

    @model_validator(mode="after")
    def _has_logs(self) -> Self:
        if not self.logs and not self.policy_log:
            raise ValueError("No logs were given. Name files, folders or globs, or --policy-log")
        return self

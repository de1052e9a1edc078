"""Rewards that arrive in a table of their own."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, model_validator

from regretlab.messages.wording import flag
from regretlab.settings.columns import ColumnSettings
from regretlab.settings.declaring import Option, Text, Texts


class RewardSettings(ColumnSettings, BaseModel):
    rewards: Annotated[
        Texts,
        Option(
            "PATH",
            "Reward rows, joined to the log on --id. --reward then names their column; without"
            " one, each row counts 1.",
            is_path=True,
        ),
    ] = []
    reward_id: Annotated[Text | None, Option("COL", "The id in the rewards table.", "as --id")] = (
        None
    )
    reward_time: Annotated[
        Text | None, Option("COL", "When a reward arrived.", "as --time, if present")
    ] = None
    reward_window: Annotated[
        Text | None,
        Option(
            "SPAN",
            "A reward counts if its delay is less than this. Younger rounds are left out as"
            " pending.",
            "no limit",
        ),
    ] = None
    reward_combine: Annotated[
        Literal["sum", "max", "first"],
        Option("sum|max|first", "For several reward rows of one round.", "sum"),
    ] = "sum"

    @model_validator(mode="after")
    def _about_a_table(self) -> Self:
        for name in ("reward_id", "reward_time", "reward_window"):
            if getattr(self, name) and not self.rewards:
                raise ValueError(
                    f"{flag(name)} is for a table of rewards. Pass --rewards, or leave it out; for"
                    " rewards that are in the log, --settle leaves out the newest rounds"
                )
        return self

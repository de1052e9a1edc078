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
            "Reward rows, joined to the log on --id or by --reward-unit. --reward then names their"
            " column; without one, each row counts 1.",
            is_path=True,
        ),
    ] = []
    reward_id: Annotated[Text | None, Option("COL", "The id in the rewards table.", "as --id")] = (
        None
    )
    reward_unit: Annotated[
        Text | None,
        Option(
            "COL",
            "The user's id in the rewards table. A reward then goes to the latest round of that"
            " --unit at or before it.",
        ),
    ] = None
    reward_action: Annotated[
        Text | None,
        Option(
            "COL",
            "The action in the rewards table. Only a round that played it can earn the reward."
            " Without --rewards, the log's column of the items that were clicked in a slate.",
        ),
    ] = None
    reward_time: Annotated[
        Text | None, Option("COL", "When a reward arrived.", "as --time, if present")
    ] = None
    reward_where: Annotated[
        Text | None,
        Option("SQL", "A condition that a row of the rewards table must meet.", flag=False),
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
        for name in ("reward_id", "reward_unit", "reward_time", "reward_window"):
            if getattr(self, name) and not self.rewards:
                raise ValueError(
                    f"{flag(name)} is for a table of rewards. Pass --rewards, or leave it out; for"
                    " rewards that are in the log, --settle leaves out the newest rounds"
                )
        if self.reward_where and not self.rewards:
            raise ValueError("reward_where is for a table of rewards. For the log, use `where`")
        if self.reward_unit and not self.unit:
            raise ValueError(
                "--reward-unit needs the user's id in the log too. Name it with --unit"
            )
        if self.reward_unit and self.reward_id:
            raise ValueError("Rewards are joined by --reward-id or by --reward-unit. Leave one out")
        return self

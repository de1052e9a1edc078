"""The period that a run covers, and its windows."""

from datetime import date
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import BaseModel, BeforeValidator, field_validator

from regretlab.messages.wording import quoted, suggestion
from regretlab.settings.declaring import Option, Text, Texts

ONE_OR_MORE_DATES = BeforeValidator(lambda value: [value] if isinstance(value, date) else value)


class PeriodSettings(BaseModel):
    window: Annotated[
        Text, Option("SIZE", "Such as 30min, 6h, 1d or 1w, or a number of rounds.", "auto")
    ] = "auto"
    timezone: Annotated[
        Text, Option("ZONE", "For day boundaries, and for times that name no zone.", "UTC")
    ] = "UTC"
    since: Annotated[Text | None, Option("TIME", "Leave out rounds before this.")] = None
    until: Annotated[Text | None, Option("TIME", "Leave out rounds at or after this.")] = None
    settle: Annotated[
        Text | None, Option("SPAN", "Leave out rounds this close to the newest, such as 2d.")
    ] = None
    incident: Annotated[
        Texts,
        ONE_OR_MORE_DATES,
        Option("DAY|FROM/UNTIL", "Leave out a known incident. A reason may follow a colon."),
    ] = []
    level_change: Annotated[
        Texts,
        ONE_OR_MORE_DATES,
        Option("TIME", "Accept that all rewards rose or fell for good at this time.", only="run"),
    ] = []

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        zones = {"UTC"} if zone == "UTC" else available_timezones() - {"localtime", "Factory"}
        if zone not in zones:
            hint = suggestion(zone, zones)
            raise ValueError(f"{quoted(zone)} is not a zone name such as Europe/Berlin.{hint}")
        return zone

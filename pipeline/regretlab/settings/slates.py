"""Items that were shown together, in order."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from regretlab.checks import Fault
from regretlab.settings.declaring import Number, Option, Role, Text

LAST_POSITION = 1000
SLATE, POSITION = "regretlab_slate", "regretlab_position"  # the columns of a log that implies them


def _split(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


class SlateSettings(BaseModel):
    slate: Annotated[
        Text | None,
        Option("COL", "An id that rows share if their items were shown together."),
        Role("identifier", fault=Fault.required_values, only_with="slate"),
    ] = None
    position: Annotated[
        Text | None,
        Option("COL", "A row's place in its slate: a whole number, from 0 or from 1."),
        Role("number", limits=(0, LAST_POSITION), fault=Fault.required_values, only_with="slate"),
    ] = None
    position_effects: Annotated[
        Sequence[Annotated[Number, Field(ge=0, le=1000)]],
        BeforeValidator(_split),
        Option(
            "1,0.6,0.3",
            "With --scores, the share of an item's score that it earns in each position.",
            "all 1",
        ),
    ] = ()
    slot_propensity: Annotated[
        Literal["conditional", "marginal"] | None,
        Option(
            "conditional|marginal",
            "Whether a slate's propensities are given its earlier positions, or over all slates.",
            "told from the log",
        ),
    ] = None

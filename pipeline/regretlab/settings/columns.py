"""What the log's columns mean, and which rows count."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, field_validator

from regretlab.checks import Fault
from regretlab.settings.declaring import Number, Option, Role, Text, Texts
from regretlab.settings.names import fold

LARGEST_BOUND = 1e100  # sums of squared rewards must stay finite


def _once_each(columns: list[str]) -> list[str]:
    return list({fold(column): column for column in columns}.values())


ColumnNames = Annotated[Texts, AfterValidator(_once_each)]


class ColumnSettings(BaseModel):
    context: Annotated[
        ColumnNames,
        Option(
            "COL",
            "A context column. Without one, the log is a plain bandit.",
            "context, if present",
        ),
        Role("label", usual=("context",)),
    ] = []
    segment: Annotated[
        ColumnNames,
        Option(
            "COL", "A segment column, which may also be a context column.", "segment, if present"
        ),
        Role("label", usual=("segment",)),
    ] = []
    policy: Annotated[
        Text | None,
        Option(
            "COL", "The policy that played. Without one, it is called all.", "policy, if present"
        ),
        Role("label", usual=("policy",)),
    ] = None
    action: Annotated[Text, Option("COL", "The action played.", "action"), Role("label")] = "action"
    id: Annotated[
        Text | None,
        Option("COL", "An event id, to find rows that were logged twice."),
        Role("identifier"),
    ] = None
    unit: Annotated[
        Text | None,
        Option("COL", "A user id, so that intervals allow for users who come back."),
        Role("identifier"),
    ] = None
    reward: Annotated[Text, Option("COL", "The reward received.", "reward"), Role("number")] = (
        "reward"
    )
    time: Annotated[
        Text | None,
        Option("COL", "A timestamp, a date or a round number.", "timestamp, t, or file order"),
        Role("time", usual=("timestamp", "t")),
    ] = None
    weight: Annotated[
        Text | None,
        Option("COL", "How many rounds a row stands for, in a log that was sampled down."),
        # Beyond these, a sum of squared weights and rewards could overflow.
        Role("number", limits=(1e-15, 1e15), fault=Fault.weights),
    ] = None
    trials: Annotated[
        Text | None,
        Option(
            "COL",
            "How many separate rounds a row counts, such as impressions. Its reward is their sum.",
        ),
        Role("number", limits=(0, 1e15), fault=Fault.weights, only_with="trials"),
    ] = None
    carry: Annotated[
        ColumnNames,
        Option("COL", "A column to keep in the table of rounds.", only="run"),
        Role("raw"),
    ] = []
    reward_bounds: Annotated[
        tuple[Number, Number], Option("LOW HIGH", "The lowest and highest possible reward.", "0 1")
    ] = (0.0, 1.0)
    where: Annotated[
        Text | None, Option("SQL", "A condition that a row must meet to be scored.", flag=False)
    ] = None
    derive: Annotated[
        dict[Text, Text], Option("NAME SQL", "Columns computed from the others.", flag=False)
    ] = {}

    @property
    def expressions(self) -> dict[str, str]:
        """The user's SQL, by the name of its setting."""
        derived = {f"derive.{name}": sql for name, sql in self.derive.items()}
        return derived | ({"where": self.where} if self.where else {})

    @field_validator("derive")
    @classmethod
    def _distinct(cls, derived: dict[str, str]) -> dict[str, str]:
        if len(set(map(fold, derived))) < len(derived):
            raise ValueError("two names differ only in capitals or spaces; keep one")
        return derived

    @field_validator("reward_bounds")
    @classmethod
    def _low_then_high(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if not -LARGEST_BOUND <= bounds[0] < bounds[1] <= LARGEST_BOUND:
            raise ValueError("give the lowest possible reward and then the highest, as in 0 100")
        return bounds

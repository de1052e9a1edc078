"""What a better policy is sought from: raw features, the user's candidates, and other outcomes."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from regretlab.messages.wording import quoted
from regretlab.settings.columns import ColumnNames
from regretlab.settings.declaring import Option, Role, Text

MOST_FEATURES, MOST_CANDIDATES, MOST_METRICS = 200, 20, 20
BUILT_IN_CANDIDATES = ("rules", "top_score", "no_exploration", "uniform")


class LearningSettings(BaseModel):
    feature: Annotated[
        ColumnNames,
        Field(max_length=MOST_FEATURES),
        Option(
            "COL",
            "A number or category that was known before the choice. Contexts and a better policy"
            " are learned from these.",
            only="run",
        ),
        Role("raw"),
    ] = []
    candidate: Annotated[
        dict[Text, Text],
        Field(max_length=MOST_CANDIDATES),
        Option(
            "NAME COL",
            "A policy of yours to test, as the action that it would have played in each row.",
            only="run",
        ),
        Role("label", named=True),
    ] = {}
    metric: Annotated[
        dict[Text, Literal["up", "down"]],
        Field(max_length=MOST_METRICS),
        Option(
            "COL up|down",
            "Another outcome of the round, in the log or the rewards, and which way is good.",
            only="run",
        ),
        Role("measure"),
    ] = {}

    @property
    def candidate_keys(self) -> dict[str, str]:
        """By the user's name, the scan's."""
        return {name: f"candidate_{index}" for index, name in enumerate(self.candidate)}

    @property
    def metric_keys(self) -> dict[str, str]:
        """By the user's column, the scan's."""
        return {name: f"metric_{index}" for index, name in enumerate(self.metric)}

    @field_validator("candidate")
    @classmethod
    def _not_built_in(cls, candidates: dict[str, str]) -> dict[str, str]:
        for name in candidates.keys() & BUILT_IN_CANDIDATES:
            raise ValueError(f"{quoted(name)} is the name of a built-in candidate; choose another")
        return candidates

    @model_validator(mode="after")
    def _outcome_or_feature(self) -> Self:
        for name in self.metric.keys() & self.feature:
            raise ValueError(
                f"{quoted(name)} cannot be both a --metric, which follows the choice, and a"
                " --feature, which is known before it. Leave one of them out"
            )
        return self

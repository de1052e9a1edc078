"""Where expected rewards come from, and what regret is measured against."""

from typing import Annotated, Self

from pydantic import BaseModel, field_validator, model_validator

from regretlab.messages.wording import flag, quoted
from regretlab.settings.columns import ColumnNames
from regretlab.settings.declaring import Option, Share, Text
from regretlab.settings.offers import OfferSettings

BUILT_IN_MIXES = ("own", "pooled", "uniform")


class OracleSettings(OfferSettings, BaseModel):
    oracle: Annotated[
        Text | None,
        Option(
            "PATH",
            "The μ table: context columns, action, mu, and perhaps valid_from.",
            is_path=True,
            overrules=("estimate_oracle", "scores"),
        ),
    ] = None
    estimate_oracle: Annotated[
        bool, Option("", "Estimate μ from the logs.", only="run", overrules=("oracle", "scores"))
    ] = False
    policy_class: Annotated[
        ColumnNames,
        Option(
            "COL",
            "Also compare with the best policy that sees only this context or segment column.",
            only="run",
        ),
    ] = []
    mix: Annotated[
        dict[Text, Text],
        Option(
            "NAME FILE", "A reference context mix, for regret_by_mix.", only="run", is_path=True
        ),
    ] = {}
    confidence: Annotated[Share, Option("LEVEL", "For the ucb column.", "0.95", only="run")] = 0.95

    @property
    def comparator(self) -> str:
        """The name of the oracle that these settings choose."""
        if self.scores:
            return "logged_scores"
        return "oracle" if self.oracle else "estimated_oracle"

    @field_validator("mix")
    @classmethod
    def _own_names(cls, mixes: dict[str, str]) -> dict[str, str]:
        for name in mixes.keys() & BUILT_IN_MIXES:
            raise ValueError(f"{quoted(name)} is the name of a built-in mix; choose another")
        return mixes

    @model_validator(mode="after")
    def _one_oracle(self) -> Self:
        given = [
            flag(name) for name in ("oracle", "estimate_oracle", "scores") if getattr(self, name)
        ]
        if len(given) > 1:
            raise ValueError(f"Pass either {given[0]} or {given[1]}, not both")
        return self

"""How strict the gate is."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from regretlab.settings.declaring import Number, Option, Share, Text, Texts


class GateSettings(BaseModel):
    alpha: Annotated[
        Share, Option("RATE", "The false alarm rate of each statistical test.", "0.01", only="run")
    ] = 0.01
    warn: Annotated[Texts, Option("CHECK", "Let a statistical check only warn.", only="run")] = []
    block: Annotated[Texts, Option("CHECK", "Let a statistical check block.", only="run")] = []
    max_rejected: Annotated[
        Number,
        Field(ge=0, le=1),
        Option("SHARE", "The share of bad rows that may be set aside.", "0"),
    ] = 0.0
    exact_shares: Annotated[
        bool, Option("", "Accept that plays were dealt out at random in exact shares, as by quota.")
    ] = False
    expect: Annotated[
        dict[Text, Texts],
        Option(
            "TABLE SUITE",
            "A Great Expectations suite as JSON, for logs or any published table.",
            only="run",
            is_path=True,
        ),
    ] = {}

    @model_validator(mode="after")
    def _one_severity(self) -> Self:
        for name in set(self.warn) & set(self.block):
            raise ValueError(f"{name} is under both --warn and --block; keep one")
        return self

"""How comparisons are judged."""

from typing import Annotated

from pydantic import BaseModel

from regretlab.settings.declaring import Option, Share, Text


class ComparisonSettings(BaseModel):
    control: Annotated[
        Text | None,
        Option(
            "POLICY", "The holdout or baseline, against which the others are stated.", only="run"
        ),
    ] = None
    mix_tolerance: Annotated[
        Share, Option("DISTANCE", "Context mixes this close match.", "0.02", only="run")
    ] = 0.02

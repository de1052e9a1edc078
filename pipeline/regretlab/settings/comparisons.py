"""How comparisons are judged."""

from typing import Annotated

from pydantic import BaseModel

from regretlab.settings.declaring import Option, Share


class ComparisonSettings(BaseModel):
    mix_tolerance: Annotated[
        Share, Option("DISTANCE", "Context mixes this close match.", "0.02", only="run")
    ] = 0.02

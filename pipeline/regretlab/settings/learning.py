"""The raw features from which contexts and a better policy are learned."""

from typing import Annotated

from pydantic import BaseModel, Field

from regretlab.settings.columns import ColumnNames
from regretlab.settings.declaring import Option, Role

MOST_FEATURES = 200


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

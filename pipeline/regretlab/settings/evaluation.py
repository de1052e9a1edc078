"""The candidate that `evaluate` judges, and the propensities that let it."""

from typing import Annotated

from pydantic import BaseModel

from regretlab.checks import Fault
from regretlab.settings.declaring import Option, Role, Text


class EvaluationSettings(BaseModel):
    target: Annotated[
        Text | None,
        Option(
            "uniform|FILE",
            "The policy to evaluate: uniform, or a table of context, action and probability.",
            only="evaluate",
            is_path=True,
            keywords=("uniform",),
        ),
    ] = None
    propensity: Annotated[
        Text | None,
        Option("COL", "The probability with which the logged action was chosen.", "propensity"),
        # Below this, the square of an importance weight would overflow.
        Role("number", ("propensity",), (1e-30, 1.0), Fault.propensities),
    ] = None

    @property
    def evaluating(self) -> bool:
        return bool(self.target)

"""The candidate that `evaluate` judges, and the propensities that let it."""

from typing import Annotated

from pydantic import BaseModel

from regretlab.checks import Fault
from regretlab.settings.declaring import Option, Role, Text

TARGETS = ("target", "target_action", "target_probability")
RULE_COLUMN = "regretlab_rule"  # derived from a target that is a file of rules


class EvaluationSettings(BaseModel):
    target: Annotated[
        Text | None,
        Option(
            "uniform|FILE",
            "The policy to evaluate: uniform; a table of context, action and probability; or an"
            " exported suggested_policy.",
            only="evaluate",
            is_path=True,
            keywords=("uniform",),
            overrules=("target_action", "target_probability"),
        ),
    ] = None
    target_action: Annotated[
        Text | None,
        Option(
            "COL",
            "In place of --target: the action that the target would play in each row.",
            only="evaluate",
            overrules=("target", "target_probability"),
        ),
        Role("identifier", fault=Fault.candidates),
    ] = None
    target_probability: Annotated[
        Text | None,
        Option(
            "COL",
            "In place of --target: the target's probability of the action logged in each row.",
            only="evaluate",
            overrules=("target", "target_action"),
        ),
        Role("number", limits=(0.0, 1.0), fault=Fault.candidates),
    ] = None
    propensity: Annotated[
        Text | None,
        Option(
            "COL",
            "The probability with which the logged action was chosen.",
            "propensity, if present",
        ),
        # Below this, the square of an importance weight would overflow.
        Role("number", ("propensity",), (1e-30, 1.0), Fault.propensities),
    ] = None

    @property
    def evaluating(self) -> bool:
        return any(getattr(self, name) for name in TARGETS)

    @property
    def has_rules(self) -> bool:
        return self.target_action == RULE_COLUMN

    @property
    def target_table(self) -> str | None:
        """The path of a target that gives probabilities by context."""
        return None if self.target == "uniform" or self.has_rules else self.target

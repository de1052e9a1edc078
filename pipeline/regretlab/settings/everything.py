"""All areas together, and what follows from their declarations."""

from typing import Self, TypeVar

from pydantic import ConfigDict, model_validator

from regretlab.checks import Fault
from regretlab.messages.wording import flag
from regretlab.settings.comparisons import ComparisonSettings
from regretlab.settings.declaring import Job, Option, Role
from regretlab.settings.engine import EngineSettings
from regretlab.settings.evaluation import EvaluationSettings
from regretlab.settings.gate import GateSettings
from regretlab.settings.learning import LearningSettings
from regretlab.settings.oracles import OracleSettings
from regretlab.settings.period import PeriodSettings
from regretlab.settings.publishing import PublishingSettings
from regretlab.settings.rewards import RewardSettings
from regretlab.settings.slates import SlateSettings
from regretlab.settings.sources import SourceSettings

Note = TypeVar("Note")

OF_SINGLE_ROUNDS = ("metric", "weight", "unit", "rewards", "feature", "slate")


# Pydantic lists the fields of the last base first.
class Settings(
    EngineSettings,
    PublishingSettings,
    GateSettings,
    ComparisonSettings,
    PeriodSettings,
    EvaluationSettings,
    LearningSettings,
    SlateSettings,
    RewardSettings,
    OracleSettings,
    SourceSettings,
):
    """A stage is annotated with the areas that it uses, and the type checker keeps it to them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="after")
    def _counts_or_single_rounds(self) -> Self:
        for name in OF_SINGLE_ROUNDS if self.trials else ():
            if getattr(self, name):
                raise ValueError(
                    f"{flag(name)} is for a log with a row for each round, and --trials for one"
                    " of counts. Leave one of them out"
                )
        return self

    @property
    def reward_key(self) -> str:
        """The role by which a reward finds its round."""
        return "unit" if self.reward_unit else "slate" if self.slate and not self.id else "id"

    @property
    def roles(self) -> dict[str, Role]:
        """The roles that this job reads from the log, by setting."""
        return {
            name: role
            for name, role in ROLES.items()
            if (not role.only_with or getattr(self, role.only_with))
            and not (name == "reward" and (self.rewards or self.reward_action))
        }

    @property
    def role_faults(self) -> dict[str, Fault]:
        """By role, in order of precedence, the fault of a row that lacks a usable value.

        Only `evaluate` cannot do without a propensity, in a log that has them.
        """
        faults = {
            name: role.fault
            for name, role in self.roles.items()
            if role.fault and (self.evaluating if name == "propensity" else getattr(self, name))
        }
        return dict(sorted(faults.items(), key=lambda item: item[1]))

    def for_job(self, job: Job) -> Self:
        """Without what only another job takes, since one config file may serve both."""
        others = [name for name, option in OPTIONS.items() if option.only not in (None, job)]
        fields = type(self).model_fields
        return self.model_copy(update={name: fields[name].default for name in others})

    @property
    def other_inputs(self) -> list[str]:
        """The paths of every input but the logs, so that a folder of logs can leave them out."""
        paths = []
        for name, option in OPTIONS.items():
            if option.is_path and name not in ("logs", "policy_log", "out"):
                value = getattr(self, name)
                for part in value.values() if isinstance(value, dict) else [value]:
                    paths += part if isinstance(part, list) else [part]
        return list(filter(None, paths))


def _annotated_with(kind: type[Note]) -> dict[str, Note]:
    fields = Settings.model_fields.items()
    return {name: note for name, one in fields for note in one.metadata if isinstance(note, kind)}


OPTIONS = _annotated_with(Option)
ROLES = _annotated_with(Role)

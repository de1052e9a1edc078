"""What was on offer in each round, and how a model scored it."""

from typing import Annotated

from pydantic import BaseModel

from regretlab.settings.declaring import Option, Role, Text


class OfferSettings(BaseModel):
    available: Annotated[
        Text | None,
        Option("COL", "The actions on offer in each round: a list, or a JSON array as text."),
        Role("offers"),
    ] = None
    catalogue: Annotated[
        Text | None,
        Option(
            "FILE",
            "When each action was on offer: action, valid_from, valid_until, and perhaps context"
            " columns.",
            is_path=True,
        ),
    ] = None
    scores: Annotated[
        Text | None,
        Option(
            "COL",
            "A model's μ for each round: a list in the order of --available, or a map from action"
            " to score.",
            overrules=("oracle", "estimate_oracle"),
        ),
        Role("scores"),
    ] = None

    @property
    def has_offer_lists(self) -> bool:
        return bool(self.available or self.scores)

    @property
    def has_offers(self) -> bool:
        return self.has_offer_lists or bool(self.catalogue)

"""A --candidate for the plain reader. SQL labels each spelling once, and not each row."""

import numpy as np
import pyarrow as pa

from regretlab.rounds.keys import Column, narrowed
from regretlab.scan.encoding import Coded, coded_without_nulls
from regretlab.scan.plain_offers import SpelledOffers
from regretlab.warehouse.database import Database


def matched(
    db: Database, wishes: pa.Array, actions: Coded, lists: SpelledOffers | None
) -> tuple[Column, Column]:
    """What the macro `candidate_and_metric_columns` gives, and the hash of each wish's label."""
    codes, text, missing = coded_without_nulls(wishes)
    spellings = pa.concat_arrays([text, actions[1], *([lists.offered] if lists else [])])
    given = {"spellings": pa.table({"spelling": spellings, "code": np.arange(len(spellings))})}
    (hashes,) = db.columns("scan/label_hashes", given)
    labels, numbers = np.unique(hashes, return_inverse=True)
    numbers = narrowed(np.where(hashes == 0, -1, numbers), labels.size)
    of_wishes, of_actions, of_offers = np.split(numbers, np.cumsum([len(text), len(actions[1])]))
    wanted = of_wishes.take(codes)
    wanted[missing] = -1
    is_open = wanted >= 0
    if lists:
        offers = lists.offers
        is_wanted = of_offers.take(offers.actions) == offers.spread(wanted)
        is_open &= offers.reduce(np.maximum, is_wanted)
    plays = np.where(is_open, wanted == of_actions.take(actions[0]), -1).astype(np.int8)
    return plays, np.append(labels, 0).take(wanted)

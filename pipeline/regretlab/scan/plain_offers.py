"""Offers and scores for the plain reader. `sound` is cleared for each row that is in doubt."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.rounds.keys import Column, Groups, Join, narrowed
from regretlab.rounds.lists import Lists
from regretlab.rounds.offers import Offers
from regretlab.scan.encoding import Coded, as_doubles, coded_without_nulls
from regretlab.warehouse.database import Database

LARGEST_SCORE = 1e100
EDGE_RATE = 1e-4  # scores nearer than this to a bound share a band


@dataclass(frozen=True)
class SpelledOffers:
    """`offered` is the text of the codes in `offers`."""

    offers: Offers
    offered: pa.Array

    @classmethod
    def of(cls, available: pa.Array, scores: pa.Array | None, sound: Column) -> Self:
        edges, items = _taken_apart(available, sound)
        codes, offered, missing = coded_without_nulls(items)
        # Ids go by the alphabet too. Where the two agree, labelling need not copy the lists.
        order = pc.sort_indices(offered).to_numpy()
        offers = Offers(edges, narrowed(order.argsort(), order.size).take(codes))
        sound[offers.list_of(missing)] = False
        sound[offers.with_repeats()] = False
        if scores is not None:
            offers = replace(offers, scores=_scores(scores, offers, sound))
        return cls(offers, offered.take(order))

    def places_of(self, actions: Coded, sound: Column) -> Column:
        """Where among the actions on offer each round's own is."""
        offers, (codes, text) = self.offers, actions
        as_offered = pc.index_in(text, self.offered).fill_null(-1).to_numpy()
        wanted = as_offered.astype(offers.actions.dtype).take(codes)
        places: Column = np.flatnonzero(offers.actions == offers.spread(wanted))
        if places.size != sound.size or not sound.all():
            places = np.append(places, -1)[np.searchsorted(places, offers.edges[:-1])]
        sound &= (offers.edges[:-1] <= places) & (places < offers.edges[1:])
        return places

    def scored(
        self, played: Column, sound: Column, bounds: tuple[float, float], *, with_best: bool
    ) -> dict[str, Column]:
        """A tie for the best score goes to the action played, and else to the first listed."""
        offers, scores = self.offers, self.offers.scores
        if scores is None or not sound.any():
            return {}
        own = {"mu": (mu := scores.take(played)), "score_band": score_bands(mu, bounds)}
        if not with_best:
            return own
        best = offers.first_largest(scores)
        mu_star = scores.take(best)
        best = np.where(mu < mu_star, best, played)
        return own | {"mu_star": mu_star, "best_spelling": offers.actions.take(best)}


@dataclass(frozen=True)
class Catalogue:
    """`editions` are the ticks at which it changes, in order."""

    db: Database
    editions: Column

    def narrow(
        self, lists: SpelledOffers, ticks: Column, contexts: Mapping[str, Coded]
    ) -> SpelledOffers:
        """Keeps the actions that it has at each round's time and in its context."""
        offers, offered = lists.offers, lists.offered
        edition = np.searchsorted(self.editions, ticks, side="right")
        met = Groups([edition, *(codes for codes, _ in contexts.values())], ticks.size)
        situations = {key: text.take(codes[met.rows]) for key, (codes, text) in contexts.items()}
        situations |= {"situation": np.arange(len(met)), "tick": ticks[met.rows]}
        spellings = {"code": np.arange(len(offered)), "spelling": offered}
        given = {"situations": pa.table(situations), "spellings": pa.table(spellings)}
        found = Join.of_keys(self.db.columns("scan/open_spellings", given))
        kept = found.has([offers.spread(narrowed(met.place, len(met))), offers.actions])
        return SpelledOffers(offers.where(kept), offered)


def score_bands(scores: Column, bounds: tuple[float, float]) -> Column:
    """As the macro `score_band` gives them."""
    rate = ((scores - bounds[0]) / (bounds[1] - bounds[0])).clip(EDGE_RATE, 1 - EDGE_RATE)
    bands: Column = np.floor(2 * np.log(rate / (1 - rate))).astype(np.int8)
    return bands


def _scores(lists: pa.Array, offers: Offers, sound: Column) -> Column:
    """One for each action on offer."""
    edges, items = _taken_apart(lists, sound)
    scored, logged = Lists(edges), as_doubles(items)
    scores = logged
    if not np.array_equal(scored.edges, offers.edges):
        sound &= (fits := scored.sizes == offers.sizes)
        scores = np.zeros(offers.actions.size)
        scores[offers.spread(fits)] = logged[scored.spread(fits)]
    if not -LARGEST_SCORE <= scores.min(initial=0) <= scores.max(initial=0) <= LARGEST_SCORE:
        usable = np.abs(scores) <= LARGEST_SCORE
        sound[offers.list_of(np.flatnonzero(~usable))] = False
        scores = np.where(usable, scores, 0.0)
    return scores


def _taken_apart(lists: pa.Array, sound: Column) -> tuple[Column, pa.Array]:
    """The edges and the items, whichever of Arrow's kinds of list the writer asked for."""
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    sound &= sizes > 0
    return Offers.of_sizes(sizes, sizes).edges, lists.flatten()

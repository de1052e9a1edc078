"""Fills the positions of slates from their offers, with no item twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, Groups
from regretlab.rounds.offers import Offers
from regretlab.rounds.slates import Slates

# An item is a place in the `actions` of a pool of offers, and -1 is none.
Worth = Callable[[Column, Column], Column]  # of items in rows, which broadcast; -inf if unknown
Choose = Callable[[Column, Column], Column]  # from slates' rows and items, a column for each row

MOST_CELLS = 1 << 21  # of a matrix of slates, positions and items
TIE = 1e-12  # relative
NEAR = 1e-5  # so that its square is well above TIE


@dataclass(frozen=True)
class Filler:
    """Row `n` may take the items of list `offer[n]`. Slates with equal `alike` are filled once."""

    slates: Slates
    pool: Offers
    offer: Column
    alike: Column | None = None

    def alike_in(self, ranking: Column) -> "Filler":
        """Where the worth of an item follows from a number for each row."""
        offers = self.pool.signatures()[self.offer]
        return replace(self, alike=Groups([offers, ranking], offers.size).place)

    def in_order(self, worth: Worth, effects: Column | None = None) -> Column:
        """The items by their worth in the first row: the best goes to the largest effect."""

        def choose(rows: Column, items: Column) -> Column:
            costs = -worth(rows[:, :1], items)
            ranked, length = costs.argsort(axis=1), rows.shape[1]
            # A tie goes by the label, since the order of an offer may follow what was shown.
            first = _picked(costs, ranked[:, : length + 1])
            tied = np.flatnonzero((first[1:] == first[:-1]).any(axis=0))
            ranked[tied] = np.lexsort((self.pool.actions[items[tied]], costs[tied]))
            if effects is None or (np.diff(effects[rows.T], axis=0) <= 0).all():
                return ranked[:, :length]
            turns = np.argsort(np.argsort(-effects[rows], axis=1, kind="stable"), axis=1)
            return np.take_along_axis(ranked, turns, axis=1)

        return self._filled(choose)

    def by_assignment(self, worth: Worth) -> Column:
        """The items whose worths, each in its own row, add up to the most."""
        from scipy.optimize import linear_sum_assignment  # slow to import

        def choose(rows: Column, items: Column) -> Column:
            costs = -worth(rows[:, :, None], items[:, None, :])
            return np.array([linear_sum_assignment(one)[1] for one in costs])

        return self._filled(choose)

    def nearest_to(
        self, shown: Column, best: Column, worth: Worth, may_tie: Column | None = None
    ) -> Column:
        """Of slates as good as `best`, one that leaves shown items where they were."""
        best, action = best.copy(), self.pool.actions
        for every in self.slates.by_length:
            rows = every if may_tie is None else every[may_tie[every.T].any(axis=0)]
            for here in rows.T:
                differs = np.flatnonzero(action[best[here]] != action[shown[here]])
                row, others = here[differs], rows[differs]
                own, rival = shown[row], best[row]
                holds = action[best[others]] == action[own][:, None]
                moved, there = holds.any(axis=1), others[np.arange(row.size), holds.argmax(axis=1)]
                before = worth(row, rival) + np.where(moved, worth(there, own), 0)
                after = worth(row, own) + np.where(moved, worth(there, rival), 0)
                ties = after >= before - TIE * np.abs(before)
                best[row[ties]] = own[ties]
                best[there[ties & moved]] = rival[ties & moved]
        return best

    def _filled(self, choose: Choose) -> Column:
        chosen = np.empty(self.offer.size, np.intp)
        for rows in self.slates.by_length:
            distinct, groups = rows, None
            if self.alike is not None:
                groups = Groups(list(self.alike[rows].T), len(rows))
                distinct = rows[groups.rows]
            found = np.empty(distinct.T.shape, np.intp)
            for part, items in self._matrices(distinct):
                found[:, part] = _picked(items, choose(distinct[part], items))
            chosen[rows.T] = found[:, groups.place] if groups else found
        return chosen

    def _matrices(self, rows: Column) -> Iterator[tuple[Column, Column]]:
        """Some of the slates at a time, with their items. Short offers are padded."""
        offer = self.offer[rows[:, 0]]
        starts, sizes = self.pool.edges[offer], self.pool.sizes[offer]
        scale = np.log2(sizes).astype(np.intp)
        for one in np.flatnonzero(np.bincount(scale)):
            slates = np.flatnonzero(scale == one)
            turn = np.arange(sizes[slates].max())
            step = max(MOST_CELLS // (turn.size * rows.shape[1]), 1)
            for part in np.split(slates, range(step, slates.size, step)):
                items = starts[part, None] + turn
                if sizes[part].min(initial=turn.size) < turn.size:
                    items[turn >= sizes[part, None]] = -1
                yield part, items


def _picked(matrix: Column, columns: Column) -> Column:
    """Those columns of each row, transposed, since NumPy is slow along a short axis."""
    return matrix.take(np.add(columns.T, np.arange(0, matrix.size, matrix.shape[1]), order="C"))


def best_by_scores(block: Block, own_scores: Column, effects: Column) -> dict[str, Column]:
    """μ is the position's effect times the item's score."""
    offered, shown = _fillers(block, own_scores)
    scores = offered.pool.scores
    assert scores is not None
    scores = np.append(scores, -np.inf)

    def mu(rows: Column, items: Column) -> Column:
        values: Column = effects[rows] * scores[items]
        return values

    own, actions = offered.pool.edges[shown.offer[0]] + np.arange(len(block)), offered.pool.actions
    # A swap leaves the sum as it was only if two scores or two effects are all but equal.
    above = np.roll(effects, 1)
    above[offered.slates.firsts] = np.inf
    is_even = (effects >= (1 - NEAR) * above) | (effects <= 0)

    def best_of(filler: Filler) -> tuple[Column, Column]:
        """Whether the top scores were played, and the best items."""
        top = filler.in_order(lambda _, items: scores.take(items), effects)
        is_played = actions.take(top) == block["played_offer"]
        is_near = np.abs(scores.take(top) - own_scores) <= NEAR * np.abs(own_scores)
        return is_played, filler.nearest_to(own, top, mu, is_even | is_near & ~is_played)

    plays_top_score, best = best_of(offered)
    played = effects * own_scores
    return {
        "mu": played,
        "mu_star": effects * scores.take(best),
        "best_offer": actions.take(best),
        "order_gap": effects * scores.take(best_of(shown)[1]) - played,
        "plays_top_score": plays_top_score,
    }


def best_by_table(block: Block, ranking: Column, mu_of: Worth) -> tuple[Column, dict[str, Column]]:
    """The best slate's actions, and `order_gap`. A row's μ follow from its `ranking` alone."""
    offered, shown = _fillers(block)
    actions = np.append(offered.pool.actions, -1)

    def mu(rows: Column, items: Column) -> Column:
        return mu_of(rows, actions[items])

    rows, own = np.arange(len(block)), offered.pool.edges[shown.offer[0]] + np.arange(len(block))
    best, reordered = (
        filler.nearest_to(own, filler.alike_in(ranking).by_assignment(mu), mu)
        for filler in (offered, shown)
    )
    return actions[best], {"order_gap": mu(rows, reordered) - mu(rows, own)}


def first_in_ranking(
    block: Block, ranking: Column, worth_of: Worth
) -> tuple[Column, dict[str, Column]]:
    """A slate that its ranking cannot fill gets no action in any position."""
    offered, _ = _fillers(block)
    actions = np.append(offered.pool.actions, -1)
    is_shared = len(block) and 2 * block["offer"].max() < offered.slates.firsts.size
    filler = offered.alike_in(ranking) if is_shared else offered
    chosen = actions[filler.in_order(lambda rows, items: worth_of(rows, actions[items]))]
    is_ranked = np.isfinite(worth_of(np.arange(len(block)), chosen))
    return np.where(filler.slates.over_all(np.minimum, is_ranked), chosen, -1), {}


def _fillers(block: Block, own_scores: Column | None = None) -> tuple[Filler, Filler]:
    """From each slate's offer, and from the items that it showed. They share a pool."""
    assert block.offers
    slates = Slates(block)
    shown = Offers(slates.edges, block["played_offer"], own_scores)
    pool = Offers.joined([block.offers, shown])
    own = block.offers.sizes.size + slates.spread(np.arange(slates.firsts.size))
    return Filler(slates, pool, block["offer"]), Filler(slates, pool, own)

"""A gain that has clearly faded is measured only on the windows since."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from regretlab.analysis.headroom_verdicts import Scope
from regretlab.scan.passes import Aggregate, Rounds, as_frame
from regretlab.stats.fading import Stretch, still_holding
from regretlab.stats.headroom import Gain
from regretlab.stats.importance import MIN_EFFECTIVE_ROUNDS
from regretlab.stats.sequences import Z_95
from regretlab.warehouse.database import Database


def whole_and_aged(
    db: Database, rounds: Rounds, aggregate: Aggregate
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The aggregate, and the same with the key `age`, from one pass.

    An interval allows for one more round of the heaviest entry, so finer entries would move it.
    """
    aged = rounds.total(db, replace(aggregate, keys=(*aggregate.keys, "age")))
    return rounds.frame(db, replace(aggregate, where=()), of=aged), as_frame(aged)


def up_to(entries: pl.DataFrame, age: int) -> pl.DataFrame:
    return entries.filter(entries["age"] <= age)


def as_it_stands(
    gain: Gain, scope: Scope, aged: pl.DataFrame, measure: Callable[[pl.DataFrame], Gain]
) -> tuple[Gain, Scope]:
    """`aged` are the entries that gave the gain, and `measure` gives that of some of them."""
    found = [(gain, scope)]
    if not gain.reliable or gain.low <= 0 <= gain.high:
        return found[0]
    for age in aged["age"].unique().sort(descending=True)[1:]:
        late = up_to(aged, age)
        if (rounds := int(late["rounds"].sum())) < MIN_EFFECTIVE_ROUNDS:
            break
        if (own := measure(late)).has_enough_rounds:
            rows = rounds * scope.rows // scope.rounds
            found.append((own, replace(scope, rounds=rounds, rows=rows, logged=rounds, age=age)))
    # That the policy has come to choose as the candidate does shows long before its rewards do.
    found = found[still_holding([_changed_choices(*one) for one in found]) :]
    in_shares = all(one.logged_value > 0 for one, _ in found)
    return found[still_holding([_gained(*one, in_shares) for one in found])]


def _changed_choices(gain: Gain, scope: Scope) -> Stretch:
    share, margin = gain.changed_share, Z_95 * gain.changed_error
    return Stretch(scope.rounds, share, share - margin, share + margin)


def _gained(gain: Gain, scope: Scope, as_share: bool) -> Stretch:
    """As a share of the reward, it is the same on good and bad days."""
    level = gain.logged_value if as_share else 1.0
    return Stretch(scope.rounds, gain.value / level, gain.low / level, gain.high / level)

"""Finds rows that add up several rounds, and the column that says how many."""

from collections.abc import Iterator

import numpy as np

from regretlab.messages.wording import quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import combinations, is_fixed_by, is_running_total, mostly
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.roles import PLACE_WORDS, Roles, in_sql
from regretlab.profiling.time_role import unix_unit

PLAIN_WORDS = ("impressions", "trials", "sends", "sent", "delivered", "exposures", "imps")
TRIAL_WORDS = (
    *(*PLAIN_WORDS, "plays", "pulls", "recipients", "views", "requests", "visitors", "users"),
    *("sessions", "count", "n"),
)
FEWEST_TOTALS = 12  # rows, before their being all different is more than chance


def find_counts(roles: Roles, reward: Column) -> list[Column]:
    """The columns that may count the rounds of a row, likeliest first."""
    numbers = [
        one
        for one in roles.where(lambda one: one.kind == "whole" and one is not reward)
        if one.range[0] >= 0 and one.range[1] > 1
        if not (unix_unit(one) or one.has_word(("id", *PLACE_WORDS)))
    ]
    by_name = named(numbers, TRIAL_WORDS, ("num", "total", "number", "of", "emails"))
    if not are_totals(roles, reward):
        return [
            one for one in by_name if reward.range[1] > 1 and _sums(reward, one) and not roles.users
        ]
    others = [one for one in numbers if one not in by_name]
    return by_name + sorted(others, key=lambda one: (not _sums(reward, one), -one.distinct))


def are_totals(roles: Roles, reward: Column | None = None) -> bool:
    """As after GROUP BY: rows that are alike in all else differ in action, or in a 0/1 reward."""
    action = roles.taken["action"]
    keys = roles.where(lambda one: one.kind == "label" and not is_fixed_by(one, action))
    keys += roles.where(lambda one: one.is_discrete and one.has_word(("id", *PLACE_WORDS)))
    keys += [roles.time.column] if roles.time else []
    rows = len(action.values)
    own = [action, reward] if reward and reward.is_flag else [action]
    return (
        rows >= FEWEST_TOTALS
        and (combinations(*keys) if keys else 1) <= 0.6 * rows
        and combinations(*keys, *own) == rows
    )


def propose_trials(roles: Roles, reward: Column) -> Iterator[Proposal]:
    """`reward` has no role yet. If it is one round's, and not the row's, its sum takes the role."""
    is_grouped = are_totals(roles, reward)
    if not (found := find_counts(roles, reward)):
        if is_grouped:
            doubt = "If a row adds up several rounds, export their number too, and name it here."
            yield Proposal("trials", "COLUMN", "The rows look like totals.", doubt, active=False)
        return
    trials, action = found[0], roles.taken["action"]
    why = f"A row seems to add up this many rounds. It has {trials.describe()}."
    is_sure = trials.has_word(PLAIN_WORDS) and is_within(reward, trials) and reward.range[1] > 1
    is_sure &= not is_running_total(trials, action, roles.order)
    is_sure &= roles.time.column.recurs if roles.time else _grow_together(reward, trials)
    doubt = doubts(not is_sure and "It must count the rounds of just that row.", rivalry(found[1:]))
    # Where equal rounds were merged, the reward is one of the keys.
    is_a_key = is_grouped and not are_totals(roles)
    yield roles.take("trials", trials, why, doubt)
    if is_a_key or not _sums(reward, trials):
        yield from _sum_of_means(roles, reward, trials)


def _sum_of_means(roles: Roles, mean: Column, trials: Column) -> list[Proposal]:
    sql, sums = f"{in_sql(mean)} * {in_sql(trials)}", mean.values * trials.values
    is_a_rate = mean.range[0] >= 0 and mean.range[1] <= 1
    if is_a_rate and mostly((sums - sums.round()).abs() < 0.1):
        sql, total = f"round({sql})", Column("total_reward", "whole", sums.round())
    else:
        total = Column("total_reward", "real", sums)
    roles.set_aside(mean)
    why = f"{quoted(mean.name)} seems to be the mean of a row's rounds, and their sum is needed."
    return roles.derive("reward", total, sql, why, "If it is the sum, make it the `reward`.")


def is_within(reward: Column, trials: Column) -> bool:
    return reward.kind == "whole" and mostly(reward.values.is_between(0, trials.values))


def _sums(reward: Column, trials: Column) -> bool:
    """Whether the reward could be a sum over that many rounds."""
    return is_within(reward, trials) or _grow_together(reward, trials)


def _grow_together(reward: Column, trials: Column) -> bool:
    if min(reward.distinct, trials.distinct) < 2:
        return False
    return bool(np.corrcoef(reward.codes, trials.codes)[0, 1] > 0.5)

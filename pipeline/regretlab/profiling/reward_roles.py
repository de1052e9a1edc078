"""Proposes the reward, its bounds, and the other outcomes of a round."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from regretlab.errors import InputError
from regretlab.messages.wording import listed, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.count_roles import is_within, propose_trials
from regretlab.profiling.evidence import depends_on, gives_away, is_fixed_by, is_running_total
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.roles import (
    CHANCE_WORDS,
    EARNING_EVENTS,
    PLACE_WORDS,
    SITUATIONS,
    THINGS,
    Roles,
    in_sql,
    values_like,
)
from regretlab.profiling.time_role import unix_unit
from regretlab.settings.learning import MOST_METRICS

COUNT_WORDS = ("clicks", "conversions", "purchases", "opens")
PLAIN_WORDS = (
    *("reward", "rewards", "click", "clicked", "conversion", "converted", "purchase", "purchased"),
    *("bought", "revenue", "profit", "payoff", *COUNT_WORDS, "opened", "engaged", "tapped", "gmv"),
)
REWARD_WORDS = (*PLAIN_WORDS, "success", "outcome", "rating", "response", "label", "y")
AMOUNT_WORDS = ("value", "amount", "price", "total")
COST_WORDS = ("cost", "loss")
EXTRAS = (
    *("is", "has", "was", "did", "observed", "flag", "usd", "eur", "gbp", "order", "n", "num"),
    *("count", "items", "ids"),
)
WELCOME = (*REWARD_WORDS, "margin", "dwell", "watched", "watch", "liked", "shared", "retained")
UNWELCOME = (
    *(*COST_WORDS, "latency", "unsubscribe", "unsubscribed", "unsubscribes", "unsub", "churned"),
    *("complaint", "complaints", "complained", "refund", "refunded", "refunds", "returned"),
    *("bounce", "bounced", "bounces", "dismissed", "cancelled", "canceled", "spam", "error"),
)
BEFOREHAND = (
    *("past", "prior", "previous", "prev", "last", "lifetime", "history", "historical", "avg"),
    *("since", "predicted", "pred", "expected", "estimated", "prob", "probability", "score"),
    *("cumulative", "before"),
)


def propose_logged_reward(roles: Roles, whole: bool) -> Iterator[Proposal]:
    """`whole` says that the sample is all of the log."""
    numbers = roles.where(lambda one: one.is_number)
    found = named(numbers, REWARD_WORDS, (*EXTRAS, *AMOUNT_WORDS))
    flags = [one for one in numbers if one.is_flag and one not in found]
    flags.sort(key=lambda one: one.is_of(("is", "has")))
    if not found and (costs := named(numbers, COST_WORDS, EXTRAS)):
        yield from _minus_cost(roles, costs[0], [*costs[1:], *flags])
    elif found or flags:
        yield from _likeliest(roles, found, flags)
    else:
        raise InputError(
            "No column looks like the reward. If rewards are in another table, pass --rewards."
            f" The columns without a role are {listed((one.name for one in roles.free), 30)}."
        )
    reward, trials = roles.taken["reward"], roles.taken.get("trials")
    yield _bounds_of_a_count(reward, trials) if trials else bounds(reward.values, whole)


def _minus_cost(roles: Roles, cost: Column, rivals: Sequence[Column]) -> list[Proposal]:
    roles.set_aside(cost)
    why = f"Lower is better for {quoted(cost.name)}, so the reward is its negative."
    doubt = "If this is a price and not the outcome, pass the outcomes with --rewards."
    reward = Column("minus_cost", "real", -cost.values.cast(pl.Float64))
    return roles.derive("reward", reward, f"-{in_sql(cost)}", why, doubts(doubt, rivalry(rivals)))


def _likeliest(roles: Roles, found: list[Column], flags: list[Column]) -> Iterator[Proposal]:
    """`found` are named as rewards, and `flags` are the other columns of 0 and 1."""
    objections = {one: _objection(one, roles) for one in (*found, *flags)}
    # What the values speak against goes last, unless it is called the reward outright.
    ranked = sorted(objections, key=lambda c: bool(objections[c]) and not c.is_called("reward"))
    reward, *others = ranked
    trials = [] if "slate" in roles.taken else list(propose_trials(roles, reward))
    if "reward" in roles.taken:  # as the sum of a mean
        yield from trials
        return
    why = f"By its name it is what a round earned. It has {reward.describe()}."
    doubt = doubts(objections[reward], _mixed_events(roles))
    if reward not in found:
        why = "No name says which column is the reward. This one is 0 or 1."
        doubt = doubts(doubt, "This is a guess.")
    elif not reward.has_word(PLAIN_WORDS):
        doubt = doubts(doubt, "Its name could mean something else.")
    elif reward.has_word(COUNT_WORDS) and reward.range[1] > 1 and "trials" not in roles.taken:
        doubt = doubts(doubt, "It may count earlier rounds.")
    rivals = [one for one in others if doubt or one in found]
    rivals += roles.where(lambda one: one is not reward and _could_rival(one, reward, roles))
    taken = roles.take("reward", reward, why, doubts(doubt, rivalry(rivals)))
    if reward.lists_items:
        doubt = doubts("It goes with `action`.", taken.doubt)
        taken = Proposal("reward_action", reward.name, "It holds the items that earned 1.", doubt)
    yield from (taken, *trials)
    if reward.filled < len(reward.values) / 2 and reward.range[0] > 0:
        roles.taken["reward"] = Column(reward.name, reward.kind, reward.values.fill_null(0))
        why = f"{quoted(reward.name)} is mostly blank and never 0, so a blank is read as 0."
        doubt = "If a blank means that the reward is not known yet, remove this."
        yield Proposal("derive", {reward.name: f"coalesce({in_sql(reward)}, 0)"}, why, doubt)


def _mixed_events(roles: Roles) -> str:
    """A click that has a row of its own would count as one more round."""
    for column in roles.where(lambda one: one.kind == "label" and one.distinct <= 10):
        shown = values_like(column, "impression|view|expos|shown|served|sent|decision")
        if shown and (earning := set(values_like(column, EARNING_EVENTS)) - set(shown)):
            return (
                f"If rows whose {quoted(column.name)} is {quoted(min(earning))} repeat a round,"
                " leave them out with `where`, and read them as `rewards` with `reward_where`."
            )
    return ""


def _bounds_of_a_count(reward: Column, trials: Column) -> Proposal:
    if is_within(reward, trials):
        return Proposal("reward_bounds", [0, 1], "No row earns more than 1 for each of its rounds.")
    means = reward.values / trials.values.replace(0, None)
    why = "They are those of one round, of which a row shows only the mean."
    doubt = "Give the lowest and highest reward that a single round can earn."
    return Proposal("reward_bounds", bounds(means, whole=False).value, why, doubt)


def _objection(column: Column, roles: Roles) -> str:
    """Why the values do not look like what a round earned."""
    if column.distinct == 1 and column.filled >= len(column.values) / 2:
        return "It never varies."
    if is_fixed_by(column, roles.taken["action"]):
        return "The action fixes it, as it would a price or an expected reward."
    if any(is_fixed_by(column, user) for user in roles.users[:1]) and "slate" not in roles.taken:
        return "It is the same in all rounds of one user."
    if column.is_flag and (column.values == 0).sum() < column.filled / 10:
        return "It is nearly always 1, as a request's success would be."
    if is_running_total(column, roles.taken["action"], roles.order):
        return "It hardly ever falls, so it may be a running total."
    if column.distinct > 2 and column.values.filter(column.values < 0).n_unique() == 1:
        return (
            f"If {column.range[0]:g} means that it is not known, leave such rows out with `where`."
        )
    return ""


def _could_rival(column: Column, reward: Column, roles: Roles) -> bool:
    if column.is_list:
        return is_outcome(column)
    if not column.is_number:
        return False
    action = roles.taken["action"]
    answers_better = depends_on(column, action) and not depends_on(reward, action)
    if not _is_often_nothing(column):
        is_explained = column.has_word((*SITUATIONS, *CHANCE_WORDS, *PLACE_WORDS, "id", "weight"))
        if is_explained or "trials" in roles.taken:
            return False
        # A reward that is never 0 may as well be any other number that nothing explains.
        if not _is_often_nothing(reward):
            return True
        return answers_better and not (column.has_word(BEFOREHAND) or is_fixed_by(column, action))
    if answers_better:
        return not is_fixed_by(column, action)
    if reward.words == ["reward"] and _is_often_nothing(reward):
        return False
    is_a_fact = column.is_of(("is", "has", "in")) and not is_outcome(column)
    is_one_of_many = any(word.isdecimal() for word in column.words)
    return not (
        is_a_fact or is_one_of_many or column.has_word(("holdout", *UNWELCOME, *BEFOREHAND))
    )


def _is_often_nothing(column: Column) -> bool:
    """As most rewards are."""
    if not column.is_number or column.distinct < 2 or column.has_word(PLACE_WORDS):
        return False
    return 2 * (column.values.fill_null(0) == 0).sum() > len(column.values) or column.is_flag


def is_outcome(column: Column) -> bool:
    """By its name."""
    return column.has_word((*WELCOME, *UNWELCOME)) and not column.has_word(BEFOREHAND)


def propose_metrics(roles: Roles, reward_columns: Sequence[Column]) -> Iterator[Proposal]:
    """`reward_columns` are those of a rewards table that have no role."""
    reward, owners = roles.taken.get("reward"), [roles.taken["action"], roles.taken.get("unit")]
    found = [
        one
        for one in roles.where(lambda one: one.is_number and not unix_unit(one))
        if is_outcome(one) or (reward and gives_away(one, reward))
        if not any(owner and is_fixed_by(one, owner) for owner in owners)
        if not one.is_of(THINGS) and not one.has_word(("id",))
        if (one.distinct > 1 or one.filled < len(one.values))
    ]
    found += [one for one in reward_columns if one.is_number and is_outcome(one)]
    if found := found[:MOST_METRICS]:
        for one in found:
            roles.set_aside(one)
        ways = {one.name: "down" if one.has_word(UNWELCOME) else "up" for one in found}
        why = "These look like other outcomes of a round, so changes to them are shown too."
        doubt = "Confirm which way is good. One that was known before the choice is a feature."
        yield Proposal("metric", ways, why, doubt)


def bounds(rewards: pl.Series, whole: bool) -> Proposal:
    numbers = rewards.drop_nulls().cast(pl.Float64).to_numpy()
    low, high = float(numbers.min()), float(numbers.max())
    why = f"Rewards in the sample run from {low:.6g} to {high:.6g}."
    if low >= -1 and high <= 1:
        return Proposal("reward_bounds", [-(low < 0), int(high > 0 or low >= 0)], why)
    room = 1 if whole else 2
    bounds = [-_rounded_up(-low * room), _rounded_up(high * room)]
    doubt = "Give the lowest and highest that are possible: a reward outside them blocks the run."
    return Proposal("reward_bounds", bounds, why, doubt)


def _rounded_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten; 0 for a value that is not positive."""
    if value <= 0:
        return 0
    power: float = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)

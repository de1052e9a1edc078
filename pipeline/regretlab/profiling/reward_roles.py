"""Proposes the reward and its bounds, from the log or from a table of its own."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from regretlab.errors import InputError
from regretlab.messages.wording import counted, listed, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.proposal import Proposal
from regretlab.profiling.roles import ID_WORDS, KEY_WORDS, Roles, as_number, rivalry
from regretlab.profiling.time_role import find_time

REWARD_WORDS = (
    *("reward", "click", "clicked", "conversion", "converted", "purchase", "purchased", "bought"),
    *("success", "outcome", "revenue", "profit", "payoff", "clicks", "conversions", "opened"),
    *("rating", "response", "gmv", "y"),
)
AMOUNT_WORDS = ("value", "amount", "price", "total")
COST_WORDS = ("cost", "loss")
EXTRAS = ("is", "has", "was", "did", "observed", "flag", "label", "usd", "eur", "gbp", "order")
MINUTE, HOUR, DAY = 60, 3600, 86400
WINDOWS = {
    **{f"{n}min": n * MINUTE for n in (1, 5, 10, 30)},
    **{f"{n}h": n * HOUR for n in (1, 2, 6, 12)},
    **{f"{n}d": n * DAY for n in (1, 2, 3, 4, 5, 7, 10, 14, 21, 30, 60, 90)},
}
FEWEST_DELAYS = 20


def propose_logged_reward(roles: Roles, whole: bool) -> Iterator[Proposal]:
    """`whole` says that the sample is all of the log."""
    numbers = roles.where(lambda one: one.is_number)
    found = named(numbers, REWARD_WORDS, (*EXTRAS, *AMOUNT_WORDS))
    costs = named(numbers, COST_WORDS, EXTRAS)
    flags = [one for one in numbers if one.distinct == 2 and one.range == (0, 1)]
    if found:
        reward = found[0]
        why = f"By its name it is what a round earned. It has {reward.describe()}."
        doubt = "" if reward.words == ["reward"] else rivalry(found[1:])
    elif costs:
        roles.take("reward", costs[0], "")
        why = f"Lower is better for {quoted(costs[0].name)}, so the reward is its negative."
        doubt = "If this is a price and not the outcome, pass the outcomes with --rewards."
        yield Proposal("reward", "minus_cost", "See [derive] below.")
        yield Proposal("derive", {"minus_cost": f"-{as_number(costs[0])}"}, why, doubt)
        yield _bounds(-costs[0].values.cast(pl.Float64), whole)
        return
    elif flags:
        reward, why = flags[0], "No name says which column is the reward. This one is 0 or 1."
        doubt = f"This is a guess. {rivalry(flags[1:])}".strip()
    else:
        raise InputError(
            "No column looks like the reward. If rewards are in another table, pass --rewards."
            f" The columns without a role are {listed((one.name for one in roles.free), 30)}."
        )
    yield roles.take("reward", reward, why, doubt)
    if reward.filled < len(reward.values) / 2 and reward.range[0] > 0:
        del roles.taken["reward"]  # so its blanks are no bad rows
        why = f"{quoted(reward.name)} is mostly blank and never 0, so a blank is read as 0."
        doubt = "If a blank means that the reward is not known yet, remove this."
        yield Proposal("derive", {reward.name: f"coalesce({as_number(reward)}, 0)"}, why, doubt)
    yield _bounds(reward.values, whole)


def propose_join(roles: Roles, columns: Sequence[Column], whole: bool) -> Iterator[Proposal]:
    """`columns` are those of the rewards table."""
    ours, theirs, shared = _join_columns(roles, columns)
    why = f"{shared:,} of its values are also in the sample of the rewards."
    doubt = "" if shared else "The samples share no id. Check that the tables belong together."
    yield roles.take("id", ours, why, doubt)
    if theirs.name != ours.name:
        yield Proposal("reward_id", theirs.name, "The rewards table's name for the id.")

    others = [one for one in columns if one is not theirs]
    numbers = [one for one in others if one.is_number]
    if amounts := named(numbers, (*REWARD_WORDS, *AMOUNT_WORDS), EXTRAS):
        why = f"By its name it is what a reward row is worth. It has {amounts[0].describe()}."
        yield Proposal("reward", amounts[0].name, why, rivalry(amounts[1:]))
    if not amounts or (set(amounts[0].range) <= {0, 1} and amounts[0].kind == "whole"):
        why = "Each reward row counts 1, and a round with several, such as clicks, counts once."
        yield Proposal("reward_combine", "max", why)
        yield _bounds(pl.Series([0, 1]), whole)
    else:
        rows = pl.DataFrame({"id": theirs.text, "amount": amounts[0].values})
        sums = rows.drop_nulls().group_by("id").sum()["amount"]
        yield _bounds(pl.concat([sums, pl.Series([0], dtype=sums.dtype)]), whole)

    time = find_time(others)
    if not roles.time or roles.time.seconds is None or not time or time.seconds is None:
        return
    if time.column.name != roles.time.column.name:
        why = "It holds the time at which a reward came."
        yield Proposal("reward_time", time.column.name, why, rivalry(time.rivals))
    if time.unit and not roles.time.unit:
        yield Proposal("time_unit", time.unit, "The rewards' times are Unix times in this unit.")
    rounds = pl.DataFrame({"id": ours.text, "played": roles.time.seconds})
    yield _window(rounds, pl.DataFrame({"id": theirs.text, "came": time.seconds}), whole)


def _join_columns(roles: Roles, columns: Sequence[Column]) -> tuple[Column, Column, int]:
    """The pair that shares most values, of which the log's must name a single round."""
    keys = roles.where(lambda one: one.is_discrete and one.distinct >= 0.9 * len(one.values))
    fitting = named(keys, ID_WORDS, KEY_WORDS)
    options = [
        (ours, theirs, int(theirs.text.unique().is_in(ours.text.implode()).sum()))
        for ours in keys
        for theirs in columns
        # Small whole numbers overlap by chance, so a name must back them.
        if theirs.is_discrete and (theirs.kind == "label" or theirs.has_word(ID_WORDS))
    ]
    options = [one for one in options if one[2] or one[0].name == one[1].name]
    if not options:
        raise InputError(
            "No column joins the rewards to the log. The log needs an id that differs in every"
            f" row and that the rewards repeat. They have {listed((c.name for c in columns), 30)}."
        )
    return max(options, key=lambda one: (one[0] in fitting, one[0].name == one[1].name, one[2]))


def _window(rounds: pl.DataFrame, rewards: pl.DataFrame, whole: bool) -> Proposal:
    # The newer rounds still wait for their slow rewards, and would make delays look short.
    older = rounds.filter(pl.col("played") <= pl.col("played").median())
    delays = older.join(rewards, on="id").select(pl.col("came") - pl.col("played")).drop_nulls()
    if len(delays) < FEWEST_DELAYS:
        why = f"Only {counted(len(delays), 'reward')} met a sampled round: too few to time."
        doubt = "Without a window the newest rounds lack rewards that are still to come."
        return Proposal("reward_window", "1d", why, doubt, active=False)
    needed = delays.quantile(0.99, "higher").item()
    span = rounds.select(pl.col("played").max() - pl.col("played").min()).item()
    fitting = [name for name, seconds in WINDOWS.items() if seconds <= span / 2] or ["1min"]
    window = next((name for name in fitting if WINDOWS[name] > needed), fitting[-1])
    caught = (delays.to_series() < WINDOWS[window]).sum()
    why = f"{caught:,} of {len(delays):,} sampled rewards came within it. Newer rounds are pending."
    doubt = "" if whole else "A sample can miss slow rewards. The table reward_delays has them all."
    if WINDOWS[window] <= needed:
        doubt = "The log is too short for a window that catches 99%. Widen it as the log grows."
    return Proposal("reward_window", window, why, doubt)


def _bounds(rewards: pl.Series, whole: bool) -> Proposal:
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

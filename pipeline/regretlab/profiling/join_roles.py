"""Proposes how a table of rewards is joined to the log, and what its rows are worth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from regretlab.errors import InputError
from regretlab.messages.wording import counted, listed, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import are_alike
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.reward_roles import (
    AMOUNT_WORDS,
    EXTRAS,
    PLAIN_WORDS,
    REWARD_WORDS,
    bounds,
    is_outcome,
)
from regretlab.profiling.roles import (
    ACTION_WORDS,
    EARNING_EVENTS,
    ID_WORDS,
    KEY_WORDS,
    THINGS,
    UNIT_WORDS,
    Roles,
    in_sql,
    values_like,
)
from regretlab.profiling.time_role import Time, find_time
from regretlab.warehouse.templates import literal

MINUTE, HOUR, DAY = 60, 3600, 86400
WINDOWS = {
    **{f"{n}min": n * MINUTE for n in (1, 5, 10, 30)},
    **{f"{n}h": n * HOUR for n in (1, 2, 6, 12)},
    **{f"{n}d": n * DAY for n in (1, 2, 3, 4, 5, 7, 10, 14, 21, 30, 60, 90)},
}
FEWEST_DELAYS = 20
MOST_KINDS = 20  # of event
UNDOING_EVENTS = "un|no|dis|cancel|refund|return|fail|abandon"


@dataclass(frozen=True)
class Join:
    """`shared` counts the values of the rewards' column that the log's has too."""

    ours: Column
    theirs: Column
    shared: int
    by_user: bool

    @property
    def may_be_chance(self) -> bool:
        """Whole numbers overlap anyway, above all if the rewards number their own rows."""
        ours, theirs = self.ours, self.theirs
        if theirs.kind != "whole":
            return False
        is_named = ours.name == theirs.name or {*ours.words} & {*theirs.words} - {*KEY_WORDS}
        return not is_named or self.numbers_its_rows

    @property
    def numbers_its_rows(self) -> bool:
        theirs = self.theirs
        if theirs.kind != "whole" or theirs.distinct >= self.ours.distinct:
            return False
        return theirs.filled == theirs.distinct > 0.95 * (theirs.range[1] - theirs.range[0])


def propose_join(roles: Roles, table: Roles, whole: bool) -> Iterator[Proposal]:
    """`table` has the columns of the rewards, and keeps those that get no role."""
    join, *others = _joins(roles, table.free)
    ours, theirs = join.ours, join.theirs
    why = f"{join.shared:,} of its values are also in the sample of the rewards."
    rivals = [one for one in others if one.shared and one.by_user == join.by_user]
    doubt = doubts(
        not join.shared and "The samples share no id. Check that the tables belong together.",
        whole and 0 < 2 * join.shared < theirs.distinct and "Most of the rewards' values are not.",
        join.may_be_chance and f"{quoted(theirs.name)} may count something else.",
        rivalry([one.theirs if one.ours is ours else one.ours for one in rivals]),
    )
    table.set_aside(theirs)
    if join.by_user:
        yield roles.take("unit", ours, why, doubt)
        why = "No id of a round joins the tables, so a reward goes to its user's latest round."
        yield Proposal(
            "reward_unit", theirs.name, why, doubts("An id of the round would be surer.", doubt)
        )
    else:
        if ours is not roles.taken.get("slate"):
            yield roles.take("id", ours, why, doubt)
        if theirs.name != ours.name:
            yield Proposal("reward_id", theirs.name, "The rewards table's name for the id.", doubt)
    for other in others:
        if other.theirs.distinct > MOST_KINDS:  # fewer may be codes that overlap by chance
            table.set_aside(other.theirs)
    time = find_time(table.free, of_rewards=True)
    if time:
        table.set_aside(time.column)
    yield from _action(roles, table, join)
    yield from _worth(table, join, whole)
    if not join.by_user and "slate" not in roles.taken:
        amount = table.taken.get("reward")
        earning = theirs.text.filter(amount.values != 0) if amount else theirs.text
        roles.taken["reward"] = Column(
            "reward", "whole", ours.text.is_in(earning.implode()).fill_null(False).cast(pl.Int64)
        )
    if time and time.seconds is not None:
        yield from _timing(roles, time, join, whole)


def _joins(roles: Roles, columns: Sequence[Column]) -> list[Join]:
    """Best first: by the round or its slate, and else by the user."""
    slate = roles.taken.get("slate")
    rounds = slate.distinct if slate else len(roles.taken["action"].values)
    keys = roles.where(lambda one: one.is_discrete and one.distinct >= 0.9 * rounds)
    keys += [slate] if slate and slate.is_discrete else []
    users = roles.users if roles.time else []
    joins = [
        Join(ours, theirs, _shared(ours, theirs), by_user=ours not in keys)
        for ours in dict.fromkeys([*keys, *users])
        for theirs in columns
        if _could_hold(theirs, ours, UNIT_WORDS if ours in users else ID_WORDS)
    ]
    joins = [one for one in joins if one.shared or one.ours.name == one.theirs.name]
    if not joins:
        raise InputError(
            "No column joins the rewards to the log. They must share the id of a round, or that of"
            f" a user and a time. The rewards have {listed((c.name for c in columns), 30)}."
        )
    fitting = named(keys, ID_WORDS, KEY_WORDS)

    def weakness(one: Join) -> tuple[object, ...]:
        is_named = one.ours.name == one.theirs.name
        return (
            not one.shared,
            one.may_be_chance,
            one.numbers_its_rows,
            one.by_user,
            one.ours not in fitting,
            not is_named,
            -one.shared,
        )

    return sorted(joins, key=weakness)


def _could_hold(theirs: Column, ours: Column, words: Sequence[str]) -> bool:
    """Small whole numbers overlap by chance, so a name must back them."""
    if theirs.kind != "whole" or theirs.name == ours.name:
        return theirs.is_discrete
    return theirs.has_word(words) and not theirs.has_word({*UNIT_WORDS, *THINGS} - {*words})


def _shared(ours: Column, theirs: Column) -> int:
    """Two systems may write one UUID in different capitals."""
    known, met = (one.text.str.to_lowercase().unique() for one in (ours, theirs))
    return int(met.is_in(known.implode()).sum())


def _action(roles: Roles, table: Roles, join: Join) -> Iterator[Proposal]:
    played = roles.taken["action"].text.unique().implode()
    found = [
        one
        for one in table.where(lambda one: one.is_discrete and one.text.is_in(played).any())
        if one.kind == "label" or one.has_word(ACTION_WORDS)
    ]
    why = "It holds actions, so only a round that played the same one earns the reward."
    if found:
        is_needed = "slate" in roles.taken
        doubt = doubts(not is_needed and "Remove this if any item counts.", rivalry(found[1:]))
        yield table.take("reward_action", found[0], why, doubt)
    elif "slate" in roles.taken:
        doubt = "Name the rewards' column of items, or no item of a slate can earn them."
        yield Proposal("reward_action", "COLUMN", "No column holds actions.", doubt, active=False)


def _worth(table: Roles, join: Join, whole: bool) -> Iterator[Proposal]:
    """Any column that is left unexplained may say which rows count, or for how much."""
    yield from _events(table)
    numbers = table.where(lambda one: one.is_number)
    amounts = named(numbers, (*REWARD_WORDS, *AMOUNT_WORDS), EXTRAS)
    amounts += [one for one in numbers if one.is_flag and not is_outcome(one)]
    amount = min(amounts, key=lambda one: one.distinct == 1, default=None)
    unexplained = table.where(lambda one: one is not amount and not _is_plain(one, join))
    doubt = doubts(
        unexplained
        and f"Nothing reads {listed(one.name for one in unexplained)}. If one says what a row is"
        " worth, name it as `reward`; if it says which rows count, use it in `reward_where`."
    )
    if amount:
        why = f"It seems to be what a reward row is worth. It has {amount.describe()}."
        is_vague = not amount.has_word(PLAIN_WORDS)
        doubt = doubts(is_vague and "Its name could mean something else.", doubt)
        yield table.take("reward", amount, why, doubt)
    if not amount or (set(amount.range) <= {0, 1} and amount.kind == "whole"):
        why = "Each reward row counts 1, and a" if not amount else "A"
        why += " round with several rewards, such as clicks, counts once."
        yield Proposal("reward_combine", "max", why, "" if amount else doubt)
        yield bounds(pl.Series([0, 1]), whole)
    else:
        rows = pl.DataFrame({"id": join.theirs.text, "amount": amount.values})
        sums = rows.drop_nulls().group_by("id").sum()["amount"]
        yield bounds(pl.concat([sums, pl.Series([0], dtype=sums.dtype)]), whole)


def _is_plain(column: Column, join: Join) -> bool:
    """Whether it can say nothing of a row's worth."""
    is_id = column.has_word(("id", "uuid")) and column.distinct > MOST_KINDS
    if column.filled < len(column.values):  # as an order's id is where nothing was bought
        return column.kind == "empty"
    return (
        is_id
        or (column.distinct == 1 and bool(_earning(column)))
        or (column.kind == "label" and are_alike(column, join.theirs))
    )


def tells_worth(column: Column) -> bool:
    """Whether it looks as if it said which rows of the rewards are rewards."""
    kinds = _event_kinds(column)
    return column.is_flag or 0 < len(kinds) < column.distinct


def _event_kinds(column: Column) -> list[str]:
    """Its values that earn, if it tells such events from others."""
    return _earning(column) if 1 < column.distinct <= MOST_KINDS else []


def _earning(column: Column) -> list[str]:
    if column.kind != "label":
        return []
    undoing = values_like(column, f"({UNDOING_EVENTS})")
    return [one for one in values_like(column, EARNING_EVENTS) if one not in undoing]


def _events(table: Roles) -> Iterator[Proposal]:
    for column in table.where(_event_kinds)[:1]:
        table.set_aside(column)
        kinds = listed(column.labels, MOST_KINDS)
        earning = ", ".join(map(literal, _event_kinds(column)))
        why = f"{quoted(column.name)} tells events apart: {kinds}."
        condition = f"{in_sql(column, 'VARCHAR')} IN ({earning})"
        yield Proposal("reward_where", condition, why, "Keep just those that are rewards.")


def _timing(roles: Roles, time: Time, join: Join, whole: bool) -> Iterator[Proposal]:
    if not roles.time or roles.time.seconds is None:
        return
    if time.column.name != roles.time.column.name or time.doubt:
        why = "It holds the time at which a reward came."
        yield Proposal("reward_time", time.column.name, why, time.doubt)
    if time.unit and not roles.time.unit:
        yield Proposal("time_unit", time.unit, "The rewards' times are Unix times in this unit.")
    rounds = pl.DataFrame({"id": join.ours.text, "played": roles.time.seconds}).drop_nulls()
    rewards = pl.DataFrame({"id": join.theirs.text, "came": time.seconds}).drop_nulls()
    if join.by_user:
        met = rewards.sort("came").join_asof(
            rounds.sort("played"),
            left_on="came",
            right_on="played",
            by="id",
            check_sortedness=False,
        )
    else:
        met = rewards.join(rounds.unique("id"), on="id")
    window = _window(rounds["played"], met, whole)
    # A user who was shown something long ago may buy for other reasons.
    doubt = doubts(window.doubt, join.by_user and "Choose how long a round may earn the credit.")
    yield replace(window, doubt=doubt)


def _window(played: pl.Series, met: pl.DataFrame, whole: bool) -> Proposal:
    """`met` has the time at which each reward came, and that at which its round was played."""
    # The newer rounds still wait for their slow rewards, and would make delays look short.
    older = met.filter(pl.col("played") <= played.median())
    delays = older.select(pl.col("came") - pl.col("played")).drop_nulls()
    if len(delays) < FEWEST_DELAYS:
        why = f"Only {counted(len(delays), 'reward')} met a sampled round: too few to time."
        doubt = "Without a window the newest rounds lack rewards that are still to come."
        return Proposal("reward_window", "1d", why, doubt, active=False)
    needed = delays.quantile(0.99, "higher").item()
    span = np.ptp(played.to_numpy())
    fitting = [name for name, seconds in WINDOWS.items() if seconds <= span / 2] or ["1min"]
    window = next((name for name in fitting if WINDOWS[name] > needed), fitting[-1])
    caught = (delays.to_series() < WINDOWS[window]).sum()
    why = f"{caught:,} of {len(delays):,} sampled rewards came within it. Newer rounds are pending."
    doubt = "" if whole else "A sample can miss slow rewards. The table reward_delays has them all."
    if WINDOWS[window] <= needed:
        doubt = "The log is too short for a window that catches 99%. Widen it as the log grows."
    return Proposal("reward_window", window, why, doubt)

"""Proposes the action, what else was on offer, and where its expected reward comes from."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import polars as pl

from regretlab.errors import InputError
from regretlab.messages.wording import listed, percent, quoted
from regretlab.profiling.columns import OFFER_WORDS, Column, named
from regretlab.profiling.count_roles import PLAIN_WORDS
from regretlab.profiling.evidence import (
    MOSTLY,
    are_alike,
    depends_on,
    holds_actions,
    mostly,
    propensity_fit,
)
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.reward_roles import COUNT_WORDS, REWARD_WORDS, is_outcome
from regretlab.profiling.roles import (
    ACTION_WORDS,
    CHANCE_WORDS,
    CHOSEN,
    CONTROLS,
    EARNING_EVENTS,
    KEY_WORDS,
    PLACE_WORDS,
    SITUATIONS,
    THINGS,
    UNIT_WORDS,
    Roles,
    values_like,
)

ROWS_COMPARED = 2000
OTHER_ROLES = ("policy", "context", "segment", "reward", *COUNT_WORDS)


def propose_action(roles: Roles, items: Column | None) -> Iterator[Proposal]:
    """`items` are those of the slates, if the log has one in each row."""
    by_name, guesses = _possible_actions(roles)
    tried = [items] if items else dict.fromkeys([*by_name, *(c for c in guesses if not c.is_flag)])
    offered = ((one, lists) for one in tried if (lists := _offer_lists(roles, one)))
    action, lists = next(offered, (next(iter(tried or guesses), None), []))
    if not action:
        raise InputError(
            "No column looks like the action, which takes a few values many times each. The"
            f" columns left are {listed((one.name for one in roles.free), 30)}."
        )
    if items:
        why = "It lists the items of each slate, in order."
        doubt = "It must have just the items that were shown."
    elif lists:
        share = percent(_share_listed(action, lists[0]))
        why = f"In {share} of rows it is listed in {quoted(lists[0].name)}."
        passed_over = takewhile(lambda one: one is not action, by_name)
        others = (c for c in guesses if not c.is_flag and _share_listed(c, lists[0]) >= MOSTLY)
        # A user also chooses among options.
        is_plain = action.has_word(("action", "arm", *CHOSEN, *THINGS))
        unexplained = (
            c for c in guesses if not (is_plain or c.is_number or c.has_word(SITUATIONS))
        )
        doubt = rivalry(_unlike(action, [*passed_over, *others, *unexplained]))
    elif by_name:
        why = f"By its name it is what was played, and it has {action.describe()}."
        doubt = _doubt_of_a_name(roles, by_name, guesses)
    else:
        why = f"No name says which column is the action. This one has {action.describe()}."
        doubt = doubts("This is a guess.", rivalry(_unlike(action, guesses)))
    yield roles.take("action", action, why, doubt)
    if lists:
        fits_all, fits_lists = (_has_propensities(roles, action, one) for one in (None, lists[0]))
        doubt = doubts(
            fits_all and not fits_lists and "The propensities are those of a choice among all.",
            doubt and "It goes with `action`.",
            not lists[0].has_word(OFFER_WORDS) and "It must list all that could have been played.",
            _is_seldom_played(lists[0], action) and "Much of what it lists is never played.",
            rivalry(lists[1:]),
        )
        yield roles.take("available", lists[0], "It lists the actions on offer.", doubt)


def _possible_actions(roles: Roles) -> tuple[list[Column], list[Column]]:
    """Those that are named so, and all that recur. Each list has the likeliest first."""
    # An action with no name of its own is a JSON object.
    choices = roles.where(
        lambda one: one.is_discrete or (one.words == ["action"] and one.values.dtype == pl.String)
    )
    # A place on the page may be what is chosen, but a number of one is mostly a slate's.
    choices = [
        c for c in choices if c.kind == "label" or c.has_word(CHOSEN) or not c.has_word(PLACE_WORDS)
    ]
    by_name = named(choices, ACTION_WORDS, KEY_WORDS)
    are_counts = roles.where(lambda one: one.is_called(*PLAIN_WORDS))  # with one row an action
    by_name = [one for one in by_name if one.words == ["action"] or one.recurs or are_counts]
    by_name.sort(
        key=lambda one: (bool(_holds_something_else(one)), not _has_propensities(roles, one, None))
    )
    explained = named(choices, ("request", "req", "slate", "click", "clicked"), KEY_WORDS)
    guesses = [
        c for c in choices if c.recurs and not c.has_word(OTHER_ROLES) and c not in explained
    ]
    guesses = [c for c in guesses if not c.has_word(UNIT_WORDS) or _is_a_subject_line(c)]
    given = (*SITUATIONS, *PLACE_WORDS)
    guesses.sort(key=lambda one: (one.has_word(given), one.kind != "label", -one.distinct))
    return by_name, guesses


def _is_a_subject_line(column: Column) -> bool:
    return column.is_called("subject", "subject line") and column.kind == "label"


def _doubt_of_a_name(roles: Roles, by_name: Sequence[Column], guesses: Sequence[Column]) -> str:
    """Unless propensities bear the name out, any column that nothing explains is a rival."""
    action = by_name[0]
    is_backed = _has_propensities(roles, action, None)

    def could_be_chosen(one: Column) -> bool:
        if one.has_word(SITUATIONS):
            return False
        # Equal propensities fit any column with as many values.
        return not is_backed or _has_propensities(roles, one, None)

    unexplained = [
        one
        for one in guesses
        if one.kind == "label" or (not one.is_flag and one.distinct <= max(action.distinct, 10))
        if holds_actions(one, action) or could_be_chosen(one)
    ]
    movers = [] if is_backed else _moving_the_reward(roles, action)
    is_vague = not (is_backed or action.has_word(("action", "arm", *CHOSEN)))
    return doubts(
        _holds_something_else(action),
        is_vague and "Only its name says so.",
        rivalry(_unlike(action, [*by_name, *unexplained, *movers])),
    )


def _moving_the_reward(roles: Roles, action: Column) -> list[Column]:
    """The columns of few values that the reward follows, if it does not follow the action."""
    numbers = roles.where(lambda one: one.is_number)
    rewards = named(numbers, REWARD_WORDS, ())
    if not rewards or depends_on(rewards[0], action):
        return []
    few = roles.where(lambda one: (one.is_number or one.is_discrete) and 1 < one.distinct <= 30)
    few = [one for one in few if not (is_outcome(one) or one.has_word(OTHER_ROLES))]
    return [one for one in few if depends_on(rewards[0], one)]


def _has_propensities(roles: Roles, action: Column, offers: Column | None) -> bool:
    chances = roles.where(lambda one: one.kind == "real" and one.has_word(CHANCE_WORDS))
    ones = pl.repeat(1.0, len(action.values), eager=True)
    return any(propensity_fit(one.values, action, offers, ones) == "fits" for one in chances)


def _offer_lists(roles: Roles, action: Column) -> list[Column]:
    """The lists that hold the action among others, likeliest first."""
    lists = [
        one
        for one in roles.where(lambda one: one.kind == "labels" and not one.has_word(("next",)))
        if one.words == ["available"] or _could_be_offers(one.values.head(ROWS_COMPARED))
        if _share_listed(action, one) >= MOSTLY
    ]
    return sorted(lists, key=lambda one: (not one.has_word(OFFER_WORDS), -one.items.filled))


def propose_oracle(roles: Roles) -> Iterator[Proposal]:
    if "available" not in roles.taken:
        why = (
            "No column lists offers, so every action counts as always on offer. If actions come"
            " and go, name a table of action, valid_from and valid_until."
        )
        unused = roles.where(lambda one: one.is_list and one.has_word(OFFER_WORDS))
        doubt = unused and f"{listed(one.name for one in unused)} does not fit as `available`."
        yield Proposal("catalogue", "catalogue.csv", why, doubts(doubt), active=False)
    if found := roles.where(lambda one: _scores_the_offers(one, roles)):
        doubt = doubts(
            "Scores must be expected rewards, in the reward's units. If they only rank, replace"
            " this with estimate_oracle = true.",
            rivalry(found[1:]),
        )
        yield roles.take("scores", found[0], "It holds a number for each action on offer.", doubt)
        return
    why = (
        "Regret needs expected rewards, so they are estimated from the log. If you have a table"
        ' of them, replace this with oracle = "mu.csv".'
    )
    yield Proposal("estimate_oracle", True, why)


def _holds_something_else(action: Column) -> str:
    if action.kind == "label" and action.distinct <= 10:
        if events := values_like(action, f"({EARNING_EVENTS}|view|impression)[a-z]{{0,4}}$"):
            return f"Values such as {listed(events, 2)} look like what the user did."
        if groups := values_like(action, CONTROLS):
            return f"Values such as {listed(groups, 2)} may be the groups of an experiment."
    return "It never varies." if action.distinct == 1 else ""


def _unlike(column: Column, others: Sequence[Column]) -> list[Column]:
    return [one for one in others if not are_alike(column, one)]


def _could_be_offers(lists: pl.Series) -> bool:
    """One item is no choice, and a mask or a vector repeats its numbers."""
    sizes = lists.list.len()
    return bool((sizes > 1).sum() > 0.05 * len(lists)) and mostly(2 * lists.list.n_unique() > sizes)


def _is_seldom_played(lists: Column, action: Column) -> bool:
    played = lists.items.text.is_in(action.text.unique().implode())
    return bool(3 * played.sum() < 2 * played.count())


def _share_listed(column: Column, lists: Column) -> float:
    rows = pl.DataFrame({"one": column.values, "all": lists.values}).head(ROWS_COMPARED)
    listed_in = pl.col("all").cast(pl.List(pl.String)).list.contains(pl.col("one").cast(pl.String))
    return float(rows.select(listed_in.fill_null(False)).mean().item())


def _scores_the_offers(column: Column, roles: Roles) -> bool:
    if column.has_word((*CHANCE_WORDS, "pmf", "next")):
        return False
    if not column.has_word(("scores", "score", "mu", "predictions", "preds", "pctr", "values")):
        return False
    if column.kind == "mapping":
        return True
    offers = roles.taken.get("available")
    if column.kind != "reals" or not offers:
        return False
    return mostly(column.values.list.len() == offers.values.list.len())

"""Proposes contexts and features from the columns that have no other role."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from regretlab.messages.wording import listed
from regretlab.profiling.columns import Column
from regretlab.profiling.proposal import Proposal
from regretlab.profiling.reward_roles import COST_WORDS, REWARD_WORDS
from regretlab.profiling.roles import PLACE_WORDS, POLICY_WORDS, PROPENSITY_WORDS, Roles
from regretlab.profiling.time_role import unix_unit

ROUNDS_A_PAIR = 50  # on average, for a mean reward worth estimating
MOST_CONTEXT_VALUES = 30
NEARLY_ALL = 0.99
MOST_CATEGORIES = 200
MOST_FEATURES = 50
FEWEST_TO_LEARN = 2000
SHORTEST_SECONDS = 3 * 3600  # windows are an hour long at least
AFTERWARDS = (*REWARD_WORDS, *COST_WORDS, "dwell", "watched", "latency", "regret")
BEFOREHAND = ("past", "prior", "previous", "prev", "last", "lifetime", "history", "avg", "since")
OF_THE_POLICY = (*PROPENSITY_WORDS, *POLICY_WORDS[:6], "weight", "predicted", "pred", "mu", "pctr")


def propose_contexts(roles: Roles, rows: int) -> Iterator[Proposal]:
    """`rows` is the size of the whole log, as far as it is known."""
    for segment in roles.where(lambda one: one.words == ["segment"])[:1]:
        yield roles.take("segment", segment, f"By its name. It has {segment.describe()}.")
    left_out: dict[str, list[str]] = {}
    usable = []
    for column in roles.free:
        if reason := _unusable(column, roles):
            left_out.setdefault(reason, []).append(column.name)
        else:
            usable.append(column)
    context = roles.where(lambda one: one.words == ["context"])[:1]
    context = context or _context(usable, roles, rows)
    if context:
        roles.taken["context"] = context[0]
        sizes = ", ".join(f"{one.name} has {one.distinct}" for one in context)
        why = f"These take few values ({sizes}), so each action is seen often in each context."
        if context[0].words == ["context"]:
            why = f"By its name. It has {context[0].describe()}."
        doubt = (
            "" if context[0].words == ["context"] else "Add any column that the policy chose by."
        )
        yield Proposal("context", [one.name for one in context], why, doubt)
    else:
        why = "No column has few enough values to be a context."
        doubt = "" if usable else "Without one, every round counts as the same situation."
        yield Proposal("context", ["COLUMN"], why, doubt, active=False)
    if len(usable) > MOST_FEATURES:
        left_out[f"past the first {MOST_FEATURES}"] = [c.name for c in usable[MOST_FEATURES:]]
    notes = "".join(f" Left out, {why}: {listed(names, 8)}." for why, names in left_out.items())
    features = [one.name for one in usable[:MOST_FEATURES]]
    if any(one not in context for one in usable):
        why = "Finer contexts and a better policy are learned from these."
        doubt = "Remove any that was not known before the action was chosen."
        if not (enough := _can_hold_out(roles, rows)):
            doubt = "The log is too short to learn from. Take the # away once it has grown."
        yield Proposal("feature", features, why + notes, doubt, enough)
    elif notes:
        yield Proposal("feature", ["COLUMN"], f"No other column can be one.{notes}", active=False)


def _can_hold_out(roles: Roles, rows: int) -> bool:
    """Learning needs rounds enough, and later windows to be judged on."""
    seconds = roles.time.seconds if roles.time else None
    brief = seconds is not None and np.ptp(seconds.drop_nulls().to_numpy()) < SHORTEST_SECONDS
    return rows >= FEWEST_TO_LEARN and not brief


def _unusable(column: Column, roles: Roles) -> str | None:
    if not column.is_number and column.kind != "label":
        return "being empty, a time or a list"
    if column.distinct < 2:
        return "being constant"
    if column.has_word(AFTERWARDS) and not column.has_word(BEFOREHAND):
        return "as by name an outcome"
    if column.has_word(OF_THE_POLICY) or column.words == ["score"]:
        return "as by name the policy's own output"
    if _is_identifier(column):
        return "as an id, a time or free text"
    if _follows(column, roles.taken["action"]):
        return "as a property of the action"
    if (reward := roles.taken.get("reward")) and _gives_away(column, reward):
        return "as it gives the reward away"
    return None


def _is_identifier(column: Column) -> bool:
    many = column.distinct > min(MOST_CATEGORIES, max(MOST_CONTEXT_VALUES, column.filled / 2))
    if column.kind == "whole":
        counts_up = column.distinct == column.filled or column.has_word(("id", "index"))
        return many and (counts_up or unix_unit(column) is not None)
    return many and column.kind == "label"


def _follows(column: Column, action: Column) -> bool:
    pairs = pl.DataFrame({"action": action.values, "other": column.values}).drop_nulls().n_unique()
    return pairs <= action.distinct < column.filled / 10


def _gives_away(column: Column, reward: Column) -> bool:
    """Such as an order's size, which is blank or 0 exactly when nothing was earned."""
    there = column.values.is_not_null()
    if column.is_number:
        there &= column.values.fill_null(0) != 0
    earned = reward.values.fill_null(0) != 0
    count = int(earned.sum())
    return 10 <= count < len(earned) and (there != earned).sum() < 0.02 * count


def _context(usable: Sequence[Column], roles: Roles, rows: int) -> list[Column]:
    """Places on the page first, and then the coarsest categories, while the rounds suffice."""
    few = [
        one
        for one in usable
        if one.distinct <= MOST_CONTEXT_VALUES
        and one.filled == len(one.values)
        and one.values.unique_counts().to_numpy().max() <= NEARLY_ALL * one.filled
        and (one.kind == "label" or (one.kind == "whole" and one.has_word(PLACE_WORDS)))
    ]
    room = min(rows / ROUNDS_A_PAIR / roles.taken["action"].distinct, MOST_CONTEXT_VALUES)
    chosen: list[Column] = []
    for column in sorted(few, key=lambda one: (not one.has_word(PLACE_WORDS), one.distinct)):
        contexts = pl.DataFrame({one.name: one.values for one in (*chosen, column)}).n_unique()
        if contexts <= room or (not chosen and contexts <= 5):
            chosen.append(column)
    return chosen

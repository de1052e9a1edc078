"""Proposes contexts and features from the columns that have no other role."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from regretlab.learning.action_columns import describes_action
from regretlab.messages.wording import listed
from regretlab.profiling import evidence
from regretlab.profiling.columns import OFFER_WORDS, Column
from regretlab.profiling.policy_roles import HOLDOUT_WORDS, POLICY_WORDS
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.reward_roles import BEFOREHAND, is_outcome
from regretlab.profiling.roles import CHANCE_WORDS, PLACE_WORDS, THINGS, Roles
from regretlab.profiling.time_role import unix_unit
from regretlab.profiling.weight_roles import INVERSES, LOGARITHMS

ROUNDS_A_PAIR = 50  # on average, for a mean reward worth estimating
MOST_CONTEXT_VALUES = 30
NEARLY_ALL = 0.99
MOST_CATEGORIES = 200
MOST_FEATURES = 50
FEWEST_TO_LEARN = 2000
SHORTEST_SECONDS = 3 * 3600  # windows are an hour long at least
OF_THE_POLICY = (
    *(*CHANCE_WORDS, *POLICY_WORDS, *HOLDOUT_WORDS[:2], *LOGARITHMS[2:], *INVERSES, "pmf", "mu"),
    *("predicted", "pred", "pctr", "scores", "explore", "explored", "exploration", "epsilon"),
    *("regret", "next", "random"),
)


def propose_contexts(roles: Roles, rows: int) -> Iterator[Proposal]:
    """`rows` is the size of the whole log, as far as it is known."""
    for segment in roles.where(lambda one: one.words == ["segment"])[:1]:
        why = f"By its name. It has {segment.describe()}."
        yield roles.take("segment", segment, why, _unlike_a_situation(segment, roles))
    left_out: dict[str, list[str]] = {}
    usable = []
    for column in roles.free:
        if reason := _unusable(column, roles):
            left_out.setdefault(reason, []).append(column.name)
        else:
            usable.append(column)
    context = _context(usable, roles, rows)
    sizes = ", ".join(f"{one.name} has {one.distinct}" for one in context)
    why = f"These take few values ({sizes}), so each action is seen often in each context."
    doubt = "Add any column that the policy chose by, and remove any that it could not know."
    for test in _separate_tests(roles)[:1]:
        context, why = [test], "Each action is in one of these, and competes only within it."
    for column in roles.where(lambda one: one.words == ["context"])[:1]:
        # Where nothing can replace it, a job would read it anyway.
        if not (objection := _unlike_a_situation(column, roles)) or not context:
            doubt = doubts(objection, rivalry([one for one in context if one is not column]))
            context, why = [column], f"By its name. It has {column.describe()}."
    if context:
        roles.taken["context"] = context[0]
        yield Proposal("context", [one.name for one in context], why, doubt)
    else:
        why = "No column has few enough values to be a context."
        doubt = "" if usable else "Without one, every round counts as the same situation."
        yield Proposal("context", ["COLUMN"], why, doubt, active=False)
    if "trials" not in roles.taken:  # rules are learned from single rounds
        yield from _features(usable, context, left_out, _can_hold_out(roles, rows))


def _separate_tests(roles: Roles) -> list[Column]:
    """As in an archive of A/B tests, where each has actions of its own."""
    action = roles.taken["action"]
    return [
        one
        for one in roles.where(lambda one: one.is_discrete and one.recurs)
        if "trials" in roles.taken and one.has_word(("test", "experiment", "campaign"))
        if one.distinct < action.distinct
        and evidence.combinations(one, action) < 1.5 * action.distinct
    ]


def _features(
    usable: Sequence[Column],
    context: Sequence[Column],
    left_out: dict[str, list[str]],
    enough: bool,
) -> Iterator[Proposal]:
    """`left_out` has the other columns' names, by reason."""
    if len(usable) > MOST_FEATURES:
        left_out[f"past the first {MOST_FEATURES}"] = [c.name for c in usable[MOST_FEATURES:]]
    notes = "".join(f" Left out, {why}: {listed(names, 8)}." for why, names in left_out.items())
    features = [one.name for one in usable[:MOST_FEATURES]]
    if any(one not in context for one in usable):
        why = "Finer contexts and a better policy are learned from these."
        doubt = "Remove any that was not known before the action was chosen."
        if not enough:
            doubt = "The log is too short to learn from. Take the # away once it has grown."
        yield Proposal("feature", features, why + notes, doubt, enough)
    elif notes:
        yield Proposal("feature", ["COLUMN"], f"No other column can be one.{notes}", active=False)


def _can_hold_out(roles: Roles, rows: int) -> bool:
    """Learning needs rounds enough, and later windows to be judged on."""
    seconds = roles.time.seconds if roles.time else None
    brief = seconds is not None and np.ptp(seconds.drop_nulls().to_numpy()) < SHORTEST_SECONDS
    return rows >= FEWEST_TO_LEARN and not brief


def _unlike_a_situation(column: Column, roles: Roles) -> str:
    reason = column.distinct != 1 and column.kind != "mapping" and _unusable(column, roles)
    is_fine = column.distinct > max(MOST_CATEGORIES, column.filled / ROUNDS_A_PAIR)
    return doubts(
        reason and f"Under another name it would be left out, {reason}.",
        is_fine and "Its values seldom recur.",
    )


def _unusable(column: Column, roles: Roles) -> str | None:
    if not (column.is_number or column.kind == "label" or _is_a_vector_of_the_round(column, roles)):
        return "being empty, a time or a list"
    if column.distinct < 2:
        return "being constant"
    if is_outcome(column):
        return "as by name an outcome"
    if column.has_word(OF_THE_POLICY) or column.words == ["score"]:
        return "as by name the policy's own output"
    if _is_identifier(column):
        return "as an id, a time or free text"
    if roles.time and evidence.follows_the_clock(column, roles.time.column.values):
        return "as it only tells the date"
    is_named = column.is_of(THINGS) and not column.has_word(BEFOREHAND)
    if is_named or _describes_the_action(column, roles):
        return "as a property of the action"
    if (reward := roles.taken.get("reward")) and evidence.gives_away(column, reward):
        return "as it gives the reward away"
    return None


def _describes_the_action(column: Column, roles: Roles) -> bool:
    action, chance, order = roles.taken["action"], roles.taken.get("propensity"), roles.order
    if evidence.holds_actions(column, action) and not column.has_word(BEFOREHAND):
        return True
    values = column.text if column.is_list else column.values
    chances = chance.values.gather(order) if chance else None
    return describes_action(action.text.gather(order), values.gather(order), chances)


def _is_a_vector_of_the_round(column: Column, roles: Roles) -> bool:
    """A list of ids is none, and nor is one with a number for each action on offer."""
    if not column.is_vector or column.has_word(("ids", "mask", "history", "recent", *OFFER_WORDS)):
        return False
    offers = roles.taken.get("available")
    return not (offers and evidence.mostly(column.values.list.len() == offers.values.list.len()))


def _is_identifier(column: Column) -> bool:
    many = column.distinct > min(MOST_CATEGORIES, max(MOST_CONTEXT_VALUES, column.filled / 2))
    if column.kind == "whole":
        counts_up = column.distinct == column.filled or column.has_word(("id", "index"))
        return many and (counts_up or unix_unit(column) is not None)
    return many and column.kind == "label"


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

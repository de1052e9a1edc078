"""Proposes what a row weighs: its propensity, and its sampling weight."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from regretlab.messages.wording import quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import Fit, is_fixed_by, mostly, propensity_fit
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.roles import CHANCE_WORDS, CHOSEN, Roles, in_sql

OF_THE_DRAW = (
    *("action", "arm", "logging", "behavior", "behaviour", "policy", "selection", "assignment"),
    *("sampling", *CHOSEN),
)
LOGARITHMS = ("log", "ln", "logp", "logprob", "logprobs")
INVERSES = ("inverse", "inv", "ips", "ipw", "importance")
SAMPLING = ("sample", "sampling", "downsample", "downsampling", "negative", "row", "keep")
WEIGHT_WORDS = ("weight", "w", "wt", "wgt", "multiplier", "factor", "scale", "freq", "frequency")
FITS: dict[Fit, str] = {
    "fits": "",
    "unclear": "The sample is too small to confirm it.",
    "low": "The plays fit it only if some actions had no chance in many rounds.",
    "high": "Actions were played more often than it says, so it is some other probability.",
}


@dataclass(frozen=True)
class Reading:
    """A column as the chance of the action played. `sql` gives that, unless it is that."""

    column: Column
    chances: pl.Series
    form: str
    sql: str
    fit: Fit

    @property
    def is_named(self) -> bool:
        if self.column.has_word(("weight", "w")) and self.sql and self.fit == "fits":
            return True
        return self.column.has_word((*CHANCE_WORDS, *LOGARITHMS[2:], *INVERSES, "pmf"))

    @property
    def is_specific(self) -> bool:
        words = (*CHANCE_WORDS, *LOGARITHMS, *INVERSES, *OF_THE_DRAW, "score", "weight")
        specific = ("propensity", "propensities", "pscore", *INVERSES, *OF_THE_DRAW)
        return self.is_named and bool(named([self.column], specific, words))


def propose_propensity(roles: Roles) -> Iterator[Proposal]:
    readings = [one for column in roles.free for one in _readings(column, roles)]
    readings = [one for one in readings if one.is_named or one.fit == "fits"]
    readings.sort(
        key=lambda one: (not one.is_named, list(FITS).index(one.fit), not one.is_specific, one.sql)
    )
    if not readings:
        return
    best, *others = readings
    column = best.column
    rivals = [
        one.column
        for one in others
        if one.is_named or best.fit != "fits" or not best.is_specific
        if not mostly((one.chances - best.chances).abs() < 0.002)
    ]
    foretells = best.fit != "fits" and _foretells_the_reward(best.chances, roles)
    is_bare = best.is_specific or named([column], (*CHANCE_WORDS, *LOGARITHMS), ())
    why = f"{quoted(column.name)} is {best.form}. It has {column.describe()}."
    if best.fit == "fits":
        why += " Actions were played as often as it says."
    doubt = doubts(
        FITS[best.fit],
        foretells and "It averages the reward, as a model's prediction would.",
        not is_bare and "Its name does not say so.",
        rivalry(rivals),
    )
    is_refuted = best.fit == "high" or foretells or (not is_bare and best.fit != "fits")
    if not best.is_named or (is_refuted and not best.is_specific):
        why = f"No column is surely the propensity. {quoted(column.name)} may be {best.form}."
        yield Proposal("propensity", "COLUMN" if best.sql else column.name, why, doubt, False)
    elif best.sql:
        roles.set_aside(column)
        derived = Column("action_chance", "real", best.chances)
        yield from roles.derive("propensity", derived, best.sql, why, doubt)
    else:
        yield roles.take("propensity", column, why, doubt)


def _readings(column: Column, roles: Roles) -> Iterator[Reading]:
    if column.kind == "reals" and column.has_word((*CHANCE_WORDS, "pmf")):
        yield from _entry_of_the_action(column, roles)
    if not column.is_number or (column.is_flag and not column.is_called("propensity")):
        return
    values, chance = column.values.cast(pl.Float64), "the chance of the action played"
    if mostly(values <= 0) and column.range[0] < 0:
        chances, form, sql = values.exp(), f"the logarithm of {chance}", "exp({})"
    elif column.has_word(LOGARITHMS) and mostly(values >= 0):
        chances, form, sql = (-values).exp(), f"minus the logarithm of {chance}", "exp(-{})"
    elif mostly(values.is_between(0, 1)):
        chances, form, sql = values, chance, ""
    elif mostly(values >= 1) and column.has_word((*INVERSES, "weight", "w")):
        chances, form, sql = 1 / values, f"the inverse of {chance}", "1 / {}"
    elif mostly(values.is_between(0, 100)) and column.has_word(CHANCE_WORDS):
        chances, form, sql = values / 100, f"{chance}, in percent", "{} / 100"
    else:
        return
    yield Reading(column, chances, form, sql.format(in_sql(column)), _fit(chances, roles))


def _entry_of_the_action(lists: Column, roles: Roles) -> Iterator[Reading]:
    """Of a list with a chance for each action on offer, or for each action by its number."""
    action, offers = roles.taken["action"], roles.taken.get("available")
    if "slate" in roles.taken:
        return
    if offers:
        rows = pl.DataFrame({"offer": offers.values.cast(pl.List(pl.String)), "one": action.text})
        rows = rows.with_row_index().explode("offer")
        found = (pl.col("offer") == pl.col("one")).arg_true().first()
        places = rows.group_by("index", maintain_order=True).agg(place=found)["place"]
        place = f"list_position({in_sql(offers, 'VARCHAR[]')}, {in_sql(action, 'VARCHAR')})"
    elif action.kind == "whole" and (first := int(action.range[0])) in (0, 1):
        places, place = action.values - first, in_sql(action, "BIGINT") + " + 1" * (1 - first)
    else:
        return
    chances = lists.values.list.get(places, null_on_oob=True)
    sql, form = f"{in_sql(lists, 'DOUBLE[]')}[{place}]", "a list of every action's chance"
    yield Reading(lists, chances, form, sql, _fit(chances, roles))


def _fit(chances: pl.Series, roles: Roles) -> Fit:
    weight = roles.taken.get("weight") or roles.taken.get("trials")
    action, offers = roles.taken["action"], roles.taken.get("available")
    weights = weight.values if weight else pl.repeat(1.0, len(chances), eager=True)
    if position := roles.taken.get("position"):  # the later ones choose among fewer items
        weights *= (position.values == position.range[0]).cast(pl.Int64)
    return propensity_fit(chances, action, offers, weights)


def _foretells_the_reward(chances: pl.Series, roles: Roles) -> bool:
    earned = float(reward.values.sum()) if (reward := roles.taken.get("reward")) else 0
    return abs(float(chances.sum()) - earned) < 0.15 * earned


def propose_weight(roles: Roles) -> Iterator[Proposal]:
    positive = roles.where(lambda one: one.is_number and one.range[0] > 0)
    weights = named(positive, WEIGHT_WORDS, SAMPLING)
    weights += [one for one in positive if one.range[0] >= 1 and _thins_out_misses(one, roles)]
    rates = named(positive, SAMPLING[:4], ("rate", "fraction", "prob", "probability", *SAMPLING))
    rates += [one for one in positive if one.range[1] <= 1 and _thins_out_misses(one, roles)]
    found = [*weights, *(one for one in rates if one not in weights and one.range[1] <= 1)]
    found = [one for one in found if one.range != (1, 1) and not _is_of_the_draw(one, roles)]
    found.sort(key=lambda one: (not _thins_out_misses(one, roles), not one.has_word(SAMPLING)))
    if not found:
        return
    column, is_backed = found[0], _thins_out_misses(found[0], roles)
    is_named = column.has_word(SAMPLING) or (is_backed and column.has_word(("weight", "w")))
    objection = doubts(
        is_fixed_by(column, roles.taken["action"])
        and "The action fixes it, as it would a parcel's.",
        column in weights and column.range[0] < 1 and "A sampling weight is seldom below 1.",
    )
    doubt = doubts(
        objection,
        not is_named and "Its name does not say that rows were sampled.",
        is_named and not is_backed and "Only its name says so.",
        rivalry([one for one in found if one is not column]),
    )
    why = f"It has {column.describe()}" + ", and is 1 wherever there is a reward" * is_backed + "."
    if objection or not (is_named or is_backed):
        why = f"If a row stands for this many rounds, take the # away. {why}"
        yield Proposal("weight", column.name if column in weights else "COLUMN", why, doubt, False)
    elif column in weights:
        yield roles.take("weight", column, f"It is how many rounds a row stands for. {why}", doubt)
    else:
        roles.set_aside(column)
        why = f"{quoted(column.name)} is the chance that a row was kept. {why}"
        derived = Column("row_weight", "real", 1 / column.values)
        yield from roles.derive("weight", derived, f"1 / {in_sql(column)}", why, doubt)


def _is_of_the_draw(column: Column, roles: Roles) -> bool:
    """A propensity or its inverse, which as a weight would count twice."""
    if column.has_word(SAMPLING) and not column.has_word(CHANCE_WORDS):
        return False
    chances = 1 / column.values if column.range[1] > 1 else column.values
    return _fit(chances, roles) == "fits" and not _thins_out_misses(column, roles)


def _thins_out_misses(column: Column, roles: Roles) -> bool:
    """Logs are usually sampled down by keeping every round that earned something."""
    if not (reward := roles.taken.get("reward")):
        return False
    earned = reward.values.fill_null(0) != 0
    kept = column.values == 1
    if not 10 <= earned.sum() < len(earned) or not kept.filter(earned).all():
        return False
    # In a table of their own, some rounds' rewards lie outside the sample.
    return bool(2 * kept.filter(~earned).sum() < (~earned).sum())

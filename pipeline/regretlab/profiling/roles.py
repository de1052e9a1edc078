"""Keeps track of which columns have a role, and proposes when a round was and for whom.

A name only suggests a role. The values must not contradict it, and a role that rests on a vague
name alone, or that another column could have, is marked for the user to check.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from regretlab.messages.wording import listed, percent, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import (
    MOSTLY,
    is_fixed_by,
)
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.time_role import Time, find_time, unread_times
from regretlab.warehouse.templates import identifier

KEY_WORDS = ("id", "ids", "name", "key", "code", "uuid", "hash", "index", "idx", "label")
CHOSEN = ("chosen", "selected", "recommended", "shown", "served", "played", "logged", "taken")
THINGS = (
    *("item", "product", "sku", "offer", "creative", "ad", "article", "banner", "content"),
    *("video", "headline"),
)
ACTION_WORDS = ("action", "arm", *CHOSEN, "choice", *THINGS, "treatment", "variant", "decision")
PLACE_WORDS = ("position", "pos", "slot", "rank", "placement")
ID_WORDS = ("event", "decision", "impression", "request", "req", "exposure", "round", "id", "uuid")
UNIT_WORDS = (
    *("user", "customer", "visitor", "uid", "userid", "subject", "member", "student", "patient"),
    *("player", "person", "subscriber", "buyer", "shopper", "account", "session"),
)
SITUATIONS = (
    *("page", "device", "country", "region", "city", "market", "locale", "language", "platform"),
    *("os", "browser", "gender", "age", "weekday", "weather", "referrer", "tier", "feature"),
    *("observation", "version", "date", "day", "time", "holdout"),
)
CHANCE_WORDS = (
    "propensity",
    "pscore",
    "probability",
    "prob",
    "p",
    "propensities",
    "probabilities",
    "probs",
)
EARNING_EVENTS = "click|tap|purchas|conver|order|buy|bought|open|like|subscri|sign.?up|install"
CONTROLS = "hold.?out|hold.?back|control|baseline|random|uniform"


@dataclass
class Roles:
    """The columns that have no role yet, and those that have, by setting."""

    free: list[Column]
    taken: dict[str, Column] = field(default_factory=dict)
    time: Time | None = None

    def take(self, key: str, column: Column, why: str, doubt: str = "") -> Proposal:
        self.set_aside(column)
        self.taken[key] = column
        return Proposal(key, column.name, why, doubt)

    def derive(self, key: str, column: Column, sql: str, why: str, doubt: str) -> list[Proposal]:
        """`column` has the name and the values that `sql` gives."""
        self.taken[key] = column
        return [
            Proposal(key, column.name, "See [derive] below."),
            Proposal("derive", {column.name: sql}, why, doubt),
        ]

    def set_aside(self, column: Column) -> None:
        inside = f"{column.name}."
        self.free = [c for c in self.free if c is not column and not c.name.startswith(inside)]

    def where(self, fits: Callable[[Column], object]) -> list[Column]:
        return [one for one in self.free if fits(one)]

    @property
    def users(self) -> list[Column]:
        """The columns that may name a user, likeliest first."""
        many = self.where(lambda one: one.is_discrete and one.distinct > 50)
        return named(many, UNIT_WORDS, KEY_WORDS)

    @property
    def order(self) -> np.ndarray:
        """The rows in order of time."""
        if not self.time:
            return np.arange(len(self.taken["action"].values))
        return np.argsort(self.time.column.codes, kind="stable")


def propose_time(roles: Roles) -> Iterator[Proposal]:
    things = named(roles.where(lambda one: one.is_discrete), ACTION_WORDS, KEY_WORDS)
    if not (time := find_time(roles.free, [*roles.users[:1], *things])):
        why = "No column holds the rounds' times, so they are in file order and nothing is cached."
        others = roles.where(lambda one: one.kind == "time")
        doubt = others and f"{listed(one.name for one in others)} seems to date something else."
        for unread in unread_times(roles.free)[:1]:
            doubt = (
                f"{quoted(unread.name)} holds {quoted(unread.text.drop_nulls()[0])}, which is"
                " no ISO time. Read it under [derive] with strptime, and name the result here."
            )
        yield Proposal("time", "COLUMN", why, doubts(doubt), active=False)
        return
    roles.time = time
    why = "It numbers the rounds." if time.seconds is None else "It holds the time of each round."
    yield roles.take("time", time.column, why, time.doubt)
    if time.unit:
        why = "Only as Unix time in this unit do its values fall in this century."
        yield Proposal("time_unit", time.unit, why)


def propose_identifiers(roles: Roles) -> Iterator[Proposal]:
    whole = roles.where(lambda one: one.is_discrete and one.filled >= MOSTLY * len(one.values))
    unique = [one for one in whole if one.distinct >= 0.99 * one.filled]
    if not {"id", "slate"} & roles.taken.keys() and (found := named(unique, ID_WORDS, KEY_WORDS)):
        doubt = doubts(
            not found[0].has_word(("id", "uuid")) and "Its name does not say that it is an id.",
            found[0].distinct < found[0].filled and "Rows that repeat one are rejected.",
        )
        why = "It names each round, so rows logged twice are found."
        yield roles.take("id", found[0], why, doubt)
    users = [one for one in roles.users if one in whole]
    if users and "unit" not in roles.taken:
        user, *others = users
        why = "By its name it identifies a user, so intervals allow for users who come back."
        if not user.has_word(("user", "userid")):
            others += [
                one
                for one in whole
                if one.has_word(("id", "hash", "cookie")) and one.distinct > user.distinct
            ]
        commonest = np.bincount(user.codes).max() / len(user.codes)
        doubt = doubts(
            not user.has_word(UNIT_WORDS[:5]) and "It should name whom the round was for.",
            commonest > 0.1 and f"One value has {percent(commonest)} of rows, as a stand-in would.",
            is_fixed_by(roles.taken["action"], user)
            and "Each meets one action, as a seller would.",
            rivalry([one for one in others if one.recurs and not is_fixed_by(user, one)]),
        )
        yield roles.take("unit", user, why, doubt)
    elif "unit" not in roles.taken:
        many = [one for one in whole if one in roles.free and one.recurs and one.distinct > 100]
        if many := [one for one in many if one.kind == "label" or one.has_word(KEY_WORDS)]:
            why = "No name says who the user is, so all rounds count as independent."
            doubt = doubts("If this names the user, take the # away.", rivalry(many[1:]))
            yield Proposal("unit", many[0].name, why, doubt, active=False)


def in_sql(column: Column, kind: str = "DOUBLE") -> str:
    return f"try_cast({identifier(column.name)} AS {kind})"


def values_like(column: Column, pattern: str) -> list[str]:
    """Those in which a word starts so."""
    return column.labels.filter(column.labels.str.contains(f"(?i)(^|[^a-z])({pattern})")).to_list()

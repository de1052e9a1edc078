"""Proposes the roles of a log's columns, from their values where those tell and else from names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from regretlab.errors import InputError
from regretlab.messages.wording import listed, percent, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.proposal import Proposal
from regretlab.profiling.time_role import TIME_WORDS, Time, find_time

KEY_WORDS = ("id", "ids", "name", "key", "code", "uuid", "hash", "index", "idx", "label")
CHOSEN = ("chosen", "selected", "recommended", "shown", "served", "played", "logged", "taken")
ACTION_WORDS = (
    *("action", "arm", *CHOSEN, "choice", "item", "product", "sku", "offer", "creative", "ad"),
    *("article", "banner", "content", "video", "headline", "treatment", "variant", "decision"),
)
PLACE_WORDS = ("position", "pos", "slot", "rank", "placement")
POLICY_WORDS = (
    *("policy", "algorithm", "algo", "strategy", "ranker", "model", "experiment", "variant"),
    *("bucket", "group", "arm"),
)
ID_WORDS = ("event", "decision", "impression", "request", "req", "exposure", "round", "id", "uuid")
UNIT_WORDS = ("user", "customer", "visitor", "member", "account", "uid", "userid", "session")
PROPENSITY_WORDS = ("propensity", "pscore", "probability", "prob", "p")
MOST_POLICIES = 20
MOSTLY = 0.95


@dataclass
class Roles:
    """The columns that have no role yet, and those that have, by setting."""

    free: list[Column]
    taken: dict[str, Column] = field(default_factory=dict)
    time: Time | None = None

    def take(self, key: str, column: Column, why: str, doubt: str = "") -> Proposal:
        inside = f"{column.name}."
        self.free = [c for c in self.free if c is not column and not c.name.startswith(inside)]
        self.taken[key] = column
        return Proposal(key, column.name, why, doubt)

    def where(self, fits: Callable[[Column], object]) -> list[Column]:
        return [one for one in self.free if fits(one)]


def rivalry(others: Sequence[Column]) -> str:
    return f"It could also be {listed(one.name for one in others)}." if others else ""


def propose_time(roles: Roles) -> Iterator[Proposal]:
    if not (time := find_time(roles.free)):
        unread = named(roles.where(lambda one: one.kind != "empty"), TIME_WORDS, ("event",))
        why = "No column holds times, so rounds are taken in file order and nothing is cached."
        doubt = unread and (
            f"{quoted(unread[0].name)} holds {quoted(unread[0].text.drop_nulls()[0])}, which is"
            " no ISO time. Read it under [derive] with strptime, and name the result here."
        )
        yield Proposal("time", "COLUMN", why, doubt or "", active=False)
        return
    roles.time = time
    why = "It numbers the rounds." if time.seconds is None else "It holds the time of each round."
    yield roles.take("time", time.column, why, rivalry(time.rivals))
    if time.unit:
        why = "Only as Unix time in this unit do its values fall in this century."
        yield Proposal("time_unit", time.unit, why)


def propose_action(roles: Roles) -> Iterator[Proposal]:
    # An action with no name of its own is a JSON object.
    choices = roles.where(
        lambda one: one.is_discrete or (one.words == ["action"] and one.values.dtype == pl.String)
    )
    by_name = named(choices, ACTION_WORDS, KEY_WORDS)
    by_name = [one for one in by_name if one.words == ["action"] or _recurs(one)]
    for offers in roles.where(lambda one: one.kind == "labels"):
        shares = {one: _share_offered(one, offers) for one in (*by_name, *choices)}
        shares = {one: n for one, n in shares.items() if not one.has_word(PLACE_WORDS)}
        action = max(shares, key=shares.__getitem__, default=None)
        if action and shares[action] >= MOSTLY:
            why = f"In {percent(shares[action])} of rows it is listed in {quoted(offers.name)}."
            yield roles.take("action", action, why)
            yield roles.take("available", offers, "It lists the actions on offer in each round.")
            return
    if by_name:
        action = by_name[0]
        why = f"By its name it is what was played, and it has {action.describe()}."
        yield roles.take(
            "action", action, why, "" if action.words == ["action"] else rivalry(by_name[1:])
        )
        return
    known = (*PLACE_WORDS, *UNIT_WORDS, *POLICY_WORDS, "context", "segment")
    guesses = [one for one in choices if _recurs(one) and not one.has_word(known)]
    guesses.sort(key=lambda one: (one.kind != "label", -one.distinct))
    if not guesses:
        raise InputError(
            "No column looks like the action, which takes a few values many times each. The"
            f" columns left are {listed((one.name for one in roles.free), 30)}."
        )
    why = f"No name says which column is the action. This one has {guesses[0].describe()}."
    yield roles.take("action", guesses[0], why, f"This is a guess. {rivalry(guesses[1:])}".strip())


def propose_oracle(roles: Roles) -> Iterator[Proposal]:
    if "available" not in roles.taken:
        why = (
            "No column lists offers, so every action counts as always on offer. If actions come"
            " and go, name a table of action, valid_from and valid_until."
        )
        yield Proposal("catalogue", "catalogue.csv", why, active=False)
    for scores in roles.where(lambda one: _scores_the_offers(one, roles)):
        doubt = (
            "Scores must be expected rewards, in the reward's units. If they only rank, replace"
            " this with estimate_oracle = true."
        )
        yield roles.take("scores", scores, "It holds a number for each action on offer.", doubt)
        return
    why = (
        "Regret needs expected rewards, so they are estimated from the log. If you have a table"
        ' of them, replace this with oracle = "mu.csv".'
    )
    yield Proposal("estimate_oracle", True, why)


def propose_propensity(roles: Roles) -> Iterator[Proposal]:
    shares = roles.where(lambda one: one.is_number and _mostly(one.values.is_between(0, 1)))
    extras = ("action", "score", "logging", "behavior", "behaviour", "policy", *CHOSEN)
    if found := named(shares, PROPENSITY_WORDS, extras):
        why = f"By its name it is the chance of the action played. It has {found[0].describe()}."
        yield roles.take("propensity", found[0], why, rivalry(found[1:]))


def propose_weight(roles: Roles) -> Iterator[Proposal]:
    positive = roles.where(lambda one: one.is_number and one.range[0] > 0)
    sampling = ("sample", "sampling", "downsample", "downsampling", "negative", "row", "keep")
    propensity = roles.taken.get("propensity")
    for weight in named(positive, ("weight", "w"), sampling):
        if propensity and _mostly((weight.values * propensity.values - 1).abs() < 0.01):
            continue  # an importance weight, which would count the propensity twice
        plain = weight.range[0] >= 1 and (weight.distinct <= 10 or weight.has_word(sampling))
        why = f"By its name it is how many rounds a row stands for. It has {weight.describe()}."
        if plain:
            yield roles.take("weight", weight, why)
        else:
            doubt = "Sampling weights are seldom so varied. If these are, take the # away."
            yield Proposal("weight", weight.name, why, doubt, active=False)
        return
    for rate in named(positive, sampling[:4], ("rate", "fraction", *sampling))[:1]:
        if rate.range[1] <= 1:
            roles.take("weight", rate, "")
            why = f"By its name {quoted(rate.name)} is the chance that a row was kept."
            yield Proposal("weight", "row_weight", "See [derive] below.")
            yield Proposal("derive", {"row_weight": f"1 / {as_number(rate)}"}, why)


def propose_policy(roles: Roles) -> Iterator[Proposal]:
    few = roles.where(lambda one: one.is_discrete)
    found = named(few, POLICY_WORDS, (*KEY_WORDS, "version", "logging", "test", "ab"))
    found = [one for one in found if one.distinct <= MOST_POLICIES or one.words == ["policy"]]
    if found:
        values = listed(found[0].text.drop_nulls().unique().sort())
        why = f"By its name it says which policy played: {values}."
        yield roles.take("policy", found[0], why, rivalry(found[1:]))


def propose_identifiers(roles: Roles) -> Iterator[Proposal]:
    whole = roles.where(lambda one: one.is_discrete and one.filled >= MOSTLY * len(one.values))
    unique = [one for one in whole if one.distinct >= 0.99 * one.filled]
    if "id" not in roles.taken and (found := named(unique, ID_WORDS, KEY_WORDS)):
        yield roles.take("id", found[0], "It names each round, so rows logged twice are found.")
    users = [one for one in whole if one in roles.free and one.distinct > 50]
    if found := named(users, UNIT_WORDS, KEY_WORDS):
        why = "By its name it identifies a user, so intervals allow for users who come back."
        yield roles.take("unit", found[0], why)


def as_number(column: Column) -> str:
    return 'try_cast("{}" AS DOUBLE)'.format(column.name.replace('"', '""'))


def _mostly(holds: pl.Series) -> bool:
    return bool(holds.sum() >= MOSTLY * holds.count())


def _recurs(column: Column) -> bool:
    return 1 < column.distinct <= column.filled / 2


def _share_offered(column: Column, offers: Column) -> float:
    frame = pl.DataFrame({"one": column.text, "all": offers.values.cast(pl.List(pl.String))})
    held = frame.head(2000).select(pl.col("all").list.contains(pl.col("one")).fill_null(False))
    return float(held.mean().item())


def _scores_the_offers(column: Column, roles: Roles) -> bool:
    if column.has_word((*PROPENSITY_WORDS, "probabilities", "probs", "propensities", "pmf")):
        return False
    if not column.has_word(("scores", "score", "mu", "predictions", "preds", "pctr", "values")):
        return False
    if column.kind == "mapping":
        return True
    offers = roles.taken.get("available")
    if column.kind != "reals" or not offers:
        return False
    return _mostly(column.values.list.len() == offers.values.list.len())

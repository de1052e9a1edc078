"""The `roles` check: whether each column can be what its setting says."""

import shlex
from collections.abc import Iterator

import numpy as np
import polars as pl

from regretlab.domain.ledger import Ledger
from regretlab.domain.rewards import RewardFeed
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.ingest.finder import Finder
from regretlab.ingest.first_rows import sample_file
from regretlab.ingest.logs import Listing
from regretlab.messages.wording import listed, quoted
from regretlab.profiling.columns import Column, profile
from regretlab.profiling.count_roles import are_totals, find_counts
from regretlab.profiling.join_roles import tells_worth
from regretlab.profiling.roles import Roles
from regretlab.profiling.slate_roles import find_slates
from regretlab.profiling.time_role import find_time
from regretlab.rounds.sums import REWARD_SUMS
from regretlab.scan.aggregates import table
from regretlab.settings import ROLES, Settings
from regretlab.settings.names import fold
from regretlab.warehouse.cache import Cache, cache_key
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step

ROUNDS_AN_ACTION = 30  # on average, before sameness is more than chance
SAMPLED_ROWS = 2000
FEWEST_CROSSINGS = 10  # users whom a split by request would have shown under two policies

table("action_sums", ("action_id",), ("rounds", *REWARD_SUMS), of_pair_windows=True)


@step()
def sampled_roles(
    db: Database, settings: Settings, cache: Cache, listing: Listing, reward_feed: RewardFeed | None
) -> list[str]:
    """What the first rows show in columns that the job does not read."""
    counts_rows = reward_feed and not reward_feed.has_values and not settings.reward_where
    has_rounds = not (settings.slate or settings.trials)
    tests = {
        _of_the_rewards: Finder().find(settings.rewards) if counts_rows else [],
        _of_the_log: listing.files if has_rounds else [],
    }
    problems = []
    for test, files in tests.items():
        for file in [file for file in files if file.size and file.format != "dsjson"][:1]:
            columns = settings.model_dump(
                include={*ROLES, "reward_id", "reward_unit", "reward_action"}
            )
            key = cache_key(test.__name__, file.location, file.version, columns)
            if (found := cache.recall(key)) is None:
                sample = profile(pl.DataFrame(sample_file(db, file, SAMPLED_ROWS)))
                found = {"problems": list(test(sample, settings))}
                cache.remember(key, found)
            problems += found["problems"]
    return problems


@check(100, needs="rounds", reads=["gate/role_signs", "gate/longest_offer"])
def roles(db: Database, settings: Settings, ledger: Ledger, sampled_roles: list[str]) -> Finding:
    """Warns if a column cannot be what its setting says.

    - Every round has the same reward: `--reward` names a status, or the rounds that earned nothing
      are missing.
    - Each action always has the same reward or `--weight`: the column describes the action, as a
      price or a parcel's weight does.
    - Every round has the same action: `--action` names the wrong column.
    - Every offer has one action: `--available` lists what was shown.
    - Each context occurs in one window only: a date or a version is among the contexts.
    - Every reward row counts 1, though a column tells clicks from other events: `--reward` or
      `reward_where` is missing.
    - Rows share a request or a time, and never repeat an action: `--slate` is missing.
    - Users come back, and stay with one policy: `--unit` is missing.

    The first five need 30 rounds an action, on average. The last three look at the first 2,000 rows
    of the first file.
    """
    signs, problems = db.row("gate/role_signs"), list(sampled_roles)
    if signs["rounds"] >= ROUNDS_AN_ACTION * signs["actions"]:
        problems += _of_the_sums(signs, settings, ledger)
        if settings.has_offer_lists and db.row("gate/longest_offer")["actions"] == 1:
            problems.append(
                f"Every offer in {quoted(settings.available or settings.scores)} has one action, so"
                " regret is 0 whatever was played.\nName the column of all that could have been"
                " played, and not that of what was shown."
            )
    frame = pl.DataFrame({"problem": problems}, {"problem": pl.String})
    rule, severe = rules.row_count(high=0), blocks("roles", settings)
    none = Expectation("unlikely_roles", frame, rule, severe, "\n".join(problems))
    return Finding("roles", "Nothing shows that a column is in the wrong role.", [none])


def _of_the_sums(signs: Row, settings: Settings, ledger: Ledger) -> Iterator[str]:
    if signs["action_fixes_reward"] and not signs["rewards_differ"]:
        left = " that was not rejected" if ledger.rows_rejected else ""
        yield (
            f"Every round{left} has the reward {signs['reward']:g}.\nCheck that --reward names what"
            " a round earned, and that the log has the rounds that earned nothing too."
        )
    elif signs["action_fixes_reward"]:
        yield (
            "Each action has the same reward whenever it is played.\nCheck that --reward names what"
            " a round earned, and not a price or an expected reward."
        )
    if settings.weight and signs["action_fixes_weight"]:
        yield (
            f"The action fixes the weight {quoted(settings.weight)}.\n--weight is how many rounds a"
            " row stands for. Leave it out, unless the log was sampled down by action."
        )
    if signs["actions"] == 1:
        yield (
            f"Every round has the same action.\nCheck that {quoted(settings.action)} holds what was"
            " played."
        )
    if signs["context_is_date"]:
        yield (
            "Each context occurs in just one window, as a date would.\nA context should recur, so"
            " leave any date or version out of --context."
        )


def _of_the_rewards(columns: list[Column], settings: Settings) -> Iterator[str]:
    named = (settings.reward_id or settings.id, settings.reward_unit, settings.reward_action)
    used = {fold(name) for name in (*named, *settings.metric) if name}
    if names := [one.name for one in columns if fold(one.name) not in used and tells_worth(one)]:
        yield (
            f"Every row of the rewards counts 1, whatever it has in {listed(names)}.\nIf that says"
            " what a row is worth, name it with --reward. If it says which rows count, use it in"
            " `reward_where` in a config file."
        )


def _of_the_log(columns: list[Column], settings: Settings) -> Iterator[str]:
    yield from _of_the_rows(columns, settings)
    named = (one for one in columns if fold(one.name) == fold(settings.policy or "policy"))
    if not settings.unit and (policy := next(named, None)):
        for user in [one for one in Roles(columns).users if _keep_their_policy(one, policy)][:1]:
            yield (
                "Users come back and stay with one policy, so intervals are too narrow without"
                f" --unit {shlex.quote(user.name)}.\nEqual policies can then get a settled winner."
            )


def _keep_their_policy(user: Column, policy: Column) -> bool:
    """Unlike `is_fixed_by` it counts users, so a stand-in for all guests cannot hide them."""
    rows = pl.DataFrame({"user": user.codes, "policy": policy.codes}).filter(user.codes > 0)
    policies = rows.filter(pl.len().over("user") > 1).group_by("user").n_unique()["policy"]
    by_chance = len(policies) * (1 - ((np.bincount(policy.codes) / policy.codes.size) ** 2).sum())
    return bool(by_chance >= FEWEST_CROSSINGS and (policies > 1).sum() <= by_chance / 10)


def _of_the_rows(columns: list[Column], settings: Settings) -> Iterator[str]:
    """A row may be less than a decision, or many."""
    by_name = {fold(one.name): one for one in columns}
    action = by_name.get(fold(settings.action))
    if not action or not action.is_discrete:
        return
    own = by_name.get(fold(settings.time or ""))
    time = find_time([own] if own else columns)
    taken = {fold(name) for name in (settings.action, settings.reward, settings.policy or "policy")}
    free = [
        one
        for name, one in by_name.items()
        if name not in taken and not (time and one is time.column)
    ]
    found, reward = Roles(free, {"action": action}, time), by_name.get(fold(settings.reward))
    if slates := find_slates(found):
        first, keys = slates.keys[0], listed(key.name for key in slates.keys)
        is_timed = time and first is time.column
        position = shlex.quote(slates.places[0].name) if slates.places else "COL"
        remedy = "derive an id from that in a config file, and " if is_timed else ""
        yield (
            f"Rows that share {keys} look like one slate, yet each counts as a decision of its own."
            f"\nRegret and gains then come out too high. If they were shown together, {remedy}pass"
            f" --slate {'COL' if is_timed else shlex.quote(first.name)} --position {position}."
        )
    elif reward and reward.is_number and not settings.weight and are_totals(found, reward):
        for count in find_counts(found, reward)[:1]:
            yield (
                f"The rows look like totals, yet each counts as one round.\nIf {quoted(count.name)}"
                f" counts a row's rounds, pass --trials {shlex.quote(count.name)}, with their"
                " rewards' sum as the reward."
            )

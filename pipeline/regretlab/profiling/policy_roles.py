"""Proposes which policy played each round, and which of them is the control."""

import re
from collections.abc import Iterator
from itertools import accumulate

import numpy as np
import polars as pl

from regretlab.messages.bridges import is_holdout
from regretlab.messages.wording import listed, quoted
from regretlab.profiling.columns import Column, named
from regretlab.profiling.evidence import are_alike, depends_on, is_fixed_by, lifetimes
from regretlab.profiling.proposal import Proposal, doubts, rivalry
from regretlab.profiling.roles import CONTROLS, KEY_WORDS, Roles, in_sql, values_like
from regretlab.profiling.samples import Sample
from regretlab.profiling.time_role import DAY
from regretlab.warehouse.templates import literal

POLICY_WORDS = ("policy", "algorithm", "algo", "strategy", "ranker", "recommender", "bandit")
EXPERIMENT_WORDS = ("experiment", "variant", "bucket", "arm", "treatment", "ab", "test")
VAGUE_WORDS = ("model", "group", "version")  # as often a phone's, an age's or an app's
HOLDOUT_WORDS = ("holdout", "holdback", "held", "control", "baseline")
FLAG_WORDS = ("is", "in", "flag", "group", "global", "out", "user")
LIKE_A_POLICY = (
    f"{CONTROLS}|treatment|bandit|[a-z]*ucb|thompson|e?greedy|epsilon|softmax|champion|challenger"
)
BRANCHES = ("(random|uniform|explor[a-z]*)$", "(greedy|exploit[a-z]*)$")
MOST_POLICIES = 20
MOST_POLICY_FILES = 8
SHORTEST_DAYS = 2.5  # of a version that is a policy of its own


def propose_policy(roles: Roles, log: Sample) -> Iterator[Proposal]:
    found, unsure = _policy_columns(roles)
    flags = _holdout_flags(roles)
    if not found and not flags:
        yield from _policy_by_file(roles, log) or [_no_policy(unsure)]
        return
    # Beside the versions, a column of two groups such as bandit and holdout is a flag too.
    groups = [one for one in found if one.distinct == 2 and len(values_like(one, CONTROLS)) == 1]
    versions = [one for one in found if one not in groups and _succeed(one, roles)]
    flag = next(iter(flags or (groups if versions else [])), None)
    column = next(iter(versions if flag and versions else found), None)
    rivals = [
        one
        for one in (*found, *flags, *unsure)
        if one not in (column, flag) and not (column and are_alike(one, column))
    ]
    doubt = doubts(column and _doubt(column, roles), rivalry(rivals))
    if column and not flag and _lasting(column, roles) is None:
        why = f"It says which policy played: {listed(column.labels)}."
        proposals = [roles.take("policy", column, why, doubt)]
    else:
        proposals = _combined(roles, column, flag, doubt)
    yield from proposals
    yield from _control(roles.taken["policy"], proposals[-1].doubt)


def _holdout_flags(roles: Roles) -> list[Column]:
    """One that the action fixes may only mark the baseline action."""
    flags = roles.where(
        lambda one: (
            one.is_flag
            or (one.is_discrete and one.distinct == len(values_like(one, "(yes|no)$")) == 2)
        )
    )
    return [
        one
        for one in named(flags, HOLDOUT_WORDS, FLAG_WORDS)
        if one.has_word(HOLDOUT_WORDS[:3]) or not is_fixed_by(one, roles.taken["action"])
    ]


def _policy_columns(roles: Roles) -> tuple[list[Column], list[Column]]:
    """The likely ones, best first, and those that only a vague name suggests."""
    few = roles.where(
        lambda one: (
            one.is_discrete
            and (one.distinct <= MOST_POLICIES or one.words == ["policy"] or _succeed(one, roles))
        )
    )
    words = (*POLICY_WORDS, *EXPERIMENT_WORDS, *VAGUE_WORDS)
    by_name = named(few, words, (*KEY_WORDS, "logging"))
    by_values = [one for one in few if one.distinct > 1 and values_like(one, LIKE_A_POLICY)]
    found = [
        one
        for one in dict.fromkeys([*by_name, *by_values])
        if one in by_values
        or not one.is_called(*VAGUE_WORDS, *(f"{word} name" for word in VAGUE_WORDS))
        or _succeed(one, roles)
    ]
    backed = [
        one
        for one in by_values
        if one in by_name or 2 * len(values_like(one, LIKE_A_POLICY)) >= one.distinct
    ]
    found.sort(key=lambda one: (one.distinct == 1, one not in backed))
    return found, [one for one in by_name if one not in found and one.distinct > 1]


def _doubt(column: Column, roles: Roles) -> str:
    """Nothing where the name and the values agree."""
    is_named = column.has_word(POLICY_WORDS) or column.is_called("model version")
    if is_fixed_by(column, roles.taken["action"]):
        return "The action fixes it, so it may describe the action."
    if column.distinct == 2 and all(values_like(column, one) for one in BRANCHES):
        return "These may be the two branches of one policy that explores. If so, remove this."
    values = [one.lower() for one in values_like(column, LIKE_A_POLICY)]
    if any(re.match(LIKE_A_POLICY, one) for one in values):
        # A control_panel is no control.
        has_groups = any(re.fullmatch(f"({LIKE_A_POLICY})(.?group|.?[0-9a-d])?", v) for v in values)
        is_backed = is_named or (has_groups and column.has_word(EXPERIMENT_WORDS))
        return doubts(not is_backed and "Only its values say so.")
    plays_its_own_way = column.has_word(POLICY_WORDS[:1]) and _changes_the_play(column, roles)
    is_backed = is_named and (column.distinct == 1 or plays_its_own_way or _succeed(column, roles))
    return doubts(not is_backed and "Only its name says so. If it is not, it may be a context.")


def _changes_the_play(column: Column, roles: Roles) -> bool:
    codes = roles.taken["action"].codes
    signs = (codes, codes == np.bincount(codes).argmax())
    return any(depends_on(Column("action", "whole", pl.Series(one)), column) for one in signs)


def _succeed(column: Column, roles: Roles) -> bool:
    """Whether its values come one after another, as versions do."""
    if not roles.time or not column.recurs or not column.has_word((*POLICY_WORDS, *VAGUE_WORDS)):
        return False
    return bool(np.median([*lifetimes(column, roles.time.column.values).values()] or 1) < 0.6)


def _lasting(column: Column, roles: Roles) -> list[str] | None:
    """The values that outlive the daily versions among them. None if there are no such versions."""
    if not roles.time or not _succeed(column, roles):
        return None
    lives = lifetimes(column, roles.time.column.values)
    lasting = sorted(value for value, life in lives.items() if life > 0.5)
    brief, seconds = len(lives) - len(lasting), roles.time.seconds
    days = np.inf if seconds is None else np.ptp(seconds.drop_nulls().to_numpy()) / DAY
    life = np.median([one for one in lives.values() if one <= 0.5] or 1)
    is_daily = brief > 2 and days * max(life, 1 / brief) < SHORTEST_DAYS
    return lasting if is_daily or brief > MOST_POLICIES else None


def _combined(
    roles: Roles, column: Column | None, flag: Column | None, doubt: str
) -> list[Proposal]:
    """One policy for all daily versions, and one for the rounds that were held out."""
    rows = len(roles.taken["action"].values)
    sql, labels, reasons = "'bandit'", pl.repeat("bandit", rows, eager=True), []
    if column and (lasting := _lasting(column, roles)) is not None:
        reasons.append(f"{quoted(column.name)} changes so often that it is one policy that learns.")
        if lasting:
            text, kept = in_sql(column, "VARCHAR"), ", ".join(map(literal, lasting))
            sql = f"CASE WHEN {text} IN ({kept}) THEN {text} ELSE {sql} END"
            labels = column.text.zip_with(column.text.is_in(lasting).fill_null(False), labels)
    elif column:
        sql, labels = in_sql(column, "VARCHAR"), column.text
    if flag:
        name, is_held = "holdout", flag.text.str.to_lowercase().is_in(["1", "yes"])
        condition = in_sql(flag, "BOOLEAN")
        if values_like(flag, CONTROLS):
            (name,) = values_like(flag, CONTROLS)
            condition, is_held = f"{in_sql(flag, 'VARCHAR')} = {literal(name)}", flag.text == name
        reasons.append(f"The rounds that {quoted(flag.name)} holds out are a policy of their own.")
        sql = f"CASE WHEN {condition} THEN {literal(name)} WHEN NOT {condition} THEN {sql} END"
        held = pl.when(is_held).then(pl.lit(name)).when(~is_held).then(labels)
        labels = pl.select(held).to_series()
        doubt = doubts(
            doubt,
            flag.has_word(("control", "baseline")) and "The flag may mean otherwise.",
            not _changes_the_play(flag, roles) and "Those rounds seem to play as the others do.",
        )
    for one in filter(None, (column, flag)):
        roles.set_aside(one)
    # Under its own name the version stays text, so that 1.10 is not 1.1.
    name = column.name if column and "." not in column.name else "policy"
    return roles.derive("policy", Column(name, "label", labels), sql, " ".join(reasons), doubt)


def _control(policy: Column, policy_doubt: str) -> Iterator[Proposal]:
    found = [label for label in values_like(policy, CONTROLS) if is_holdout(label)]
    found.sort(key=lambda label: label.lower() not in ("holdout", "control"))
    if found and policy.distinct > 1:
        doubt = doubts(
            policy_doubt and "It goes with the policy.",
            found[0].lower() not in ("holdout", "control") and "Only its name says so.",
            found[1:] and f"It could also be {listed(found[1:])}.",
        )
        yield Proposal("control", found[0], "The other policies are stated against it.", doubt)


def _policy_by_file(roles: Roles, log: Sample) -> list[Proposal]:
    """A few files with names of their own that cover the same time look like an experiment."""
    names = {file.name.name.partition(".")[0]: file.location for file in log.sizes}
    if (
        not roles.time
        or not 1 < len(names) == log.files_found <= MOST_POLICY_FILES
        or any(re.search(r"\d{3}|^(part|shard|chunk|logs?)?[-_]?\d+$", name) for name in names)
    ):
        return []
    ends = list(accumulate(log.sizes.values()))
    parts = [roles.time.column.values[a:b] for a, b in zip([0, *ends], ends, strict=False)]
    spans = pl.DataFrame([{"first": part.min(), "last": part.max()} for part in parts])
    if not spans.select(pl.col("first").max() < pl.col("last").min()).item():
        return []
    why = "No column names the policy, and these files cover the same time."
    doubt = "Each file is taken for one policy. If it is not, list them under `logs`."
    policies = Column("policy", "label", pl.Series(list(names)))
    return [Proposal("policy_log", names, why, doubt), *_control(policies, doubt)]


def _no_policy(unsure: list[Column]) -> Proposal:
    why = "No column names the policy, so all rounds count as one policy."
    if not unsure:
        return Proposal("policy", "COLUMN", why, active=False)
    values = listed(unsure[0].labels, 3)
    doubt = f"If {values} are policies, take the # away."
    return Proposal("policy", unsure[0].name, why, doubts(doubt, rivalry(unsure[1:])), False)

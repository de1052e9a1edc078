"""Proposes a whole config, one role after another."""

import re
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

import polars as pl

from regretlab.messages.wording import counted, listed, percent
from regretlab.profiling import action_roles, reward_roles, roles, slate_roles, weight_roles
from regretlab.profiling.context_roles import propose_contexts
from regretlab.profiling.join_roles import propose_join
from regretlab.profiling.policy_roles import propose_policy
from regretlab.profiling.proposal import Proposal
from regretlab.profiling.roles import Roles
from regretlab.profiling.samples import Sample

MOST_SET_ASIDE = 0.1
# DSJSON's other fields describe the event, and the model's id changes too often to be the policy.
DSJSON_COLUMNS = re.compile(r"c\..*|action|available|reward|propensity|id|Timestamp")


def propose(log: Sample, reward_rows: Sample | None) -> list[Proposal]:
    """Every setting but the paths of the inputs and the output."""
    columns = log.columns
    is_dsjson = any(file.format == "dsjson" for file in log.sizes)
    if is_dsjson:
        columns = [one for one in columns if DSJSON_COLUMNS.fullmatch(one.name)]
    found, items = slate_roles.unpacked(columns, bool(reward_rows)) or (Roles(columns), None)
    table = Roles(reward_rows.columns if reward_rows else [])
    proposals = []
    if log.log_format:
        proposals.append(Proposal("log_format", log.log_format, "The files' fields show this."))
    proposals += roles.propose_time(found)
    proposals += action_roles.propose_action(found, items)
    if not items and not is_dsjson:
        proposals += slate_roles.propose_slate(found)
    if reward_rows:
        proposals += propose_join(found, table, log.whole and reward_rows.whole)
    else:
        proposals += reward_roles.propose_logged_reward(found, log.whole)
    proposals += action_roles.propose_oracle(found)
    proposals += propose_policy(found, log)
    are_counts = "trials" in found.taken  # which have no weights, users or single outcomes
    proposals += [] if are_counts else weight_roles.propose_weight(found)
    proposals += weight_roles.propose_propensity(found)
    proposals += [] if are_counts else roles.propose_identifiers(found)
    proposals += [] if are_counts or items else reward_roles.propose_metrics(found, table.free)
    rounds = found.taken["trials"].values.sum() if are_counts else len(found.taken["action"].values)
    proposals += propose_contexts(found, int(rounds) * log.files_found // len(log.sizes))
    return [*proposals, *_bad_rows(found)]


def _bad_rows(found: Roles) -> Iterator[Proposal]:
    needed = (
        "time",
        "action",
        "available",
        "reward",
        "policy",
        "segment",
        "context",
        "weight",
        "trials",
    )
    faults = {
        f"no readable {one.name}": one.values.is_null()
        for key, one in found.taken.items()
        if key in needed
    }
    if (key := found.taken.get("id")) and "slate" not in found.taken:
        faults[f"a repeated {key.name}"] = (
            ~key.values.is_first_distinct() & key.values.is_not_null()
        )
    if (slate := found.taken.get("slate")) and (position := found.taken.get("position")):
        rows = pl.DataFrame({"slate": slate.codes, "position": position.codes})
        twice = pl.col("position").n_unique() < pl.len()
        faults["a slate with a position twice"] = rows.select(twice.over("slate")).to_series()
    bad = pl.DataFrame(faults).select(pl.any_horizontal(pl.all())).to_series()
    if count := int(bad.sum()):
        share = count / len(bad)
        allowed = float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(2 * share)))
        kinds = listed(kind for kind, rows in faults.items() if rows.any())
        why = f"{counted(count, 'sampled row')} ({percent(share)}) cannot be scored, for {kinds}."
        doubt = (
            "Such rows are set aside and counted. Remove this to let them block the run."
            if share <= MOST_SET_ASIDE
            else "That is too many to set aside, so the run will block. Repair the log or a role."
        )
        yield Proposal("max_rejected", min(allowed, 1), why, doubt, share <= MOST_SET_ASIDE)

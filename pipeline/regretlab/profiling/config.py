"""Proposes a whole config, one role after another."""

import re
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from itertools import accumulate

import polars as pl

from regretlab.messages.wording import counted, listed, percent
from regretlab.profiling import context_roles, reward_roles, roles
from regretlab.profiling.proposal import Proposal
from regretlab.profiling.roles import Roles
from regretlab.profiling.samples import Sample

MOST_POLICY_FILES = 8
MOST_SET_ASIDE = 0.1
# DSJSON's other fields describe the event, and the model's id changes too often to be the policy.
DSJSON_COLUMNS = re.compile(r"c\..*|slot|action|available|reward|propensity|weight|id|Timestamp")


def propose(log: Sample, reward_rows: Sample | None) -> list[Proposal]:
    """Every setting but the paths of the inputs and the output."""
    columns = log.columns
    if any(file.format == "dsjson" for file in log.sizes):
        columns = [one for one in columns if DSJSON_COLUMNS.fullmatch(one.name)]
    found = Roles(columns)
    proposals = []
    if log.log_format:
        proposals.append(Proposal("log_format", log.log_format, "The files' fields show this."))
    proposals += roles.propose_time(found)
    proposals += roles.propose_action(found)
    if reward_rows:
        proposals += reward_roles.propose_join(
            found, reward_rows.columns, log.whole and reward_rows.whole
        )
    else:
        proposals += reward_roles.propose_logged_reward(found, log.whole)
    proposals += roles.propose_oracle(found)
    proposals += list(roles.propose_policy(found)) or _policy_by_file(log, found)
    proposals += roles.propose_propensity(found)
    proposals += roles.propose_weight(found)
    proposals += roles.propose_identifiers(found)
    proposals += context_roles.propose_contexts(found, log.rows * log.files_found // len(log.sizes))
    return [*proposals, *_bad_rows(found)]


def _policy_by_file(log: Sample, found: Roles) -> Iterator[Proposal]:
    """A few files with names of their own that cover the same time look like an experiment."""
    names = {file.name.name.partition(".")[0]: file.location for file in log.sizes}
    if (
        found.time
        and 1 < len(names) == log.files_found <= MOST_POLICY_FILES
        and not any(re.search(r"\d{3}|^(part|shard|chunk|logs?)?[-_]?\d+$", name) for name in names)
    ):
        ends = list(accumulate(log.sizes.values()))
        parts = [found.time.column.values[a:b] for a, b in zip([0, *ends], ends, strict=False)]
        spans = pl.DataFrame([{"first": part.min(), "last": part.max()} for part in parts])
        if spans.select(pl.col("first").max() < pl.col("last").min()).item():
            why = "No column names the policy, and these files cover the same time."
            doubt = "Each file is taken for one policy. If it is not, list them under `logs`."
            yield Proposal("policy_log", names, why, doubt)
            return
    why = "No column names the policy, so all rounds count as one policy."
    yield Proposal("policy", "COLUMN", why, active=False)


def _bad_rows(found: Roles) -> Iterator[Proposal]:
    needed = ("time", "action", "available", "reward", "policy", "segment", "context", "weight")
    faults = {
        f"no readable {one.name}": one.values.is_null()
        for key, one in found.taken.items()
        if key in needed
    }
    if key := found.taken.get("id"):
        faults[f"a repeated {key.name}"] = (
            ~key.values.is_first_distinct() & key.values.is_not_null()
        )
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

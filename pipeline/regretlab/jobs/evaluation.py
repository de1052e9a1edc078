"""The off-policy job: what another policy would have earned on the logged rounds."""

from dataclasses import dataclass

import duckdb
import polars as pl

from regretlab.analysis.off_policy import ESTIMATORS
from regretlab.analysis.propensity_audit import Verdict
from regretlab.checks import Check
from regretlab.domain.ledger import Ledger
from regretlab.errors import InputError
from regretlab.ingest.logs import require_unchanged
from regretlab.ingest.small_tables.target_rules import Rules, read_rules
from regretlab.jobs.gating import run_gate
from regretlab.jobs.intake import take_in, workspace
from regretlab.messages.progress import Progress
from regretlab.messages.wording import flag
from regretlab.scan.accounting import ledger
from regretlab.settings import Settings
from regretlab.settings.evaluation import RULE_COLUMN, TARGETS
from regretlab.warehouse.database import OFFLINE, Database, Row
from regretlab.warehouse.declarations import step

SCORES_NOTE = (
    "The direct method takes the logged scores as true, so a target that follows them will look"
    " good by it. The other estimates rest on logged rewards."
)
FRAME = {
    "policy": pl.String,
    "segment": pl.String,
    "rounds": pl.Int64,
    "logged_value": pl.Float64,
    **{name + end: pl.Float64 for name in ("gain", *ESTIMATORS) for end in ("", "_low", "_high")},
    **dict.fromkeys(("effective_sample_size", "not_on_offer_share", "unchanged_share"), pl.Float64),
    **dict.fromkeys(("too_wide", "reliable"), pl.Boolean),
    "reason": pl.String,
}


@dataclass(frozen=True)
class Evaluation:
    """`policies` is empty if the gate blocked. `notes` qualify every figure."""

    checks: list[Check]
    ledger: Ledger
    policies: list[Row]
    notes: list[str]

    def frame(self) -> pl.DataFrame:
        """One row for each policy, with no segment, and then one for each of its segments."""
        scopes = [scope for one in self.policies for scope in _with_segments(one)]
        return pl.DataFrame([_flattened(scope) for scope in scopes], schema=FRAME)


def evaluate_job(settings: Settings, progress: Progress) -> Evaluation:
    _require_one_target(settings)
    settings = settings.for_job("evaluate")
    rules, notes = _read_rules(settings), []
    if rules:
        notes.append(_note_on(rules, settings))
        settings = _with_rules(settings, rules)
    if settings.comparator == "logged_scores":
        notes.append(SCORES_NOTE)
    # It judges rows by other rules than a run's, so it leaves the output folder's cache alone.
    with workspace(None) as output, take_in(settings, output, progress) as graph:
        decision = run_gate(graph, progress, statistical=False)
        policies = [] if decision.blocked else graph.result(audited_values)
        require_unchanged(graph.value("log"))
        return Evaluation(decision.checks, graph.result(ledger), policies, notes)


@step(reads=["policies"])
def audited_values(
    db: Database, target_values: list[Row], propensity_verdicts: dict[int, Verdict]
) -> list[Row]:
    """Nothing is reliable that rests on propensities which fail their audit."""
    ids = {row["policy"]: row["policy_id"] for row in db.rows("policies")}
    for policy in target_values:
        if (verdict := propensity_verdicts.get(ids[policy["policy"]])) and verdict.reason:
            for scope in (policy, *policy["segments"]):
                scope["reason"] = f"{verdict.reason} {scope['reason'] or ''}".strip()
                scope["reliable"] = False
    return target_values


@step()
def ranked_actions(db: Database, settings: Settings) -> list[Row]:
    rules = (
        read_rules(db, settings, settings.target)
        if settings.has_rules and settings.target
        else None
    )
    return rules.numbered() if rules else []


def _require_one_target(settings: Settings) -> None:
    given = [flag(name) for name in TARGETS if getattr(settings, name)]
    if not given:
        raise InputError(
            "Pass --target uniform, or a table of context, action and probability. For a target"
            " that a column of the log gives, pass --target-action or --target-probability."
        )
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each give the target. Pass one.")


def _read_rules(settings: Settings) -> Rules | None:
    if not settings.target_table:
        return None
    with duckdb.connect(config=dict(OFFLINE)) as connection:
        return read_rules(Database(connection), settings, settings.target_table)


def _with_rules(settings: Settings, rules: Rules) -> Settings:
    """A derived column numbers each row's rule, so rules read the log just as `where` does."""
    changes = {
        "derive": settings.derive | {RULE_COLUMN: rules.first_that_holds()},
        "target_action": RULE_COLUMN,
        "since": settings.since or rules.held_out_from,
    }
    return settings.model_copy(update=changes)


def _note_on(rules: Rules, settings: Settings) -> str:
    start = rules.held_out_from
    if start and not settings.since:
        return (
            f"Only rounds from {start} on are used, since the rules were learned from earlier ones"
            " and would look too good there. Pass --since to start elsewhere."
        )
    which = f", which are those before {start}" if start else ". Leave those out with --since"
    return f"Rules look better than they are on the rounds that they were learned from{which}."


def _with_segments(policy: Row) -> list[Row]:
    return [policy | {"segment": None}, *(policy | segment for segment in policy["segments"])]


def _flattened(scope: Row) -> Row:
    estimates = scope["estimates"] | {"gain": scope["gain"]}
    return scope | {
        name if end == "value" else f"{name}_{end}": number
        for name, estimate in estimates.items()
        for end, number in estimate.items()
    }

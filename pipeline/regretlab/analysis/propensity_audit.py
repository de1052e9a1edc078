"""Audits each policy's propensities, on which every proof of a gain rests."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from regretlab.analysis.auditing.explaining import (
    CAUSES,
    Disagreement,
    describe,
    find_disagreement,
)
from regretlab.analysis.auditing.slices import EVERY_ACTION, SLICE, SUMS, Plays
from regretlab.analysis.auditing.testing import run_tests
from regretlab.analysis.reward_history import Windows
from regretlab.checks import Fault
from regretlab.domain.learned import Bins, Learned
from regretlab.domain.ledger import Ledger
from regretlab.messages.wording import listed, percent, quoted
from regretlab.rounds.totals import View, added_up
from regretlab.scan.columns import derivations, joins_for
from regretlab.scan.encoding import bin_sums
from regretlab.scan.passes import Aggregate, Rounds, as_frame
from regretlab.settings import Settings
from regretlab.stats.arrays import runs_of
from regretlab.stats.propensity_fit import TOLERANCE
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

_WHERE, _GROUP = ("has_propensity",), ("window_id", "policy_id", "segment_id")
TIMED = Aggregate((*_GROUP, "action_id", "propensity_tenths"), SUMS, _WHERE)
BY_PAIR = Aggregate(("policy_id", "pair_id"), SUMS, _WHERE)
OFFERED = Aggregate((*_GROUP, "context_id", "offer_size", "offered_id"), ("weight",), _WHERE)
_BIN_JOINS = joins_for(["policy_id", "in_period"])
_MOST_INCIDENTS = 6
_FAULTS_OF_AN_ACTION = (Fault.availability, Fault.oracle_coverage)
_LISTED = pl.Schema(
    {
        **dict.fromkeys(("policy_id", "slice", "action_id"), pl.Int32),
        **dict.fromkeys(("dimension", "test", "verdict"), pl.String),
        **dict.fromkeys(("expected", "seen"), pl.Float64),
    }
)


@dataclass(frozen=True)
class Audit:
    plays: Plays
    design_effects: dict[int, float]
    tests: pl.DataFrame


@dataclass(frozen=True)
class Verdict:
    """On one policy's propensities."""

    problem: str | None  # where they are wrong, and what usually does that
    remedy: str
    has_support: bool  # no action clearly lacked a chance
    doubt: str | None = None  # why nothing may be proven although no test failed

    @property
    def is_sound(self) -> bool:
        return not (self.problem or self.doubt)

    @property
    def reason(self) -> str | None:
        """For a result that is withdrawn."""
        if not self.problem:
            return self.doubt
        return f"The propensities fail their audit. {self.problem} {self.remedy}"


@step(
    reads=[
        *TIMED.reads,
        *OFFERED.reads,
        *(join.table for join in _BIN_JOINS),
        "headroom/bin_actions",
        "offered_action_ids",
    ],
    stage="Auditing propensities",
)
def audit(db: Database, settings: Settings, rounds: Rounds, has_propensities: bool) -> Audit | None:
    """None if no round has a propensity."""
    if not has_propensities or (timed := _with_narrow_ids(rounds.frame(db, TIMED))).is_empty():
        return None
    pairs = db.frame("pairs").select("pair_id", "context_id", "action_id")
    by_context = _with_narrow_ids(rounds.frame(db, BY_PAIR))
    by_context = by_context.hstack(pairs.sort("pair_id").drop("pair_id")[by_context["pair_id"]])
    plays = Plays(
        timed,
        by_context,
        _by_bin(db, settings) if settings.feature else None,
        _offered(db, rounds) if settings.has_offers else None,
        not (settings.slate or settings.exact_shares),
    )
    effects = db.value("units").of_inverses() if settings.unit else {}
    return Audit(plays, effects, run_tests(plays, effects))


def _with_narrow_ids(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col("^.*_id$").cast(pl.Int32))


def _offered(db: Database, rounds: Rounds) -> pl.DataFrame:
    """An action that no round played gets an id past the others."""
    labels = db.frame("offered_action_ids").cast({"offered_id": pl.Int32})
    return _with_narrow_ids(rounds.frame(db, OFFERED)).join(labels.drop("action"), "offered_id")


def _by_bin(db: Database, settings: Settings) -> pl.DataFrame | None:
    keys = ("policy_id", "action_code", "bin_id")
    sums = bin_sums(propensities=True, lists=settings.has_offer_lists)
    derived = derivations({join: join.load(db, settings) for join in _BIN_JOINS})

    def sound(view: View) -> View:
        view = view.where("in_period", "has_propensity")
        return View(view.block.where(view["fault"] == 0), derived) if len(view.block) else view

    views = (sound(View(one.read(), derived)) for one in db.value("spellings").bins)
    totals = (view.total(keys, sums) for view in views if len(view.block))
    frame = as_frame(added_up(totals, keys, sums)).cast(dict.fromkeys(keys, pl.Int32))
    frame = frame.join(db.frame("headroom/bin_actions"), "action_code")
    frame = frame.group_by("policy_id", "bin_id", "action_id").agg(pl.col(sums).sum())
    return frame.filter(pl.col("policy_id") >= 0) if len(frame) else None


@step(reads=["audit_labels"])
def propensity_verdicts(
    db: Database, settings: Settings, audit: Audit | None, learned: Learned
) -> dict[int, Verdict]:
    """By the id of each policy that has propensities."""
    if audit is None:
        return {}
    tests, verdicts = audit.tests, {}
    lacking = set(tests.filter(dimension="action", verdict="no_chance")["policy_id"])
    wrong = tests.filter(verdict="wrong")
    doubt = _unexplained_leak(db, learned, wrong)
    doubt = doubt or (db.value("slate_doubt") if settings.slate else None)
    for policy_id in audit.plays.timed["policy_id"].unique().sort():
        verdicts[policy_id] = Verdict(None, "", policy_id not in lacking, doubt)
    for policy_id in wrong["policy_id"].unique():
        own = tests.filter(policy_id=policy_id)
        found = find_disagreement(own, audit.plays, audit.design_effects)
        assert found
        problem, remedy = _in_words(db, settings, found)
        verdicts[policy_id] = Verdict(problem, remedy, policy_id not in lacking)
    return verdicts


def _unexplained_leak(db: Database, learned: Learned, wrong: pl.DataFrame) -> str | None:
    """A feature that foretells the action stops every proof, unless the audit can say whose."""
    names = [leak.feature for leak in learned.leaks if leak.left_out and leak.reveals != "reward"]
    if names:
        bins = _labels(db, "feature").join(wrong.filter(dimension="feature"), "slice", "semi")
        names = [name for name in names if name not in set(bins["feature"])]
    if not names:
        return None
    return (
        f"Nothing is proven while a feature gives away the action: {listed(names)}. If that is"
        " known only after the choice, take it out of --feature. If it was known before, the"
        " propensities are wrong."
    )


def _labels(db: Database, dimension: str) -> pl.DataFrame:
    return db.frame("audit_labels").filter(dimension=dimension)


def _in_words(db: Database, settings: Settings, found: Disagreement) -> tuple[str, str]:
    dimension, place = found.test["dimension"], ""
    windows: Windows = db.value("log_windows")
    remedy = "Log the probability that the action played really had."
    named = _labels(db, dimension).filter(pl.col("slice").is_in(found.slices)).sort("slice")
    if dimension == "feature":
        feature = named["feature"][0]
        (bins,) = (one for one in db.value("tested_bins") if one.feature == feature)
        place = f"for {_stretch(bins, named['label'].to_list())}"
        remedy += f" If {quoted(feature)} is known only after the choice, take it out of --feature."
    elif dimension == "window":
        place = f"in the window {windows.incident(found.test['slice'])}"
    elif dimension != "action":
        place = f"in the {dimension} {quoted(named['label'][0])}"
    cause, spans = CAUSES[found.cause], runs_of(np.bincount(found.windows) > 0)
    ledger: Ledger = db.value("ledger")
    by_action = sum(ledger.rejected.get(fault, 0) for fault in _FAULTS_OF_AN_ACTION)
    if (rejected := by_action / (by_action + ledger.rounds)) > TOLERANCE:
        cause = (
            f"{percent(rejected)} of the rows were rejected for the action that they played, which"
            " acts as a filter after the draw."
        )
        remedy = "The table rejected_rounds has examples. Correct what rejects them."
    elif 0 < len(spans) <= _MOST_INCIDENTS:
        flags = " ".join(f"--incident {windows.incident(one.start, one.stop - 1)}" for one in spans)
        remedy = f"The other windows pass. To leave these out, pass {flags}."
    elif dimension != "feature" and found.cause not in ("top", "branch", "hindsight"):
        if settings.where:
            remedy += " A `where` that depends on the action or the reward has the same effect."
        if settings.weight:
            remedy += " Weights that do not undo the sampling have the same effect."
        if not settings.unit and found.cause != "small":
            remedy += " If each user keeps one draw for many rounds, pass --unit."
    actions = dict(_labels(db, "action").select("slice", "label").iter_rows())
    return f"{describe(found, place, actions.__getitem__)} {cause}", remedy


def _stretch(bins: Bins, labels: list[str]) -> str:
    """Neighbouring bins of a number read as one range."""
    name, numbers = quoted(bins.feature), [one for one in labels if one != "missing"]
    if not bins.labels[0].startswith("≤ ") or not numbers:
        return f"{name} of {listed(labels)}"
    first, last = numbers[0], numbers[-1]
    above = "" if first[0] == "≤" else f"over {first.removeprefix('> ').partition(' to ')[0]}"
    up_to = "" if last[0] == ">" else f"up to {last.rpartition(' ')[2]}"
    ends = " and ".join(filter(None, (above, up_to))) or "of any value"
    return f"{name} {ends}" + " or missing" * (numbers != labels)


@step(makes={"audited_slices": "temp"})
def list_audited_slices(db: Database, audit: Audit | None) -> None:
    """Each action's test over the whole log, and the most telling test of every other slice."""
    rows = pl.DataFrame(schema=_LISTED)
    if audit is not None:
        verdict, is_whole = pl.col("verdict"), pl.col("dimension") == "action"
        ranked = audit.tests.sort(
            verdict == "wrong",
            verdict == "no_chance",
            pl.col("action_id") != EVERY_ACTION,
            # Rounded, or the order in which files were added up would break a tie.
            pl.when(verdict == "no_chance").then("shortfall").otherwise("z").round(9),
            descending=True,
            maintain_order=True,
        )
        place = pl.when(is_whole).then("action_id").otherwise("slice")
        rows = ranked.with_columns(slice=place).unique(SLICE, keep="first").select(*_LISTED)
    db.store("audited_slices", rows.cast(_LISTED))

"""Everything that the report shows, read from a published run. HTML and PDF share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from regretlab.messages.wording import counted, figure
from regretlab.report import answers
from regretlab.report.charts import Curves, Plot
from regretlab.report.contest import Contest
from regretlab.report.phrasing import Mark, Vocabulary, among, gate_mark, named
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.published import PublishedRun

MOST_DRAWN = 6  # as many lines as can be told apart without colour
MOST_ROWS = 12
MOST_SEGMENTS = 20
MOST_ACTIONS = 7
FIT_BANDS = 16


@dataclass(frozen=True)
class Content:
    """Lists hold the largest contributors only, except for `policies`, which come best first."""

    facts: Row
    words: Vocabulary
    sizes: Row
    checks: list[Row]
    gate: Mark
    answers: list[answers.Answer]
    policies: list[Row]
    drawn: list[Row]  # the policies that charts show
    windows: list[Row]
    windows_a_point: int
    periods: list[Row]
    versions: list[Row]
    cumulative: Plot
    per_round: Plot
    differences: dict[str, list[Row]]
    segments: list[Row]
    contexts: list[Row]
    actions: list[str]
    choices: list[Row]
    shares: dict[str, list[Row]]
    fit: list[Row]
    yardsticks: list[Row]

    @property
    def estimated(self) -> bool:
        return self.words.estimated

    @property
    def identified(self) -> bool:
        return any(row["identified"] for row in self.policies)

    @property
    def period(self) -> str:
        zone = f", {self.facts['timezone']}" if self.facts["clock"] == "timestamp" else ""
        start = self.words.start(self.windows[0]["window_start"])
        return f"{counted(len(self.windows), 'window')} of {self.words.window} from {start}{zone}"

    @property
    def mix_note(self) -> str:
        """The verdict that goes wherever policies' figures stand together."""
        if "policy" not in self.differences:
            return ""
        totals = self.differences["policy"][0]
        for name, verdict in (
            ("mismatched", "Context mixes are mismatched"),
            ("different_mu", "μ versions differ"),
            ("undetermined", "Whether context mixes match is undetermined"),
        ):
            if count := totals[f"total_{name}"]:
                return f"{verdict} {among(count, totals['total'])}."
        return "The policies met matching context mixes."

    @property
    def estimate_note(self) -> str:
        if not self.estimated:
            return ""
        rows = {r["policy"]: r for r in self.yardsticks if r["yardstick"] == "max_empirical_mean"}
        shown = [rows[row["policy"]] for row in self.drawn]
        figures = ", ".join(f"{figure(row['regret'])} for {named(row['policy'])}" for row in shown)
        bias = ", which tends to understate regret" if self.identified else ""
        return (
            f"μ is estimated from these logs{bias}. The noise floor is the regret that the"
            " estimate shows when no action is better than another. The usual shortcut,"
            f" max_empirical_mean, gives {figures}. {shown[0]['caveat']}"
        )

    @property
    def assumptions(self) -> list[str]:
        unit = self.words.settings["unit"]
        return [
            "μ is estimated from these same logs. Intervals on regret leave out its error."
            if self.estimated
            else "The μ table is exact. Regret and its intervals are only as right as it is.",
            "Expected rewards hold still within a period or μ version. The stationarity check"
            " tests that, and says how small a change it could see.",
            f"Rounds are independent, except for those that share a value of {named(unit)}."
            if unit
            else "Rounds are independent. If users come back, pass --unit, or mixes will be called"
            " mismatched too often.",
            "Contexts and actions are finite sets, every action that μ lists for a context was on"
            " offer, and an action does not change what comes next.",
            f"Two context mixes match up to a total variation distance of"
            f" {self.facts['mix_tolerance']:g}.",
            "A trend sets the last quarter of a policy’s windows against the quarter before. It"
            " describes this log and promises nothing.",
        ]


def read_content(run: PublishedRun) -> Content:
    with run.connect() as db:
        return _read(db, run.facts)


def _read(db: Database, facts: Row) -> Content:
    words = Vocabulary(facts)
    contest, recent = _contests(db, facts)
    policies = [contest.policies[name] for name in contest.order]
    drawn = policies if len(policies) <= MOST_DRAWN else [*policies[: MOST_DRAWN - 1], policies[-1]]
    names = [row["policy"] for row in drawn]
    # Advice rests only on regret that is more than noise.
    sound = [row["policy"] for row in policies if row["identified"]] or contest.order
    contexts = db.rows("report/costly_contexts", policies=sound, most=MOST_ROWS)
    checks, sizes = db.rows("read/checks"), db.row("report/sizes")
    statuses = {check["name"]: check["status"] for check in checks}

    windows, periods = db.rows("report/windows"), db.rows("report/periods")
    # The versions of an estimated μ would repeat the periods.
    versions = [] if words.estimated else db.rows("report/versions")
    curves = Curves(windows, words)
    points = _grouped(db.rows("report/curves", policies=names, step=curves.step), "policy")
    series, changes = [points[name] for name in names], curves.changes(periods, versions)

    return Content(
        facts=facts,
        words=words,
        sizes=sizes,
        checks=checks,
        gate=gate_mark(statuses),
        answers=_answers(contest, recent, contexts, words, statuses),
        policies=policies,
        drawn=drawn,
        windows=windows,
        windows_a_point=curves.step,
        periods=periods,
        versions=versions,
        cumulative=curves.cumulative(series, changes),
        per_round=curves.per_round(series, changes),
        differences=_grouped(db.rows("report/differences", most=MOST_ROWS), "kind"),
        segments=db.rows("report/segments", policies=names, most=MOST_SEGMENTS)
        if sizes["segments"] > 1
        else [],
        contexts=contexts,
        actions=_costly_actions(contexts),
        choices=db.rows("report/costly_choices", policies=sound, most=MOST_ROWS),
        shares={
            part: db.rows("report/shares", part=part, policies=names, most=MOST_ROWS)
            for part in ("context", "segment")
            if sizes[f"{part}s"] > 1
        },
        fit=db.rows("report/fit", most=FIT_BANDS),
        yardsticks=db.rows("report/yardsticks"),
    )


def _contests(db: Database, facts: Row) -> tuple[Contest, Contest]:
    """Over the whole log, and over its last quarter."""
    policies, pairs = db.rows("report/standings", by_segment=False), db.rows("report/policy_pairs")
    reward_range = facts["reward_high"] - facts["reward_low"]
    whole, recent = (
        Contest(policies, [pair for pair in pairs if pair["dimension"] == name], reward_range)
        for name in ("policy", "policy_recent")
    )
    return whole, recent


def _answers(
    contest: Contest,
    recent: Contest,
    contexts: Sequence[Row],
    words: Vocabulary,
    statuses: dict[str, str],
) -> list[answers.Answer]:
    policies = [contest.policies[name] for name in contest.order]
    fairness = [answers.fairness(contest)] if contest.pairs else []
    identified = [row["identified"] for row in policies]
    if not any(identified):
        return [answers.noise_answer(policies), *fairness]
    headline = answers.least_regret(contest, recent)
    return [
        headline if words.estimated else answers.doubted(headline, statuses),
        *fairness,
        answers.learning(policies),
        answers.main_source(contexts, words, identified),
    ]


def _costly_actions(contexts: Sequence[Row]) -> list[str]:
    totals: dict[str, float] = {}
    for offer in (offer for context in contexts for offer in context["actions"]):
        totals[offer["action"]] = totals.get(offer["action"], 0) + offer["regret"]
    return sorted(totals, key=lambda action: (-totals[action], action))[:MOST_ACTIONS]


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    return {key: list(group) for key, group in groupby(rows, itemgetter(column))}

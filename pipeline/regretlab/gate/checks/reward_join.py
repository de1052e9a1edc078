"""Whether the rewards table and the log belong together, and rewards are still arriving."""

import polars as pl

from regretlab.analysis.reward_join import RewardJoin
from regretlab.domain.ledger import Ledger
from regretlab.domain.rewards import RewardFeed
from regretlab.domain.ticks import DAY, MINUTE
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding, blocks
from regretlab.messages.wording import counted, percent, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

MANY = 0.05
MOST_MISSED_BY_CHANCE = 20  # rewards that were due since the newest one
MISSED_A_STRAY = 10  # and so many more for each later row, in case that is the feed starting again
OUTCOMES = {
    "joined": "joined",
    "late": "late",
    "early": "early",
    "pending": "for pending rounds",
    "filtered": "for filtered rounds",
    "unmatched": "matching no round",
    "repeated": "repeated from an earlier file",
    "unreadable": "unreadable",
    "excluded": "excluded by reward_where",
}


@check(35, adjustable=True)
def reward_join(
    db: Database,
    settings: Settings,
    timeline: Timeline,
    ledger: Ledger,
    reward_feed: RewardFeed | None,
) -> Finding | None:
    """With `--rewards`: whether the reward rows belong to the log, and are still arriving.

    It blocks if no row joins, if rows cannot be read (past `--max-rejected`), if over half of the
    ids match no round, or if the feed has stalled. A stall takes three things: the newest reward is
    over half a reward window older than the newest round; over 20 rewards were due since then; and
    some of those belong to rounds that are scored.

    It warns if a row has no id or repeats an earlier file, if over 1% of the rows are early, or if
    over 5% are late, match no round, or equal another row of their file. Rows from outside the
    log's period are excused. Without `--reward-window`, it warns if over 5% of the rounds may still
    get a reward. It warns too if `--reward reward` is given and the table has no such column.

    A few misdated rows must not hide a stall, or end the wait for rewards. So the last rewards are
    ignored for that purpose, with a warning, if they are at most 5% of the table and 1,000 rows,
    and follow a silence of over half the window that is twice as long as any recent one. Each of
    them raises the 20 above by 10. The last rounds stay pending if they are at most 0.1% of the
    log, or one row of 100 or more, and lie over a window after all others.

    With `--reward-unit`, unmatched rows only warn, since many customers never meet the bandit.
    Rounded times can put a reward before its round, so whole minutes warn and bare dates block.
    """
    if not (feed := reward_feed):
        return None
    if not ledger.rows_checked:
        return Finding("reward_join", "No round is left to test.")
    join: RewardJoin = db.value("reward_join")
    rows, signs = join.rows, join.signs
    summary = _summary(join, feed)
    grave, mild = blocks("reward_join", settings, True), blocks("reward_join", settings)
    matched = max(rows["joined"] + rows["late"] + rows["early"], 1)
    unmatched = f"{_some(join, 'unmatched', 'match no round')}\n{_about_keys(settings)}"
    precisely = "to the minute"
    if feed.by_user:
        precisely = "to the second. A purchase before its user's first round is early too"
    # By measure: its value, its limit, whether it blocks, and what to say past that limit.
    measures = {
        "unreadable_share": (
            rows["unreadable"] / max(feed.table.rows, 1),
            settings.max_rejected,
            True,
            f"{_some(join, 'unreadable', 'cannot be read')}\nRepair the file, or set such rows and"
            " their rounds aside with --max-rejected.",
        ),
        "mostly_unmatched": (
            signs["unmatched_in_span"] / max(signs["in_span"], 1),
            0.5,
            mild if feed.by_user else grave,  # most customers may never have met the bandit
            unmatched,
        ),
        "none_joined": (
            rows["joined"] == 0,
            0,
            grave,
            "No reward row joined a scored round, so every reward is 0.\nCheck that the two tables"
            " cover the same period, under the same ids and in the same time zone.",
        ),
        "missed_in_silence": (
            join.missed_in_silence,
            MOST_MISSED_BY_CHANCE + MISSED_A_STRAY * join.clock.strays,
            grave,
            f"The reward feed has stalled: its newest row is from"
            f" {timeline.describe(join.clock.newest or timeline.start)}, and about"
            f" {join.missed_in_silence:,.0f} more were due.\nLook for missing reward files, or"
            " score only earlier rounds with --until.",
        ),
        "rounded_to": (
            join.rounded_to,
            MINUTE - 1,
            grave if join.rounded_to >= DAY else mild,
            f"The rewards' times are whole steps of {counted(join.rounded_to // MINUTE, 'minute')},"
            " and the log's are finer. A reward can then seem to precede its round, and go to an"
            " earlier one.\nExport the exact times.",
        ),
        "repeated": (
            rows["repeated"],
            0,
            mild,
            f"{_some(join, 'repeated', 'repeat an earlier file, and count once')}\nLook for a file"
            " that was delivered twice.",
        ),
        "twin_share": (
            signs["twins"] / matched if settings.reward_combine == "sum" else 0,
            MANY,
            mild,
            f"{counted(signs['twins'], 'reward row')} equal another of their file in id, time and"
            " value, and were added up.\nIf they are copies, remove them or pass --reward-combine"
            " max.",
        ),
        "unmatched_share": (
            signs["unmatched_once_settled"] / max(signs["in_span"], 1),
            MANY,
            mild,
            unmatched,
        ),
        "valueless": (
            "reward" in settings.model_fields_set and feed.table.rows > 0 and not feed.has_values,
            0,
            mild,
            "The rewards lack the column that --reward names.\nExport it, or leave that setting"
            " out if every row counts 1.",
        ),
        "keyless": (
            signs["keyless"],
            0,
            mild,
            f"{counted(signs['keyless'], 'reward row has', 'reward rows have')} no"
            f" {settings.reward_key}{' or no action' * bool(settings.reward_action)}, so no round"
            " gets the reward.\nIf such rows are meant to be there, leave them out with"
            " reward_where in a config file.",
        ),
        "early_share": (
            rows["early"] / matched,
            0.01,
            mild,
            f"{_some(join, 'early', 'precede their round, and do not count')}\nCheck that both"
            f" tables keep time in the same zone, and {precisely}.",
        ),
        "late_share": (
            rows["late"] / matched,
            MANY,
            mild,
            f"{_some(join, 'late', 'missed the window, and do not count')}\nPass a longer"
            " --reward-window if they should.",
        ),
        "young_share": (
            join.young_share,
            MANY,
            mild,
            f"{percent(join.young_share)} of the rounds may still be waiting for a reward, and"
            f" count as 0.\nPass --reward-window {join.window_for_nearly_all} to leave them out.",
        ),
        "strays": (
            join.clock.strays,
            0,
            False,
            f"{counted(join.clock.strays, 'reward row is', 'reward rows are')} dated well after the"
            f" others, which end at {timeline.describe(join.clock.newest or timeline.start)}.\n"
            "Such rows settle no round. Correct their times if they are wrong.",
        ),
        "unreadable": (rows["unreadable"], 0, False, _some(join, "unreadable", "were set aside")),
    }
    frame = pl.DataFrame({name: [float(value)] for name, (value, *_) in measures.items()})
    expectations = [
        Expectation(name, frame, rules.max_at_most(name, most), severe, f"{message}\n{summary}")
        for name, (_, most, severe, message) in measures.items()
    ]
    unused = feed.table.rows - rows["joined"] - rows["pending"] - rows["filtered"]
    unused -= rows.get("excluded", 0)
    return Finding("reward_join", summary, expectations, unused)


def _about_keys(settings: Settings) -> str:
    ours, theirs = settings.reward_key, "unit" if settings.reward_unit else "id"
    return (
        f"Check that --{ours} and --reward-{theirs} name the same id,"
        + " that --reward-action is spelled as the log's actions are,"
        * bool(settings.reward_action)
        + " and that no log file is missing."
        + " A purchase by a user who never had such a round matches none." * (theirs == "unit")
    )


def _summary(join: RewardJoin, feed: RewardFeed) -> str:
    counts = (f"{rows:,} {OUTCOMES[name]}" for name, rows in join.rows.items() if rows)
    sentences = [f"Of {counted(feed.table.rows, 'reward row')}: {', '.join(counts) or 'none'}."]
    if feed.table.rows and not feed.has_values:
        sentences.append("They have no column 'reward', so each counts 1.")
    if feed.by_user and (joined := join.rows["joined"]):
        sentences.append(
            f"For {percent(join.signs['contested'] / joined)} of those joined, the user had several"
            " rounds in the window, and the latest got the reward."
        )
    if join.window_for_nearly_all:
        sentences.append(f"A window of {join.window_for_nearly_all} catches 99% of the reward.")
    return " ".join(sentences)


def _some(join: RewardJoin, outcome: str, what: str) -> str:
    if not (first := join.examples.get(outcome)):
        return ""
    keys = (f"{name} {quoted(first[name] or '')}" for name in ("id", "action") if name in first)
    total, detail = sum(join.rows.values()), first["problem"] or ", ".join(keys)
    return (
        f"{join.rows[outcome]:,} of {counted(total, 'reward row')} {what}.\n"
        f"First: {first['file']}, row {first['file_row']:,}: {detail}"
    )

"""Whether the μ table is sound."""

from regretlab.domain.log import Clock, time_to_give
from regretlab.domain.timeline import Timeline
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.gate.row_checks import NO_ORACLE
from regretlab.messages.wording import bounds_text, counted, listed, quoted
from regretlab.settings import Settings
from regretlab.warehouse.database import Database, Row
from regretlab.warehouse.declarations import step


@step(reads=["oracle_size", "oracle_problems"])
def oracle_is_sound(db: Database, settings: Settings) -> bool:
    if not settings.oracle:
        return True
    return db.row("oracle_size")["entries"] > 0 and not db.rows("oracle_problems")


@check(20, reads=["oracle_size", "oracle_problems", "gate/oracle_values", "gate/unplayed_headings"])
def oracle_table(db: Database, settings: Settings, timeline: Timeline) -> Finding:
    if not settings.oracle:
        return Finding("oracle_table", NO_ORACLE)
    size = db.row("oracle_size")
    problems = db.rows("oracle_problems")
    explanation = "\n".join(_explain(problem, settings, timeline.clock) for problem in problems)
    entries, strays = db.frame("gate/oracle_values"), db.frame("gate/unplayed_headings")
    doubt = (
        f"The μ table's columns {listed(strays['action'])} count as actions and raise μ*, but"
        " were never played.\nRemove a column that is no action. If all are, give the table in"
        " long form."
    )
    empty = f"{settings.oracle} has no entries."
    within_bounds = rules.each_between("mu", *settings.reward_bounds)
    sound = rules.rule("column_values_to_be_null", column="problem")
    expectations = [
        Expectation("is_empty", entries, rules.row_count(low=1), True, empty),
        Expectation("mu_bounds", entries, within_bounds, True, explanation),
        Expectation("bad_entries", entries, sound, True, explanation),
        Expectation("unplayed_headings", strays, rules.row_count(high=0), False, doubt),
    ]
    counts = (counted(size[f"{noun}s"], noun) for noun in ("context", "action", "version"))
    message = f"The μ table lists {', '.join(counts)}."
    if size["never_played"]:
        message += f" Never played, but counted towards μ*: {listed(size['never_played'])}."
    return Finding("oracle_table", message, expectations)


def _explain(problem: Row, settings: Settings, clock: Clock) -> str:
    start = time_to_give(clock)
    what, remedy = {
        "blank": ("no context or no action", "Fill in every row, and unmerge merged cells."),
        "undated": (
            "a missing or unreadable valid_from",
            f"Give every entry {start}; this one has {quoted(problem['valid_from_text'])}.",
        ),
        "unreadable": (
            "a missing or unreadable μ",
            "Write a plain number with no thousands separator, or remove an action that is not"
            " offered.",
        ),
        "out_of_bounds": (
            f"a μ outside {bounds_text(settings.reward_bounds)}",
            "If that is the real scale, pass --reward-bounds.",
        ),
        "conflict": (
            "another μ for the same context and action",
            "Keep one, name all context columns with --context, or tell versions apart with a"
            " valid_from column.",
        ),
    }[problem["problem"]]
    return (
        f"The μ table has {counted(problem['entries'], 'entry', 'entries')} with {what}.\n"
        f"First: {problem['file']}, row {problem['file_row']:,}, context"
        f" {quoted(problem['context'] or '')}, action {quoted(problem['action'] or '')},"
        f" μ {quoted(problem['value_text'])}\n{remedy}"
    )

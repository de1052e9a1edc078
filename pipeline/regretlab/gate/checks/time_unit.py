"""Whether numeric times were read as what they are: round numbers, or Unix times in some unit."""

import polars as pl

from regretlab.domain.log import Log, Span
from regretlab.domain.ticks import EPOCH, TICK
from regretlab.gate import rules
from regretlab.gate.declaring import check
from regretlab.gate.findings import Expectation, Finding
from regretlab.settings.sources import SourceSettings

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# The Unix seconds of 2001 and 2096. Round numbers seldom lie between, in any unit.
EARLIEST, LATEST = 10**9, 4 * 10**9


@check(16)
def time_unit(settings: SourceSettings, timed_log: Log) -> Finding | None:
    last = Span.covering(file.span for file in timed_log.files if file.span).last
    if last is None or not (settings.time_unit or timed_log.clock == "round_number"):
        return None
    if settings.time_unit:
        number = last * PER_SECOND[settings.time_unit] // PER_SECOND["us"]
        reading = f"Numeric times are Unix times in {settings.time_unit}."
        now = f"With --time-unit {settings.time_unit}, the log ends in {_year(last)}."
    else:
        number, reading = last, "Times are round numbers."
        now = (
            f"Times such as {last} were read as round numbers, in windows, periods and μ versions."
        )
    units = [unit for unit, scale in PER_SECOND.items() if EARLIEST <= number // scale < LATEST]
    likelier = [unit for unit in units if unit != settings.time_unit]
    problem = "".join(
        f"{now}\nThey look like Unix times of {_year(number * 10**6 // PER_SECOND[unit])}."
        f" If they are, pass --time-unit {unit}."
        for unit in likelier
    )
    frame = pl.DataFrame({"unit": likelier}, {"unit": pl.String})
    none = Expectation("likelier_units", frame, rules.row_count(high=0), False, problem)
    return Finding("time_unit", reading, [none])


def _year(tick: int) -> int:
    return (EPOCH + min(max(tick, 0), 250 * 10**15) * TICK).year  # datetime ends in 9999

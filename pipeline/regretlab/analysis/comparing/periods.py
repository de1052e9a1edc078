"""Finds the windows of a published run that a period stands for."""

from dataclasses import dataclass

from regretlab.domain.ticks import describe_tick, parse_duration, parse_moment
from regretlab.domain.zones import time_zone
from regretlab.errors import InputError
from regretlab.messages.wording import quoted
from regretlab.warehouse.database import Row
from regretlab.warehouse.published import PublishedRun


@dataclass(frozen=True)
class Period:
    """Whole windows. `since` and `until` say where they begin and end, in the run's time zone."""

    first_window: int
    last_window: int
    since: str
    until: str


def period_between(run: PublishedRun, option: str, since: str, until: str) -> Period:
    """The windows that start in [since, until)."""
    clock, zone = run.facts["clock"], time_zone(run.facts["timezone"])
    start, end = (parse_moment(option, text, clock, zone) for text in (since, until))
    windows = _windows(run)
    if chosen := [window for window in windows if start <= window["starts"] < end]:
        return _period(run, chosen)
    whole = _period(run, windows)
    raise InputError(
        f"{option}: no window starts from {quoted(since)} until {quoted(until)}. The run has"
        f" windows of {run.facts['window_size']} from {whole.since} until {whole.until}."
    )


def last_two_periods(run: PublishedRun, span: str) -> tuple[Period, Period]:
    """The run's last `span`, and the same span before it."""
    clock, size = run.facts["clock"], run.facts["window_size"]
    count, rest = divmod(
        parse_duration("--last", span, clock), parse_duration("--window", size, clock)
    )
    if rest or not count:
        raise InputError(
            f"--last {quoted(span)} is not a whole number of the run's windows, which are {size}"
            " long. Choose another span, or run again with another --window."
        )
    windows = _windows(run)
    if len(windows) <= count:
        whole = _period(run, windows)
        raise InputError(
            f"The run goes from {whole.since} until {whole.until}, so nothing comes before"
            f" --last {quoted(span)}. Choose a shorter span."
        )
    return _period(run, windows[-count:]), _period(run, windows[-2 * count : -count])


def _windows(run: PublishedRun) -> list[Row]:
    with run.connect() as db:
        return db.rows("compare/window_ticks", clock=run.facts["clock"])


def _period(run: PublishedRun, windows: list[Row]) -> Period:
    clock, zone = run.facts["clock"], time_zone(run.facts["timezone"])
    first, last = windows[0], windows[-1]
    ends = (describe_tick(tick, clock, zone) for tick in (first["starts"], last["ends"]))
    return Period(first["window_id"], last["window_id"], *ends)

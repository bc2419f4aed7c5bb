"""What came of the raises that were accepted in Lanewatch. Reports need not state them, so the results tell."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from analytics.arrays import NOWHERE, Flags, Integers, Reals, after_first, after_last
from analytics.history import Record
from analytics.outcomes import LimitOrigin
from analytics.timeouts.limits import Limits, last_timeouts, limit_behind, passes_beyond, stopped_at
from analytics.window import Window, naive_exactly


@dataclass(frozen=True)
class RaisedLimits:
    limits: Limits  # of every test, with each raise that the results show to apply
    unheeded: dict[int, datetime]  # by test id: when a raise was accepted that the test has since been stopped short of


def follow_raises(window: Window, rows: Integers, limits: Limits, record: Record) -> RaisedLimits:
    raised = record.raised_limits.reindex(window.ids).to_numpy(np.float64)
    has_a_limit_of_its_own = window.entry == NOWHERE
    columns = np.flatnonzero(~np.isnan(raised) & ~(limits.seconds >= raised) & has_a_limit_of_its_own)
    if not len(columns) or not len(rows):
        return RaisedLimits(limits, {})
    raised, old = raised[columns], limits.seconds[columns]
    accepted = [record.raised_at.get(test_id) for test_id in window.ids[columns].tolist()]

    # The newest timeout shows the limit, unless a pass has outlasted it since.
    timeouts = last_timeouts(window, rows)
    stopped_after, stopped_row = timeouts.seconds[columns], timeouts.row[columns]
    later = rows[:, None] > stopped_row
    stands = (stopped_row != NOWHERE) & ~(passes_beyond(window, rows, columns, stopped_after) & later).any(axis=0)
    nearer_the_old = np.abs(stopped_after - old) < np.abs(stopped_after - raised)
    stopped_at_the_raise = stands & stopped_at(stopped_after, raised) & ~nearer_the_old
    since_accepted = runs_since(window, rows, accepted)
    stopped_since = stands & (since_accepted & (rows[:, None] == stopped_row)).any(axis=0)
    stopped_short = stopped_since & ~stopped_at_the_raise & (stopped_after < raised)

    # Without such a timeout, the raise applies if nothing else is known or the test has passed beyond its old limit.
    outlasted_the_old = (passes_beyond(window, rows, columns, old) & later).any(axis=0)
    outlasted_the_raise = (passes_beyond(window, rows, columns, raised) & later).any(axis=0)
    applies = (stopped_at_the_raise | outlasted_the_old | np.isnan(old)) & ~outlasted_the_raise

    shown: Reals = np.where(applies, raised, np.nan)
    shown = np.where(stopped_short & ~stopped_at(stopped_after, old), limit_behind(stopped_after), shown)
    unheeded = {
        test_id: moment
        for test_id, moment, short in zip(window.ids[columns].tolist(), accepted, stopped_short, strict=True)
        if moment and short
    }
    return RaisedLimits(_with_inferred(limits, columns, shown), unheeded)


def runs_since(window: Window, rows: Integers, accepted: list[datetime | None]) -> Flags:
    """Per row and raise: whether the run could have had it. The first to arrive may have been under way already."""
    moments = np.array([moment and naive_exactly(moment) for moment in accepted], "datetime64[us]")
    arrived_later = after_last(~(window.received[rows, None] >= moments))  # an old run can be uploaded late
    began_later = window.started[rows, None] >= moments
    return np.asarray(arrived_later & (began_later | after_first(arrived_later)))


def _with_inferred(limits: Limits, columns: Integers, shown: Reals) -> Limits:
    """`shown` is NaN for each of the columns whose limit stays as it is."""
    known = ~np.isnan(shown)
    seconds, origin = limits.seconds.copy(), limits.origin.copy()
    seconds[columns[known]], origin[columns[known]] = shown[known], LimitOrigin.INFERRED
    return Limits(seconds, origin, limits.stated_row)

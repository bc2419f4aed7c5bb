"""Whether a lane reports on time and runs what it should."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from analytics.arrays import DAY, Flags, Integers, pick
from analytics.conclusions import LaneHealth
from analytics.history import Peer
from analytics.outcomes import LimitOrigin
from analytics.policy import Policy
from analytics.timeouts.limits import Limits
from analytics.window import ABSENT, SKIPPED, Window, aware, taking_part
from analytics.wording import count

# A lane's rhythm is read from its newest runs, going back far enough to take in two weekends.
CADENCE_RUNS = 30
CADENCE_SPAN = 15 * DAY
LEAST_CADENCE_RUNS = 3
# It is late after so many times its usual pause, and so many times its long one, and never within a day.
USUAL_PAUSES = 3
LONG_PAUSES = 1.5
FEW_PAUSES = 5  # with more pauses than this, the longest is passed over as a one-off

COMPARED_RUNS = 20  # the newest runs, which show what is usual for the warnings
FREQUENT_OUTAGES = 3
# A count of tests has jumped when it moves by this share of the lane, and by this many tests.
JUMP_SHARE = 0.1
JUMP_TESTS = 3
USUAL_SKIPS_QUANTILE = 0.25  # low, so that a jump in skips is told for some time


def running(window: Window, rows: Integers, policy: Policy) -> Flags:
    """The tests that the lane ran as of the last of these rows: those not missing from its last few full runs."""
    full = rows[window.full[rows]]
    if len(full) >= policy.absent_runs:
        rows = rows[rows >= full[-policy.absent_runs]]
    return np.asarray(taking_part(window.history.outcome[rows]).any(axis=0))


def lane_health(window: Window, outage: Flags, live: Flags, limits: Limits, reference: Peer | None) -> LaneHealth:
    tests = window.counted_tests(live)
    has_limit = limits.origin != LimitOrigin.UNKNOWN.value
    has_limit |= pick(has_limit, window.entry, False)  # a case runs under its entry's limit
    warnings = [*_outage_warnings(window, outage), *_jump_warnings(window)]
    return LaneHealth(
        reference=reference.lane.name if reference else "",
        due_at=_due_at(window),
        tests=int(tests.sum()),
        tests_with_limit=int((tests & has_limit).sum()),
        warnings=tuple(warnings),
    )


def _due_at(window: Window) -> datetime | None:
    """Well past the usual pause between runs, and past the long ones too, such as weekends."""
    started = np.unique(window.started[~window.trial & ~window.undated])
    if len(started) < LEAST_CADENCE_RUNS:
        return None
    oldest = min(started[-CADENCE_RUNS:][0], started[-1] - CADENCE_SPAN)
    pause_days = np.sort(np.diff(started[started >= oldest]) / DAY)
    usual = pause_days[len(pause_days) // 2]
    long = pause_days[-2] if len(pause_days) > FEW_PAUSES else pause_days[-1]
    days = max(USUAL_PAUSES * usual, LONG_PAUSES * long, 1)
    return aware(started[-1]) + timedelta(days=float(days))


def _outage_warnings(window: Window, outage: Flags) -> Iterator[str]:
    rows = window.main_where(window.has_results)[-COMPARED_RUNS:]
    if len(rows) and outage[rows[-1]]:
        failed = len(np.unique(window.failures.column[window.failures.row == rows[-1]]))
        yield f"{count(failed, 'test')} failed together in the newest run. That counts as an outage unless it lasts."
    if (outages := outage[rows].sum()) >= FREQUENT_OUTAGES:
        yield f"{outages} of the last {len(rows)} runs were outages, and are left out of every rate."


def _jump_warnings(window: Window) -> Iterator[str]:
    """Compares the newest full run with those before it."""
    rows = window.main_where(window.has_results & window.full)[-COMPARED_RUNS:]
    if len(rows) < 2:
        return
    outcome = window.history.outcome[rows]
    *earlier_skips, skips = np.count_nonzero(outcome == SKIPPED, axis=1)
    *earlier_sizes, size = np.count_nonzero(outcome != ABSENT, axis=1)
    usual_skips = int(sorted(earlier_skips)[int(len(earlier_skips) * USUAL_SKIPS_QUANTILE)])
    usual_size = int(np.median(earlier_sizes))
    jump = max(JUMP_SHARE * usual_size, min(JUMP_TESTS, usual_size))
    if skips - usual_skips >= jump:
        yield f"The newest run skipped {skips:,} of {count(size, 'test')}, up from {usual_skips:,}."
    if usual_size - size >= 2 * jump:
        yield f"The newest run reported {count(size, 'test')}, down from {usual_size:,}."

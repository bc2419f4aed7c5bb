"""Tests near or over their time limit: which are slow, which hang, and how soon they will time out."""

from dataclasses import dataclass

import numpy as np

from analytics.arrays import DAY, MEDIAN, NOWHERE, Flags, Integers, Reals, quantile
from analytics.policy import Policy
from analytics.timeouts.chance import timeout_chance
from analytics.timeouts.durations import (
    RECENT_RUNS,
    SHORTEST,
    STEP_RATIO,
    Durations,
    at_the_pace,
    describe,
    only_recent,
    passing_seconds,
)
from analytics.timeouts.episodes import Timeouts, ever_times_out, find_timeouts
from analytics.timeouts.limits import TOLERANCE, Limits
from analytics.timeouts.slowness import measure_slowness
from analytics.timeouts.suggestions import LEAST_SPREAD, MOST_SPREAD, suggest_limits
from analytics.window import FAILED, TIMEOUT, Window, executed

BASELINE_RUNS = 60  # the newest runs, in which steps and trends are looked for
LEAST_RUNS = 3  # finished runs before a test can be called near its limit
WATCHED_SHARE = 0.5  # of the limit; quicker tests are not examined unless they time out
# A test that times out is slow rather than hung if it gets this near its limit, or the limit is within so many spreads.
SLOW_SHARE = 0.7
SLOW_SPREADS = 2.5
# From these chances of a timeout, a test that has had none is given more time.
LIKELY = 0.5
LIKELY_AFTER_CLOSE_CALLS = 1 / 3


@dataclass(frozen=True, kw_only=True)
class Pressure:
    """Per examined test."""

    rows: Integers
    columns: Integers
    durations: Durations
    timeouts: Timeouts
    step_row: Integers  # in the history, or NOWHERE
    step_ratio: Reals
    expected: Reals  # how long the runs that timed out should have taken; NaN when nothing tells
    slow: Flags  # whether its durations would explain a timeout
    near: Flags  # near its limit, heading there, or likely to time out all the same
    urgent: Flags  # one that is near its limit, but steady and clear of it, needs no more time
    days_left: Reals  # until its trend reaches the limit
    chance: Reals  # of a timeout within FORECAST_RUNS
    suggested: Reals
    slowest_pace: float  # of the lane: how many times their usual duration tests may take in a coming run


def measure_pressure(
    window: Window, rows: Integers, live: Flags, fresh_start: Integers, limits: Limits, elsewhere: Reals, policy: Policy
) -> Pressure | None:
    """`elsewhere` is each test's likely duration going by other lanes."""
    columns = np.flatnonzero(live & (_worth_watching(window, rows, limits, policy) | ever_times_out(window, rows)))
    current = rows[window.same_toolchain[rows]]  # durations start again with a new toolchain
    if not len(columns) or not len(current):
        return None
    limit = limits.seconds[columns].astype(np.float64)

    baseline = current[-BASELINE_RUNS:]
    days = (window.at[baseline] - window.at[baseline[-1]]) / DAY
    durations = describe(_completed_seconds(window, baseline, columns), days)

    # Timeouts from before a test became quicker say nothing about it any more.
    before_speedup = (durations.step_ratio < 1) & (current[:, None] < baseline[durations.step_row])
    ran = executed(window.outcomes(current, columns)) & ~before_speedup
    timeouts = find_timeouts(window, current, columns, ran, limit, fresh_start[columns])

    expected_here = _expected_seconds(window, rows, columns, durations, timeouts)
    step_row, step_ratio = _newest_steps(window, rows, columns, baseline, durations, expected_here)
    expected = np.where(np.isnan(expected_here), elsewhere[columns], expected_here)
    slow = _slow(durations, expected, limit)
    days_left = _days_left(durations, limit)

    # A hang says nothing of how long a test takes, so it foretells timeouts only by having happened.
    too_slow = timeouts.timed_out[-BASELINE_RUNS:] & slow
    seconds = _seconds_with_timeouts(window, baseline, columns, limit, too_slow)
    slowness = measure_slowness(window, baseline)
    chance = timeout_chance(seconds, days, limit, slowness, durations, timeouts)
    return Pressure(
        rows=current,
        columns=columns,
        durations=durations,
        timeouts=timeouts,
        step_row=step_row,
        step_ratio=step_ratio,
        expected=expected,
        slow=slow,
        near=_near(durations, limit, days_left, chance, policy),
        urgent=timeouts.ongoing | _urgent(durations, limit, days_left, chance, policy),
        days_left=days_left,
        chance=chance,
        suggested=suggest_limits(durations, timeouts, expected, limit, policy),
        slowest_pace=float(np.exp(slowness.possible.max())),
    )


def _worth_watching(window: Window, rows: Integers, limits: Limits, policy: Policy) -> Flags:
    recent = rows[-RECENT_RUNS:]
    finished = window.history.outcome[recent] != TIMEOUT
    longest = np.fmax.reduce(window.history.seconds[recent] * finished, axis=0, initial=0)
    return np.asarray(longest >= limits.seconds * min(WATCHED_SHARE, policy.pressure))


def _completed_seconds(window: Window, rows: Integers, columns: Integers) -> Reals:
    """The durations of passes. A failure may have stopped early, so it is timed only for a test that never passes."""
    passes = passing_seconds(window, rows, columns)
    failures = np.where(window.outcomes(rows, columns) == FAILED, window.seconds(rows, columns), np.nan)
    return np.where(np.isnan(passes).all(axis=0), failures, passes)


def _expected_seconds(
    window: Window, rows: Integers, columns: Integers, durations: Durations, timeouts: Timeouts
) -> Reals:
    """A test's present level or, if the whole run was slow when it timed out, its duration at that pace."""
    expected = durations.now.copy()
    timing_out = np.flatnonzero(timeouts.ongoing)
    if len(timing_out):
        timed_out = np.zeros((len(rows), len(timing_out)), bool)
        timed_out[window.same_toolchain[rows]] = timeouts.timed_out[:, timing_out]
        seconds = passing_seconds(window, rows, columns[timing_out])
        expected[timing_out] = np.fmax(expected[timing_out], at_the_pace(window, rows, seconds, timed_out))
    return expected


def _newest_steps(
    window: Window, rows: Integers, columns: Integers, baseline: Integers, durations: Durations, expected: Reals
) -> tuple[Integers, Reals]:
    """The row and ratio of each test's newest step: within the baseline, or else at the last change of toolchain."""
    row = np.where(durations.step_row > 0, baseline[durations.step_row], NOWHERE)
    older = rows[~window.same_toolchain[rows]]
    if not len(older) or older[-1] == rows[-1]:
        return row, durations.step_ratio
    newer = rows[rows > older[-1]]
    just_before = quantile(only_recent(passing_seconds(window, older, columns)), MEDIAN)
    just_after = quantile(only_recent(passing_seconds(window, newer[::-1], columns)), MEDIAN)
    ratio = np.where(np.isnan(just_after), expected, just_after) / np.maximum(just_before, SHORTEST)
    slowed = (row == NOWHERE) & (ratio >= STEP_RATIO)
    return np.where(slowed, newer[0], row), np.where(slowed, ratio, durations.step_ratio)


def _slow(durations: Durations, expected: Reals, limit: Reals) -> Flags:
    spread = np.minimum(np.fmax(durations.spread, LEAST_SPREAD), MOST_SPREAD)
    gets_near = np.fmax(durations.p95, expected) >= SLOW_SHARE * limit
    varies_enough = expected * np.exp(SLOW_SPREADS * spread) >= limit
    return np.asarray(gets_near | varies_enough)


def _days_left(durations: Durations, limit: Reals) -> Reals:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(durations.growth > 0, np.maximum(limit - durations.now, 0) / durations.growth, np.inf)


def _near(durations: Durations, limit: Reals, days_left: Reals, chance: Reals, policy: Policy) -> Flags:
    # The p95 of a test that is getting quicker is out of date, so two spreads above its present level caps it.
    cap = durations.now * np.exp(2 * np.fmax(durations.spread, LEAST_SPREAD))
    slow_runs = np.where(durations.growth < 0, np.minimum(durations.p95, cap), durations.p95)
    there_already = slow_runs >= policy.pressure * limit
    heading_there = (days_left <= policy.forecast_days) & (slow_runs >= WATCHED_SHARE * limit)
    # Timeouts that are over can keep the chance high for a test whose runs all end quickly now.
    likely_anyway = (chance >= LIKELY) & (durations.longest >= WATCHED_SHARE * limit)
    return np.asarray((there_already | heading_there | likely_anyway) & (durations.runs >= LEAST_RUNS))


def _urgent(durations: Durations, limit: Reals, days_left: Reals, chance: Reals, policy: Policy) -> Flags:
    """Whether a test needs more time before it has timed out."""
    halfway_from_pressure = (1 + policy.pressure) / 2
    close_calls = (durations.p95 >= halfway_from_pressure * limit - SHORTEST) & (chance >= LIKELY_AFTER_CLOSE_CALLS)
    return np.asarray((chance >= LIKELY) | close_calls | (days_left <= 2 * policy.forecast_days))


def _seconds_with_timeouts(window: Window, rows: Integers, columns: Integers, limit: Reals, too_slow: Flags) -> Reals:
    """Durations, with each run that was too slow at the time when it was stopped: now, or under a lower limit."""
    stopped = np.where(window.outcomes(rows, columns) == TIMEOUT, window.seconds(rows, columns), np.nan)
    seconds = np.where(stopped < limit / TOLERANCE, stopped, _completed_seconds(window, rows, columns))
    return np.where(too_slow, limit, seconds)

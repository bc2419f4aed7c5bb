"""Findings for the tests that hang, time out or soon will."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from analytics.arrays import Reals, first_row, optional
from analytics.failing import Diagnosis
from analytics.limits import Limits
from analytics.outcomes import LimitOrigin
from analytics.policy import Policy
from analytics.pressure import Pressure
from analytics.rates import Toll, tolls
from analytics.verdicts import Finding, Kind
from analytics.window import Window, cells
from analytics.wording import duration, last_runs, percent, short

HORIZON_DAYS = 180  # a trend says little beyond this


def pressed_tests(
    window: Window, pressure: Pressure, limits: Limits, on_reference: Reals, policy: Policy
) -> Iterator[Diagnosis]:
    chosen = np.flatnonzero(pressure.timing_out | pressure.near)
    rows, columns, durations = pressure.rows, pressure.columns[chosen], pressure.durations
    seen, timed_out = pressure.seen[:, chosen], pressure.timed_out[:, chosen]
    high = seen & (cells(window.history.seconds, rows, columns) >= policy.pressure * limits.seconds[columns])
    first = np.minimum(first_row(timed_out | high), len(rows) - 1)
    today = window.times[rows[-1]].date()
    for place, column, start, toll in zip(
        chosen.tolist(), columns, first, tolls(window, rows, columns, seen, timed_out), strict=True
    ):
        limit, p95, expected = float(limits.seconds[column]), durations.p95[place], pressure.expected[place]
        untimed = np.isnan(expected) or np.isnan(limit)
        if untimed and toll.failures < policy.broken_runs:
            continue
        hangs = pressure.timing_out[place] and not pressure.slow[place] and not untimed
        days_left, step_row = pressure.days_left[place], pressure.step_row[place]
        finding = Finding(
            kind=Kind.HANG if hangs else Kind.TIMEOUT,
            summary=_summary(window, pressure, place, toll, limit),
            since=window.times[rows[start]],
            since_commit=window.commits[rows[start]],
            limit=optional(limit),
            limit_origin=LimitOrigin(limits.origin[column]).label,
            median=optional(durations.median[place]),
            p95=optional(p95 := limit if toll.rate > 0.05 and not hangs else p95),
            pressure=optional(p95 / limit),
            timeout_chance=optional(pressure.chance[place]),
            crosses_on=today + timedelta(round(days_left)) if days_left < HORIZON_DAYS else None,
            step_commit=window.commits[step_row] if step_row >= 0 else "",
            step_ratio=optional(durations.step_ratio[place]),
            slowdown=optional(durations.median[place] / on_reference[column]),
            **toll.fields(),
        )
        yield Diagnosis(finding, suggested_limit=None if hangs or untimed else optional(pressure.suggested[place]))


def _summary(window: Window, pressure: Pressure, place: int, toll: Toll, limit: float) -> str:
    durations = pressure.durations
    median, p95, expected = durations.median[place], durations.p95[place], pressure.expected[place]
    if toll.failures:
        streak = int(pressure.streak[place])
        runs = last_runs(streak) if streak == toll.failures else f"{toll.failures} of {toll.runs} recent runs"
        text = f"Timed out{f' at {duration(limit)}' if limit < np.inf else ''} in {runs}"
        if np.isnan(expected):
            return f"{text}, with no finished run to time it by."
        if np.isnan(median):
            return f"{text}; its other results suggest that it needs about {duration(expected)}."
        if not pressure.slow[place]:
            return f"{text}, though it usually takes {duration(median)}."
        text += f"; it takes up to {duration(p95)} when it finishes"
        if expected > 1.25 * durations.now[place]:
            text += f", and other tests were {expected / durations.now[place]:.1f} times slower in those runs"
    else:
        text = f"Takes up to {duration(p95)}, {percent(p95 / limit)} of its {duration(limit)} limit"
    if durations.step_ratio[place] > 1 and (commit := window.commits[pressure.step_row[place]]):
        return f"{text}, after slowing {durations.step_ratio[place]:.1f} times at {short(commit)}."
    if durations.growth[place] > 0:
        return f"{text}, and grows by about {duration(durations.growth[place] * 7)} a week."
    return f"{text}."

"""The stretches during which a lane's own runs lack, disable or skip a test."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Flags, Integers
from analytics.policy import Policy
from analytics.window import ABSENT, CRASHED, DISABLED, NOT_RUN, SKIPPED, Window

BEFORE_WINDOW = -1
OPEN = -1
GAP = np.dtype(
    [
        ("test_id", np.int64),
        ("start", np.int32),  # a row, or BEFORE_WINDOW
        ("confirmed", np.int32),  # the row that made it count
        ("end", np.int32),  # the row in which the test ran again, or OPEN
        ("outcome", np.uint8),  # the newest: ABSENT, DISABLED or SKIPPED
        ("reported", bool),  # whether the lane had reported the test by then
        ("ran", bool),  # whether the lane had run it
    ]
)


@dataclass(frozen=True)
class Expected:
    """Tests whose absence counts from some row on, though the lane may never have reported them."""

    test_ids: Integers
    rows: Integers  # BEFORE_WINDOW for those already missing when the window begins
    scopes: Integers


def find_gaps(window: Window, outage: Flags, expected: Expected, policy: Policy) -> NDArray[np.void]:
    history = window.history
    complete = _complete_rows(window) & ~outage
    irregular = np.zeros(len(window.ids), bool)
    for row in window.main:
        outcome = history.outcome[row]
        irregular |= (outcome == SKIPPED) | (outcome == DISABLED)
        if complete[row]:
            irregular |= outcome == ABSENT
    irregular &= ~window.placeholder
    column = window.columns_of(expected.test_ids)
    wanted = (column < 0) | (expected.rows == BEFORE_WINDOW) | np.append(irregular, True)[column]
    ids = np.union1d(window.ids[irregular], expected.test_ids[wanted])
    if not len(ids):
        return np.empty(0, GAP)

    place = np.searchsorted(ids, expected.test_ids[wanted])
    due = np.full(len(ids), len(window.at), np.int32)
    np.minimum.at(due, place, expected.rows[wanted].astype(np.int32))
    scope = np.zeros(len(ids), np.int64)
    scope[place] = expected.scopes[wanted]
    column = window.columns_of(ids)
    here = np.flatnonzero(column >= 0)
    scope[here] = history.tests["scope"].to_numpy()[column[here]]

    @cache
    def inventory(position: int) -> tuple[Flags, Flags]:
        """Which tests it lists, and which it shows to be missing."""
        if position < 0:
            return np.zeros(len(ids), bool), np.zeros(len(ids), bool)
        listing = history.listings[position]
        listed = np.isin(ids, listing.tests)
        return listed, ~listed & np.isin(scope, list(listing.scopes))

    listings = history.runs["listing"].to_numpy(np.int64)
    tracker = _Tracker(ids, due)
    change = -1
    for row in window.main:
        outcome = np.zeros(len(ids), np.uint8)
        outcome[here] = history.outcome[row].take(column[here])
        off = ((outcome == SKIPPED) | (outcome == DISABLED)) & ~outage[row]
        proved = off & (outcome == DISABLED)
        if complete[row]:
            listed, missing = inventory(listings[row])
            absent = (outcome == ABSENT) & (tracker.reported | (due <= row))
            if not window.has_results[row]:
                absent &= missing
            elif listings[row] >= 0 and (history.outcome[row] == CRASHED).any():
                absent &= ~listed  # a crash hides the cases after it
            off, proved = off | absent, proved | (absent & missing)
        if window.pull_requests_only:  # one pull request's removals are its own
            off, proved, change = off & (window.change_code[row] != change), proved & False, window.change_code[row]
        tracker.step(row, outcome, off, proved, policy.absent_runs)
    return tracker.gaps()


def _complete_rows(window: Window) -> Flags:
    unbuilt = (window.history.outcome[:, window.placeholder] == NOT_RUN).any(axis=1)
    return np.asarray(window.full & ~unbuilt)


class _Tracker:
    """Each test's current gap, carried from row to row."""

    def __init__(self, ids: Integers, due: Integers) -> None:
        self.ids = ids
        self.counts = due == BEFORE_WINDOW
        self.length = self.counts.astype(np.int32)
        self.start, self.confirmed = np.full((2, len(ids)), BEFORE_WINDOW, np.int32)
        self.outcome = np.zeros(len(ids), np.uint8)
        self.vanished = np.zeros(len(ids), np.int32)
        self.reported, self.ran = np.zeros((2, len(ids)), bool)
        self.ended: list[NDArray[np.void]] = []

    def step(self, row: int, outcome: NDArray[np.uint8], off: Flags, proved: Flags, needed: int) -> None:
        reported = outcome != ABSENT
        ran = reported & (outcome != SKIPPED) & (outcome != DISABLED)
        if (back := ran & self.counts).any():
            self.ended.append(self._gaps(back, row))
            self.counts &= ~ran
        self.length *= ~ran
        if off.any():
            self.start[off & (self.length == 0)] = row
            self.length += off
            # One incomplete run must not turn a disabled or skipped test into an absent one.
            self.vanished = (self.vanished * (self.length > 1) + off) * ~reported
            changed = off & (reported | proved | (self.vanished >= needed) | (self.length == 1))
            np.copyto(self.outcome, outcome, where=changed)
            confirmed = off & ~self.counts & (proved | (self.length >= needed))
            self.confirmed[confirmed] = row
            self.counts |= confirmed
        self.reported |= reported
        self.ran |= ran

    def gaps(self) -> NDArray[np.void]:
        return np.concatenate([*self.ended, self._gaps(self.counts, OPEN)])

    def _gaps(self, chosen: Flags, end: int) -> NDArray[np.void]:
        gaps = np.empty(np.count_nonzero(chosen), GAP)
        gaps["test_id"], gaps["end"] = self.ids[chosen], end
        for name in ("start", "confirmed", "outcome", "reported", "ran"):
            gaps[name] = getattr(self, name)[chosen]
        return gaps

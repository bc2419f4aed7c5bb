"""A history, with its runs sorted by the part that each plays."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analytics.arrays import NOWHERE, Flags, Integers, Reals, Times, cells
from analytics.history import History
from analytics.outcomes import Outcome

Outcomes = NDArray[np.uint8]
# Plain integers: numpy would widen a whole matrix to compare it with an enum member.
ABSENT, PASSED, FAILED, TIMEOUT, CRASHED, SKIPPED, DISABLED, NOT_RUN, EXCUSED = (outcome.value for outcome in Outcome)
STRIP_LENGTH = 30  # the runs in the strip of outcomes that is shown beside a finding


def executed(outcome: Outcomes) -> Flags:
    return (outcome >= PASSED) & (outcome <= CRASHED)


def red(outcome: Outcomes) -> Flags:
    return np.asarray(((outcome >= FAILED) & (outcome <= CRASHED)) | (outcome == NOT_RUN))


def attempted(outcome: Outcomes) -> Flags:
    """The runner ran the test, or tried to and could not start it."""
    return np.asarray(executed(outcome) | (outcome == NOT_RUN))


def taking_part(outcome: Outcomes) -> Flags:
    """The lane runs the test, even if this run has nothing to say about it."""
    return np.asarray(attempted(outcome) | (outcome == EXCUSED))


def switched_off(outcome: Outcomes) -> Flags:
    return np.asarray((outcome == SKIPPED) | (outcome == DISABLED))


def aware(moment: np.datetime64) -> datetime:
    without_zone: datetime = moment.astype("datetime64[us]").item()
    return without_zone.replace(tzinfo=UTC)


def naive(moment: datetime) -> np.datetime64:
    """In whole seconds, like the dates of runs."""
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "s")


def naive_exactly(moment: datetime) -> np.datetime64:
    """For comparing with when runs were received, which can be in the same second as a decision."""
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us")


class Failures(NamedTuple):
    """Red attempts, with an element for each in every field."""

    row: Integers
    column: Integers
    outcome: Integers
    seconds: Reals
    cause: Integers

    def only(self, chosen: Integers) -> "Failures":
        return Failures(
            self.row[chosen], self.column[chosen], self.outcome[chosen], self.seconds[chosen], self.cause[chosen]
        )

    def where(self, flags: Flags) -> "Failures":
        return self if flags.all() else self.only(np.flatnonzero(flags))

    def timeouts(self) -> "Failures":
        return self.where(self.outcome == TIMEOUT)

    def without_timeouts(self) -> "Failures":
        return self.where(self.outcome != TIMEOUT)


class Window:
    """Conclusions rest on the `main` rows: the tracked branch or, where there is none, the pull requests."""

    def __init__(self, history: History) -> None:
        runs, tests, failures = history.runs, history.tests, history.failures
        self.history = history

        # For each test. History explains the fields.
        self.ids: Integers = tests.index.to_numpy(np.int64)
        self.all_columns: Integers = np.arange(len(self.ids))
        self.family: Integers = tests["family"].to_numpy()
        self.placeholder: Flags = tests["placeholder"].to_numpy(bool)
        self.entry: Integers = np.full(len(self.ids), NOWHERE)  # the column of the entry that a case runs inside
        if "entry" in tests:
            self.entry = np.where(tests["entry"] != 0, self.columns_of(tests["entry"]), NOWHERE)

        # When each run was, and of what. A change is a pull request or else a branch.
        self.at: Times = runs["at"].to_numpy("datetime64[s]")
        self.times = [aware(moment) for moment in self.at]
        self.started: Times = runs["started"].to_numpy("datetime64[s]")
        self.received: Times = runs.get("received", runs["started"]).to_numpy("datetime64[us]")
        self.undated: Flags = np.asarray(runs.get("undated", np.zeros(len(runs))), bool)
        self.commits: list[str] = runs["commit"].tolist()
        self.commit_code = _codes(self.commits)
        self.change_code = _codes(_change_names(runs))

        # The part that each run plays.
        self.trial: Flags = runs["trial"].to_numpy(bool)
        self.full: Flags = runs["full"].to_numpy(bool)  # meant to run every test
        self.subset: Flags = np.zeros(len(runs), bool)  # see mark_subsets
        self.all_built: Flags = ~(history.outcome[:, self.placeholder] == NOT_RUN).any(axis=1)
        tracked = runs["tracked"].to_numpy(bool) & ~self.trial
        self.pull_requests_only = not tracked.any()
        self.is_main: Flags = ~self.trial if self.pull_requests_only else tracked
        self.main: Integers = np.flatnonzero(self.is_main)
        self.merged: Flags = runs.get("merged", runs["tracked"]).to_numpy(bool)  # of the tracked branch's code
        self.merged_at: Times = runs.get("merged_at", runs["at"]).to_numpy("datetime64[s]")
        self.outage: Flags = np.zeros(len(runs), bool)  # set once the outages are found
        self.has_results: Flags = history.outcome.max(axis=1, initial=ABSENT) != ABSENT
        self.listing: Integers = runs["listing"].to_numpy(np.int64)

        # Whether each run has the toolchain of the newest main run.
        toolchain = runs["toolchain"].to_numpy(object)
        current = toolchain[self.main[-1:]] if len(self.main) else toolchain
        self.same_toolchain: Flags = np.isin(toolchain, current)

        self.failures = Failures(
            row=failures["row"].to_numpy(np.int64),
            column=failures["column"].to_numpy(np.int64),
            outcome=failures["outcome"].to_numpy(np.uint8),
            seconds=failures["seconds"].to_numpy(np.float64),
            cause=failures["cause"].to_numpy(np.int64),
        )

    def mark_subsets(self, subset: Flags) -> None:
        """These runs turned out not to be full, so a test's absence from them proves nothing."""
        self.subset = subset
        self.full = self.full & ~subset

    def over(self, history: History) -> "Window":
        """A window on the same runs and tests with other results. It keeps the subsets."""
        window = Window(history)
        window.mark_subsets(self.subset)
        return window

    def with_cases(self, column: int) -> Integers:
        """A test's column, and those of the cases inside it."""
        return np.append(column, np.flatnonzero(self.entry == column))

    def counted_tests(self, live: Flags) -> Flags:
        """The tests that make up the lane's size. An entry is not counted beside its cases."""
        holds_cases = np.isin(self.all_columns, self.entry[live & (self.entry != NOWHERE)])
        return live & ~self.placeholder & ~holds_cases

    def size(self, row: int) -> int:
        """How many tests a run reported."""
        return int(np.count_nonzero(self.history.outcome[row]))

    def main_where(self, flags: Flags) -> Integers:
        """The main rows that have a flag."""
        return self.main[flags[self.main]]

    def columns_of(self, test_ids: Any) -> Integers:
        """Each test's column, or NOWHERE."""
        return self.history.tests.index.get_indexer(test_ids)

    def outcomes(self, rows: Integers, columns: Integers) -> Outcomes:
        """Final outcomes. A placeholder appears only when something broke, so a full run without it is a pass."""
        outcome = cells(self.history.outcome, rows, columns)
        placeholder = self.placeholder[columns]
        if placeholder.any():
            would_show = (self.full & self.has_results)[rows, None]
            outcome[(outcome == ABSENT) & placeholder & would_show] = PASSED
        return outcome

    def speaks_of(self, rows: Integers, columns: Integers) -> Flags:
        """False where a subset did not pick the test, or the test was excused."""
        outcome = cells(self.history.outcome, rows, columns)
        return np.asarray((~self.subset[rows, None] | (outcome != ABSENT)) & (outcome != EXCUSED))

    def seconds(self, rows: Integers, columns: Integers) -> Reals:
        return cells(self.history.seconds, rows, columns)

    def attempts(self, rows: Integers, columns: Integers) -> Integers:
        return cells(self.history.attempts, rows, columns)

    def failures_in(self, rows: Integers, columns: Integers) -> Failures:
        """The red attempts within some rows and columns. Their `row` and `column` are places among those."""
        row = _places(rows, len(self.at))[self.failures.row]
        column = _places(columns, len(self.ids))[self.failures.column]
        return self.failures._replace(row=row, column=column).where((row != NOWHERE) & (column != NOWHERE))

    def red_attempts(self, rows: Integers, columns: Integers, only_timeouts: bool = False) -> Integers:
        """How many attempts were red in each cell."""
        failures = self.failures_in(rows, columns)
        if only_timeouts:
            failures = failures.timeouts()
        counts = np.zeros((len(rows), len(columns)), np.int16)
        np.add.at(counts, (failures.row, failures.column), np.int16(1))
        return counts

    def strips(self, columns: Integers) -> list[str]:
        """Each test's `Finding.strip`."""
        rows = self.main_where(self.has_results)[-STRIP_LENGTH:]
        outcome = self.outcomes(rows, columns)
        retried = (outcome == PASSED) & (self.red_attempts(rows, columns) > 0)
        letters = np.where(retried, ord("r"), outcome + ord("0")).astype(np.uint8)
        letters[self.outage[rows, None] & (red(outcome) | retried)] = ord("o")  # not the test's own failure
        return [column.tobytes().decode() for column in letters.T]


def _places(chosen: Integers, size: int) -> Integers:
    """For each index below `size`, its place among the chosen ones, or NOWHERE."""
    places = np.full(size, NOWHERE, np.int32)
    places[chosen] = np.arange(len(chosen))
    return places


def _change_names(runs: pd.DataFrame) -> list[str]:
    pairs = zip(runs["pr"].tolist(), runs["branch"].tolist(), strict=True)
    return [str(pr) if pd.notna(pr) and pr else branch for pr, branch in pairs]


def _codes(names: list[str]) -> Integers:
    """A number for each name, equal for equal names. Empty names are unknown, and never match."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(name, row) if name else row for row, name in enumerate(names)], np.int64)

"""A history sorted by the part that each run plays."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analytics.arrays import Flags, Integers
from analytics.history import History
from analytics.outcomes import Outcome

Times = NDArray[np.datetime64]
# Plain integers: numpy would widen a whole matrix to compare it with an enum member.
ABSENT, PASSED, FAILED, TIMEOUT, CRASHED, SKIPPED, DISABLED, NOT_RUN = (outcome.value for outcome in Outcome)
DAY = np.timedelta64(1, "D")
STRIP_LENGTH = 30


def executed(outcome: NDArray[np.uint8]) -> Flags:
    return (outcome >= PASSED) & (outcome <= CRASHED)


def red(outcome: NDArray[np.uint8]) -> Flags:
    return np.asarray(((outcome >= FAILED) & (outcome <= CRASHED)) | (outcome == NOT_RUN))


def aware(moment: np.datetime64) -> datetime:
    naive: datetime = moment.astype("datetime64[us]").item()
    return naive.replace(tzinfo=UTC)


def naive(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "s")


class Window:
    """Verdicts rest on the `main` rows: the tracked branch or, where there is none, the pull requests."""

    def __init__(self, history: History) -> None:
        runs, tests, failures = history.runs, history.tests, history.failures
        self.history = history
        self.ids: Integers = tests.index.to_numpy(np.int64)
        self.family: Integers = tests["family"].to_numpy()
        self.placeholder: Flags = tests["placeholder"].to_numpy(bool)

        self.at: Times = runs["at"].to_numpy("datetime64[s]")
        self.times = [aware(moment) for moment in self.at]
        self.started: Times = runs["started"].to_numpy("datetime64[s]")
        self.received: Times = runs.get("received", runs["started"]).to_numpy("datetime64[us]")
        self.commits: list[str] = runs["commit"].tolist()
        self.commit_code = _codes(self.commits)
        self.change_code = _codes(
            [
                str(pr) if pd.notna(pr) and pr else branch
                for pr, branch in zip(runs["pr"].tolist(), runs["branch"].tolist(), strict=True)
            ]
        )

        self.trial: Flags = runs["trial"].to_numpy(bool)
        self.full: Flags = runs["full"].to_numpy(bool)
        tracked = runs["tracked"].to_numpy(bool) & ~self.trial
        self.pull_requests_only = not tracked.any()
        self.is_main: Flags = ~self.trial if self.pull_requests_only else tracked
        self.main: Integers = np.flatnonzero(self.is_main)
        self.has_results: Flags = history.outcome.max(axis=1, initial=ABSENT) != ABSENT

        toolchain = runs["toolchain"].to_numpy(object)
        self.same_toolchain: Flags = np.isin(toolchain, toolchain[self.main[-1:]] if len(self.main) else toolchain)

        self.failure_row: Integers = failures["row"].to_numpy(np.int64)
        self.failure_column: Integers = failures["column"].to_numpy(np.int64)
        self.failure_outcome: Integers = failures["outcome"].to_numpy(np.uint8)
        self.failure_seconds = failures["seconds"].to_numpy(np.float64)
        self.failure_cause: Integers = failures["cause"].to_numpy(np.int64)

    def columns_of(self, test_ids: Any) -> Integers:
        """Each test's column, or -1."""
        return self.history.tests.index.get_indexer(test_ids)

    def outcomes(self, rows: Integers, columns: Integers) -> NDArray[np.uint8]:
        outcome = cells(self.history.outcome, rows, columns)
        if (placeholder := self.placeholder[columns]).any():
            outcome[(outcome == ABSENT) & placeholder & (self.full & self.has_results)[rows, None]] = PASSED
        return outcome

    def failures_in(self, rows: Integers, columns: Integers) -> tuple[Integers, Integers, Integers]:
        """The red attempts within some rows and columns: their indexes, and their places among those."""
        row = _places(rows, len(self.at))[self.failure_row]
        column = _places(columns, len(self.ids))[self.failure_column]
        within = np.flatnonzero((row >= 0) & (column >= 0))
        return within, row[within], column[within]

    def red_attempts(self, rows: Integers, columns: Integers, only: int | None = None) -> Integers:
        within, row, column = self.failures_in(rows, columns)
        counts = np.zeros((len(rows), len(columns)), np.int16)
        wanted = slice(None) if only is None else self.failure_outcome[within] == only
        np.add.at(counts, (row[wanted], column[wanted]), np.int16(1))
        return counts

    def strips(self, columns: Integers) -> list[str]:
        rows = self.main[self.has_results[self.main]][-STRIP_LENGTH:]
        outcome = self.outcomes(rows, columns)
        retried = (outcome == PASSED) & (self.red_attempts(rows, columns) > 0)
        letters = np.where(retried, ord("r"), outcome + ord("0")).astype(np.uint8)
        return [column.tobytes().decode() for column in letters.T]


def cells(matrix: NDArray[Any], rows: Integers, columns: Integers) -> NDArray[Any]:
    """A copy of part of a matrix, cut first along whichever side leaves less."""
    if len(rows) * matrix.shape[1] < len(matrix) * len(columns) * 4:
        return matrix[rows].take(columns, axis=1)
    return matrix.take(columns, axis=1)[rows]


def _places(chosen: Integers, size: int) -> Integers:
    places = np.full(size, -1, np.int32)
    places[chosen] = np.arange(len(chosen))
    return places


def _codes(names: list[str]) -> Integers:
    """Equal for equal names, except that unknown ones never match."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(name, row) if name else row for row, name in enumerate(names)], np.int64)

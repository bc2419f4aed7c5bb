"""Column-wise operations on matrices with a row per run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]
Reals = NDArray[np.floating[Any]]


def row_numbers(matrix: NDArray[Any]) -> Integers:
    return np.arange(len(matrix), dtype=np.int32)[:, None]


def last_row(flags: Flags) -> Integers:
    """Each column's last true row, or -1."""
    return np.asarray((flags * (row_numbers(flags) + 1)).max(axis=0, initial=0) - 1)


def first_row(flags: Flags) -> Integers:
    """Each column's first true row, or the number of rows."""
    return len(flags) - 1 - last_row(flags[::-1])


def running_count(flags: Flags) -> Integers:
    return flags.cumsum(axis=0, dtype=np.int32)


def count_onwards(flags: Flags) -> Integers:
    """At each cell, the true cells from there to the end."""
    return running_count(flags[::-1])[::-1]


def streaks(counted: Flags, ending: Flags) -> Integers:
    """At each cell, the counted cells since the last ending one. Cells that are neither do not interrupt."""
    total = running_count(counted)
    return total - np.maximum.accumulate(total * ending, axis=0)


def quantile(values: Reals, share: float) -> Reals:
    """Per column, without NaNs. It rounds down to a real value, so that one spike is never the 95th percentile."""
    if not len(values):
        return np.full(values.shape[1], np.nan, values.dtype)
    known = (~np.isnan(values)).sum(axis=0)
    rank = (np.maximum(known - 1, 0) * share).astype(int)
    return np.asarray(np.sort(values, axis=0)[rank, np.arange(len(rank))])


def optional(value: float) -> float | None:
    return float(f"{value:.6g}") if abs(value) < np.inf else None

"""The LAMMPS project's published test histories (LAMMPS Developers, BSD-2-Clause), read from CSV files."""

import numpy as np
import pandas as pd

from analytics.history import LaneFacts
from analytics.outcomes import Outcome
from benchmarks.advice.histories import build_history

OUTCOMES = {
    "passed": Outcome.PASSED,
    "runtest": Outcome.PASSED,
    "failed": Outcome.FAILED,
    "error": Outcome.FAILED,
    "timeout": Outcome.TIMEOUT,
    "skipped": Outcome.SKIPPED,
}


class Lane:
    def __init__(self, name, results):
        self.name = name
        row, started = pd.factorize(results["started"], sort=True)
        column, self.ids = pd.factorize(results["test_id"].to_numpy(), sort=True)
        runs = results.groupby("started").first()
        self.at = pd.to_datetime(started).tz_localize(None).to_numpy("datetime64[s]")
        self.commits = runs["commit"].to_numpy()
        self.limits = runs["timeout_s"].to_numpy() if "timeout_s" in runs else np.full(len(runs), np.nan)
        self.outcome = np.zeros((len(runs), len(self.ids)), np.uint8)
        self.outcome[row, column] = results["status"].map(OUTCOMES).to_numpy(np.uint8)
        self.seconds = np.full(self.outcome.shape, np.nan)
        self.seconds[row, column] = results["duration_s"]
        self.seconds = np.where(self.outcome == Outcome.TIMEOUT, self.limits[:, None], self.seconds)

    def history(self, runs=None):
        """As it stood after its first `runs` runs."""
        return build_history(
            self.outcome[:runs],
            seconds=self.seconds[:runs],
            lane=LaneFacts(self.name),
            ids=self.ids,
            at=self.at[:runs],
            commit=self.commits[:runs],
            default_limit=self.limits[:runs],
        )


def read_lanes(path):
    """The lanes, and the test names by id."""
    results = pd.read_csv(path)
    results["test_id"], names = pd.factorize(results["test"], sort=True)
    return [Lane(name, rows) for name, rows in results.groupby("config")], names

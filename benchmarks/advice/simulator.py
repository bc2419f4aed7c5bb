"""Simulated lanes whose truth is known."""

from dataclasses import dataclass

import numpy as np

from analytics.outcomes import Outcome
from benchmarks.advice.histories import FIRST_DAY, build_history


@dataclass(frozen=True, kw_only=True)
class Setting:
    name: str
    tests: int = 1000
    days: int = 90
    runs_a_day: int = 1
    retries: int = 0
    branch_runs: float = 0.5  # for each tracked run
    flaky_share: float = 0.036
    rates: tuple[float, float] = (0.005, 0.5)  # drawn evenly in the logarithm
    starts: float = 0.4  # the share of flakes that begin on the way
    stops: float = 0.4
    retry_shares_fate: float = 0.2
    breakages: float = 0.15  # for each tracked run
    breakage_runs: float = 4  # the mean
    outages: float = 0.02
    outage_runs: int = 1  # the longest
    strays: float = 0.0001  # failures of healthy tests, for each result
    same_commit: float = 0.05


@dataclass(frozen=True)
class Lane:
    """Matrices have a row per run and a column per test."""

    day: np.ndarray
    tracked: np.ndarray
    commit: np.ndarray
    failed: np.ndarray  # in the end
    retried: np.ndarray  # failed attempts before the last
    rate: np.ndarray  # the true one
    flaked: np.ndarray
    broken: np.ndarray
    outage: np.ndarray

    def history(self, end, window_runs):
        rows = np.arange(np.flatnonzero(self.tracked[:end])[-window_runs:][0], end)
        tracked = self.tracked[rows]
        return build_history(
            np.where(self.failed[rows], Outcome.FAILED, Outcome.PASSED).astype(np.uint8),
            retried=self.retried[rows],
            at=FIRST_DAY + (self.day[rows] * 86400).astype("timedelta64[s]"),
            commit=self.commit[rows].astype(str),
            tracked=tracked,
            pr=np.where(tracked, "", (rows // 6 + 1).astype(str)),
        )

    def truth(self, end, window_runs):
        """The tests that must be called flaky, and those that must not. The rest could go either way."""
        rows = np.flatnonzero(self.tracked[:end] & ~self.outage[:end])[-window_runs:]
        rate, flaked, broken = self.rate[rows], self.flaked[rows], self.broken[rows]
        must = (rate[-1] >= 0.03) & ((flaked & ~broken).sum(axis=0) >= 3) & ~broken[-1]
        old_rate = self.rate[:end].max(axis=0)
        since_cure = (np.cumsum(rate[::-1] > 0, axis=0) == 0) & ~broken[::-1]
        clearly_cured = (1 - old_rate) ** since_cure.sum(axis=0) < 0.01
        return must, (old_rate == 0) | clearly_cured


def simulate(setting, seed):
    random = np.random.default_rng(seed)
    tests, tracked_runs = setting.tests, setting.days * setting.runs_a_day
    runs = round(tracked_runs * (1 + setting.branch_runs))
    tracked = np.zeros(runs, bool)
    tracked[[0, *random.choice(np.arange(1, runs), tracked_runs - 1, replace=False)]] = True
    position = np.cumsum(tracked) - 1  # a branch starts from the newest tracked commit
    commits = np.cumsum(random.random(tracked_runs) > setting.same_commit)
    commit = np.where(tracked, commits[position], runs + np.arange(runs))

    rate = np.zeros((runs, tests))
    for test in np.flatnonzero(random.random(tests) < setting.flaky_share):
        start = random.integers(runs) if random.random() < setting.starts else 0
        stop = random.integers(start, runs) if random.random() < setting.stops else runs
        rate[start:stop, test] = np.exp(random.uniform(*np.log(setting.rates)))

    broken = np.zeros((runs, tests), bool)
    for first in random.choice(commits, random.poisson(setting.breakages * tracked_runs)):
        last = np.inf if random.random() < 0.05 else first + random.geometric(1 / setting.breakage_runs)
        during = (commits[position] >= first) & (commits[position] < last)
        broken[np.ix_(during, random.integers(tests, size=min(random.zipf(2), tests // 10)))] = True
    for branch in np.flatnonzero(random.random(runs // 6 + 1) < 0.5):
        own = ~tracked & (np.arange(runs) // 6 == branch)
        broken[np.ix_(own, random.integers(tests, size=min(random.zipf(1.8), tests // 4)))] = True

    outage, hit = np.zeros(runs, bool), np.zeros((runs, tests), bool)
    for row in np.flatnonzero(random.random(runs) < setting.outages):
        rows = slice(row, row + random.integers(setting.outage_runs) + 1)
        outage[rows] = True
        hit[rows] = random.random(hit[rows].shape) < np.exp(random.uniform(*np.log([0.03, 0.6])))

    flaked = random.random(rate.shape) < rate
    failed = flaked | broken | hit | (random.random(rate.shape) < setting.strays)
    again = np.where(hit, 0.7, rate + (1 - rate) * setting.retry_shares_fate)
    retried = np.zeros(rate.shape, np.uint8)
    for _ in range(setting.retries):
        retried += failed
        failed = failed & (broken | (random.random(rate.shape) < again))
    day = np.arange(runs) * setting.days / runs
    return Lane(day, tracked, commit, failed, retried, rate, flaked, broken, outage)

"""Holds advice against the runs that came after it, and counts the red runs that following it spared."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from analytics.arrays import Flags
from analytics.conclusions import FORECAST_RUNS, Action, ForecastState
from analytics.history import History
from analytics.outcomes import EXECUTED, RED, Outcome
from analytics.stability.rates import breakage
from analytics.window import naive_exactly

FORETELL_TROUBLE = (Action.DISABLE, Action.FIX, Action.RAISE_TIMEOUT)  # the others foretell that there will be none
ABOUT_LIMITS = (Action.RAISE_TIMEOUT, Action.LOWER_TIMEOUT)


class Claim(NamedTuple):
    test_id: int
    action: str
    given_at: datetime
    limit: float | None
    accepted: bool


class Skip(NamedTuple):
    """A test that is skipped on advice, with what it cost before."""

    test_id: int
    since: datetime
    rate: float
    minutes_a_run: float


class Remedies(NamedTuple):
    """What is in force on a lane."""

    muted: Collection[int]  # on advice or not
    muted_on_advice: Collection[int]
    old_limits: Mapping[int, float]  # of the tests whose limits were raised on advice
    skips: Sequence[Skip]


class SparedRun(NamedTuple):
    run_id: int
    estimated: bool
    red_runs: float
    minutes: float


class Hindsight:
    def __init__(self, history: History, outage_runs: Collection[int]) -> None:
        self.history, runs = history, history.runs
        self.is_trial: Flags = runs["trial"].to_numpy(bool)
        self.is_main: Flags = runs["tracked"].to_numpy(bool) if runs["tracked"].any() else ~self.is_trial
        self.is_sound: Flags = ~runs["run_id"].isin(list(outage_runs)).to_numpy()
        self.started = runs["started"].to_numpy("datetime64[us]")
        self.ids = history.tests.index
        self.failures = history.failures.groupby("column").indices

    def judge(self, claim: Claim) -> tuple[ForecastState, datetime | None]:
        """By the test's next FORECAST_RUNS runs. Also gives the start of the run that decided it."""
        later = np.flatnonzero((self.started > naive_exactly(claim.given_at)) & self.is_sound)
        later_main = later[self.is_main[later]]
        if claim.test_id not in self.ids:
            return ForecastState.UNJUDGEABLE if len(later_main) else ForecastState.OPEN, None
        column = int(self.ids.searchsorted(claim.test_id))
        trouble = self._trouble(column, claim)
        ran = np.isin(self.history.outcome[:, column], EXECUTED) | trouble
        foretells_trouble = claim.action in FORETELL_TROUBLE
        # Passing trials got a test its advice to return, so only the tracked branch can bear that out.
        counts = ran & (self.is_main | (self.is_trial & (foretells_trouble | trouble)))
        judges = later[counts[later]][:FORECAST_RUNS]

        if len(troubled := judges[trouble[judges]]):
            state = ForecastState.BORNE_OUT if foretells_trouble else ForecastState.NOT_BORNE_OUT
            return state, self._start_of(troubled[0])
        if len(judges) < FORECAST_RUNS:
            has_stopped_running = len(later_main) and not ran[later_main[-1]]
            return ForecastState.UNJUDGEABLE if has_stopped_running else ForecastState.OPEN, None
        if claim.action == Action.FIX and claim.accepted:  # whoever took it in hand may have mended it at once
            return ForecastState.UNJUDGEABLE, None
        state = ForecastState.NOT_BORNE_OUT if foretells_trouble else ForecastState.BORNE_OUT
        return state, self._start_of(judges[-1])

    def _trouble(self, column: int, claim: Claim) -> Flags:
        """Per run: whether the test failed, if only on a first attempt; or, for a limit, whether it was too slow."""
        places = self.failures.get(column, np.empty(0, np.int64))
        rows = self.history.failures["row"].to_numpy(np.int64)[places]
        trouble = np.zeros(len(self.started), bool)
        if claim.action in ABOUT_LIMITS:
            rows = rows[self.history.failures["outcome"].to_numpy()[places] == Outcome.TIMEOUT]
            trouble |= self.history.seconds[:, column] > (claim.limit or np.inf)
        trouble[rows] = True
        return trouble

    def _start_of(self, row: int) -> datetime:
        start: datetime = self.started[row].item()
        return start.replace(tzinfo=UTC)

    def spared_runs(self, remedies: Remedies, since: datetime) -> Iterator[SparedRun]:
        """Among the tracked runs received after `since`. A run that something else made red was spared nothing.

        Nor was one in which a muted test was broken: that red was deserved.
        Its minutes are its tests' time, which running it again would have taken.
        """
        history, runs = self.history, self.history.runs
        received = runs["received"].to_numpy("datetime64[us]")
        had_victims = np.isin(np.arange(len(runs)), history.cascades["row"])
        muted, muted_on_advice = self.ids.isin(list(remedies.muted)), self.ids.isin(list(remedies.muted_on_advice))
        could_be_green = self.is_main & self.is_sound & runs["full"].to_numpy(bool) & ~had_victims
        could_be_green &= ~self._runs_with_breakage(muted_on_advice)
        old_limits = pd.Series(remedies.old_limits, dtype=float).reindex(self.ids).to_numpy()
        is_case = history.tests["entry"].to_numpy() != 0  # its time is part of its entry's
        # A flake may stop by itself, so a skip is given credit for as long as the forecast reaches, and no longer.
        credited = [
            set(np.flatnonzero(self.is_main & (received > naive_exactly(skip.since)))[:FORECAST_RUNS].tolist())
            for skip in remedies.skips
        ]
        for row in np.flatnonzero(could_be_green & (received > naive_exactly(since))).tolist():
            outcome, seconds = history.outcome[row], history.seconds[row]
            red = np.isin(outcome, RED)
            if (red & ~muted).any():
                continue
            run_id, minutes = int(runs["run_id"].iloc[row]), float(np.nansum(seconds[~is_case])) / 60
            if (red & muted_on_advice).any() or ((outcome == Outcome.PASSED) & (seconds > old_limits)).any():
                yield SparedRun(run_id, estimated=False, red_runs=1, minutes=minutes)
            elif skips := [skip for skip, rows in zip(remedies.skips, credited, strict=True) if row in rows]:
                ran = set(self.ids[np.isin(outcome, EXECUTED)].tolist())
                if skips := [skip for skip in skips if skip.test_id not in ran]:
                    chance = 1 - float(np.prod([1 - skip.rate for skip in skips]))
                    spared = chance * minutes + sum(skip.minutes_a_run for skip in skips)
                    yield SparedRun(run_id, estimated=True, red_runs=chance, minutes=spared)

    def _runs_with_breakage(self, tests: Flags) -> Flags:
        outcome, counted = self.history.outcome[:, tests], self.is_main[:, None]
        broken = breakage(np.isin(outcome, RED) & counted, (outcome == Outcome.PASSED) & counted)
        return np.asarray(broken.any(axis=1))

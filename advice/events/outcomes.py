"""What a lane's analysed runs of the tracked branch say of one test."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analytics.outcomes import EXECUTED, Outcome
from results.models import Run

if TYPE_CHECKING:  # the web process imports this module, and must not load pandas
    from analytics.history import History

TRIED = (*EXECUTED, Outcome.NOT_RUN)


class MainOutcomes:
    def __init__(self, history: "History", main_runs: Sequence[Run]) -> None:
        self._history, self._run_by_id = history, {run.id: run for run in main_runs}

    def last_try(self, test_id: int) -> tuple[int, float]:
        """Its outcome, and the number of runs since."""
        outcomes = self._of(test_id)
        if not len(tried := np.flatnonzero(np.isin(outcomes, TRIED))):
            return Outcome.ABSENT, np.inf
        return int(outcomes[tried[-1]]), len(outcomes) - 1 - int(tried[-1])

    def first_pass(self, test_id: int, after: datetime) -> Run | None:
        """`after` is a place in history."""
        passes = (self._runs[place] for place in np.flatnonzero(self._of(test_id) == Outcome.PASSED))
        return next((run for run in passes if run.at.replace(microsecond=0) > after), None)

    def _of(self, test_id: int) -> NDArray[np.uint8]:
        tests = self._history.tests
        if test_id not in tests.index:
            return np.zeros(0, np.uint8)
        outcomes = self._history.outcome[self._rows, tests.index.get_loc(test_id)]
        if tests.at[test_id, "placeholder"]:  # it is reported only while something is wrong
            return np.where(outcomes == Outcome.ABSENT, Outcome.PASSED, outcomes)
        return outcomes

    @cached_property
    def _rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._history.runs["run_id"].isin(self._run_by_id))

    @cached_property
    def _runs(self) -> list[Run]:
        return [self._run_by_id[run_id] for run_id in self._history.runs["run_id"].iloc[self._rows]]

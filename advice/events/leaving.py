"""What became of a trouble that a lane was told to have and no longer has, and how long its end must wait.

A row leaves its event at once, so the weekly email counts it. But a test may hover at a threshold, so most ends are
told only when further runs have borne them out. Until then, the trouble's return changes no event.
"""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from advice.events.quiet import Occasion
from advice.events.troubles import Trouble
from advice.models import Affected, EventKind
from analytics.conclusions import How
from analytics.outcomes import Outcome

RUNS_AFTER_A_THRESHOLD = 10  # for flakes, time limits and offers of a return, which rest on estimates
RUNS_AFTER_A_DOUBT = 3  # for a breakage or an exclusion that stopped with no plain sign of an end

End = Affected.Outcome


class _Fate(NamedTuple):
    outcome: End
    runs_to_wait: float
    at: datetime  # by the lane's runs


def leave_events(occasion: Occasion, rows: Sequence[Affected], present: Collection[Trouble], now: datetime) -> bool:
    """`rows` have no trouble among the `present` ones. Whether the end of any may be told now."""
    if not rows:
        return False
    fates = _Fates(occasion, {row.test_id for row in rows if row.test_id}, present, now)
    changed, any_is_over = [], False
    for row in rows:
        fate = fates.of(row)
        before = row.outcome, row.clear_since
        if row.left_at is None:
            row.left_at, row.clear_since = occasion.date_of_end(fate.at), fate.at
        row.outcome = fate.outcome
        if sum(run.started > (row.clear_since or now) for run in occasion.main_runs) >= fate.runs_to_wait:
            row.clear_since, any_is_over = None, True
        if (row.outcome, row.clear_since) != before:
            changed.append(row)
    Affected.objects.bulk_update(changed, ["left_at", "clear_since", "outcome"], batch_size=500)
    return any_is_over


class _Fates:
    def __init__(self, occasion: Occasion, test_ids: set[int], present: Collection[Trouble], now: datetime) -> None:
        lane, self.outcomes, self.now = occasion.lane, occasion.outcomes, now
        self.present = {trouble.key for trouble in present}
        findings = lane.findings.filter(test__in=test_ids).order_by("closed_at")  # the open ones come last
        self.closed_at = {(test, kind): at for test, kind, at in findings.values_list("test", "kind", "closed_at")}
        exclusions = lane.exclusions.filter(test__in=test_ids).order_by("until")
        self.last_exclusion = {exclusion.test_id: exclusion for exclusion in exclusions}

    def of(self, row: Affected) -> _Fate:
        assert row.test_id
        if row.event.kind == EventKind.EXCLUDED:
            return self._of_exclusion(row, row.test_id)
        is_excluded = (EventKind.EXCLUDED, row.test_id) in self.present
        if row.event.kind == EventKind.READY_TO_RETURN:
            return _Fate(End.GONE, RUNS_AFTER_A_THRESHOLD if is_excluded else 0, self.now)
        closed_at = self.closed_at.get((row.test_id, row.condition), self.now if is_excluded else None)
        at = closed_at or self.now
        if is_excluded:
            return _Fate(End.EXCLUDED, 0, at)
        # A finding that rested on deleted results is deleted, where any other is closed or stays open.
        was_deleted = (row.test_id, row.condition) not in self.closed_at or at < row.since
        last_result, runs_since = self.outcomes.last_try(row.test_id)
        if row.event.kind == EventKind.BROKE:
            return self._of_breakage(row, last_result, runs_since, at, was_deleted=was_deleted)
        if row.event.kind == EventKind.BECAME_FLAKY and (EventKind.BROKE, row.test_id) in self.present:
            return _Fate(End.UNFOUNDED, math.inf, at)  # it may well be flaky still, once it is mended
        if runs_since >= RUNS_AFTER_A_DOUBT:
            return _Fate(End.GONE, RUNS_AFTER_A_THRESHOLD, at)
        return _Fate(End.UNFOUNDED if was_deleted else End.WELL, RUNS_AFTER_A_THRESHOLD, at)

    def _of_breakage(self, row: Affected, last: int, runs_since: float, at: datetime, *, was_deleted: bool) -> _Fate:
        """Only a pass is a recovery."""
        if (EventKind.BECAME_FLAKY, row.test_id) in self.present and not self._was_flaky_before(row):
            return _Fate(End.FLAKY, 0, at)
        if last == Outcome.PASSED:
            return _Fate(End.UNFOUNDED, RUNS_AFTER_A_DOUBT, at) if was_deleted else _Fate(End.WELL, 0, at)
        if runs_since >= RUNS_AFTER_A_DOUBT:
            return _Fate(End.GONE, RUNS_AFTER_A_DOUBT, at)
        return _Fate(End.UNFOUNDED, math.inf, at)  # it still fails, so its next run will tell

    def _of_exclusion(self, row: Affected, test_id: int) -> _Fate:
        exclusion = self.last_exclusion.get(test_id)
        if exclusion is None or (exclusion.until and exclusion.until < row.since):
            return _Fate(End.UNFOUNDED, RUNS_AFTER_A_DOUBT, self.now)
        if exclusion.until and exclusion.returned:
            # A test that skips itself may run once in a while.
            return _Fate(End.WELL, RUNS_AFTER_A_DOUBT if exclusion.how == How.SKIPPED else 0, exclusion.until)
        return _Fate(End.GONE, 0, exclusion.until or self.now)

    def _was_flaky_before(self, row: Affected) -> bool:
        flaky = Affected.objects.filter(lane=row.lane_id, test=row.test_id, event__kind=EventKind.BECAME_FLAKY)
        return flaky.filter(id__lt=row.id, event__ongoing=True).exists()

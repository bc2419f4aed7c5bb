"""Which events are quiet: listed like any other, but the cause of no message, comment, status or ticket.

An event is quiet unless live CI, the clock or a person caused it. Two things are not live CI:

- History: runs that were imported, or that arrived long after they started.
- Whatever a lane had when it was hushed, as an upgrade, a restore and a rebuild do. `Lane.hushed_at` is that moment,
  and `Lane.catching_up` marks the analysis that follows it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import QuerySet
from django.utils import timezone

from advice.events.outcomes import MainOutcomes
from advice.events.troubles import Trouble
from advice.models import EventKind
from analytics.conclusions import How
from results.models import Decision, Lane, Run
from results.projects.lanes import mark_stale
from results.projects.record import AUTOMATIC, Verb

BACKDATED = timedelta(days=1)  # a run that arrives so long after its start is history
SETTLING_RUNS = 3  # live runs, after which a flake or a slow test is news even if history first showed it
QUARANTINE_VERBS = (Verb.QUARANTINED, Verb.MUTED, Verb.RELEASED)


def is_live(run: Run) -> bool:
    return not run.imported and run.received_at - run.started < BACKDATED


def is_after_hush(lane: Lane, moment: datetime) -> bool:
    return lane.hushed_at is None or moment > lane.hushed_at


def hush(lanes: QuerySet[Lane]) -> None:
    """Makes quiet all that comes of what these lanes have now, and has them analysed again."""
    lanes.update(hushed_at=timezone.now(), catching_up=True)
    mark_stale(lanes)


@dataclass(frozen=True)
class Arrival:
    """A run with reports that its lane's last analysis had not seen."""

    run: Run
    at: datetime  # of the newest of them

    def is_news(self, lane: Lane) -> bool:
        return is_live(self.run) and is_after_hush(lane, self.at)


@dataclass(frozen=True)
class Occasion:
    """What led to one analysis of a lane, and so which of its changes are news."""

    lane: Lane  # as it was before the analysis
    main_runs: Sequence[Run]  # of the window, the oldest first
    outcomes: MainOutcomes  # in those runs
    arrivals: Sequence[Arrival]

    @cached_property
    def brings_history(self) -> bool:
        return self.lane.catching_up or not all(arrival.is_news(self.lane) for arrival in self.arrivals)

    def is_news(self, trouble: Trouble) -> bool:
        if trouble.is_past or (self.lane.catching_up and not self._is_newly_found(trouble)):
            return False
        if trouble.condition == How.QUARANTINED:
            return self._quarantine_is_news
        if not self._is_caused_by_live_ci:
            return False
        if trouble.kind == EventKind.READY_TO_RETURN:  # its evidence may be trials alone
            return not self.brings_history
        if not self._newest_run_is_live:
            return False
        # A breakage and an exclusion have a sharp beginning. A flake's first failure may be a stray one, long ago.
        builds_up = trouble.kind in (EventKind.BECAME_FLAKY, EventKind.NEARING_LIMIT)
        return self._began_in_live_ci(trouble) or (builds_up and self._earlier_live_runs >= SETTLING_RUNS)

    def end_is_news(self, *, was_announced: bool, is_release: bool, is_recovery: bool) -> bool:
        """The end of what nobody was told of is no news, unless it is a release, or live CI was red and is green."""
        if was_announced:
            return not self.brings_history or any(arrival.is_news(self.lane) for arrival in self.arrivals)
        if self.brings_history:
            return False
        if is_release:
            return self._quarantine_is_news
        return is_recovery and self._is_caused_by_live_ci and self._earlier_live_runs > 0

    def date_of(self, trouble: Trouble) -> datetime:
        """News dates from now. Anything else dates from when live CI showed it or, in history, from its beginning."""
        if self.is_news(trouble):
            return timezone.now()
        shown_live = not self._is_newly_found(trouble) and trouble.found_at in self._live_starts
        return trouble.found_at if shown_live else trouble.since

    def date_of_end(self, in_history: datetime) -> datetime:
        return timezone.now() if self._newest_run_is_live and not self.brings_history else in_history

    def _is_newly_found(self, trouble: Trouble) -> bool:
        return self.lane.last_run_at is None or trouble.found_at > self.lane.last_run_at

    def _began_in_live_ci(self, trouble: Trouble) -> bool:
        if trouble.since < self.main_runs[0].at.replace(microsecond=0):  # analysis counts whole seconds
            return False
        from_then_on = [run for run in self.main_runs if run.at >= trouble.since] or [self.main_runs[-1]]
        return is_live(next((run for run in from_then_on if run.commit == trouble.first_bad_commit), from_then_on[0]))

    @cached_property
    def _is_caused_by_live_ci(self) -> bool:
        if self.arrivals:
            return any(arrival.is_news(self.lane) for arrival in self.arrivals)
        if self.lane.oldest_change:  # its past was rewritten, as by a deletion or a rename
            return False
        # It may have heard something from another lane, which the project's last run brought.
        last = Run.objects.filter(project=self.lane.project_id).order_by("-id").first()
        return last is not None and Arrival(last, last.received_at).is_news(self.lane)

    @cached_property
    def _quarantine_is_news(self) -> bool:
        """A person's decision is, and an automatic one if live CI led to it."""
        decisions = Decision.objects.filter(project=self.lane.project_id, verb__in=QUARANTINE_VERBS)
        last = decisions.filter(at__gt=timezone.now() - BACKDATED).order_by("-at").first()
        if last is None or not is_after_hush(self.lane, last.at):
            return False
        return last.actor != AUTOMATIC or (self._newest_run_is_live and self._is_caused_by_live_ci)

    @cached_property
    def _newest_run_is_live(self) -> bool:
        return bool(self.main_runs) and is_live(self.main_runs[-1])

    @cached_property
    def _live_starts(self) -> set[datetime]:
        return {run.started for run in self.main_runs if is_live(run)}

    @cached_property
    def _earlier_live_runs(self) -> int:
        arrived = {arrival.run.id for arrival in self.arrivals}
        return sum(is_live(run) and run.id not in arrived for run in self.main_runs)

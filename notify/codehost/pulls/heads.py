"""The verdict on a pull request's head, while its lanes report one by one.

A verdict tells of what has arrived. A status is read as the last word, so it is pending while more is expected.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.utils import timezone

from advice.events.runs import PATIENCE
from advice.gating.status import State
from advice.gating.verdict import CommitVerdict, Verdict, of_commit
from advice.models import UnsettledRun
from advice.refresh.progress import not_yet_analysed
from ingest.unread import unread_uploads
from notify.codehost.pulls.lanes import expected_lanes
from results.models import Project

LOOK_AGAIN_AFTER = timedelta(seconds=30)
STILL_RUNNING = "Its jobs have yet to finish."


@dataclass(frozen=True)
class HeadVerdict(CommitVerdict):
    silent_lanes: list[str]  # that are expected, and have sent nothing
    settles_at: datetime | None  # when it stops waiting for something, and so may change although no report arrives

    @property
    def lacks_a_refused_report(self) -> bool:
        """One that no run holds, so that no lane tells of it."""
        return self.state == State.INCOMPLETE and bool(self.runs) and all(one.state != self.state for one in self.runs)

    @property
    def is_clean(self) -> bool:
        """Whether it has passed with nothing that a quarantine or a setting could have a bearing on."""
        return self.state == State.PASSED and not any(lane.failures or lane.changes.rows for lane in self.runs)


def verdict_on_head(project: Project, number: int, head: str, merges: list[str]) -> HeadVerdict:
    """It has no runs if none has tested the head."""
    verdict, now = of_commit(project, head, unread_uploads, merges), timezone.now()
    if not verdict.runs:
        return HeadVerdict(head, verdict.state, [], [], None)

    unfinished = _unfinished(verdict.runs)
    lanes = [
        replace(lane, state=State.PENDING, note=STILL_RUNNING) if lane.run.id in unfinished else lane
        for lane in verdict.runs
    ]
    lanes.sort(key=lambda lane: (lane.state.rank, lane.run.lane.name))
    states, waits = {lane.state for lane in lanes}, list(unfinished.values())
    if all(lane.state != verdict.state for lane in verdict.runs):
        states.add(verdict.state)  # which comes from an upload that no run holds
    if State.PENDING in (verdict.state, *(lane.state for lane in verdict.runs)):
        waits.append(now)  # for reports to be read

    silent = expected_lanes(project, number, [head, *merges]) - {lane.run.lane.name for lane in lanes}
    if silent and now < (given_up_at := max(lane.run.received_at for lane in lanes) + PATIENCE):
        states.add(State.PENDING)
        waits.append(given_up_at)

    settles_at = max(min(waits), now) + LOOK_AGAIN_AFTER if waits else None
    return HeadVerdict(head, min(states, key=lambda state: state.rank), lanes, sorted(silent), settles_at)


def _unfinished(lanes: list[Verdict]) -> dict[int, datetime]:
    """The runs that are incomplete only because their jobs may still be running, each with the end of its wait."""
    incomplete = [lane.run for lane in lanes if lane.state == State.INCOMPLETE]
    # Analysis hands a run over to those that are unsettled, so reading in this order misses none in between.
    waits = dict.fromkeys(not_yet_analysed(incomplete), timezone.now())
    return dict(UnsettledRun.objects.filter(run__in=incomplete).values_list("run", "look_at")) | waits

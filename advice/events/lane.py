"""Compares a lane's stored analysis with what has been told of the lane, and tells the difference."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from advice.events.endings import tell_endings
from advice.events.joining import join_events
from advice.events.leaving import leave_events
from advice.events.outcomes import MainOutcomes
from advice.events.quiet import Occasion
from advice.events.runs import queue_arrivals
from advice.events.troubles import Trouble, past_troubles, present_troubles
from advice.events.writing import write_events
from advice.models import Affected, Event, EventKind
from analytics.conclusions import How
from analytics.history import History
from results.models import Lane, Run

# After an import or an upgrade, trouble that ended this lately gets its events too, for the next weekly email.
RECENT_PAST = timedelta(days=31)


def tell_changes(lane: Lane, runs: Sequence[Run], history: History, now: datetime) -> None:
    """Call it in the transaction that stores the analysis of these `runs`. `now` is the start of the newest."""
    for run in runs:
        run.lane = lane
    main_runs = [run for run in runs if run.is_main]
    occasion = Occasion(lane, main_runs, MainOutcomes(history, main_runs), queue_arrivals(lane))
    told = Affected.objects.in_question().filter(lane=lane).exclude(event__kind=EventKind.QUARANTINE_OVERDUE)
    rows = list(told.prefetch_related("event").order_by("id"))
    is_back = _end_lateness([row for row in rows if row.event.kind == EventKind.LANE_LATE], occasion, now)
    rows = [row for row in rows if row.test_id]

    slow = {row.test_id for row in rows if row.test_id and row.event.kind == EventKind.NEARING_LIMIT}
    present: dict[tuple[str, int | None], Trouble] = {}
    for trouble in present_troubles(lane, occasion.main_runs, slow):
        present.setdefault(trouble.key, trouble)
    lasting = [row for row in rows if _key(row) in present]
    mended = [row for row in lasting if _broke_again(row, present[_key(row)], occasion)]
    if mended:
        _leave_well(mended, occasion, now)
        tell_endings(lane.project_id, occasion)
        lasting = [row for row in lasting if row not in mended]
    _keep_up(lane, lasting, present)

    known = {_key(row) for row in lasting}
    untold = [trouble for key, trouble in present.items() if key not in known]
    if occasion.brings_history:
        past = {one.key: one for one in reversed(past_troubles(lane, occasion.main_runs, now - RECENT_PAST))}
        untold += [trouble for key, trouble in past.items() if key not in present]
    rows += join_events(occasion, untold) if untold else []

    missing = [row for row in rows if _key(row) not in present]
    if leave_events(occasion, missing, present.values(), now) or is_back:
        tell_endings(lane.project_id, occasion)
    if lane.catching_up:
        Lane.objects.filter(id=lane.id, hushed_at=lane.hushed_at).update(catching_up=False)


def _key(row: Affected) -> tuple[str, int | None]:
    return row.event.kind, row.test_id


def _end_lateness(rows: Sequence[Affected], occasion: Occasion, now: datetime) -> bool:
    ended = [row for row in rows if row.since < now]
    _leave_well(ended, occasion, now)
    return bool(ended)


def _leave_well(rows: Sequence[Affected], occasion: Occasion, now: datetime) -> None:
    ended = Affected.objects.filter(id__in=[row.id for row in rows])
    if rows:
        ended.update(left_at=occasion.date_of_end(now), clear_since=None, outcome=Affected.Outcome.WELL)


def _broke_again(row: Affected, trouble: Trouble, occasion: Occasion) -> bool:
    """Whether the test passed and broke again between two analyses."""
    if trouble.kind != EventKind.BROKE or trouble.last_good_commit in ("", row.last_good_commit):
        return False
    return any(run.commit == trouble.last_good_commit and run.at > row.since for run in occasion.main_runs)


def _keep_up(lane: Lane, rows: Sequence[Affected], present: Mapping[tuple[str, int | None], Trouble]) -> None:
    """For the rows whose trouble lasts, or has come back before its end was told."""
    changed, quarantined, moved = [], {}, {}
    for row in rows:
        trouble = present[_key(row)]
        if row.left_at or row.condition != trouble.condition:
            if trouble.condition == How.QUARANTINED and row.condition != How.QUARANTINED:
                quarantined[row.event_id] = row.event
            row.left_at, row.clear_since, row.outcome, row.condition = None, None, "", trouble.condition
            changed.append(row)
        if trouble.problem_id != row.event.problem_id:
            moved[row.event_id] = trouble.problem_id
    Affected.objects.bulk_update(changed, ["left_at", "clear_since", "outcome", "condition"], batch_size=500)
    # Trouble that came back may have opened a new problem, which takes the place of the one that closed.
    orphans = Event.objects.filter(id__in=moved).exclude(problem__isnull=False, problem__closed_at=None)
    for event_id in orphans.values_list("id", flat=True):
        Event.objects.filter(id=event_id).update(problem=moved[event_id])
    write_events(lane.project_id, list(quarantined.values()))  # a quarantine may call for a ticket

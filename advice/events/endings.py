"""Tells the end of a problem, once every test on every lane is rid of it.

A problem may have several events, as when a flake is quarantined and later offered for release. It has one end. Only
a breakage is told to be over at once, whatever else remains of its problem.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from operator import attrgetter

from django.db.models import Exists, OuterRef
from django.utils import timezone

from advice.events.quiet import Occasion
from advice.events.telling import details_of_end, head_ending
from advice.events.writing import write_events
from advice.models import Affected, Event, EventKind
from analytics.conclusions import How

End = Affected.Outcome
# These are reminders about a problem, and need no end of their own.
REMINDERS = (EventKind.READY_TO_RETURN, EventKind.QUARANTINE_OVERDUE)


def tell_endings(project_id: int, occasion: Occasion | None = None) -> None:
    """Call it under `project_lock`. Without an `occasion`, a person retired or deleted a lane."""
    lasting = Exists(Affected.objects.in_question().filter(event=OuterRef("id")))
    ongoing = Event.objects.filter(project=project_id, ongoing=True)
    if not (finished := list(ongoing.filter(~lasting).order_by("id"))):
        return
    lasting_problems = set(ongoing.filter(lasting).exclude(kind__in=REMINDERS).values_list("problem", flat=True))
    rows_of = defaultdict(list)
    by_id = {event.id: event for event in finished}
    for row in Affected.objects.filter(event__in=finished).select_related("lane").order_by("id"):
        row.event = by_id[row.event_id]
        rows_of[row.event_id].append(row)

    over: list[Event] = []
    ending_together: dict[Hashable, list[Event]] = defaultdict(list)
    for event in finished:
        has_recovered = event.kind == EventKind.BROKE and any(row.outcome == End.WELL for row in rows_of[event.id])
        if event.kind in REMINDERS or not rows_of[event.id]:
            over.append(event)
        elif event.problem_id and event.problem_id not in lasting_problems:
            ending_together["problem", event.problem_id].append(event)
        elif has_recovered or not event.problem_id:
            ending_together["alone", event.id].append(event)
    over += [event for events in ending_together.values() for event in events]
    Event.objects.filter(id__in=[event.id for event in over]).update(ongoing=False)

    # An event that was taken up again after its end was told gets no second one.
    told = set(Event.objects.filter(ends__in=over).values_list("ends", flat=True))
    endings = []
    for events in ending_together.values():
        if untold := [event for event in events if event.id not in told]:
            endings.append(_ending(untold, [row for event in untold for row in rows_of[event.id]], occasion))
    write_events(project_id, endings)


def _ending(events: Sequence[Event], rows: Sequence[Affected], occasion: Occasion | None) -> Event:
    """What became of each test on each lane is in its last row. Those that are well speak for the problem."""
    lasts = list({(row.lane_id, row.test_id): row for row in rows}.values())
    lead = next((row for row in lasts if row.outcome == End.WELL), lasts[0])
    speaking = [row for row in lasts if row.outcome == lead.outcome]
    announced = [event for event in events if not event.quiet]
    first = (announced or events)[0]
    has_recovered = lead.outcome == End.WELL and lead.event.kind == EventKind.BROKE

    is_news = bool(announced)
    if occasion:
        is_release = lead.outcome == End.WELL and lead.condition == How.QUARANTINED
        is_news = occasion.end_is_news(was_announced=bool(announced), is_release=is_release, is_recovery=has_recovered)
    ending = Event(
        kind=EventKind.RECOVERED if has_recovered else EventKind.ENDED,
        at=timezone.now() if is_news else max(first.at, *(row.left_at for row in rows if row.left_at)),
        quiet=not is_news,
        lanes=sorted({row.lane.name for row in speaking if row.lane}),
        test_ids=list(dict.fromkeys(row.test_id for row in speaking if row.test_id)),
        problem_id=first.problem_id,
        first_bad_commit=first.first_bad_commit,
        last_good_commit=first.last_good_commit,
        ends=first,
    )
    head_ending(ending, lead)
    passing_commit = _passing_since(speaking, occasion) if has_recovered and occasion else ""
    switched_off = {row.test_id for row in lasts if row.outcome == End.EXCLUDED}.difference(ending.test_ids)
    ending.details = details_of_end(lead, passing_commit, len(switched_off))
    # A reader that follows one lane or one owner must hear the end of all that it heard of.
    ending.lanes = sorted({lane for event in events for lane in event.lanes})
    ending.test_ids = list(dict.fromkeys([*ending.test_ids, *(test for event in events for test in event.test_ids)]))
    return ending


def _passing_since(recovered: Sequence[Affected], occasion: Occasion) -> str:
    """The commit at which the last of them first passed on the occasion's lane. It may be many runs ago."""
    here = [row for row in recovered if row.lane_id == occasion.lane.id]
    passes = [run for row in here if row.test_id and (run := occasion.outcomes.first_pass(row.test_id, row.since))]
    return max(passes, key=attrgetter("at")).commit if passes else ""

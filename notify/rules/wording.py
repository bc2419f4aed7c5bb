"""What a delivery says: a message for people, or a payload for a program."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from accounts.mail import link, one_line
from advice.models import Event, EventKind
from analytics.wording import count, short, some_of
from notify.channels.message import Message
from notify.rules.batching import by_breakage
from notify.rules.models import Delivery
from results.models import Project, Test
from results.owners.reading import owners_among

TEST_TITLE = "This is a test. Notifications from Lanewatch reach this address."
PROBLEMS_LISTED = 10
OWNERS_NAMED = 5
TESTS_IN_A_PAYLOAD = 100


def message_of(project: Project, deliveries: Sequence[Delivery]) -> Message:
    """Several deliveries make one breakage, or else one summary."""
    events = [delivery.event for delivery in deliveries if delivery.event]
    if not events:
        return Message(f"[{project.slug}] Test", TEST_TITLE, link("overview", project.slug))
    if len(by_breakage(deliveries)) > 1:
        return _summary(project, deliveries)
    first = events[0]
    test_ids = {test_id for event in events for test_id in event.test_ids}
    if len(events) == 1:
        lines, page = [first.title, *first.details.splitlines()], first.link
    else:
        lines = [_opening_of_breakage(events, len(test_ids)), *_listed([event.title for event in events])]
        page = link("activity", project.slug)
    if owners := owners_among(test_ids):
        more = f" and {len(owners) - OWNERS_NAMED} more" if len(owners) > OWNERS_NAMED else ""
        lines.append(f"Owned by {', '.join(owners[:OWNERS_NAMED])}{more}")
    return Message(f"[{project.slug}] {first.get_kind_display()}", "\n".join(map(one_line, lines)), page)


def payload_of(project: Project, delivery: Delivery) -> dict[str, Any]:
    """docs/notifications.md promises these fields."""
    event = delivery.event
    if not event:
        test = {"project": project.slug, "title": TEST_TITLE}
        return {"type": Delivery.TEST, "timestamp": delivery.created_at, "data": test}
    tests = Test.objects.filter(id__in=event.test_ids[:TESTS_IN_A_PAYLOAD]).order_by("name")
    data = {
        "id": event.id,
        "project": project.slug,
        "title": event.title,
        "details": event.details,
        "link": event.link,
        "lanes": event.lanes,
        "tests": list(tests.values_list("name", flat=True)),
        "test_count": len(event.test_ids),
        "owners": owners_among(event.test_ids),
        "problem": event.problem_id,
        "last_good_commit": event.last_good_commit,
        "first_bad_commit": event.first_bad_commit,
        "ends": delivery.starts.order_by("id").values_list("event", flat=True).first(),
        "run": event.run_id,
        "state": event.state,
    }
    return {"type": event.kind, "timestamp": event.at, "data": data}


def _summary(project: Project, deliveries: Sequence[Delivery]) -> Message:
    """A problem that began and ended among these is one line, after those that last. Breakages come first."""
    endings = {delivery.ending_id for delivery in deliveries}
    news = [delivery for delivery in deliveries if delivery.id not in endings]
    news.sort(key=lambda one: (one.ending_id is not None, EventKind.values.index(one.kind), one.id))
    labels = [EventKind(one.kind).label + (", and is over" if one.ending_id else "") for one in news]
    counts = "; ".join(f"{label}: {times}" for label, times in Counter(labels).items())
    lines = [counts, *_listed([_summary_line(delivery) for delivery in news])]
    return Message(f"[{project.slug}] Summary", "\n".join(map(one_line, lines)), link("activity", project.slug))


def _summary_line(delivery: Delivery) -> str:
    event = delivery.event
    line = event.title if event else delivery.title  # the event's follows it as it widens
    if event and event.kind == EventKind.BROKE and event.first_bad_commit:
        line += f" ({_commits(event)})"
    return f"Over already: {line}" if delivery.ending_id else line


def _opening_of_breakage(events: Sequence[Event], tests: int) -> str:
    if events[0].kind == EventKind.RECOVERED:  # its tests may include some that were switched off instead
        return f"{len(events)} breakages ({_commits(events[0])}) are over"
    lanes = sorted({lane for event in events for lane in event.lanes})
    verb = "broke" if events[0].last_good_commit else "keep failing"  # they may never have passed
    return f"{count(tests, 'test')} {verb} on {some_of(lanes)} ({_commits(events[0])})"


def _commits(event: Event) -> str:
    """A range is spelled as `git log` takes it."""
    good, bad = short(event.last_good_commit), short(event.first_bad_commit)
    return f"since {bad}" if good in ("", bad) else f"{good}..{bad}"


def _listed(problems: Sequence[str]) -> list[str]:
    lines = [f"- {problem}" for problem in problems[:PROBLEMS_LISTED]]
    return [*lines, f"and {len(problems) - len(lines)} more"] if len(problems) > len(lines) else lines

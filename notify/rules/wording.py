"""What a delivery says: a message for people, or a payload for a program."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from accounts.mail import link, one_line
from advice.models import EventKind
from analytics.wording import short
from notify.channels.message import Message
from notify.rules.models import Delivery
from results.models import Project, Test
from results.owners.reading import owners_among

TEST_TITLE = "This is a test. Notifications from Lanewatch reach this address."
LINES_IN_A_SUMMARY = 10
OWNERS_NAMED = 5
TESTS_IN_A_PAYLOAD = 100


def message_of(project: Project, deliveries: Sequence[Delivery]) -> Message:
    """Several deliveries make one summary."""
    events = [delivery.event for delivery in deliveries if delivery.event]
    if not events:
        return Message(f"[{project.slug}] Test", TEST_TITLE, link("overview", project.slug))
    if len(events) > 1:
        return _summary(project, deliveries)
    [event] = events
    lines = [event.title, *event.details.splitlines()]
    if owners := owners_among(event.test_ids):
        more = f" and {len(owners) - OWNERS_NAMED} more" if len(owners) > OWNERS_NAMED else ""
        lines.append(f"Owned by {', '.join(owners[:OWNERS_NAMED])}{more}")
    return Message(f"[{project.slug}] {event.get_kind_display()}", "\n".join(map(one_line, lines)), event.link)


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
    counts = "; ".join(f"{label}: {count}" for label, count in Counter(labels).items())
    lines = [_summary_line(delivery) for delivery in news[:LINES_IN_A_SUMMARY]]
    if len(news) > len(lines):
        lines.append(f"and {len(news) - len(lines)} more")
    return Message(f"[{project.slug}] Summary", "\n".join([counts, *lines]), link("activity", project.slug))


def _summary_line(delivery: Delivery) -> str:
    """A breakage's commits are spelled as `git log` takes them."""
    event = delivery.event
    line = event.title if event else delivery.title  # the event's follows it as it widens
    if event and event.kind == EventKind.BROKE and event.first_bad_commit:
        good, bad = short(event.last_good_commit), short(event.first_bad_commit)
        line += f" ({good}..{bad})" if good not in ("", bad) else f" (since {bad})"
    return one_line(f"- Over already: {line}" if delivery.ending_id else f"- {line}")

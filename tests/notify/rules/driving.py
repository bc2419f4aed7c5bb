from django.db.models import F

from advice.events.writing import write_events
from advice.models import Event, EventKind
from notify.rules.models import Delivery, NotificationRule
from notify.rules.tasks import send_notifications

RULES = "notifications/"


def happen(project, title="gemm broke on cpu", kind=EventKind.BROKE, **fields):
    event = Event(**{"kind": kind, "quiet": False, "title": title, "page": "lanes/", "lanes": ["cpu"]} | fields)
    write_events(project.id, [event])
    return event


def end(project, start):
    return happen(project, "gemm passes again", EventKind.RECOVERED, ends=start)


def pass_time(time):
    """For the queue alone."""
    NotificationRule.objects.update(
        **{name: F(name) - time for name in ("claimed_until", "next_try_at", "retry_after")}
    )
    Delivery.objects.update(created_at=F("created_at") - time, sent_at=F("sent_at") - time)


def later(time):
    pass_time(time)
    send_notifications()


def log(api, rule):
    return api.list(f"{RULES}{rule['id']}/deliveries/")[::-1]


def states(api, rule):
    return [delivery["state"] for delivery in log(api, rule)]

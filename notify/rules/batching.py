"""Which waiting deliveries go into a rule's next message. People are not flooded, and programs get them in order."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from advice.models import Event, EventKind
from notify.channels.destinations import WEBHOOK
from notify.rules.models import ENDINGS, Delivery, NotificationRule

MESSAGES, PER = 5, timedelta(minutes=5)  # the most that people are sent
GIVEN_UP_AFTER = timedelta(days=3)
TRIES_A_TURN = 5  # after so many, the fault may lie in the payload


def next_batch(rule: NotificationRule) -> list[Delivery]:
    """A test goes first. There may be none, if the rule has to wait or has nothing left worth sending."""
    _clear_out(rule)
    waiting = _waiting(rule).select_related("event__project").order_by("id")
    if test := waiting.filter(kind=Delivery.TEST).first():
        return [test]
    if rule.channel == WEBHOOK:  # a program gets each event by itself
        return list(waiting[:1])
    room = MESSAGES - len(_recent_messages(rule))
    if room <= 0:
        return []
    deliveries = list(waiting)
    has_stale_news = any(delivery.ending_id for delivery in deliveries)  # a problem ended before it could be told
    messages = by_breakage(deliveries)
    return deliveries if len(messages) > room or has_stale_news or not messages else messages[0]


def by_breakage(deliveries: Iterable[Delivery]) -> list[list[Delivery]]:
    """To people, all that broke between the same two commits is one piece of news, and so is its recovery."""
    together: dict[Hashable, list[Delivery]] = defaultdict(list)
    for delivery in deliveries:
        event = delivery.event
        if event and event.kind in (EventKind.BROKE, EventKind.RECOVERED) and event.first_bad_commit:
            together[event.kind, event.last_good_commit, event.first_bad_commit].append(delivery)
        else:
            together[delivery.id].append(delivery)
    return list(together.values())


def overtaking(rule: NotificationRule, failed: Delivery) -> Delivery | None:
    """What may go ahead of an event that a program keeps failing on, and has failed on a moment ago.

    A program that is down fails on this one too. When it is back, the oldest is tried first, and so all come in order.
    """
    if rule.channel != WEBHOOK or failed.kind == Delivery.TEST or failed.tries < TRIES_A_TURN:
        return None
    waits_for_its_start = Exists(_waiting(rule).filter(ending=OuterRef("id")))
    others = _waiting(rule).exclude(id=failed.id).exclude(waits_for_its_start).select_related("event__project")
    return others.annotate(turn=F("tries") / TRIES_A_TURN).order_by("turn", "id").first()


def has_room_at(rule: NotificationRule) -> datetime:
    recent = _recent_messages(rule)
    return recent[-MESSAGES] + PER if len(recent) >= MESSAGES and rule.channel != WEBHOOK else timezone.now()


def _waiting(rule: NotificationRule) -> QuerySet[Delivery]:
    return rule.deliveries.filter(state=Delivery.State.WAITING)


def _recent_messages(rule: NotificationRule) -> list[datetime]:
    since = timezone.now() - PER
    recent = rule.deliveries.filter(sent_at__gt=since, created_at__gt=since - GIVEN_UP_AFTER)  # which has an index
    recent = recent.exclude(kind=Delivery.TEST)
    return sorted({sent_at for sent_at in recent.values_list("sent_at", flat=True) if sent_at})


def _clear_out(rule: NotificationRule) -> None:
    too_old = _waiting(rule).filter(created_at__lt=timezone.now() - GIVEN_UP_AFTER)
    too_old.update(state=Delivery.State.FAILED, note=f"Given up after {GIVEN_UP_AFTER.days} days. {rule.error}".strip())

    deleted = _waiting(rule).exclude(kind=Delivery.TEST).exclude(Exists(Event.objects.filter(id=OuterRef("event"))))
    deleted.update(state=Delivery.State.DROPPED, note="Its event was deleted.")

    told = Delivery.objects.filter(ending=OuterRef("id"), state__in=Delivery.TOLD)
    ends_of_unsent = _waiting(rule).filter(kind__in=ENDINGS).exclude(Exists(told))
    ends_of_unsent.update(state=Delivery.State.DROPPED, note="Its start was never sent.")

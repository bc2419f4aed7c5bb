"""Sends what waits. A worker claims a rule for one message, so a slow receiver takes one thread and holds up no other.

No transaction is open while it sends. If it is killed, its claim runs out and the message is sent again.
"""

import logging
import traceback
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.mail import saved_not_sent
from notify.channels.chat import send_chat
from notify.channels.destinations import EMAIL, WEBHOOK, destination_of
from notify.channels.failures import BadAddressError, NotSentError
from notify.channels.mail import send_email
from notify.channels.webhook import send_webhook
from notify.outgoing.encryption import UnreadableSecretError
from notify.outgoing.guard import SECONDS
from notify.rules.batching import has_room_at, next_batch, overtaking
from notify.rules.models import Delivery, NotificationRule
from notify.rules.wording import message_of, payload_of

CLAIM = timedelta(seconds=2 * SECONDS + 5)  # longer than the two tries of one turn can take
FIRST_WAIT = timedelta(seconds=5)
LONGEST_WAIT = timedelta(minutes=15)
MOST_DOUBLINGS = 10  # past the longest wait; it only keeps the number small
NEGLECTED_AFTER = timedelta(minutes=1)
FAILING_AT_ONCE = 8  # so that receivers which are known to hang leave threads for the others
OF_A_PROJECT_AT_ONCE = 12  # and so do one project's, before that is known
UNREADABLE = "The address was stored under another secret key. Enter it again, or have that key put back."
NOT_WRITTEN = "Lanewatch could not write the message. The worker's log has the cause."
SAVED = "EMAIL_URL is not set, so it was saved in the server's mail folder, not sent."

logger = logging.getLogger(__name__)


def due_rules() -> QuerySet[NotificationRule]:
    now = timezone.now()
    claimed = NotificationRule.objects.filter(claimed_until__gt=now)
    busy_projects = claimed.values("project").annotate(rules=Count("id")).filter(rules__gte=OF_A_PROJECT_AT_ONCE)
    due = _due_by(now).exclude(project__in=busy_projects.values("project"))
    return due.filter(failures=0) if claimed.filter(failures__gt=0).count() >= FAILING_AT_ONCE else due


def is_neglected(rule: NotificationRule) -> bool:
    """Whether it has long had a message due, which no worker has taken."""
    return _due_by(timezone.now() - NEGLECTED_AFTER).filter(id=rule.id).exists()


def _due_by(moment: datetime) -> QuerySet[NotificationRule]:
    waiting = Delivery.objects.filter(rule=OuterRef("id"), state=Delivery.State.WAITING, created_at__lte=moment)
    is_time = Q(next_try_at__lte=moment) | Q(Exists(waiting.filter(kind=Delivery.TEST)))
    return NotificationRule.objects.filter(Exists(waiting), is_time, claimed_until__lte=moment, retry_after__lte=moment)


@transaction.atomic
def claim_rule() -> NotificationRule | None:
    """The one that has gone longest without a turn."""
    rule = due_rules().select_for_update(skip_locked=True, no_key=True).order_by("claimed_until").first()
    if rule:
        rule.claimed_until = timezone.now() + CLAIM
        rule.save(update_fields=["claimed_until"])
    return rule


def send_next(rule: NotificationRule) -> None:
    """One message of a claimed rule. It gives the claim back."""
    if batch := next_batch(rule):
        failure = _try(rule, batch)
        is_stuck = failure and not failure.is_final and not failure.retry_after
        if is_stuck and (later := overtaking(rule, batch[0])):
            _try(rule, [later])
    else:
        _unchanged(rule).update(next_try_at=has_room_at(rule))
    NotificationRule.objects.filter(id=rule.id, claimed_until=rule.claimed_until).update(claimed_until=timezone.now())


def _try(rule: NotificationRule, batch: Sequence[Delivery]) -> NotSentError | None:
    """Sends one message and notes how it went. Returns the failure, if there is one."""
    _rows(batch).update(tries=F("tries") + 1)  # first, since a killed worker has no later chance to count it
    try:
        _send(rule, batch)
    except NotSentError as error:
        failure = error
    except Exception as error:  # one rule's fault must not stop the others
        where = "".join(traceback.format_tb(error.__traceback__))  # without its text, which may quote the address
        logger.error("Notification rule %s failed with %s:\n%s", rule.id, type(error).__name__, where)
        failure = NotSentError(NOT_WRITTEN)
    else:
        _note_success(rule, batch)
        return None
    _note_failure(rule, batch, failure)
    return failure


def _send(rule: NotificationRule, batch: Sequence[Delivery]) -> None:
    try:
        destination = destination_of(rule.address.reveal())
    except UnreadableSecretError:
        raise NotSentError(UNREADABLE) from None
    except BadAddressError as error:  # the operator may have stopped allowing it
        raise NotSentError(str(error)) from None
    key = batch[-1].key.hex
    if destination.channel == WEBHOOK:
        payload = payload_of(rule.project, batch[0])
        send_webhook(destination.address, payload, f"msg_{key}", rule.signing_secret.reveal())
    elif destination.service:
        send_chat(destination.service, destination.address, message_of(rule.project, batch))
    else:
        send_email(destination.address, message_of(rule.project, batch), f"{key}.{len(batch)}", rule.name)


@transaction.atomic
def _note_success(rule: NotificationRule, batch: Sequence[Delivery]) -> None:
    note = f"In a summary of {len(batch)}." if len(batch) > 1 else ""
    if rule.channel == EMAIL and saved_not_sent():
        note = SAVED
    _unchanged(rule).update(failures=0, error="", next_try_at=timezone.now())
    _rows(batch).update(state=Delivery.State.SENT, sent_at=timezone.now(), note=note)


@transaction.atomic
def _note_failure(rule: NotificationRule, batch: Sequence[Delivery], error: NotSentError) -> None:
    now = timezone.now()
    wait = timedelta() if error.is_final else min(FIRST_WAIT * 2 ** min(rule.failures, MOST_DOUBLINGS), LONGEST_WAIT)
    _unchanged(rule).update(
        failures=rule.failures + 1, error=str(error), next_try_at=now + wait, retry_after=now + error.retry_after
    )
    is_over = error.is_final or batch[0].kind == Delivery.TEST  # whoever asked for a test is waiting for its result
    _rows(batch).update(state=Delivery.State.FAILED if is_over else Delivery.State.WAITING, note=str(error))


def _unchanged(rule: NotificationRule) -> QuerySet[NotificationRule]:
    """The rule's row, unless it was given another address meanwhile, of which this try says nothing."""
    return NotificationRule.objects.filter(id=rule.id, address=rule.address)


def _rows(batch: Sequence[Delivery]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(id__in=[delivery.id for delivery in batch])

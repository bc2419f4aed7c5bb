"""Sends each recipient the week's email once, however many workers are asked to."""

import logging
from datetime import datetime, timedelta
from functools import lru_cache

from django.core.mail import EmailMessage
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.mail import mail_server, send, site_host
from accounts.mail_errors import MailError, ServerAwayError
from notify.models import Recipient
from notify.weekly.digest import digest_of
from notify.weekly.message import weekly_email
from notify.weekly.schedule import is_owed, last_due, monday_of, schedule_of
from results.models import Lane

LEASE = timedelta(minutes=15)  # the claim of a worker that was killed ends after this long
FIRST_WAIT = timedelta(minutes=4)
LONGEST_WAIT = timedelta(hours=2)
MOST_DOUBLINGS = 10  # far past the longest wait; it only keeps the number small
NOT_WRITTEN = "Lanewatch could not write the email. The worker's log has the cause."
DIGESTS_KEPT = 4  # a project's recipients come together, and most last read the same email
logger = logging.getLogger(__name__)


def send_due(now: datetime) -> None:
    has_runs = Exists(Lane.objects.filter(project=OuterRef("project"), retired=False).exclude(last_run_at=None))
    recipients = Recipient.objects.filter(has_runs).select_related("project__report_schedule")
    digest = lru_cache(maxsize=DIGESTS_KEPT)(digest_of)
    for recipient in recipients.exclude(subscribed_at=None).order_by("failures", "project", "team", "id"):
        due = last_due(schedule_of(recipient.project), now)
        if not is_owed(recipient, due) or not _claim(recipient, now):
            continue
        try:
            message = weekly_email(digest(recipient.project, now, _last_read(recipient), recipient.team), recipient)
            # The same on each try, so a mailbox can drop the copy from a worker killed just after sending.
            message.extra_headers["Message-ID"] = f"<{monday_of(due)}.{recipient.id}.weekly@{site_host()}>"
            _send(message)
        except ServerAwayError as error:
            _put_off(recipient, error, now)
            return  # waiting out a timeout for each recipient would keep this worker from uploads
        except Exception as error:  # one project's fault must not stop the others' mail
            _put_off(recipient, error, now)
        else:
            _row(recipient).update(sent_week=monday_of(due), sent_at=now, next_try_at=None, failures=0, error="")


def _row(recipient: Recipient) -> QuerySet[Recipient]:
    return Recipient.objects.filter(id=recipient.id)


def _claim(recipient: Recipient, now: datetime) -> bool:
    """Takes the recipient for this worker. False if another worker has them, or if a retry is not yet due."""
    unchanged = _row(recipient).filter(sent_week=recipient.sent_week, subscribed_at=recipient.subscribed_at)
    free = unchanged.filter(Q(next_try_at=None) | Q(next_try_at__lte=now))
    return bool(free.update(next_try_at=timezone.now() + LEASE))


def _last_read(recipient: Recipient) -> datetime | None:
    """When their last email was sent, unless they have subscribed anew since."""
    sent, subscribed = recipient.sent_at, recipient.subscribed_at
    return sent if sent and subscribed and sent > subscribed else None


def _send(message: EmailMessage) -> None:
    with mail_server() as server:
        send(message, server)


def _put_off(recipient: Recipient, error: Exception, now: datetime) -> None:
    expected = isinstance(error, MailError)
    logger.warning("The weekly email of %s was not sent: %s", recipient.project.slug, error, exc_info=not expected)
    doublings = min(recipient.failures, MOST_DOUBLINGS)
    wait = min(FIRST_WAIT * 2**doublings, LONGEST_WAIT)
    cause = str(error) if expected else NOT_WRITTEN
    _row(recipient).update(next_try_at=now + wait, failures=recipient.failures + 1, error=cause)

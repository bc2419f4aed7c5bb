"""Works off what is due. One worker at a time has a project's host, so nothing is posted by two."""

import logging
import time
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from notify.codehost.hosts.connecting import connected
from notify.codehost.hosts.errors import HostError, UnavailableError
from notify.codehost.hosts.interface import Host
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.codehost.pulls.updating import update_pull_request
from notify.codehost.tickets.updating import update_ticket
from results.sql import Lock, is_passing_trouble, lasting_locks

STINT_SECONDS = 30  # no further chore is begun after this
LONGEST_STINT_SECONDS = 150
# The first wait is also the time that a host gets to finish a killed worker's request, before the next one looks.
FIRST_WAIT = timedelta(minutes=1)
LONGEST_PAUSE = timedelta(minutes=15)  # of the whole host, unless it names a time
LONGEST_WAIT = timedelta(hours=1)  # of one chore, and the longest that a host may name
MOST_DOUBLINGS = 10
# GitHub takes 80 new things a minute and 500 an hour. This leaves room for comments.
MOST_NEW_TICKETS, NEW_TICKETS_SPAN = 30, timedelta(minutes=5)
POSTS_KEPT = timedelta(days=30)  # a later run of the pull request finds its comment again
UNFORESEEN = "Something unforeseen went wrong. The worker's log has the cause."

logger = logging.getLogger(__name__)


def work_off_due() -> None:
    unpaused = CodeHost.objects.filter(not_before__lte=timezone.now())
    for project_id in [settings.pk for settings in unpaused if _next_chore(settings)]:
        with lasting_locks() as try_lock:
            # Read again, since the worker before may have had to pause it.
            if try_lock(Lock.CODE_HOST, project_id) and (settings := unpaused.filter(project=project_id).first()):
                _work_for_a_stint(settings)


def _work_for_a_stint(settings: CodeHost) -> None:
    PullRequestPost.objects.filter(project=settings.project, reported_at__lt=timezone.now() - POSTS_KEPT).delete()
    # The stint ends if a maintainer changes the settings, and what it learnt under the old ones is not stored.
    unchanged = CodeHost.objects.filter(project=settings.project, saved_at=settings.saved_at)
    stop_at = time.monotonic() + STINT_SECONDS
    try:
        with connected(settings, LONGEST_STINT_SECONDS) as host:
            settings.repository_id = host.repository_id
            while time.monotonic() < stop_at and unchanged.exists() and (chore := _next_chore(settings)):
                _try(chore, settings, host)
        unchanged.update(repository_id=settings.repository_id, failures=0, error="")
    except Exception as error:
        named = min(error.wait, LONGEST_WAIT.total_seconds()) if isinstance(error, UnavailableError) else 0
        pause = timedelta(seconds=named) or _wait_after(settings.failures, LONGEST_PAUSE)
        unchanged.update(
            not_before=timezone.now() + pause, failures=settings.failures + 1, error=_in_words(error, settings)
        )


def _next_chore(settings: CodeHost) -> PullRequestPost | Ticket | None:
    """A pull request that has just had a report goes first, since somebody waits for that. The others go last."""
    now = timezone.now()
    is_due = Q(project=settings.pk, due_at__lte=now, not_before__lte=now)
    post = PullRequestPost.objects.filter(is_due).order_by("-reported_at").first()
    if not settings.opens_tickets or (post and not post.is_settled):
        return post
    tickets = Ticket.objects.filter(is_due).order_by("due_at", "id")
    ticket = tickets.first()
    if ticket and not ticket.number:
        just_opened = Ticket.objects.filter(project=settings.pk, opened_at__gt=now - NEW_TICKETS_SPAN)
        if just_opened.count() >= MOST_NEW_TICKETS:
            ticket = tickets.exclude(number=None).first()
    return ticket or post


def _try(chore: PullRequestPost | Ticket, settings: CodeHost, host: Host) -> None:
    # The try is counted first, since a killed worker leaves no later chance.
    chore.store(not_before=timezone.now() + _wait_after(chore.failures, LONGEST_WAIT), failures=chore.failures + 1)
    try:
        if isinstance(chore, Ticket):
            due_again_at = update_ticket(chore, settings, host)
        else:
            due_again_at = update_pull_request(chore, settings, host)
    except UnavailableError:
        raise
    except Exception as error:
        chore.store(error=_in_words(error, settings))
        return
    chore.store(not_before=timezone.now(), failures=0, error="")
    # If an event has made it due again meanwhile, it stays so.
    type(chore).objects.filter(id=chore.id, due_at=chore.due_at).update(due_at=due_again_at)


def _wait_after(earlier_failures: int, longest: timedelta) -> timedelta:
    return min(FIRST_WAIT * (1 << min(earlier_failures, MOST_DOUBLINGS)), longest)


def _in_words(error: Exception, settings: CodeHost) -> str:
    if isinstance(error, HostError):
        return settings.without_token(str(error))
    if is_passing_trouble(error):
        raise error
    logger.error("Writing to a code host failed", exc_info=error)
    return UNFORESEEN

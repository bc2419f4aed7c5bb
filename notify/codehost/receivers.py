"""Turns events into work for the code host. This runs inside analysis, so it only marks rows as due."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from advice.models import Event, EventKind
from advice.signals import events_written
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.codehost.tickets.asking import ask_for_quarantines
from results.commits.merges import head_of
from results.models import Run

MOST_DIGITS = 9  # of a pull request's number


@receiver(events_written)
def mark_due(project_id: int, events: Sequence[Event], **_: Any) -> None:
    loud = [event for event in events if not event.quiet]
    if not loud or not (settings := CodeHost.objects.filter(project=project_id).first()):
        return
    if finished := {event.run_id for event in loud if event.run_id and event.kind == EventKind.RUN_FINISHED}:
        _mark_pull_requests(settings, list(Run.objects.filter(id__in=finished, trial=False)))
    if problems := {event.problem_id for event in loud if event.problem_id}:
        Ticket.objects.filter(subjects__problem__in=problems).update(due_at=timezone.now())
    excluded = {event.problem_id for event in loud if event.problem_id and event.kind == EventKind.EXCLUDED}
    if excluded and settings.tickets == CodeHost.Tickets.WITH_QUARANTINE:
        ask_for_quarantines(settings.project, excluded)


def _mark_pull_requests(settings: CodeHost, runs: Sequence[Run]) -> None:
    if not settings.comments and not settings.statuses:
        return
    numbers = {int(run.pr_number) for run in runs if 0 < len(run.pr_number) <= MOST_DIGITS}
    # A lane that runs on each push may not know of the pull request, and still counts in its verdict.
    heads = {head_of(run) for run in runs if not run.pr} - {""}
    numbers |= set(PullRequestPost.objects.filter(project=settings.pk, head__in=heads).values_list("number", flat=True))
    PullRequestPost.objects.bulk_create(
        [PullRequestPost(project_id=settings.pk, number=number) for number in numbers],
        update_conflicts=True,
        unique_fields=["project", "number"],
        update_fields=["due_at", "reported_at"],
    )

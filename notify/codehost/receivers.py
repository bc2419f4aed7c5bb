"""Turns what happens into work for the code host. This runs inside analysis, so it only marks rows as due."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from advice.models import Event, EventKind
from advice.signals import events_written, runs_unfinished
from ingest.models import Upload
from ingest.signals import refusals_changed
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.codehost.tickets.asking import ask_for_quarantines
from results.commits.hashes import is_hash
from results.commits.merges import head_of
from results.models import Run
from results.signals import decided, results_deleted

MOST_DIGITS = 9  # of a pull request's number


@receiver(events_written)
def follow_events(project_id: int, events: Sequence[Event], **_: Any) -> None:
    loud = [event for event in events if not event.quiet]
    if not loud or not (settings := CodeHost.objects.filter(project=project_id).first()):
        return
    if finished := {event.run_id for event in loud if event.run_id and event.kind == EventKind.RUN_FINISHED}:
        _mark_reported(settings, list(Run.objects.filter(id__in=finished)))
    if problems := {event.problem_id for event in loud if event.problem_id}:
        Ticket.objects.filter(subjects__problem__in=problems).update(due_at=timezone.now())
    excluded = {event.problem_id for event in loud if event.problem_id and event.kind == EventKind.EXCLUDED}
    if excluded and settings.tickets == CodeHost.Tickets.WITH_QUARANTINE:
        ask_for_quarantines(settings.project, excluded)


@receiver(runs_unfinished)
def follow_unfinished_runs(project_id: int, runs: Sequence[Run], **_: Any) -> None:
    if settings := CodeHost.objects.filter(project=project_id).first():
        _mark_reported(settings, runs)


@receiver(refusals_changed)
def follow_refusals(project_id: int, uploads: Sequence[Upload], **_: Any) -> None:
    """Each is taken as a report of the run that it was meant for."""
    said = [upload.parameters for upload in uploads]
    runs = [Run(pr=one.pr, commit=one.commit, pr_head=one.pr_head, trial=one.trial) for one in said]
    follow_unfinished_runs(project_id, runs)


@receiver(decided)
def follow_decision(project_id: int, **_: Any) -> None:
    _followed(project_id).filter(is_clean=False).update(due_at=timezone.now())


@receiver(results_deleted)
def follow_deletion(run: Run, **_: Any) -> None:
    if not run.imported:
        judged_by_it = _has_head_of(run) | Q(merges__contains=[run.commit])
        _followed(run.project_id).filter(judged_by_it).update(due_at=timezone.now())


def _followed(project_id: int) -> QuerySet[PullRequestPost]:
    return PullRequestPost.objects.filter(project=project_id, due_at__isnull=False)


def _has_head_of(run: Run) -> Q:
    return Q(head__istartswith=head_of(run)) if is_hash(head_of(run)) else Q(pk__in=[])


def _mark_reported(settings: CodeHost, runs: Sequence[Run]) -> None:
    if not settings.comments and not settings.statuses:
        return
    posts, numbers = PullRequestPost.objects.filter(project=settings.pk), set[int]()
    for run in runs:
        if run.trial:
            continue
        if 0 < len(run.pr_number) <= MOST_DIGITS:
            numbers.add(int(run.pr_number))
        else:  # a lane that runs on each push may not know of the pull request, and still counts in its verdict
            numbers.update(posts.filter(_has_head_of(run)).values_list("number", flat=True))
    PullRequestPost.objects.bulk_create(
        [PullRequestPost(project_id=settings.pk, number=number) for number in sorted(numbers)],
        update_conflicts=True,
        unique_fields=["project", "number"],
        update_fields=["due_at", "reported_at"],
    )

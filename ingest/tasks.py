"""The one Celery job of ingest. Any worker may run it at any time: what there is to do is in the database."""

import time
from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from ingest.models import Upload
from ingest.processing import process_next
from ingest.staging import give_back_space
from results.refresh.project import refresh_project, stale_projects
from results.storage.sql import sole_refresher

LONGEST_STALE = timedelta(seconds=60)  # a stream of uploads that never pauses still gets fresh advice this often
PAUSE_SECONDS = 0.02


@shared_task
def work() -> None:
    """Stores every waiting upload, and refreshes each project once its burst of uploads is over."""
    while True:
        stored = process_next()
        if not _refresh(idle=not stored) and not stored:
            return


def _refresh(idle: bool) -> bool:
    """Whether to come back: something was refreshed, or soon will be."""
    come_back = False
    for project_id, stale_since in stale_projects().items():
        overdue = stale_since < timezone.now() - LONGEST_STALE
        if not overdue and not idle:
            continue
        with sole_refresher(project_id) as held:
            if held and (overdue or _burst_is_over(project_id)):
                give_back_space()
                refresh_project(project_id)
            elif held:
                time.sleep(PAUSE_SECONDS)
            come_back |= held
    return come_back


def _burst_is_over(project_id: int) -> bool:
    recent = Q(received_at__gt=timezone.now() - timedelta(seconds=settings.QUIET_SECONDS))
    under_way = Q(state=Upload.State.PENDING, tries__lte=1)  # one that has crashed a worker holds nothing up
    return not Upload.objects.filter(recent | under_way, project=project_id).exists()

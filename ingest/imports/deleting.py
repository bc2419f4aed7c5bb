"""Deletes an import as a whole. Workers take its runs out in short steps, so that live CI goes on meanwhile."""

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from advice.models import Quarantine
from ingest.models import Import, Upload
from results.models import Lane, Report
from results.projects.lanes import mark_stale
from results.projects.record import Verb, record
from results.projects.tracking import forget_imports
from results.runs.deleting import delete_reports
from results.signals import wake_workers
from results.sql import Lock, try_lock

FILES_A_STEP = 100


@transaction.atomic
def delete_import(one: Import, actor: str) -> None:
    if Import.objects.filter(id=one.id, deleted_at=None).update(deleted_at=timezone.now()):
        record(one.project, actor, Verb.DELETED_IMPORT, f"Begun {one.began_at:%Y-%m-%d %H:%M}.")
        wake_workers()


@transaction.atomic
def purge_some_of_an_import() -> bool:
    """One step, after which any worker can go on. False if there is none to take."""
    for one in Import.objects.exclude(deleted_at=None).filter(project__deleted_at=None):
        if not try_lock(Lock.WRITE, one.project_id):
            continue
        # Those that wait go first, since they would only be stored. A worker holds the rows that it is reading.
        free = one.uploads.select_for_update(skip_locked=True)
        waiting = free.filter(state=Upload.State.PENDING)
        if uploads := list(waiting[: 10 * FILES_A_STEP]) or list(free.order_by("-id")[:FILES_A_STEP]):
            _delete_with_results(one, [upload.id for upload in uploads])
        elif one.uploads.exists():
            continue
        else:
            mark_stale(one.project.lanes.all())
            one.delete()
        return True
    return False


def _delete_with_results(one: Import, upload_ids: list[int]) -> None:
    """A report that somebody else sent too stays, as theirs."""
    of_others = Upload.objects.filter(report=OuterRef("id")).exclude(of_import=one)
    reports = Report.objects.filter(id__in=Upload.objects.filter(id__in=upload_ids).values("report"))
    Upload.objects.filter(report__in=reports).exclude(of_import=one).update(state=Upload.State.STORED)
    own = list(reports.filter(~Exists(of_others)).values_list("id", "run__lane"))
    Upload.objects.filter(id__in=upload_ids).delete()
    if own:
        delete_reports(one.project, [report for report, _ in own])
    for lane in Lane.objects.filter(id__in={lane for _, lane in own}):
        if lane.runs.exists() or _is_more_than_its_runs(lane):
            forget_imports(lane)
        else:
            lane.delete()


def _is_more_than_its_runs(lane: Lane) -> bool:
    """Whether a person or a scan has had a hand in it."""
    return bool(lane.chosen) or lane.scans.exists() or Quarantine.objects.current().filter(lane=lane).exists()

"""An import's course: it begins, holds its lanes' analysis back while it goes on, and ends."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from advice.refresh.project import stale_lanes
from ingest.models import Import, Upload
from results.models import Lane, Project
from results.signals import wake_workers

LONGEST_SILENCE = timedelta(seconds=20)  # after which an import is taken to have been interrupted
LONGEST_HOLD = timedelta(minutes=5)  # so that a long import shows advice as it goes, and people's changes take effect


def imports_of(project: Project) -> QuerySet[Import]:
    return Import.objects.filter(project=project, deleted_at=None).order_by("-id")


def begin(project: Project, source: str, sender: str) -> Import:
    """The source's last import if that was interrupted or brought nothing, and else a new one."""
    last = imports_of(project).filter(source=source).first()
    if last and (not last.finished_at or not last.uploads.exists()):
        last.finished_at, last.active_at = None, timezone.now()
        last.save(update_fields=["finished_at", "active_at"])
        return last
    return Import.objects.create(project=project, source=source, sender=sender)


def finished_keys(one: Import) -> list[str]:
    """What this and the earlier imports from its source have got through."""
    of_the_source = imports_of(one.project).filter(source=one.source)
    return [key for keys in of_the_source.values_list("finished_keys", flat=True) for key in keys]


@transaction.atomic
def note_finished(one: Import, keys: Sequence[str]) -> None:
    for row in Import.objects.filter(id=one.id).select_for_update(no_key=True):
        row.finished_keys = list(dict.fromkeys([*row.finished_keys, *keys]))
        row.save(update_fields=["finished_keys"])


def finish(one: Import) -> None:
    Import.objects.filter(id=one.id).update(finished_at=timezone.now())
    wake_workers()


def waiting_uploads(project_id: int) -> QuerySet[Upload]:
    return Upload.objects.filter(project=project_id, state=Upload.State.PENDING, backdated=True).exclude(of_import=None)


def lanes_behind(one: Import) -> QuerySet[Lane]:
    """Those whose advice has yet to allow for the import. Live CI may keep a lane stale for ever."""
    stale = stale_lanes().filter(project=one.project_id)
    has_live_news = Upload.objects.filter(project=one.project_id, of_import=None, received_at__gt=one.began_at).exists()
    if has_live_news:
        return stale.filter(analysed_through__lt=one.uploads.aggregate(newest=Max("report"))["newest"] or 0)
    return stale


def held_lanes(project_id: int) -> list[int]:
    """The stale lanes whose analysis waits for an import, or its deletion, to end. Live CI never waits for one."""
    now = timezone.now()
    has_sent_runs = Exists(Upload.objects.filter(of_import=OuterRef("id")))
    goes_on = Q(has_sent_runs, finished_at=None, active_at__gt=now - LONGEST_SILENCE) | Q(deleted_at__isnull=False)
    if not Import.objects.filter(goes_on, project=project_id).exists() and not waiting_uploads(project_id).exists():
        return []
    live_news = Upload.objects.filter(
        project=project_id,
        of_import=None,
        received_at__gt=now - LONGEST_HOLD,
        report__run__lane=OuterRef("id"),
        report__gt=OuterRef("analysed_through"),
    )
    held = stale_lanes().filter(~Exists(live_news), project=project_id, awaited=False)
    return list(held.filter(stale_since__gt=now - LONGEST_HOLD).values_list("id", flat=True))

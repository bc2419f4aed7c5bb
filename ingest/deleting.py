"""Deletes what the queue may be working on: an upload, a lane, or a whole project."""

from django.db import transaction
from django.db.models import ForeignObjectRel, Model
from django.utils import timezone

from ingest.models import Upload
from ingest.signals import tell_of_refusals
from results.models import Commit, Lane, Name, NameList, Output, Project, Run, SourceLayout, Test
from results.projects.lanes import void_analyses
from results.runs.deleting import delete_lane, delete_report
from results.signals import wake_workers
from results.sql import Lock, try_lock

ROWS_A_STEP = 2000
# The tables that are purged step by step, each before those that it refers to. The rest goes with the project's row.
BULKY: tuple[type[Model], ...] = (Run, Lane, Name, Test, NameList, Output, SourceLayout, Commit)


class StillPendingError(Exception):
    pass


def delete_upload(upload: Upload, actor: str) -> None:
    """With the results that it brought. A repeat brought none."""
    if upload.state == Upload.State.PENDING:
        raise StillPendingError("It is still being read. Delete it once that is done.")
    if upload.report and upload.state == Upload.State.STORED:
        delete_report(upload.report, actor)
    else:
        upload.delete()
        tell_of_refusals([upload])


@transaction.atomic
def delete_lane_and_uploads(lane: Lane, actor: str) -> None:
    """Its refused uploads belong to no run, and would keep their commits incomplete."""
    lane.project.uploads.filter(lane=lane.name, state=Upload.State.REFUSED).delete()
    lane.project.imports.update(finished_keys=[])  # so that its runs can be imported again
    delete_lane(lane, actor)


@transaction.atomic
def delete_project(project: Project) -> None:
    """It is gone at once for everyone, and its slug is free. A worker purges its history afterwards."""
    for relation in Project._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and not _is_history(relation.field.model):
            relation.field.model._base_manager.filter(**{relation.field.name: project}).delete()
    # No slug that a person can choose has a colon.
    Project.objects.filter(id=project.id).update(deleted_at=timezone.now(), slug=f"deleted:{project.id}", public=False)
    wake_workers()


@transaction.atomic
def purge_some() -> bool:
    """One short step in purging a deleted project, after which any worker can go on. False if there is none."""
    for project in Project.with_deleted.exclude(deleted_at=None):
        # Skipping what is locked, this waits for no worker that is still busy with the project.
        if not try_lock(Lock.WRITE, project.id):
            continue
        if uploads := project.uploads.select_for_update(skip_locked=True).values_list("id", flat=True)[:ROWS_A_STEP]:
            Upload.objects.filter(id__in=list(uploads)).only("id").delete()
        elif project.uploads.exists():
            continue
        else:
            void_analyses(project)
            _purge_some_history(project)
        return True
    return False


def _purge_some_history(project: Project) -> None:
    for model in BULKY:
        if ids := list(model._base_manager.filter(project=project).values_list("pk", flat=True)[:ROWS_A_STEP]):
            model._base_manager.filter(pk__in=ids).only("pk").delete()
            return
    project.delete()


def _is_history(model: type[Model]) -> bool:
    """Any other table that names a project gives access to it or sends news of it, as tokens and recipients do."""
    return model.__module__.partition(".")[0] in ("ingest", "advice", "results")

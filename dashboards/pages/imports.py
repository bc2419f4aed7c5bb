"""The ways in that need no CI: the imports of history, and a report that is dropped on the page."""

from typing import BinaryIO, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from rest_framework.exceptions import ValidationError

from accounts.models import Scope
from api.errors import sentence
from api.upload_parameters import checked_parameters
from dashboards.access import project_page, unless_deleted
from dashboards.links import back
from dashboards.listing import paged
from ingest.imports.deleting import delete_import
from ingest.imports.outcome import with_totals
from ingest.imports.progress import imports_of
from ingest.models import Import, Upload
from ingest.staging import stage
from ingest.waiting import wait_for
from results.models import Project

WAIT_SECONDS = 30


class DropForm(forms.Form):
    file = forms.FileField(
        allow_empty_file=True,  # it is refused like any other upload, with the cause
        error_messages={"required": "Choose a report, or drop one on the form."},
    )


@project_page()
def imports(request: HttpRequest, project: Project) -> HttpResponseBase:
    being_deleted = Import.objects.filter(project=project).exclude(deleted_at=None).exists()
    page = paged(request, with_totals(imports_of(project)))
    return render(request, "pages/imports.html", {"page": page, "being_deleted": being_deleted})


@project_page(Scope.MANAGE)
@require_POST
def delete(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    if one := unless_deleted(Import.objects.filter(project=project), pk):
        delete_import(one, request.user.get_username())
    messages.success(request, "The import is deleted, with its runs.")
    return back(request, project, "imports")


@project_page(Scope.UPLOAD)
@require_POST
def drop(request: HttpRequest, project: Project) -> HttpResponseBase:
    if not (form := DropForm(files=request.FILES)).is_valid():
        messages.error(request, str(form.errors["file"][0]))
        return back(request, project, "overview")
    if len(request.FILES.getlist("file")) > 1:
        messages.error(request, "Nothing was sent. Drop one report at a time, or use lanewatch import for many.")
        return back(request, project, "overview")
    try:
        parameters = checked_parameters({name: request.POST.get(name, "") for name in ("lane", "commit", "branch")})
    except ValidationError as error:
        messages.error(request, sentence(error.detail))
        return back(request, project, "overview")
    file = form.cleaned_data["file"]
    staged = stage(project, parameters, [(file.name, cast(BinaryIO, file))], sender=request.user.get_username())
    [upload] = wait_for(staged, WAIT_SECONDS)
    if upload.report:
        is_repeat = upload.state == Upload.State.REPEAT
        messages.success(request, f"{upload.filename} {'was sent before' if is_repeat else 'is stored'}.")
        return redirect("run", project.slug, upload.report.run_id)
    if upload.state == Upload.State.REFUSED:
        messages.error(request, f"{upload.filename} was refused: {upload.error}")
        upload.delete()  # its sender has been told, and no run waits for it
        return back(request, project, "overview")
    return redirect("uploads", project.slug)

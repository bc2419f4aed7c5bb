import re

from django.db.models import Prefetch
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from dashboards.access import project_page
from dashboards.listing import export, filtered, paged, wants_csv
from results import filters
from results.models import Project


def commit_beginning(project: Project, start: str) -> str | None:
    """The one commit that a short hash means."""
    if not re.fullmatch(r"[0-9a-f]{7,64}", start):
        return None
    runs = project.runs.filter(
        commit__gte=start, commit__lt=f"{start}g", commit__startswith=start
    )  # a range, for the index
    found = list(runs.order_by("commit").values_list("commit", flat=True).distinct()[:2])
    return found[0] if len(found) == 1 else None


@project_page()
def search(request: HttpRequest, project: Project) -> HttpResponseBase:
    if commit := commit_beginning(project, request.GET.get("q", "").strip().lower()):
        return redirect("commit", project.slug, commit)
    rows = filtered(request, filters.SearchFilter, project.tests.order_by("name", "id"))
    if wants_csv(request):
        return export("tests", rows, "id name family parameter origin file line labels")
    rows = rows.prefetch_related(
        Prefetch("findings", filters.findings_of(project)),
        Prefetch("exclusions", filters.exclusions_of(project).filter(until=None)),
    )
    return render(request, "pages/search.html", {"page": paged(request, rows)})

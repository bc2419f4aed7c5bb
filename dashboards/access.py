"""Who may see a project's pages. Every view under /p/SLUG/ goes through `project_page`."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.cache import patch_cache_control

from accounts.grants import providers_to_ask_again
from accounts.models import Scope
from accounts.roles import is_visitor, scopes_of
from accounts.visitors.answers import redact_response
from advice.refresh.project import stale_lanes
from dashboards.listing import CsvResponse
from dashboards.owner_links import fill_owner_slots
from dashboards.parameters import fill_slots
from results.models import Project

View = Callable[..., HttpResponseBase]
Row = TypeVar("Row", bound=Model)


def project_page(scope: Scope = Scope.READ) -> Callable[[View], View]:
    """Turns view(request, slug, ...) into view(request, project, ...). No answer tells whether a private one exists."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, slug: str, **parts: Any) -> HttpResponseBase:
            project = Project.objects.filter(slug=slug).first()
            held = scopes_of(request.user, project) if project else frozenset()
            if scope not in held and not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            if project and scope not in held and (ask_again := providers_to_ask_again(request.user, project)):
                return render(request, "accounts/lapsed.html", {"ask_again": ask_again}, status=HTTPStatus.FORBIDDEN)
            if not project or not held:
                raise Http404
            visitor = is_visitor(request.user, project)
            abilities = {"can_triage": Scope.TRIAGE in held, "can_manage": Scope.MANAGE in held}
            vars(request).update(project=project, visitor=visitor, **abilities)
            if scope not in held:
                who = "triagers and maintainers" if scope == Scope.TRIAGE else "maintainers"
                raise PermissionDenied(f"Only this project's {who} can do that.")
            response = view(request, project, **parts)
            if isinstance(response, HttpResponse) and response.get("Content-Type", "").startswith("text/html"):
                fill_slots(response)
                fill_owner_slots(response, project, visitor)
            if visitor:
                _redact(request, project, response)
            patch_cache_control(response, private=True)
            return response

        return guarded

    return decorate


def unless_deleted(rows: QuerySet[Row], pk: int) -> Row | None:
    """For a button that deletes one of a project's rows, and may be pressed twice. Another project's row is a 404."""
    row = rows.filter(pk=pk).first()
    if not row and rows.model._base_manager.filter(pk=pk).exists():
        raise Http404
    return row


def _redact(request: HttpRequest, project: Project, response: HttpResponseBase) -> None:
    if isinstance(response, CsvResponse):
        response.redact_for_visitor(project)
    else:
        redact_response(project, response, request.GET)


def context(request: HttpRequest) -> dict[str, Any]:
    """Gives every template under /p/SLUG/ its `project`, whether that is `updating`, and what the reader may do."""
    if not (project := getattr(request, "project", None)):
        return {}
    updating = stale_lanes().filter(project=project).exists
    access = {name: vars(request)[name] for name in ("can_triage", "can_manage", "visitor")}
    return {"project": project, "updating": updating, **access}

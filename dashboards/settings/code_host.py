"""The connection to the code host, and what is waiting or has failed there."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.editing import one_edit_at_a_time
from accounts.models import Scope
from accounts.plain_forms import posted
from dashboards.access import project_page
from dashboards.settings.code_host_form import CodeHostForm, suggested_for
from notify.codehost import connection
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.outgoing.encryption import Secret
from results.models import Project
from results.projects.record import listed
from results.sql import project_lock

FAILURES_SHOWN = 10  # of each kind


@sensitive_post_parameters("new_token")
@project_page(Scope.MANAGE)
def code_host(request: HttpRequest, project: Project) -> HttpResponse:
    stored = connection.code_host_of(project)
    # The form changes its instance, so it gets a copy.
    form = CodeHostForm(posted(request), connection.code_host_of(project) or suggested_for(project))
    if form.is_valid() and _check_and_save(form, stored, request.user.get_username()):
        messages.success(request, f"Saved. Lanewatch writes as {form.instance.account}.")
        return redirect("settings-code-host", project.slug)
    return render(request, "settings/code_host.html", {"form": form, "host": stored, **_backlog(project)})


@project_page(Scope.MANAGE)
@require_POST
def check(request: HttpRequest, project: Project) -> HttpResponse:
    if stored := connection.code_host_of(project):
        if fault := connection.check(stored):
            messages.error(request, fault)
        else:
            connection.try_again_now(project)
            messages.success(request, f"The connection works, and {stored.account} may do all that is turned on.")
    return redirect("settings-code-host", project.slug)


@project_page(Scope.MANAGE)
@require_POST
@one_edit_at_a_time
def disconnect(request: HttpRequest, project: Project) -> HttpResponse:
    connection.disconnect(project, request.user.get_username())
    messages.success(request, "Disconnected, and the token is deleted. What was written there stays.")
    return redirect("settings-code-host", project.slug)


def _check_and_save(form: CodeHostForm, stored: CodeHost | None, actor: str) -> bool:
    """The host is asked before the lock is taken, so that a slow one holds up no upload."""
    settings, changes = form.instance, form.changes
    if token := form.cleaned_data["new_token"]:
        settings.token, changes["token"] = Secret.of(token), "a new one"
    if not changes:
        return True
    needs_check = token or not stored or set(settings.uses) - set(stored.uses)  # turning something off needs none
    if needs_check and (fault := connection.check(settings)):
        form.add_error(None, f"{fault} Nothing was saved.")
        return False
    with project_lock(settings.project_id):
        latest = connection.code_host_of(settings.project)
        if (latest and latest.saved_at) != (stored and stored.saved_at):
            form.add_error(None, "Nothing was saved, because these settings were changed elsewhere meanwhile.")
            return False
        connection.save(settings, actor, listed(changes if stored else {"address": settings.address} | changes))
    return True


def _backlog(project: Project) -> dict[str, Any]:
    chores = [model.objects.filter(project=project) for model in (PullRequestPost, Ticket)]
    failed = [rows.exclude(error="").order_by("-not_before") for rows in chores]
    return {
        "posts_waiting": chores[0].filter(due_at__lte=timezone.now()).count(),
        "tickets_waiting": Ticket.objects.filter(project=project, state=Ticket.State.WAITING).count(),
        "failed": [chore for rows in failed for chore in rows[:FAILURES_SHOWN]],
        "failed_in_all": sum(rows.count() for rows in failed),
    }

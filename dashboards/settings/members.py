from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.postgres.aggregates import ArrayAgg
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.editing import one_edit_at_a_time
from accounts.invitations import LIFETIME, changes_that_end_links, invitations_with, invite
from accounts.mail import compose, link, masked, one_line, send_and_tell
from accounts.members import change_role, is_own_promotion
from accounts.models import Role, Scope
from accounts.plain_forms import AddressField, Plain, posted
from accounts.roles import scopes_of
from accounts.shown_once import forget_seed, redirect_to_show, secret_from, seed_of, seed_to_show
from accounts.users import signed_in
from dashboards.access import project_page
from results.models import Project
from results.projects.record import Verb, record


class InvitationForm(Plain, forms.Form):
    email = AddressField()
    role = forms.ChoiceField(
        choices=Role.choices,
        help_text="A viewer reads. A triager also answers advice, quarantines, chooses owners and opens tickets. "
        "A maintainer also changes these settings, and deletes.",
    )


@never_cache
@project_page(Scope.MANAGE)
def members(request: HttpRequest, project: Project) -> HttpResponse:
    form = InvitationForm(posted(request))
    if form.is_valid() and project.memberships.filter(user__email__iexact=form.cleaned_data["email"]).exists():
        form.add_error("email", "That person is already a member.")
    if form.is_valid():
        seed = seed_of(request, form, ended=changes_that_end_links(project))
        _invite_and_mail(request, project, secret_from(request, seed), **form.cleaned_data)
        return redirect_to_show(request, request.path, seed)
    context: dict[str, Any] = {
        "days": LIFETIME.days,
        "form": form,
        "roles": Role.values,
        "members": project.memberships.select_related("user").order_by("user__username"),
        "grants": _by_rule(project),
        "invitations": project.invitations.filter(used_by=None).order_by("email"),
    }
    if new_seed := seed_to_show(request):
        secret = secret_from(request, new_seed)
        if invitation := invitations_with(secret).first():
            context |= {"invited": invitation.email, "url": link("invitation", secret)}
    return forget_seed(request, render(request, "settings/members.html", context))


def _by_rule(project: Project) -> QuerySet[Any]:
    """One row for each rule, since a rule may let a whole company in."""
    names = ArrayAgg("connection__user__username", order_by="connection__user__username")
    return project.grants.values("role", "reason").annotate(names=names).order_by("role", "reason")


def _invite_and_mail(request: HttpRequest, project: Project, secret: str, email: str, role: str) -> None:
    user = signed_in(request)
    if invite(project, email, role, user, secret):
        url = link("invitation", secret)
        terms = {"by": user.username, "name": one_line(project.name), "role": role, "days": LIFETIME.days, "url": url}
        send_and_tell(request, compose(f"Join {project.name} on Lanewatch", "settings/invitation.txt", terms, email))


@project_page(Scope.MANAGE)
@require_POST
@one_edit_at_a_time
def member(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    membership, user, role = project.memberships.filter(id=pk).first(), signed_in(request), request.POST.get("role")
    if membership and role not in Role.values and (role is not None or "remove" not in request.POST):
        raise BadRequest("Give a role, or ask to remove the member.")
    if not membership:
        messages.info(request, "That person is no longer a member.")
    elif request.POST.get("shown", membership.role) not in (membership.role, role):
        name = membership.user.username
        messages.error(request, f"Nothing was changed: {name} was made a {membership.role} after you opened the page.")
    elif role and is_own_promotion(membership, role, user):
        messages.error(request, "Only someone else can give you a lasting role.")
    elif not change_role(membership, role, user):
        messages.error(request, "A project needs a maintainer. Make someone else one first.")
    elif role:
        messages.success(request, f"{membership.user.username} is now a {role}.")
    else:
        messages.success(request, f"{membership.user.username} is removed. Revoke any token that they knew.")
        _say_what_remains(request, project, membership.user)
    return redirect("settings-members", project.slug) if Scope.MANAGE in scopes_of(user, project) else redirect("home")


def _say_what_remains(request: HttpRequest, project: Project, removed: User) -> None:
    if grant := project.grants.filter(connection__user=removed).first():
        messages.warning(request, f"They are still a {grant.role} through {grant.reason}.")
    elif project.recipients.filter(email=removed.email.lower()).exclude(subscribed_at=None).exists():
        messages.warning(request, f"{removed.email} still gets the weekly email: it is not known to be theirs.")


@project_page(Scope.MANAGE)
@require_POST
@one_edit_at_a_time
def withdraw(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    invitation = project.invitations.filter(id=pk).first()
    if invitation and invitation.used_by:
        messages.error(request, f"{invitation.used_by.username} has already joined with that invitation.")
    elif invitation:
        invitation.delete()
        detail = f"Withdrew the invitation of {masked(invitation.email)}"
        record(project, request.user.get_username(), Verb.CHANGED_MEMBERS, detail)
        messages.success(request, "The invitation is withdrawn.")
    return redirect("settings-members", project.slug)

"""The roles that the operator's rules give. They are kept apart from memberships, which they never change."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.utils import timezone

from accounts.choices import rank
from accounts.members import end_access
from accounts.models import Grant, Scope
from accounts.providers.rules import EVERY_PROJECT, Provider, Rule
from accounts.roles import people_of, scopes_of
from accounts.signals import member_joined
from results.models import Project
from results.projects.record import Verb, record
from results.sql import project_lock

# Someone who left the group may never sign in again, and must not get the weekly email for ever.
UNCONFIRMED_GRANT_IS_KEPT = timedelta(days=30)
logger = logging.getLogger("lanewatch.accounts")


class Offer(NamedTuple):
    role: str
    reason: str


def set_grants(connection: SocialAccount, rules: Sequence[Rule], provider_name: str) -> None:
    """`rules` are those that fit the person. Whatever else this connection gave them ends.

    Most sign-ins change nothing. Those take no project's lock, so they neither wait for an upload nor hold one up.
    """
    projects = Project.objects.order_by("id")
    named = {slug for rule in rules for slug in rule.roles}
    if unknown := named - {EVERY_PROJECT, *(project.slug for project in projects)}:
        logger.warning("A rule for %s names no project that exists: %s", provider_name, ", ".join(sorted(unknown)))
    held = {grant.project_id: Offer(grant.role, grant.reason) for grant in connection.grants.all()}
    unchanged = []
    for project in projects:
        offer = _best_offer(project, rules, provider_name)
        if offer == held.get(project.id):
            unchanged.append(project)
        elif offer:
            _give(project, connection, offer)
        else:
            _take_back(project, connection)
    connection.grants.filter(project__in=unchanged).update(confirmed_at=timezone.now())


def disconnect_provider(connection: SocialAccount) -> None:
    for grant in connection.grants.select_related("project").order_by("project"):
        _take_back(grant.project, connection)
    connection.delete()


def end_unconfirmed_grants() -> None:
    old = Grant.objects.filter(confirmed_at__lt=timezone.now() - UNCONFIRMED_GRANT_IS_KEPT)
    for grant in old.select_related("project", "connection__user"):
        _take_back(grant.project, grant.connection)


def providers_to_ask_again(user: User | AnonymousUser, project: Project | None = None) -> list[Provider]:
    """Those whose grants, in that project or in any, wait for the person's next sign-in there."""
    if not settings.SIGN_IN_PROVIDERS or not isinstance(user, User):
        return []
    grants = project.grants.all() if project else Grant.objects.all()
    lapsed = set(grants.lapsed().filter(connection__user=user).values_list("connection__provider", flat=True))
    return [provider for provider in settings.SIGN_IN_PROVIDERS.values() if provider.id in lapsed]


def _best_offer(project: Project, rules: Sequence[Rule], provider_name: str) -> Offer | None:
    offers = [
        Offer(role, f"the {rule.kind} {rule.name} at {provider_name}")
        for rule in rules
        for slug, role in rule.roles.items()
        if slug in (project.slug, EVERY_PROJECT)
    ]
    return max(offers, key=lambda offer: rank(offer.role), default=None)


def _give(project: Project, connection: SocialAccount, offer: Offer) -> None:
    user = connection.user
    with project_lock(project.id):
        has_that_role = project.grants.filter(connection=connection, role=offer.role).exists()
        terms = {"role": offer.role, "reason": offer.reason, "confirmed_at": timezone.now()}
        project.grants.update_or_create(connection=connection, defaults=terms)
        if has_that_role:
            return
        detail = f"{user.username} is a {offer.role} through {offer.reason}"
        record(project, user.username, Verb.CHANGED_MEMBERS, detail)
        member_joined.send(None, user=user, project=project, role=offer.role)
        _withdraw_invitations(project, connection)


def _take_back(project: Project, connection: SocialAccount) -> None:
    user = connection.user
    with project_lock(project.id):
        if not (grant := project.grants.filter(connection=connection).first()):
            return
        grant.delete()
        detail = f"{user.username} is no longer a {grant.role} through {grant.reason}"
        record(project, user.username, Verb.CHANGED_MEMBERS, detail)
        _withdraw_invitations(project, connection)
        if not people_of(project).contains(user):
            end_access(project, user, user.username)


def _withdraw_invitations(project: Project, connection: SocialAccount) -> None:
    """Those of a former maintainer, who has seen their links."""
    if Scope.MANAGE not in scopes_of(connection.user, project):
        project.invitations.filter(invited_by=connection.user, used_by=None).delete()

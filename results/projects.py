"""Projects, their tokens, and who may do what in them."""

import hashlib
import secrets
from collections.abc import Iterable

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q, QuerySet
from django.utils import timezone

from analytics.policy import Policy
from results.models import Project, Role, Scope, Token

SCOPES_BY_ROLE = {Role.VIEWER: frozenset({Scope.READ}), Role.MAINTAINER: frozenset(Scope)}


def issue_token(project: Project, name: str, scopes: Iterable[str]) -> str:
    """The secret, which is shown once and never stored."""
    secret = f"lw_{secrets.token_urlsafe(32)}"
    Token.objects.create(project=project, name=name, digest=secret_digest(secret), hint=secret[:7], scopes=list(scopes))
    return secret


def token_for(secret: str) -> Token | None:
    token = next(
        iter(Token.objects.select_related("project").filter(digest=secret_digest(secret), revoked_at=None)), None
    )
    if token and token.used_on != (today := timezone.now().date()):
        Token.objects.filter(id=token.id).update(used_on=today)
    return token


def scopes_of(user: User | AnonymousUser, project: Project) -> frozenset[Scope]:
    if user.is_superuser:
        return frozenset(Scope)
    if isinstance(user, User) and (
        role := project.memberships.filter(user=user).values_list("role", flat=True).first()
    ):
        return SCOPES_BY_ROLE[Role(role)]
    return frozenset({Scope.READ} if project.public else ())


def visible_projects(user: User | AnonymousUser) -> QuerySet[Project]:
    projects = Project.objects.order_by("name")
    if user.is_superuser:
        return projects
    member = Q(id__in=user.memberships.values("project")) if isinstance(user, User) else Q()
    return projects.filter(Q(public=True) | member)


def policy_of(project: Project) -> Policy:
    return Policy(**project.policy)


def secret_digest(secret: str) -> str:
    """The secret is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()

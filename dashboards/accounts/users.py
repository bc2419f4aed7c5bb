"""Finding, changing and removing accounts."""

from typing import cast

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.http import urlsafe_base64_encode

from dashboards.mail import link
from dashboards.models import Invitation, Recipient
from results.models import Project

BACKEND = "django.contrib.auth.backends.ModelBackend"  # the other one only counts failed sign-ins


def signed_in(request: HttpRequest) -> User:
    """For views that have already turned visitors away."""
    return cast(User, request.user)


def user_named(name: str) -> User | None:
    """By user name or email address, in any case."""
    return User.objects.filter(Q(username__iexact=name) | Q(email__iexact=name)).first() if name else None


def own_projects(user: User) -> QuerySet[Project]:
    projects = Project.objects.order_by("name")
    return projects if user.is_superuser else projects.filter(memberships__user=user)


def reset_link(user: User) -> str:
    """It stops working once the password changes or the user signs in."""
    return link(
        "reset-password", urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)
    )


def move_subscriptions(user: User, old_email: str) -> None:
    old = Recipient.objects.filter(email=old_email.lower(), project__in=own_projects(user))
    old.filter(project__recipients__email=user.email).delete()
    old.update(email=user.email)


@transaction.atomic
def set_administrator(user: User, wanted: bool) -> None:
    user.is_superuser = wanted
    user.save(update_fields=["is_superuser"])
    if not wanted:
        Recipient.objects.filter(email=user.email.lower()).exclude(project__in=own_projects(user)).delete()
        Invitation.objects.filter(invited_by=user).delete()


@transaction.atomic
def remove_account(user: User) -> None:
    Recipient.objects.filter(email=user.email.lower()).delete()
    user.delete()

"""Members, tokens, one-time links and CI hosts. Their tables belong to the apps that `app_label` names."""

from datetime import timedelta

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from accounts.choices import Role as Role
from results.models import Project

# Groups are read only at sign-in, so what a provider said of a person is believed for this long.
PROVIDERS_WORD_HOLDS = timedelta(days=1)


class Membership(models.Model):
    """A role that a person gave. It stands until a person changes it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role.choices)

    class Meta:
        app_label = "results"
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]


class GrantQuerySet(models.QuerySet["Grant"]):
    def in_force(self) -> "GrantQuerySet":
        return self.filter(confirmed_at__gt=timezone.now() - PROVIDERS_WORD_HOLDS)

    def lapsed(self) -> "GrantQuerySet":
        return self.filter(confirmed_at__lte=timezone.now() - PROVIDERS_WORD_HOLDS)


class Grant(models.Model):
    """A role that one of the operator's rules gives, to someone who signs in through a provider."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="grants")
    connection = models.ForeignKey(SocialAccount, models.CASCADE, related_name="grants")
    role = models.CharField(max_length=10, choices=Role.choices)
    reason = models.TextField()  # such as "the group acme/gpu at GitHub"
    confirmed_at = models.DateTimeField()

    objects = GrantQuerySet.as_manager()

    class Meta:
        app_label = "dashboards"
        constraints = [models.UniqueConstraint(fields=["project", "connection"], name="one_grant")]


class Scope(models.TextChoices):
    UPLOAD = "upload"
    READ = "read"
    TRIAGE = "triage"  # decisions about tests, each of which can be taken back
    MANAGE = "manage"  # those too, and settings, and deleting what CI has sent


class Token(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=10)  # the first characters, to tell tokens apart
    scopes = ArrayField(models.CharField(max_length=10, choices=Scope.choices))
    created_at = models.DateTimeField(auto_now_add=True)
    used_on = models.DateField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        app_label = "results"


class Invitation(models.Model):
    """A link that works once. Without a project, it creates the first administrator."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role.choices, default=Role.VIEWER)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()
    # A used link is kept, so that its user's second click can be told from a stranger's.
    used_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")

    class Meta:
        app_label = "dashboards"

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class CiHost(models.Model):
    """The name of a machine that has reported to a project, kept so that visitors are never shown it.

    It outlives the machine's runs, because a decision on record may still quote it.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=200)
    keyword = models.CharField(max_length=200)  # see accounts.visitors.hosts

    class Meta:
        app_label = "dashboards"
        constraints = [models.UniqueConstraint(fields=["project", "keyword", "name"], name="one_host_per_name")]


class CacheEntry(models.Model):
    """The table of Django's database cache. django-allauth counts requests there, for all web servers together."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    class Meta:
        app_label = "dashboards"

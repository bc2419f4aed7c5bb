from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models


class Project(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    public = models.BooleanField(default=False, help_text="Anyone may read it. Changes still need a maintainer.")
    simulated = models.BooleanField(default=False)
    default_branch = models.CharField(max_length=200, blank=True, help_text="Empty: main, master, develop or trunk.")
    repository_url = models.URLField(blank=True, help_text="For links to commits and source files.")
    policy = models.JSONField(default=dict, blank=True)  # only what differs from the default Policy
    auto_quarantine_cap = models.PositiveIntegerField(
        default=0, help_text="How many tests Lanewatch may keep in quarantine by itself. 0 turns this off."
    )
    auto_release = models.BooleanField(default=False, help_text="Release quarantined tests once they are proved fit.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    VIEWER = "viewer"
    MAINTAINER = "maintainer"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]


class Scope(models.TextChoices):
    UPLOAD = "upload"
    READ = "read"
    MANAGE = "manage"


class Token(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=10)  # the first characters, to tell tokens apart
    scopes = ArrayField(models.CharField(max_length=10, choices=Scope.choices))
    created_at = models.DateTimeField(auto_now_add=True)
    used_on = models.DateField(null=True)
    revoked_at = models.DateTimeField(null=True)

import calendar
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone

from results.models import Project, Role


class Invitation(models.Model):
    """A link that works once. Without a project, it creates the first administrator."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role.choices, default=Role.VIEWER)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    expires_at = models.DateTimeField()

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class ResetMail(models.Model):
    """When a password reset was last mailed, so that a stranger cannot flood a mailbox."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    sent_at = models.DateTimeField()


class ReportSchedule(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="report_schedule")
    weekday = models.PositiveSmallIntegerField("day", choices=list(enumerate(calendar.day_name)), default=0)
    hour = models.PositiveSmallIntegerField("time", choices=[(hour, f"{hour:02}:00") for hour in range(24)], default=8)
    time_zone = models.CharField(max_length=64, default="UTC")


class Recipient(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="recipients")
    email = models.EmailField()  # in lower case
    key = models.CharField(max_length=64, unique=True, default=secrets.token_urlsafe)  # in the link that unsubscribes
    subscribed_at = models.DateTimeField(null=True, default=timezone.now)  # None once they have unsubscribed

    # Written by dashboards.report.delivery.
    sent_week = models.DateField(null=True)
    sent_at = models.DateTimeField(null=True)
    next_try_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "email"], name="one_recipient_per_address")]

"""The weekly email's day and recipients. Their tables and migrations belong to the `dashboards` app."""

import calendar
import secrets

from django.conf import settings
from django.db import models
from django.utils import timezone

from results.models import Project
from results.owners.reading import NOBODY


class ReportSchedule(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="report_schedule")
    weekday = models.PositiveSmallIntegerField("day", choices=list(enumerate(calendar.day_name)), default=0)
    hour = models.PositiveSmallIntegerField("time", choices=[(hour, f"{hour:02}:00") for hour in range(24)], default=8)
    time_zone = models.CharField(max_length=64, default="UTC")

    class Meta:
        app_label = "dashboards"

    def __str__(self) -> str:
        return f"Every {self.get_weekday_display()} at {self.get_hour_display()}, {self.time_zone}"


class Recipient(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="recipients")
    email = models.EmailField()  # in lower case
    team = models.TextField(blank=True, default="", db_default="")  # an owner, if it gets only theirs
    key = models.CharField(max_length=64, unique=True, default=secrets.token_urlsafe)  # in the link that unsubscribes
    subscribed_at = models.DateTimeField(null=True, default=timezone.now)  # None once they have unsubscribed
    removed = models.BooleanField(default=False)  # off the list, and kept only to remember that they unsubscribed
    # The account that may change it. notify.recipients explains.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    claimed = models.BooleanField(default=False)  # the address is that account's only on its own word

    # Written by notify.weekly.delivery.
    sent_week = models.DateField(null=True)
    sent_at = models.DateTimeField(null=True)
    next_try_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        app_label = "dashboards"
        constraints = [models.UniqueConstraint(fields=["project", "email", "team"], name="one_recipient_per_email")]

    @property
    def title(self) -> str:
        return email_title(self.project.name, self.team)


def email_title(project_name: str, owner: str) -> str:
    if not owner:
        return project_name
    return f"{project_name}, {'tests without an owner' if owner == NOBODY else owner}"

from django.db import models

from results.models.lanes import Lane
from results.models.names import Test
from results.models.projects import Project


class Scan(models.Model):
    """What a project's git history says of one CMake flag, and the lane that is built with that flag."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scans")
    flag = models.CharField(max_length=200)
    lane = models.ForeignKey(Lane, models.CASCADE, related_name="scans")
    lane_was_named = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "flag"], name="one_scan_per_flag")]


class ScanEvent(models.Model):
    class Change(models.TextChoices):
        EXCLUDED = "excluded"
        RETURNED = "returned"
        DROPPED = "dropped"  # no longer excluded by the flag, and not back either
        MOVED = "moved"  # still excluded, from another file or line
        TIMEOUT = "timeout"

    scan = models.ForeignKey(Scan, models.CASCADE, related_name="events")
    test = models.ForeignKey(Test, models.CASCADE, related_name="+")
    commit = models.CharField(max_length=64)
    at = models.DateTimeField()
    subject = models.TextField(blank=True)
    change = models.CharField(max_length=10, choices=Change.choices)
    file = models.TextField(blank=True)
    line = models.IntegerField(null=True)
    condition = models.TextField(blank=True)
    old = models.FloatField(null=True)
    new = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "commit", "test", "change"], name="one_scan_event")]

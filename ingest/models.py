from django.db import models
from django.utils import timezone

from results.models import Project, Report, Token


class Upload(models.Model):
    """One received file. This table is the queue: Celery only tells a worker to look at it."""

    class State(models.TextChoices):
        PENDING = "pending"
        STORED = "stored"
        REPEAT = "repeat"
        REFUSED = "refused"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads", db_index=False)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+", db_index=False)
    lane = models.CharField(max_length=100)
    filename = models.CharField(max_length=300, blank=True)
    query = models.JSONField()  # as ingest.query.QuerySerializer gave it
    digest = models.CharField(max_length=32)
    size = models.BigIntegerField()
    received_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State.choices, default=State.PENDING)
    tries = models.PositiveSmallIntegerField(default=0)
    claimed_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    report = models.ForeignKey(Report, models.CASCADE, null=True, related_name="uploads")

    class Meta:
        indexes = [
            models.Index(fields=["project", "received_at"]),
            models.Index(fields=["token", "received_at"]),
            models.Index(fields=["id"], condition=models.Q(state="pending"), name="pending_uploads"),
            models.Index(
                fields=["project", "received_at"], condition=models.Q(state="refused"), name="refused_uploads"
            ),
        ]


class Piece(models.Model):
    """Part of an upload's compressed bytes. They may hold secrets: they are never served, and go once parsed."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    data = models.BinaryField()

from functools import cached_property

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from ingest.parameters import UploadParameters
from results.models import Project, Report


class Import(models.Model):
    """The history that one `lanewatch import` brought, with the tries that went on after an interruption."""

    LONGEST_SOURCE = 300

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    source = models.CharField(max_length=LONGEST_SOURCE)
    sender = models.CharField(max_length=200, blank=True)  # the token's name
    finished_keys = ArrayField(models.TextField(), default=list)  # what its source need not fetch again
    began_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now)  # when it last sent runs
    finished_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)  # the row stays until a worker has taken its runs out


class Upload(models.Model):
    """One received file. This table is the queue: Celery only tells a worker to look at it."""

    class State(models.TextChoices):
        PENDING = "pending"
        STORED = "stored"
        REPEAT = "repeat"
        REFUSED = "refused"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads", db_index=False)
    token_id = models.BigIntegerField(null=True)  # for the limit on a token's rate
    sender = models.CharField(max_length=200, blank=True)  # the token's name, for the record of what it changed
    lane = models.CharField(max_length=100)
    filename = models.CharField(max_length=300, blank=True)
    stored_parameters = models.JSONField()  # read them through `parameters`
    digest = models.CharField(max_length=32)
    size = models.BigIntegerField()
    received_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State.choices, default=State.PENDING)
    backdated = models.BooleanField(default=False)  # history that is being imported, which live CI goes before
    of_import = models.ForeignKey(Import, models.CASCADE, null=True, related_name="uploads", db_index=False)
    tries = models.PositiveSmallIntegerField(default=0)
    claimed_at = models.DateTimeField(null=True)
    is_coverage = models.BooleanField(default=False)  # known once it is read or refused; no verdict waits for it then
    error = models.TextField(blank=True)
    report = models.ForeignKey(Report, models.CASCADE, null=True, related_name="uploads")

    class Meta:
        indexes = [
            models.Index(fields=["project", "received_at"]),
            models.Index(fields=["token_id", "received_at"], name="uploads_by_token"),
            models.Index(fields=["digest"], name="uploads_by_content"),
            models.Index(fields=["of_import", "id"], condition=~models.Q(of_import=None), name="uploads_of_imports"),
            models.Index(
                fields=["project", "backdated", "id"], condition=models.Q(state="pending"), name="uploads_in_turn"
            ),
            models.Index(
                fields=["project", "received_at"], condition=models.Q(state="refused"), name="refused_uploads"
            ),
        ]

    @cached_property
    def parameters(self) -> UploadParameters:
        return UploadParameters.from_json(self.stored_parameters)


class UploadChunk(models.Model):
    """Part of an upload's compressed bytes. They may hold secrets: they are never served, and go once read."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks")
    data = models.BinaryField()

"""A project's code host, and what is written there. The tables and migrations belong to the `dashboards` app."""

from datetime import timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from advice.models import Problem
from ingest.formats.secrets import HIDDEN
from notify.codehost.hosts.interface import Use
from notify.outgoing.encryption import EncryptedField
from results.models import Project

# The host is asked once more this long after a report, since it may be slow to know of a push or a pipeline.
LAST_LOOK_AFTER = timedelta(minutes=10)


class CodeHost(models.Model):
    class Kind(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea"

    class Tickets(models.TextChoices):
        ON_REQUEST = "request", "When somebody asks for one"
        WITH_QUARANTINE = "quarantine", "When somebody asks, and with each quarantine"
        NEVER = "never", "Never"

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind.choices, default=Kind.GITHUB)
    address = models.CharField(max_length=200)
    repository = models.CharField(max_length=200)
    repository_id = models.BigIntegerField(null=True)  # the host's, which outlasts a rename
    token = EncryptedField()
    account = models.CharField(max_length=300, blank=True)  # whose token it is
    comments = models.BooleanField(default=True)
    statuses = models.BooleanField(default=True)
    tickets = models.CharField(max_length=10, choices=Tickets.choices, default=Tickets.ON_REQUEST)
    saved_at = models.DateTimeField(default=timezone.now)

    # Trouble that holds up everything, such as an outage or a rate limit.
    not_before = models.DateTimeField(default=timezone.now)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        app_label = "dashboards"

    @property
    def uses(self) -> list[Use]:
        wanted = {Use.COMMENTS: self.comments, Use.STATUSES: self.statuses, Use.TICKETS: self.opens_tickets}
        return [use for use in Use if wanted[use]]

    @property
    def opens_tickets(self) -> bool:
        return self.tickets != self.Tickets.NEVER

    @property
    def place(self) -> str:
        """Where an issue's number means something."""
        return f"{self.address} {self.repository_id}"

    def without_token(self, message: str) -> str:
        """A host, or a proxy before it, may quote the request that it refuses."""
        return message.replace(self.token.reveal(), HIDDEN) if self.token.is_readable else message


class Chore(models.Model):
    """Something on the host that a worker keeps up to date."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    due_at = models.DateTimeField(null=True, default=timezone.now)  # None: it is up to date
    not_before = models.DateTimeField(default=timezone.now)  # holds it back after a try, however due it is
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True

    def store(self, **values: object) -> None:
        """Saves only these fields, since an event may have made it due again meanwhile."""
        vars(self).update(values)
        type(self)._default_manager.filter(pk=self.pk).update(**values)


class PullRequestPost(Chore):
    """The comment on a pull request, and the status of its head."""

    number = models.IntegerField()
    reported_at = models.DateTimeField(default=timezone.now)  # of its newest report

    # As of the last look.
    head = models.CharField(max_length=200, blank=True)
    merges = ArrayField(models.TextField(), default=list)  # of the head, whose runs do not name it
    answered_at = models.DateTimeField(null=True)  # when the host was brought up to date; None while it is pending
    is_clean = models.BooleanField(default=False)  # no decision has a bearing on its verdict

    # What the host has.
    posted_head = models.CharField(max_length=200, blank=True)
    posted_digest = models.BigIntegerField(null=True)  # of the status and the comment; None if that is in doubt
    comment_id = models.BigIntegerField(null=True)
    status_target = models.TextField(blank=True)  # the repository, commit and pipeline
    status = models.TextField(blank=True)

    class Meta:
        app_label = "dashboards"
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_post_per_pull_request")]

    def __str__(self) -> str:
        return f"Pull request {self.number}"

    @property
    def is_settled(self) -> bool:
        """Whether all that its reports call for has been done."""
        return self.answered_at is not None and self.answered_at >= self.reported_at + LAST_LOOK_AFTER


class Ticket(Chore):
    class State(models.TextChoices):
        WAITING = "waiting"  # to be opened
        OPEN = "open"
        CLOSING = "closing"  # Lanewatch is closing it, so if it is found closed, no person did that
        CLOSED = "closed"
        CLOSED_BY_HAND = "closed-by-hand"
        DELETED = "deleted"

    key = models.CharField(max_length=64)  # in its text; see tickets.sections
    state = models.CharField(max_length=20, choices=State.choices, default=State.WAITING)
    asked_by = models.CharField(max_length=200)
    asked_at = models.DateTimeField(default=timezone.now)
    first_tried_at = models.DateTimeField(null=True)  # from then on the host may have it, whatever is stored here
    opened_at = models.DateTimeField(null=True)
    place = models.TextField(blank=True)
    number = models.BigIntegerField(null=True)
    url = models.TextField(blank=True)
    # The quarantine entries that have been given its address. One whose link a person removed is not given it again.
    linked_entries = ArrayField(models.BigIntegerField(), default=list)

    class Meta:
        app_label = "dashboards"
        indexes = [models.Index(fields=["project", "due_at"], name="tickets_by_turn")]

    def __str__(self) -> str:
        return f"Ticket {self.number}" if self.number else f"A ticket that {self.asked_by} asked for"

    @property
    def problem_ids(self) -> list[int]:
        """Prefetch `subjects` for many."""
        return sorted(subject.problem_id for subject in self.subjects.all())

    def is_lost(self, host: CodeHost) -> bool:
        """Whether it was deleted, or is in a repository that the project has left. A person may ask for a new one."""
        return self.state == self.State.DELETED or self.place not in ("", host.place)


class TicketSubject(models.Model):
    """A problem has one ticket at most. A ticket has several problems where they were one item."""

    problem = models.OneToOneField(Problem, models.CASCADE, primary_key=True, related_name="+")
    ticket = models.ForeignKey(Ticket, models.CASCADE, related_name="subjects")

    class Meta:
        app_label = "dashboards"

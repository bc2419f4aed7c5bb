"""Checks, saves and removes a project's connection to its code host."""

from urllib.parse import urlsplit

from django.db.models import F
from django.utils import timezone

from notify.codehost.hosts.connecting import connected
from notify.codehost.hosts.errors import HostError
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from results.models import Project
from results.projects.record import Verb, record
from results.signals import hosts_reported

CHECK_SECONDS = 20
WELL_KNOWN_HOSTS = {"github.com": CodeHost.Kind.GITHUB, "gitlab.com": CodeHost.Kind.GITLAB}


def code_host_of(project: Project) -> CodeHost | None:
    return CodeHost.objects.filter(project=project).first()


def check(settings: CodeHost) -> str:
    """Returns what is wrong. If nothing is, it fills in the account and the repository's id."""
    try:
        with connected(settings, CHECK_SECONDS) as host:
            host.check(settings.uses)
    except HostError as error:
        return settings.without_token(str(error))
    settings.account, settings.repository_id = host.account, host.repository_id
    return ""


def save(settings: CodeHost, actor: str, changes: str) -> None:
    """Call it in a transaction."""
    before = code_host_of(settings.project)
    is_new_place = not before or before.place != settings.place
    settings.saved_at = timezone.now()
    settings.save()
    record(settings.project, actor, Verb.CHANGED_CODE_HOST, changes)
    try_again_now(settings.project)
    if is_new_place:
        # It may be the same repository at a new address, and problems may have ended while it was disconnected.
        tickets = Ticket.objects.filter(project=settings.project).exclude(subjects=None)
        tickets.exclude(state=Ticket.State.CLOSED).update(due_at=timezone.now())
    _hide_from_visitors(settings)


def try_again_now(project: Project) -> None:
    """For when the cause of earlier failures may have been mended."""
    for model in (CodeHost, PullRequestPost, Ticket):
        model.objects.filter(project=project).exclude(error="").update(not_before=timezone.now(), failures=0, error="")


def disconnect(project: Project, actor: str) -> None:
    """Tickets that the host may have are remembered, so that connecting again opens none twice."""
    if CodeHost.objects.filter(project=project).delete()[0]:
        PullRequestPost.objects.filter(project=project).delete()
        Ticket.objects.filter(project=project, first_tried_at=None).delete()
        record(project, actor, Verb.CHANGED_CODE_HOST, "Disconnected")


def allow_for_restore() -> None:
    """The server that was backed up may have gone on to post what was waiting, and newer verdicts too."""
    Ticket.objects.filter(first_tried_at=None).update(first_tried_at=F("asked_at"))
    PullRequestPost.objects.update(due_at=None, posted_digest=None, status="")


def _hide_from_visitors(settings: CodeHost) -> None:
    """Links to tickets would show the name of a company's own server, which is hidden as CI's machines are."""
    name = urlsplit(settings.address).hostname
    if name not in (*WELL_KNOWN_HOSTS, urlsplit(settings.project.repository_url).hostname):
        hosts_reported.send(None, project_id=settings.project_id, hosts=[name])

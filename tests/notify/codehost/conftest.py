from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db.models import F

from notify.codehost.hosts.github import GitHub as GitHubClient
from notify.codehost.hosts.gitlab import GitLab as GitLabClient
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.codehost.working import work_off_due
from notify.outgoing.encryption import Secret
from tests.advice.events.ci import CI
from tests.notify.codehost.repositories import BOT, OnGitea, OnGitHub, OnGitLab
from tests.stand_ins.github import GitHub
from tests.stand_ins.gitlab import GitLab

on_every_host = pytest.mark.parametrize("repository", ["gitea", "github", "gitlab"], indirect=True)
on_stand_ins = pytest.mark.parametrize("repository", ["github", "gitlab"], indirect=True)
on_gitlab = pytest.mark.parametrize("repository", ["gitlab"], indirect=True)


@pytest.fixture
def repository(request, settings):
    settings.ALLOW_PRIVATE = ["127.0.0.1"]
    kind = getattr(request, "param", "github")
    if kind == "gitea":
        yield OnGitea(request.getfixturevalue("gitea"))
    else:
        server_class, repository_class = {"github": (GitHub, OnGitHub), "gitlab": (GitLab, OnGitLab)}[kind]
        with server_class() as server:
            yield repository_class(server)


@pytest.fixture
def connected(project, repository):
    where = {"kind": repository.kind, "address": repository.address, "repository": repository.name}
    return CodeHost.objects.create(project=project, token=Secret.of(repository.token), account=BOT, **where)


@pytest.fixture
def ci(api, project):
    return CI(api, project)


def work(**later):
    """Lets so much time pass, such as minutes=2, and then has a worker look."""
    passed = timedelta(**later)
    CodeHost.objects.update(not_before=F("not_before") - passed)
    for model, dates in ((PullRequestPost, ["reported_at", "answered_at"]), (Ticket, ["opened_at"])):
        model.objects.update(**{date: F(date) - passed for date in ("due_at", "not_before", *dates)})
    work_off_due()


def errors():
    return [row.error for model in (CodeHost, PullRequestPost, Ticket) for row in model.objects.exclude(error="")]


class Killed(BaseException):
    """Like a signal, it is caught by nothing."""


@contextmanager
def killed_after(method):
    """The worker dies once the host has done this, and before it can store anything."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        for client in (GitHubClient, GitLabClient):

            def fatal(*arguments, real=getattr(client, method), **options):  # noqa: B008
                real(*arguments, **options)
                raise Killed

            patch.setattr(client, method, fatal)
        yield

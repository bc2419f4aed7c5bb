"""The settings page: what its check names, and where a token may go."""

import html
import re

import pytest
from django.db import connection

from dashboards.settings.code_host_form import CodeHostForm
from ingest.deleting import delete_project
from notify.codehost.connection import save as save_connection
from notify.codehost.hosts.github import GitHub
from notify.codehost.models import CodeHost, PullRequestPost, Ticket
from notify.outgoing.encryption import Secret
from tests.api import Api
from tests.dashboards.story import address, signed_in
from tests.notify.codehost.conftest import on_every_host, work
from tests.notify.codehost.repositories import BOT, STRANGER
from tests.stand_ins.server import Reply, StandIn


@pytest.fixture
def maintainer(project):
    return signed_in(project, "maintainer")


@pytest.fixture
def save(project, repository, maintainer):
    """Returns the text of the page that follows."""

    def post(**changes):
        fields = {"kind": repository.kind, "address": repository.address, "repository": repository.name}
        fields |= {"new_token": repository.token, "comments": True, "statuses": True, "tickets": "request"}
        return html.unescape(
            maintainer.post(address(project, "settings-code-host"), fields | changes, follow=True).text
        )

    return post


@on_every_host
def test_the_check_names_what_is_wrong_and_leaves_no_trace(save, repository):
    with StandIn() as other:
        assert "does not answer as that kind of code host" in save(address=other.url)
        other.route("GET", "/api/{version}/user", lambda *_, **__: b"<html>Sign in</html>")
        assert "does not answer as that kind of code host" in save(address=other.url)
    assert "cannot be reached: Connection refused" in save(address=other.url)
    if repository.kind != "gitea":
        repository.server.fail(Reply({"message": f"Blocked: Bearer {repository.token}"}, 403))
        assert "Blocked: Bearer [hidden]" in save()
    assert "The token is not accepted" in save(new_token="mistyped")
    assert f"team/other does not exist there, or {BOT}" in save(repository="team/other")

    if repository.kind == "gitea":
        token = repository.gitea.token
        assert "read:user" in save(new_token=token(BOT, "write:issue"))
        assert "permission to comment" in save(new_token=token(BOT, "read:user", "read:issue", "write:repository"))
        assert "permission to set commit statuses" in save(new_token=token(STRANGER, *repository.scopes))
        repository.gitea.call("PATCH", f"repos/{repository.name}", archived=True)
        assert "archived" in save()
        repository.gitea.call("PATCH", f"repos/{repository.name}", archived=False)
    else:
        repository.may_write = False
        assert "permission to set commit statuses" in save(comments=False)
        repository.may_write = True
    assert not CodeHost.objects.exists()

    assert f"Lanewatch writes as {BOT}" in save()
    assert repository.issues() == []


def test_a_private_address_is_refused_unless_the_operator_allows_it(save, repository, settings):
    settings.ALLOW_PRIVATE = []
    assert "LANEWATCH_ALLOW_PRIVATE" in save()
    assert repository.server.requests == []


def test_the_token_is_never_shown_and_goes_only_where_it_was_given_for(save, repository, project, maintainer):
    assert repository.token not in save(repository="nonsense") + save() + save(new_token="", statuses=False)
    assert not CodeHost.objects.get().statuses
    with connection.cursor() as cursor:
        cursor.execute("SELECT h::text FROM dashboards_codehost h UNION SELECT d::text FROM results_decision d")
        assert repository.token not in str(cursor.fetchall())

    stale = re.search(r'name="shown" value="([^"]*)"', save(new_token=""))[1]
    with StandIn() as other:
        for change in ({"address": other.url}, {"kind": "gitea"}, {"repository": "team/secrets"}):
            assert "Enter a token again" in save(new_token="", **change)
        CodeHost.objects.update(address=other.url)  # by somebody else, while this page was open
        assert "Somebody has just changed where it would go" in save(shown=stale)
        assert other.requests == []


def test_failures_are_shown_and_a_good_check_tries_them_again(save, repository, project, maintainer, ci):
    save()
    repository.may_write = False
    ci.run(0, {"gemm": "failed"}, commit=repository.push(), pr=repository.number)
    work()
    page = maintainer.get(address(project, "settings-code-host")).text
    assert "Pull request 7" in page and "Resource not accessible" in page
    repository.may_write = True
    assert "The connection works" in maintainer.post(address(project, "check-code-host"), follow=True).text
    work()
    assert len(repository.comments()) == 1

    maintainer.post(address(project, "disconnect-code-host"))
    assert not CodeHost.objects.exists() and not PullRequestPost.objects.exists()


def test_a_visitor_does_not_learn_the_address_and_a_deleted_project_keeps_nothing(project):
    unchecked = CodeHost(project=project, address="https://git.corp.invalid", token=Secret.of("t"))
    save_connection(unchecked, "ann", f"address: {unchecked.address}")
    Ticket.objects.create(project=project, url=f"{unchecked.address}/team/solver/issues/1")
    type(project).objects.update(public=True)
    visitor = Api(project.slug, "")
    assert [ticket["url"] for ticket in visitor.list("tickets/")] == [""]
    assert visitor.list("decisions/") == []
    delete_project(project)
    assert not CodeHost.objects.exists() and not Ticket.objects.exists()


@pytest.mark.parametrize(
    ("given", "name", "api_url"),
    [
        ("github.com", "team/solver", "https://api.github.com"),
        ("https://www.GitHub.com/team/solver", "https://github.com/team/solver.git", "https://api.github.com"),
        ("https://acme.ghe.com/", "team/solver/", "https://api.acme.ghe.com"),
        ("https://git.example.com:443/api/v3", "team/solver", "https://git.example.com/api/v3"),
        ("http://git:3000/code/team/solver.git", "team/solver", "http://git:3000/code/api/v3"),
        ("https://ann:secret@git.example.com", "team/solver", None),
        ("file:///etc", "team/solver", None),
        ("https://git.example.com", "../user", None),
    ],
)
def test_an_address_is_read_as_people_write_it(project, given, name, api_url):
    fields = {"kind": "github", "address": given, "repository": name, "new_token": "t", "tickets": "never"}
    form = CodeHostForm(fields, CodeHost(project=project))
    assert (GitHub.api_url(form.instance.address) if form.is_valid() else None) == api_url
    assert not api_url or form.instance.repository == "team/solver"

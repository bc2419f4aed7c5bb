import re

import pytest
from django.test import Client
from django.urls import resolve

from dashboards.settings.urls import pages as settings_pages
from dashboards.urls import project_pages
from notify.channels.destinations import destination_of
from notify.rules.editing import save_rule
from results.models import Project
from tests.dashboards.story import FLAKE, address, every_page, newest_run, signed_in

# What a GET answers in a public project: to someone signed out, an outsider, a viewer, a triager and a maintainer.
READ = (200, 200, 200, 200, 200)
TRIAGERS_PAGE = (302, 403, 403, 200, 200)
TRIAGERS_BUTTON = (302, 403, 403, 405, 405)  # it takes only a POST
MAINTAINERS_PAGE = (302, 403, 403, 403, 200)
MAINTAINERS_BUTTON = (302, 403, 403, 403, 405)
MEMBERS_BUTTON = (302, 405, 405, 405, 405)

# Each page, by its URL's name: its answers and, if its address names a row, that row's key in the `rows` fixture.
ANSWERS = {
    "overview": (READ,),
    "recommendations": (READ,),
    "reply": (TRIAGERS_BUTTON,),
    "open-ticket": (TRIAGERS_BUTTON,),
    "activity": (READ,),
    "event": (READ, "event"),
    "track-record": (READ,),
    "flaky": (READ,),
    "timeouts": (READ,),
    "limit-changes": (READ,),
    "exclusions": (READ,),
    "intend": (TRIAGERS_PAGE,),
    "unintend": (TRIAGERS_BUTTON, "any"),
    "coverage": (READ,),
    "quarantine": (READ,),
    "import-list": (TRIAGERS_PAGE,),
    "decisions": (READ,),
    "raised-limits": (READ,),
    "withdraw": (TRIAGERS_BUTTON, "any"),
    "separations": (READ,),
    "withdraw-separation": (TRIAGERS_BUTTON, "any"),
    "merges": (READ,),
    "confirm-merge": (TRIAGERS_BUTTON,),
    "edit-entry": (TRIAGERS_PAGE, "entry"),
    "release": (TRIAGERS_BUTTON, "entry"),
    "owners": (READ,),
    "team": (READ,),
    "add-owner-rule": (MAINTAINERS_PAGE,),
    "remove-owner-rule": (MAINTAINERS_BUTTON, "any"),
    "choose-owners": (TRIAGERS_PAGE, "test"),
    "lanes": (READ,),
    "lane": (READ, "lane"),
    "test": (READ, "test"),
    "add-entry": (TRIAGERS_PAGE, "test"),
    "join-tests": (TRIAGERS_PAGE, "test"),
    "claim-fix": (TRIAGERS_BUTTON, "test"),
    "withdraw-fix": (TRIAGERS_BUTTON, "any"),
    "renames": (READ,),
    "answer-rename": (TRIAGERS_BUTTON, "any"),
    "undo-rename": (TRIAGERS_BUTTON, "any"),
    "runs": (READ,),
    "run": (READ, "run"),
    "run-changes": (READ, "run"),
    "pull-request": (READ, "any"),
    "delete-run": (MAINTAINERS_BUTTON, "run"),
    "commit": (READ, "commit"),
    "compare": (READ,),
    "search": (READ,),
    "uploads": (READ,),
    "delete-upload": (MAINTAINERS_BUTTON, "any"),
    "drop-report": (MAINTAINERS_BUTTON,),
    "imports": (READ,),
    "delete-import": (MAINTAINERS_BUTTON, "any"),
    "report": (READ,),
    "report-body": (READ,),
    "report-test": (MEMBERS_BUTTON,),
    "settings": (MAINTAINERS_PAGE,),
    "delete-project": (MAINTAINERS_BUTTON,),
    "settings-members": (MAINTAINERS_PAGE,),
    "change-member": (MAINTAINERS_BUTTON, "any"),
    "withdraw-invitation": (MAINTAINERS_BUTTON, "any"),
    "settings-tokens": (MAINTAINERS_PAGE,),
    "revoke-token": (MAINTAINERS_BUTTON, "any"),
    "settings-lanes": (MAINTAINERS_PAGE,),
    "settings-lane": (MAINTAINERS_PAGE, "lane"),
    "delete-lane": (MAINTAINERS_BUTTON, "lane"),
    "delete-scan": (MAINTAINERS_BUTTON, "any"),
    "settings-code-host": (MAINTAINERS_PAGE,),
    "check-code-host": (MAINTAINERS_BUTTON,),
    "disconnect-code-host": (MAINTAINERS_BUTTON,),
    "settings-policy": (MAINTAINERS_PAGE,),
    "settings-notifications": (MAINTAINERS_PAGE,),
    "settings-notification": (MAINTAINERS_PAGE, "notification"),
    "test-notification": (MAINTAINERS_BUTTON, "any"),
    "delete-notification": (MAINTAINERS_BUTTON, "any"),
    "settings-report": (MAINTAINERS_PAGE,),
    "remove-recipient": (MAINTAINERS_BUTTON, "any"),
}


@pytest.fixture
def rows(project):
    run, test = newest_run(project), project.tests.get(name=FLAKE)
    entry = project.quarantines.create(lane=run.lane, test=test, name=FLAKE, reason="Races")
    rule = save_rule(project, None, {"name": "CI", "events": [], "address": destination_of("ci@example.org")}, "Ann")
    return {
        "notification": rule.id,
        "entry": entry.id,
        "lane": "gpu",
        "test": test.id,
        "run": run.id,
        "event": project.events.filter(run=None).first().id,
        "commit": run.commit,
        "any": 1,
    }


def routes(project, rows):
    """Each page's address, and what it must answer."""
    return {address(project, name, *map(rows.get, row)): answers for name, (answers, *row) in ANSWERS.items()}


def test_every_page_has_its_answers():
    names = {page.name for page in (*project_pages, *settings_pages)}
    assert names == ANSWERS.keys(), "Give each page of a project one line in ANSWERS."


def test_each_page_answers_each_role_as_it_should(project, rows, maintainer):
    Project.objects.update(public=True)
    people = Client(), *(signed_in(project, role) for role in ("outsider", "viewer", "triager")), maintainer
    expected = routes(project, rows)
    assert {url: tuple(person.get(url).status_code for person in people) for url in expected} == expected


def test_a_private_project_answers_like_one_that_does_not_exist(project, rows):
    outsider = signed_in(project, "outsider")
    for url in routes(project, rows) | routes(Project(slug="nowhere"), rows):
        assert Client().get(url).url.startswith("/sign-in/"), url
        assert outsider.get(url).status_code == outsider.post(url).status_code == 404, url
    assert project.name not in outsider.get(address(project, "overview")).text + outsider.get("/").text


@pytest.mark.parametrize("role", ["triager", "viewer", "outsider"])
def test_nobody_changes_more_of_a_public_project_than_their_role_allows(project, rows, role):
    Project.objects.update(public=True)
    client = signed_in(project, role)
    changing = [MAINTAINERS_PAGE, MAINTAINERS_BUTTON]
    if role != "triager":
        changing += [TRIAGERS_PAGE, TRIAGERS_BUTTON]
    for url in (url for url, answers in routes(project, rows).items() if answers in changing):
        assert client.post(url).status_code == 403, url
        assert Client().post(url).url.startswith("/sign-in/"), url


def test_a_triager_is_offered_all_that_a_maintainer_is_except_what_would_be_refused(project, rows, maintainer):
    def offered(client):
        pages = "".join(client.get(url).text for url in every_page(project))
        paths = set(re.findall(rf'(?:href|action)="(/p/{project.slug}/[^"?#]*)', pages))
        return {resolve(path).url_name for path in paths}

    refused = {name for name, (answers, *_) in ANSWERS.items() if answers in (MAINTAINERS_PAGE, MAINTAINERS_BUTTON)}
    to_a_triager = offered(signed_in(project, "triager"))
    assert to_a_triager == offered(maintainer) - refused
    assert {"reply", "add-entry", "release"} <= to_a_triager


def test_anyone_reads_a_public_project_and_is_offered_no_change(project):
    Project.objects.update(public=True, simulated=True)
    for url in every_page(project):
        response = Client().get(url)
        assert response.status_code == 200, url
        assert 'method="post"' not in response.text, url
        assert "Simulated data" in response.text, url
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
        assert ("plotly.min.js" in response.text) == ('class="chart"' in response.text), url


def test_another_projects_rows_are_out_of_reach(project, api, maintainer, post):
    other = Project.objects.create(slug="other", name="Other")
    other.memberships.create(user=project.memberships.get().user, role="maintainer")
    entry = api.post("quarantine/", lane="gpu", test=FLAKE, reason="Races")
    run, advice = newest_run(project), api.list("recommendations/")
    for name, pk in [("test", entry["test_id"]), ("add-entry", entry["test_id"]), ("run", run.id)]:
        assert maintainer.get(address(other, name, pk)).status_code == 404
    for name, pk in [("release", entry["id"]), ("delete-run", run.id), ("delete-upload", project.uploads.first().id)]:
        assert post(address(other, name, pk)).status_code == 404
    post(address(other, "reply"), reply="dismiss", ids=[one["id"] for one in advice])
    assert api.list("recommendations/") == advice


def test_every_page_of_an_empty_project_renders_and_the_overview_gives_the_command(project, maintainer, read):
    empty = Project.objects.create(slug="empty", name="Empty")
    empty.memberships.create(user=project.memberships.get().user, role="maintainer")
    for name, (answers, *row) in ANSWERS.items():
        if not row:
            assert maintainer.get(address(empty, name)).status_code == answers[-1], name
    assert re.search(
        r"curl .*/api/v1/projects/empty/uploads/\?.*/client/lanewatch.pyz", read(address(empty, "overview"))
    )

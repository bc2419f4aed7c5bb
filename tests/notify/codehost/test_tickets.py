"""Tickets: opened once, kept up to date, and closed."""

import pytest
from django.db import transaction

from accounts.models import Scope
from accounts.tokens import issue_token
from advice.refresh.project import rebuild_project
from notify.codehost.connection import allow_for_restore, disconnect, save
from notify.codehost.models import CodeHost, Ticket
from results.models import Ownership
from tests.api import Api
from tests.dashboards.story import address, page_of, signed_in
from tests.notify.codehost.conftest import errors, killed_after, on_every_host, work
from tests.notify.codehost.repositories import STRANGER
from tests.reports import ctest_xml
from tests.served import wait_until

pytestmark = pytest.mark.usefixtures("connected")
FAILED = ("failed", 1, "gemm.cc:12: error: expected 3, got 4")


@pytest.fixture
def broken(ci, api, burst):
    """The address of the ticket for a test that has broken."""
    with burst():
        for number, outcome in enumerate(["passed", FAILED, FAILED, FAILED], 1):
            ci.run(number, {"gemm": outcome})
    [problem] = api.list("problems/")
    return f"problems/{problem['id']}/ticket/"


def mend(ci, burst, first=10):
    with burst():
        ci.runs(first, "ppp")


@on_every_host
def test_a_ticket_is_opened_once_kept_up_to_date_and_closed(api, ci, project, repository, broken, burst):
    owned = Ownership.objects.create(project=project, digest=1, owners=["@org/math", "a@b.org"], handles=[])
    project.tests.update(ownership=owned)
    assert [api.call("POST", broken).status for _ in range(2)] == [202, 200]
    with killed_after("open_issue"):
        work()
    [issue] = repository.issues()
    repository.open_issue(issue["body"])  # a stranger's copy
    work(minutes=2)
    [issue, copy] = repository.issues()
    assert api.get(broken)["url"] == issue["url"]
    assert issue["title"] == "Broken test: gemm"
    for part in (
        "**Owner:** @org/math, `[hidden]`",
        "passed at `c1` and has failed since `c2`",
        f"    {FAILED[2]}",
        "-R '^gemm$'",
    ):
        assert part in issue["body"]

    with_a_remark = f"I am on it.\n\n{issue['body']}\n\nSee the log.".replace("\n", "\r\n")
    repository.edit_issue(issue["number"], title="Mine", body=with_a_remark)
    entry = api.post("quarantine/", lane="cpu", test="gemm", reason="Until the driver is fixed", mode="mute")
    work()
    issue = repository.issues()[0]
    assert api.get(f"quarantine/{entry['id']}/")["ticket"] == issue["url"]
    assert issue["title"] == "Mine" and issue["body"].startswith("I am on it.") and issue["body"].endswith("the log.")
    assert "Reason: Until the driver is fixed." in issue["body"]

    mend(ci, burst)
    work()
    assert repository.issues()[0]["is_open"]  # it is still in quarantine
    api.call("DELETE", f"quarantine/{entry['id']}/")
    with killed_after("edit_issue"):
        work()
    work(minutes=2)
    [issue, untouched] = repository.issues()
    assert (issue["is_open"], "**This is over.**" in issue["body"], untouched["body"]) == (False, True, copy["body"])
    assert (api.get(broken)["state"], errors()) == ("closed", [])

    repository.edit_issue(issue["number"], is_open=True)  # by a person
    Ticket.objects.update(due_at=project.created_at)
    work()
    assert repository.issues()[0]["is_open"]

    repository.edit_issue(issue["number"], is_open=False)
    project.problems.update(closed_at=None)  # a relapse
    Ticket.objects.update(due_at=project.created_at)
    work()
    assert repository.issues()[0]["is_open"] and "This is over" not in repository.issues()[0]["body"]


def test_a_persons_edit_closing_and_deleting_stand(api, ci, repository, broken):
    api.post(broken)
    work()
    [issue] = repository.issues()
    repository.edit_issue(issue["number"], body=issue["body"].replace("Evidence", "Proof"))
    entry = api.post("quarantine/", lane="cpu", test="gemm", reason="For now")
    work()
    api.call("PATCH", f"quarantine/{entry['id']}/", {"ticket": ""})
    repository.edit_issue(issue["number"], is_open=False)
    work(days=1)
    assert (api.post(broken)["state"], api.get(f"quarantine/{entry['id']}/")["ticket"]) == ("closed-by-hand", "")
    assert len(repository.writes()) == 1

    api.call("PATCH", f"quarantine/{entry['id']}/", {"ticket": issue["url"]})
    repository.delete_issue(issue["number"])
    work(days=1)
    work(days=1)
    assert (repository.issues(), api.get(broken)["state"]) == ([], "deleted")
    api.post(broken)
    work()
    assert [api.get(f"quarantine/{entry['id']}/")["ticket"]] == [one["url"] for one in repository.issues()]


@on_every_host
def test_a_restored_backup_opens_no_second_one(api, ci, repository):
    def quarantine():
        api.post("quarantine/", lane="cpu", test="gemm", reason="Slow")
        return Ticket.objects.get()

    CodeHost.objects.update(tickets=CodeHost.Tickets.WITH_QUARANTINE)
    ci.runs(0, "p")
    with transaction.atomic():  # the backup is from before all this
        quarantine()
        work()
        transaction.set_rollback(True)
    backed_up = quarantine()
    work()
    [issue] = repository.issues()
    assert Ticket.objects.get().url == issue["url"]

    repository.edit_issue(issue["number"], is_open=False)
    backed_up.key = Ticket.objects.get().key
    backed_up.save()  # this one is from just before it was opened
    allow_for_restore()
    work()
    assert (len(repository.issues()), Ticket.objects.get().state) == (1, "closed-by-hand")


def test_a_ticket_is_followed_to_a_new_address_and_to_another_repository(api, ci, connected, repository):
    ci.runs(0, "p")
    entry = api.post("quarantine/", lane="cpu", test="gemm", reason="For now", mode="mute")
    ticket = f"problems/{connected.project.problems.get().id}/ticket/"
    api.post(ticket)
    work()
    Ticket.objects.update(place="http://before 42")
    disconnect(connected.project, "ann")
    connected.repository_id = repository.id
    save(connected, "ann", "")
    work()
    assert api.call("POST", ticket).status == 200

    page = repository.transfer_issue(api.get(ticket)["number"])
    work(days=1)
    assert api.get(ticket)["url"] == api.get(f"quarantine/{entry['id']}/")["ticket"] == page
    api.call("DELETE", f"quarantine/{entry['id']}/")
    work()
    assert ([issue["is_open"] for issue in repository.issues()], errors()) == ([False], [])


def test_a_problem_that_ends_during_an_outage_gets_no_ticket(api, ci, repository, broken, burst):
    repository.may_write = False
    api.post(broken)
    work()
    assert errors()[0].startswith("The token lacks a permission")
    mend(ci, burst)
    repository.may_write = True
    work(minutes=2)
    assert (repository.issues(), api.list("tickets/"), api.call("POST", broken).status) == ([], [], 409)


def test_an_issue_of_that_number_in_another_repository_is_left_alone(api, ci, repository, broken, burst):
    api.post(broken)
    work()
    repository.id += 1
    repository.edit_issue(api.get(broken)["number"], body="Somebody else's")
    mend(ci, burst)
    work()
    assert repository.issues()[0]["is_open"]


def test_the_button_is_for_triagers_and_gives_way_to_a_link(api, project, repository, broken):
    triager, page = signed_in(project, "triager"), address(project, "recommendations")
    assert "Open a ticket" in triager.get(page).text
    assert "Open a ticket" not in signed_in(project, "viewer").get(page).text
    assert Api(project.slug, issue_token(project, "ci", [Scope.UPLOAD, Scope.READ])).call("POST", broken).status == 403
    for _ in range(2):
        triager.post(address(project, "open-ticket"), {"problems": project.problems.get().id})
    entry = api.post("quarantine/", lane=None, test="gemm", reason="For now", mode="mute")
    assert f'name="entry" value="{entry["id"]}"' in triager.get(address(project, "quarantine")).text
    assert "is being opened" in triager.post(address(project, "open-ticket"), {"entry": entry["id"]}, follow=True).text
    work()
    [issue] = repository.issues()
    page = page_of(project, "gemm")
    assert f'href="{issue["url"]}"' in triager.get(page).text and "Open a ticket" not in triager.get(page).text


def test_a_quarantine_opens_one_ticket_for_all_its_lanes_unless_it_names_one(api, ci, project, repository, burst):
    CodeHost.objects.update(tickets=CodeHost.Tickets.WITH_QUARANTINE)
    with burst():
        for lane in ("cpu", "gpu"):
            ci.runs(0, "pp", tests=("gemm", "conv"), lane=lane)
    api.post("quarantine/", lane=None, test="conv", reason="Known", ticket="JIRA-12")
    api.post("quarantine/", lane=None, test="gemm", reason="Hangs", owner="@ann")
    work()
    rebuild_project(project.id)
    work()
    [issue] = repository.issues()
    assert {one["test"]: one["ticket"] for one in api.list("quarantine/")} == {"conv": "JIRA-12", "gemm": issue["url"]}
    assert "**Owner:** @ann" in issue["body"] and "on 2 lanes" in issue["body"]
    assert len(repository.writes()) == 1


def test_a_batch_of_quarantines_is_opened_at_a_pace_that_hosts_allow(api, ci, repository, burst, monkeypatch):
    monkeypatch.setattr("notify.codehost.working.MOST_NEW_TICKETS", 2)
    CodeHost.objects.update(tickets=CodeHost.Tickets.WITH_QUARANTINE)
    causes = {"gemm": "Segmentation fault", "conv": "out of memory", "pool": "expected 3"}
    with burst():
        for number in range(8):
            ci.run(
                number,
                {
                    name: ("failed", 1, cause) if number > since else "passed"
                    for since, (name, cause) in enumerate(causes.items(), 1)
                },
            )
    api.post("quarantine/import/", lane="cpu", names="\n".join(causes), reason="Broken")
    work()
    assert len(repository.issues()) == 2
    work(minutes=6)
    assert sorted(issue["title"] for issue in repository.issues()) == sorted(f"Broken test: {name}" for name in causes)


@pytest.mark.parametrize("repository", ["gitea"], indirect=True)
def test_a_tests_text_stays_text_on_gitea(api, ci, repository, burst):
    repository.open_issue("An issue that others might refer to")
    name = f"@{STRANGER} closes #1 :smile: **b** `c` <img src=x> [a](http://a.invalid) $(touch x)'"
    output = f"error: @{STRANGER} #1\n```\n/close\n\n# Big <b>ann@example.org</b> on gpu-node-17\r@{STRANGER}"
    with burst():
        for number in range(5):
            report = ctest_xml(
                {"steady": "passed", name: ("failed", 1, output) if number > 1 else "passed"}, Name="gpu-node-17"
            )
            api.upload(report, commit=f"c{number}", branch="main")
    api.upload(report, commit=repository.push(), pr=repository.number)
    work()
    api.post("quarantine/", lane="cpu", test=name, reason=f"{name}\n/close", owner="@all")
    api.post(f"problems/{api.list('problems/')[0]['id']}/ticket/")
    work()
    [_, issue], [comment] = repository.issues(), repository.comments()
    assert "example.org" not in issue["body"] and "gpu-node-17" not in issue["body"]

    def traces():
        mentions = repository.call("GET", "issues", state="all", mentioned_by=STRANGER)
        return bool(mentions), bool(repository.call("GET", "issues/1/timeline"))

    assert traces() == (False, False)
    repository.call("POST", "issues", title="Unescaped", body=name)
    wait_until(lambda: traces() == (True, True))
    for body in (issue["body"], comment["body"]):
        page = repository.rendered(body)
        assert name in page.text_content()
        assert page.xpath("//img | //b | //h1 | //*[contains(@class, 'emoji')]") == []
        assert all(
            link.startswith("http://127.0.0.1:8000/p/")
            for link in page.xpath("//a/@href[. != '' and not(starts-with(., '#'))]")
        )

"""The comment on a pull request, and the status of its head."""

import os
import threading
import time
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from advice.events.runs import tell_finished_runs
from advice.models import UnsettledRun
from advice.refresh.project import rebuild_project
from ingest.unread import unread_uploads
from notify.codehost.models import CodeHost, PullRequestPost
from notify.codehost.working import work_off_due
from notify.outgoing.encryption import Secret
from results.models import Report
from tests.notify.codehost.conftest import errors, killed_after, on_every_host, on_gitlab, on_stand_ins, work
from tests.notify.codehost.repositories import BOT
from tests.reports import ctest_xml
from tests.stand_ins import github, gitlab
from tests.stand_ins.server import Reply, StandIn

pytestmark = pytest.mark.usefixtures("connected")


@pytest.fixture
def report(ci, repository):
    """CI tests a merge of the head, as most do."""

    def send(head, outcome, **query):
        given = {"commit": os.urandom(20).hex(), "pr_head": head, "pr": repository.number, "branch": "change"}
        ci.run(0, {"gemm": outcome}, **given | query)

    return send


def ours(repository):
    return [comment for comment in repository.comments() if comment["author"] == BOT]


@on_every_host
def test_one_comment_follows_a_pull_request_from_push_to_push(repository, report):
    first = repository.push()
    report(first, "passed")
    work()
    assert (ours(repository), repository.statuses(first)) == ([], [("success", "Passed on 1 lane")])

    second = repository.push()
    report(second, "failed")
    with killed_after("add_comment"):
        work()
    [comment] = ours(repository)
    assert f"failed at `{second[:12]}`" in comment["body"]
    [(state, description)] = repository.statuses(second)
    assert (state[:4], description) == ("fail", "Failed on 1 lane: 1 new")

    repository.delete_comment(comment["id"])
    repository.comment(comment["body"])  # a stranger's copy, marker and all
    with killed_after("add_comment"):
        work(minutes=2)
    work(minutes=3)
    [copy, comment] = repository.comments()

    third = repository.push()
    report(third, "passed")
    report(second, "failed", lane="gpu")  # late
    work()
    [untouched, edited] = repository.comments()
    assert (untouched, edited["id"]) == (copy, comment["id"])
    assert f"pending at `{third[:12]}`\n\nNo results have come from `gpu`." in edited["body"]
    report(third, "passed", lane="gpu")
    work()
    assert f"passed at `{third[:12]}`" in repository.comments()[1]["body"]
    assert repository.statuses(third) == [("pending", "Pending on 1 of 2 lanes"), ("success", "Passed on 2 lanes")]
    assert errors() == []


@on_stand_ins
def test_the_comment_is_found_among_hundreds_and_nothing_is_written_twice(repository, report):
    for number in range(230):
        repository.comment(f"Remark {number}")
    repository.server.fail(
        Reply(b"Bad gateway", 502), "POST", "/comments" if repository.kind == "github" else "/notes", after_acting=True
    )
    report(repository.push(), "failed")
    work()
    assert errors() == ["The code host has a fault. It answered 502."]
    work(minutes=2)
    work(minutes=20)
    assert (len(ours(repository)), len(repository.writes()), errors()) == (1, 2, [])

    repository.delete_comment(ours(repository)[0]["id"])
    report(repository.push(), "failed")
    work()
    assert len(ours(repository)) == 1


@pytest.mark.django_db(transaction=True)
def test_a_second_worker_leaves_a_host_to_the_first(repository, report):
    def second_worker():
        work(hours=1)  # however long the first one takes
        connection.close()

    def slow_to_list(request, act=repository.server.answer):
        if request.path.endswith("/comments") and not others:
            others.append(threading.Thread(target=second_worker))
            others[0].start()
            others[0].join()
        return act(request)

    others, repository.server.answer = [], slow_to_list
    report(repository.push(), "failed")
    work_off_due()
    assert (len(others), len(ours(repository))) == (1, 1)


@on_stand_ins
def test_a_merge_that_names_no_head_is_traced_to_it(repository, report):
    merge, head = "a" * 40, repository.push()
    repository.parents[merge] = ["b" * 40, head]
    report("", "failed", commit=merge)
    report("", "passed", commit="c" * 40, lane="gpu")  # of an older push, which the host has forgotten
    report("", "passed", commit=head, pr="", started=timezone.now() - timedelta(minutes=1))  # the branch, unmerged
    work()
    assert [description for _, description in repository.statuses(head)] == ["Failed on 1 of 2 lanes: 1 new"]
    assert repository.statuses(merge) == []


@on_gitlab
def test_a_lane_that_lacks_a_shard_is_pending_until_it_is_given_up(repository, report, project):
    head = repository.push()
    report(head, "passed", lane="gpu", shard="1/2")
    for lane in ("cpu", "arm"):
        report(head, "passed", lane=lane)
        work()
    assert (repository.statuses(head), ours(repository)) == ([("pending", "Pending on 1 of 2 lanes")], [])

    Report.objects.update(received_at=timezone.now() - timedelta(hours=2))
    UnsettledRun.objects.update(look_at=timezone.now())
    tell_finished_runs(unread_uploads)
    work()
    assert repository.statuses(head)[-1] == ("failed", "Incomplete on 1 of 3 lanes")
    assert "A shard is missing." in ours(repository)[0]["body"]


def test_no_report_of_a_green_head_goes_unnoticed(api, repository, report):
    head = repository.push()
    report(head, "passed")
    work()
    for trouble, state in (({"report": b"<Site"}, "error"), ({"report": b""}, "error"), ({"shard": "1/2"}, "failure")):
        given = {"report": ctest_xml({"gemm": "failed"}), "lane": "gpu", "commit": head, "pr": repository.number}
        api.send(**given | trouble)
        work()
        assert repository.statuses(head)[-1][0] == state
        assert ("A report was refused." in ours(repository)[0]["body"]) == (state == "error")
        api.call("DELETE", f"uploads/{api.list('uploads/', lane='gpu')[0]['id']}/")
        work()
        assert repository.statuses(head)[-1] == ("success", "Passed on 1 lane")


def test_the_status_follows_decisions_until_the_pull_request_is_closed(api, project, repository, report):
    def states_after(**later):
        work(**later)
        return [state for state, _ in repository.statuses(head)]

    head = repository.push()
    report(head, "failed")
    work()
    work(hours=1)
    repository.delete_comment(ours(repository)[0]["id"])
    repository.server.requests.clear()
    api.post("quarantine/", lane="cpu", test="steady", reason="Has no bearing", mode="mute")
    assert states_after() == ["failure"]
    assert not any("/pulls/" in request.path for request in repository.server.requests)

    entry = api.post("quarantine/", lane="cpu", test="gemm", reason="Known", mode="mute")
    assert states_after() == ["failure", "success"]
    api.call("DELETE", f"quarantine/{entry['id']}/")
    assert (states_after()[2:], ours(repository)) == (["failure"], [])
    project.lanes.update(retired=True)  # of which nothing tells
    assert states_after(hours=2)[3:] == ["error"]
    repository.is_open = False
    project.lanes.update(retired=False)
    assert (states_after(days=1)[4:], PullRequestPost.objects.get().due_at) == ([], None)
    assert {request.json["context"] for request in repository.writes()} == {"lanewatch/numkern"}


def test_a_lane_that_most_pull_requests_run_is_waited_for_but_not_for_ever(project, repository, report, burst):
    with burst():
        for number in range(100, 104):
            for lane in ("gpu", "nightly" if number == 100 else "cpu"):
                report("", "passed", pr=number, lane=lane, started=timezone.now() - timedelta(days=2))
    head = repository.push()
    report(head, "passed")
    work()
    project.runs.update(received_at=timezone.now() - timedelta(hours=1))
    work(hours=1)
    assert repository.statuses(head) == [
        ("pending", "Pending on 1 of 2 lanes"),
        ("success", "Passed on 1 of 2 lanes: 1 sent nothing"),
    ]


@on_gitlab
def test_on_gitlab_a_status_joins_the_merge_requests_own_pipeline_and_does_not_hold_it_up(repository, report):
    repository.start_pipeline(repository.push())
    head, merge = repository.push(), "a" * 40
    report(head, "passed")
    work()
    assert repository.writes() == []  # the pipeline is still that of the push before

    repository.parents[merge] = ["b" * 40, head]
    for passes in (1, 2):  # with a new pipeline each time
        repository.start_pipeline(merge)
        PullRequestPost.objects.update(due_at=timezone.now())
        work()
        assert [state for state, _ in repository.statuses(merge)] == ["success"] * passes
    repository.start_pipeline(merge)
    report(head, "passed", shard="1/2")
    work()
    assert (len(repository.writes()), errors()) == (2, [])


@on_gitlab
def test_on_gitlab_what_main_broke_fails_no_pipeline(ci, repository, report, burst):
    with burst():
        for number, outcome in enumerate(["passed", "failed", "failed"], 1):
            ci.run(number, {"gemm": outcome}, commit=str(number) * 40)
    repository.start_pipeline(head := repository.push())
    for lane in ("cpu", "gpu"):
        report(head, "failed", lane=lane, base="3" * 40)
        work()
    assert repository.statuses(head) == [
        ("skipped", "Failed on 1 lane: 1 already broken"),
        ("failed", "Failed on 2 lanes: 1 new, 1 already broken"),
    ]


def test_a_dropped_test_is_worth_a_comment_unless_the_pull_request_is_closed(ci, api, repository):
    ci.run(1, {"gemm": "passed"}, commit="1" * 40)
    for repository.is_open, comments in ((False, 0), (True, 1)):
        ci.run(2, {"gemm": "disabled"}, commit=repository.push(), pr=repository.number, base="1" * 40)
        work()
        assert len(ours(repository)) == comments
    assert "**disabled**: `gemm`" in ours(repository)[0]["body"]


def test_history_and_a_rebuild_post_nothing(project, repository, report):
    report(repository.push(), "failed", started=timezone.now() - timedelta(days=3))
    rebuild_project(project.id)
    work()
    assert repository.server.requests == []


def test_a_huge_verdict_fits_and_tells_no_more_than_a_visitor_sees(api, repository, monkeypatch):
    monkeypatch.setattr("advice.gating.markdown.MOST_FAILURES", 200)  # as long as on hundreds of lanes
    names = {"a1… @all": "failed"} | {
        f"ann@example.org on gpu-node-17 {number} {'`' * 150}": "failed" for number in range(200)
    }
    api.upload(ctest_xml({"steady": "passed"}, Name="`a1"))
    api.upload(ctest_xml(names, Name="gpu-node-17"), commit=repository.push(), pr=repository.number)
    work()
    [comment] = ours(repository)
    assert "[hidden] on [host" in comment["body"] and comment["body"].endswith("The rest does not fit here.")
    assert "`… @all`" in comment["body"]  # hiding a word leaves the rest as code
    assert "example.org" not in comment["body"] and "gpu-node-17" not in comment["body"]


@pytest.mark.parametrize(
    ("repository", "limit", "seconds"),
    [
        ("github", github.secondary_limit(retry_after=600), 600),
        ("github", github.secondary_limit(), 60),
        ("github", None, 1800),
        ("gitlab", gitlab.rate_limit(600), 600),
    ],
    indirect=["repository"],
)
def test_a_rate_limit_is_waited_out(repository, report, limit, seconds):
    server = repository.server
    if limit:
        server.fail(limit, "POST")
    else:
        server.remaining, server.resets_at = 3, time.time() + seconds
    report(repository.push(), "failed")
    work()
    asked = len(server.requests)
    work(seconds=seconds - 20)
    assert (len(server.requests), errors()) == (asked, ["The code host's rate limit is used up."])
    server.resets_at = 0
    work(seconds=30)
    assert (len(ours(repository)), errors()) == (1, [])


@on_stand_ins
def test_the_token_follows_no_redirect_and_none_counts_as_a_success(repository, report):
    report(repository.push(), "failed")
    with StandIn() as elsewhere:
        for method in ("GET", "POST"):
            for status in (301, 302, 307):
                moved = elsewhere.url.replace("127.0.0.1", "localhost") + "/api/v3/user"
                repository.server.fail(Reply(None, status, {"Location": moved}), method)
                work(hours=1)
                assert errors()[0].startswith("The address redirects"), (method, status)
        assert elsewhere.requests == []
    work(hours=1)
    assert (len(ours(repository)), len(repository.statuses(repository.head)), errors()) == (1, 1, [])


@on_gitlab
def test_a_fork_and_a_new_account_hold_nothing_up(repository, report):
    repository.source_project = 43  # in which the account has no say
    report(repository.push(), "failed")
    work()
    CodeHost.objects.update(token=Secret.of(repository.server.add_user("successor")))
    for _ in range(2):
        report(repository.push(), "failed")
        work()
    assert ([comment["author"] for comment in repository.comments()], errors()) == ([BOT, "successor"], [])


def test_a_pull_request_that_the_host_lacks_delays_no_other_and_is_forgotten(repository, report):
    head = repository.push()
    report(head, "failed", pr=8)
    report(head, "failed")
    work()
    assert len(ours(repository)) == 1
    assert errors() == ["The code host does not have it, or hides it from this token. It answered 404: Not Found."]
    work(days=31)
    assert not PullRequestPost.objects.exists()

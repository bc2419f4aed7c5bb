"""Which runs, lanes and commits come of GitHub's runs."""

from datetime import UTC, datetime, timedelta

import pytest

from ingest.importers.found import SourceError
from tests.stand_ins.github import error
from tests.stand_ins.github_actions import checkout

HEAD, BASE, MERGE, OTHER = "a" * 40, "b" * 40, "c" * 40, "d" * 40
TRIAL_MERGE = checkout("refs/remotes/pull/12/merge", MERGE, f"Merge {HEAD} into {BASE}")
GREEN_LOG, RED_LOG = ("ctest-console", {"passed": 3}), ("ctest-console", {"passed": 2, "failed": 1})
GREEN_REPORT, RED_REPORT = ("ctest-junit", {"passed": 3}), ("ctest-junit", {"passed": 2, "failed": 1})


def test_a_job_is_a_run_of_its_lane(github, ctest, find):
    run = github.run().job("lint", "all clean\n").job("test (gcc)", ctest.green.output)
    run.job("Test report", runner_name=None, steps=[])
    found = find(github)
    [job] = found.runs
    assert (job.lane, job.run, job.attempt) == ("ci test (gcc)", "1001", 1)
    assert (job.commit, job.branch, job.pr) == (run.record["head_sha"], "main", "")
    assert (job.started, job.committed) == (run.clock, run.clock - timedelta(minutes=5))
    assert job.url == f"{github.address}/actions/runs/1001"
    assert found.files == [[GREEN_LOG]]
    assert found.reasons == ["the job shows no test results"]


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (
            {"event": "pull_request", "checks_out": TRIAL_MERGE, "fork": "eve/numkern"},
            (MERGE, "main", "12", HEAD, BASE),
        ),
        ({"event": "pull_request", "checks_out": "", "fork": "ann/numkern"}, (HEAD, "main", "31", "", "")),
        ({"event": "pull_request", "fork": "eve/numkern"}, (HEAD, "eve:main", "", "", "")),
        ({"event": "pull_request", "fork": None}, (HEAD, "deleted-fork:main", "", "", "")),
        (
            {"event": "pull_request_target", "checks_out": checkout(HEAD, HEAD, repository="ann/nk"), "fork": "ann/nk"},
            (HEAD, "main", "31", "", ""),
        ),
        ({"head_branch": "v1", "checks_out": checkout("refs/tags/v1", HEAD)}, (HEAD, "refs/tags/v1", "", "", "")),
        ({"event": "schedule", "checks_out": checkout("refs/remotes/origin/1.x", OTHER)}, (OTHER, "1.x", "", "", "")),
        ({"checks_out": checkout(OTHER, OTHER)}, (OTHER, "detached/dddddddddddd", "", "", "")),
        ({"checks_out": checkout(OTHER, OTHER, repository="acme/tools")}, (HEAD, "main", "", "", "")),
        ({"checks_out": checkout(HEAD, HEAD) + checkout(OTHER, OTHER)}, (HEAD, "main", "", "", "")),
        ({"event": "workflow_run"}, (HEAD, "workflow_run", "", "", "")),
        ({"event": "issue_comment", "checks_out": TRIAL_MERGE}, (MERGE, "issue_comment", "12", HEAD, BASE)),
    ],
)
def test_what_was_tested(github, ctest, find, run, expected):
    github.pulls = [
        {"number": 31, "head": {"label": "ann:main"}, "created_at": "2025-02-01T00:00:00Z", "closed_at": None},
        {"number": 9, "head": {"label": "ann:main"}, "created_at": "2024-01-01T00:00:00Z", "closed_at": "2024-02-01"},
    ]
    github.run(head_sha=HEAD, **run).job("test", ctest.green.output)
    [job] = find(github).runs
    assert (job.commit, job.branch, job.pr, job.pr_head, job.base) == expected


def test_pull_requests_need_no_permission(github, ctest, find):
    github.run(event="pull_request", fork="eve/numkern").job("test", ctest.green.output)
    github.fail(error(403, "Resource not accessible by personal access token").reply, path="/pulls")
    assert [job.branch for job in find(github).runs] == ["eve:main"]


def test_a_rerun_is_an_attempt_and_its_copies_are_not(github, ctest, find):
    run = github.run().job("gcc", ctest.green.output).job("clang", ctest.red.output, "failure")
    run.rerun_failed_jobs().job("clang", ctest.green.output, artifacts={"clang": {"junit.xml": ctest.green.junit}})
    found = find(github)
    assert [(job.job_name, job.attempt) for job in found.runs] == [("gcc", 1), ("clang", 1), ("clang", 2)]
    assert found.files == [[GREEN_LOG], [RED_LOG], [GREEN_REPORT]]


def test_legs_that_share_a_name_are_told_apart_by_their_runners(github, ctest, find):
    github.run().job("test", ctest.green.output, labels=["a100"]).job("test", ctest.red.output, labels=["h100"])
    assert [job.lane for job in find(github).runs] == ["ci test (a100)", "ci test (h100)"]


@pytest.mark.parametrize("prints_ids", [True, False])
def test_an_artifact_goes_to_the_job_that_uploaded_it_whatever_its_name(github, ctest, find, prints_ids):
    run = github.run().job("gcc", artifacts={"clang": {"junit.xml": ctest.red.junit}}, prints_ids=prints_ids)
    run.job("clang", artifacts={"gcc": {"junit.xml": ctest.green.junit}}, prints_ids=prints_ids)
    found = find(github)
    assert [job.lane for job in found.runs] == ["ci gcc", "ci clang"]
    assert found.files == [[RED_REPORT], [GREEN_REPORT]]


def test_an_artifact_that_several_jobs_wrote_to_is_nobodys(github, ctest, find):
    run = github.run()
    for name, tests in (("gcc", ctest.green), ("clang", ctest.red)):
        run.job(name, tests.output, artifacts={"reports": {f"{name}.xml": tests.junit}}, prints_ids=False)
    found = find(github, "--job", "gcc")
    assert found.files == [[GREEN_LOG]]
    assert "several jobs or attempts may have written to the artifact" in found.reasons


def test_an_artifact_that_a_rerun_replaced_is_the_reruns(github, ctest, find):
    run = github.run()
    run.job("gcc", ctest.red.output, "failure", artifacts={"out": {"junit.xml": ctest.red.junit}}, prints_ids=False)
    run.rerun_failed_jobs()
    run.job("gcc", ctest.green.output, artifacts={"out": {"junit.xml": ctest.green.junit}}, prints_ids=False)
    assert find(github).files == [[RED_LOG], [GREEN_REPORT]]


@pytest.mark.parametrize("dry", [False, True])
def test_a_job_that_gathers_reports_is_no_lane(github, ctest, find, dry):
    reports = {"junit.xml": ctest.green.junit}
    for _ in range(2):
        github.run().job("gcc", artifacts={"gcc": reports}).job("publish", artifacts={"all": reports}, after=1)
    assert [job.lane for job in find(github, dry=dry).runs] == ["ci gcc"] * 2


def test_what_has_expired_is_passed_over(github, ctest, find):
    for _ in range(2):
        run = github.run().job("gcc", ctest.green.output, artifacts={"out": {"junit.xml": ctest.green.junit}})
        run.job("clang", ctest.green.output).expire(logs=len(github.runs) == 1)
    found = find(github)
    assert found.files == [[GREEN_LOG], [GREEN_LOG]]
    assert found.reasons == ["the job's log has expired"] * 2 + ["the artifact has expired"]
    assert sum(request.path.endswith("/logs") for request in github.requests) == 3


def test_a_cancelled_job_gives_nothing_and_leaves_its_lane_partial(github, ctest, find):
    github.run().job("unit", ctest.green.output).job("slow", ctest.red.output, "cancelled").job(
        "arm", ctest.green.output
    )
    found = find(github, "--lane-of", "arm=arm", "--lane-of", "*=x86")
    assert [(job.lane, job.partial) for job in found.runs] == [("x86", True), ("arm", False)]


def test_choosing_workflows_branch_and_dates(github, ctest, find):
    for fields in (
        {},
        {},
        {"event": "pull_request", "fork": "eve/numkern"},
        {"path": ".github/workflows/docs.yaml", "name": "Docs"},
        {"head_branch": "topic"},
        {},
        {},
    ):
        github.run(**fields).job("test", ctest.green.output)
    found = find(github, "--workflow", "ci.yml", "--branch", "main", "--since", "2025-03-02", "--until", "2025-03-06")
    assert [job.started.day for job in found.runs] == [2, 6]
    with pytest.raises(SourceError, match=r"Nothing fits --workflow 'nightly'. The runs have: .*docs\.yaml"):
        find(github, "--workflow", "nightly")


def test_more_runs_than_one_list_can_hold(github, find):
    for minute in range(1150):
        github.run(at=datetime(2025, 3, 1, tzinfo=UTC) + timedelta(minutes=minute), status="in_progress")
    found = find(github, "--since", "2025-03-01", "--until", "2025-03-01")
    assert (found.reasons, found.finished) == (["it is still running"] * 1150, [])


def test_going_on_fetches_only_what_is_new(github, ctest, find):
    github.run().job("test", ctest.green.output)
    red = github.run().job("test", ctest.red.output, "failure")
    finished = find(github).finished
    github.requests.clear()
    assert not find(github, finished=finished).runs
    assert not [request for request in github.requests if "/jobs" in request.path]

    red.rerun_failed_jobs().job("test", ctest.green.output)
    assert {job.run for job in find(github, finished=finished).runs} == {str(red.record["id"])}
    assert len(find(github, "--job", "test", finished=finished).runs) == 3


def test_a_dry_run_reads_only_samples(github, store, ctest, find):
    for _ in range(8):
        github.run().job("test", ctest.green.output).job("lint", "all clean\n")
    next(iter(github.runs.values())).expire()
    found = find(github, dry=True)
    assert [job.lane for job in found.runs] == ["ci test"] * 7
    assert len(store.requests) == 1 + 3

"""Which runs, lanes and commits come of GitLab's pipelines."""

import pytest

from tests.ingest.corpus import sample
from tests.stand_ins.gitlab_ci import trace

COMMIT, BASE, HEAD = "c" * 40, "b" * 40, "a" * 40


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        ({}, ("main", "", "", "")),
        ({"ref": "v1", "tag": True}, ("refs/tags/v1", "", "", "")),
        ({"ref": "refs/merge-requests/12/head"}, ("topic", "12", "", "")),
        ({"ref": "refs/merge-requests/12/merge"}, ("topic", "12", HEAD, BASE)),
        ({"ref": "refs/merge-requests/12/train"}, ("main", "", "", "")),
        ({"ref": "refs/merge-requests/13/head"}, ("refs/merge-requests/13/head", "13", "", "")),
    ],
)
def test_what_was_tested(gitlab, ctest, find, pipeline, expected):
    gitlab.merge_requests[12] = {"source_branch": "topic", "target_branch": "main"}
    gitlab.pipeline(sha=COMMIT, parents=(BASE, HEAD), **pipeline).job("test", ctest.green.output)
    [job] = find(gitlab).runs
    assert (job.branch, job.pr, job.pr_head, job.base) == expected
    assert (job.commit, job.parents) == (COMMIT, (BASE, HEAD))


def test_retries_and_shards_are_spelled_as_the_client_spells_them(gitlab, ctest, find):
    pipeline = gitlab.pipeline().job("test 1/2", ctest.green.output).job("test 2/2", ctest.red.output, "failed")
    pipeline.job("test 2/2", ctest.green.output, after=1).job("deploy", status="manual", started_at=None)
    runs = find(gitlab).runs
    assert {(job.lane, job.run, job.attempt) for job in runs} == {("test", "1001", None)}
    assert [(job.job, job.job_name, job.shard) for job in runs] == [
        ("1002", "test 1/2", "1/2"),
        ("1003", "test 2/2", "2/2"),
        ("1004", "test 2/2", "2/2"),
    ]


def test_child_pipelines_of_one_template_are_lanes_apart(gitlab, ctest, find):
    parent = gitlab.pipeline()
    parent.child("a100").job("test", ctest.green.output)
    slow = parent.child("mi300").job("test", ctest.green.output, "running")
    assert not find(gitlab).finished
    slow.jobs[0]["status"] = "success"
    assert [(job.lane, job.run) for job in find(gitlab).runs] == [("a100 test", "1002"), ("mi300 test", "1004")]


@pytest.mark.parametrize("timestamps", [True, False])
def test_logs_with_sections_and_colours(gitlab, ctest, find, timestamps):
    pipeline = gitlab.pipeline().job("ctest", trace(ctest.green.output, timestamps=timestamps))
    pipeline.job("cut", trace(ctest.green.output, timestamps=timestamps, limit="Start 3"))
    pipeline.job("gtest", trace(sample("gtest-1.18-crash-console.txt").decode() + "Segmentation fault\n"), "failed")
    found = find(gitlab)
    assert found.files[:2] == [[("ctest-console", {"passed": 3})], [("ctest-console", {"passed": 2})]]
    assert found.files[2][0][1]["crashed"] == 1
    assert [job.partial for job in found.runs] == [False, True, False]


@pytest.mark.parametrize(
    "ending", [{"status": "canceled"}, {"status": "failed", "failure_reason": "runner_system_failure"}]
)
def test_a_job_that_was_killed_gives_no_failures(gitlab, ctest, find, ending):
    gitlab.pipeline().job("test", ctest.red.output, **ending)
    assert not find(gitlab).runs


def test_junit_reports_where_the_server_gives_them(gitlab, ctest, find):
    pipeline = gitlab.pipeline().job("alone", ctest.red.output, junit=[ctest.red.junit, sample("pytest-ops.xml")])
    pipeline.job("beside", ctest.red.output, junit=[ctest.red.junit], archive={"a.out": "x" * 5000})
    formats = [[report_format for report_format, _ in files] for files in find(gitlab).files]
    assert formats == [["ctest-junit", "junit"], ["ctest-junit"]]

    gitlab.knows_file_type = False
    assert [files[0][0] for files in find(gitlab).files] == ["ctest-console"] * 2


def test_a_report_that_an_earlier_stage_passed_on_is_not_this_jobs(gitlab, ctest, find):
    build = {"build/junit.xml": ctest.green.junit}
    gitlab.pipeline().job("cpu", archive=build).job("gpu", ctest.red.output, "failed", archive=build, after=1)
    assert [files[0][0] for files in find(gitlab).files] == ["ctest-junit", "ctest-console"]


def test_paging_and_choosing(gitlab, ctest, find):
    for _ in range(130):
        gitlab.pipeline(source="schedule" if len(gitlab.pipelines) % 60 == 0 else "push").job(
            "test", ctest.green.output
        )
    found = find(gitlab, "--workflow", "schedule", "--since", "2025-03-02", "--branch", "main")
    assert [f"{job.started:%m-%d}" for job in found.runs] == ["04-30", "06-29"]
    assert len(find(gitlab, "--until", "2025-03-02").runs) == 2

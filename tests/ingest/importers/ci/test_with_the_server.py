"""From a service's history to advice."""

from results.models import Run
from tests.stand_ins.github_actions import checkout

NIGHTS = 16
HEAD, MERGE = "a" * 40, "c" * 40


def test_githubs_history_shows_a_flake_and_nothing_else(imported, github, ctest):
    for night in range(NIGHTS):
        run = github.run()
        run.job("test (arm)", ctest.red.output, "failure")
        if night % 4 == 1:
            run.job("test (cuda)", ctest.red.output, "failure").rerun_failed_jobs()
        run.job("test (cuda)", ctest.green.output, artifacts={"reports": {"junit.xml": ctest.green.junit}})
    merge = checkout("refs/remotes/pull/12/merge", MERGE, f"Merge {HEAD} into {run.record['head_sha']}")
    fork = github.run(event="pull_request", fork="eve/numkern", head_sha=HEAD, checks_out=merge)
    fork.job("test (cuda)", ctest.red.output, "failure")
    options = (*github.arguments, "--job", "*cuda*", "--lane", "cuda12")

    assert "cuda12: 17 runs" in imported(*options, "--dry-run")
    printed = imported(*options)
    for line in ("Imported 17 runs", "Flaky: 1 test\n  gemm on cuda12", "Broken: none", "Excluded: none"):
        assert line in printed
    assert github.token not in printed
    runs = Run.objects.filter(lane__name="cuda12").order_by("started")
    assert [run.retried for run in runs if run.tracked] == [0, 1, 0, 0] * 4
    assert [(run.commit, run.pr, run.pr_head) for run in runs if not run.tracked] == [(MERGE, "12", HEAD)]

    github.requests.clear()
    assert "Imported 0 runs" in imported(*options)
    assert not [request for request in github.requests if "/jobs" in request.path]


def test_gitlabs_shards_and_retries_add_up(imported, gitlab, ctest):
    other = ctest.green.output.replace("fft", "ifft").replace("gemm", "gemv").replace("reduce", "scan")
    pipeline = gitlab.pipeline().job("test 1/2", other).job("test 2/2", ctest.red.output, "failed")
    gitlab.pipeline().job("test 1/2", other).job("test 2/2", ctest.red.output, "canceled")
    imported(*gitlab.arguments)
    assert list(Run.objects.order_by("started").values_list("lane__name", "counts", "gap")) == [
        ("test", {"passed": 5, "failed": 1}, ""),
        ("test", {"passed": 3}, Run.Gap.MISSING_SHARD),
    ]

    pipeline.job("test 2/2", ctest.green.output, after=2)
    imported(*gitlab.arguments)
    run = Run.objects.get(key=pipeline.record["id"])
    assert (run.counts, run.retried, run.reports.count()) == ({"passed": 6}, 1, 3)

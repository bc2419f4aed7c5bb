"""Whether a job's reports or its log are imported, with the output of a real gtest binary."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from ingest.importers.ci import downloads
from tests.ingest.corpus import sample


@pytest.fixture(scope="module")
def gtest(kernels, tmp_path_factory):
    def run(cases, fault=""):
        report = tmp_path_factory.mktemp("gtest") / "report.xml"
        options = f"--gtest_color=yes --gtest_filter='{cases}' --gtest_output=xml:{report}"
        command = f"ulimit -c 0; FAULT={fault} {kernels} {options}; true"
        output = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return SimpleNamespace(output=output.stdout, xml=report.read_bytes() if report.exists() else None)

    return SimpleNamespace(
        first=run("Pool.*:Typed*:Sizes*"),
        second=run("Gemm.*"),
        failed=run("Gemm.*", "wrong"),
        crashed=run("Gemm.*", "crash"),
    )


def formats(found):
    return [[report_format for report_format, _ in files] for files in found.files]


def test_reports_that_tell_all_replace_the_log(github, gtest, find):
    files = {"a.xml": gtest.first.xml, "b.xml": gtest.second.xml, "list.json": sample("gtest-1.18-list.json")}
    github.run().job("test", gtest.first.output + gtest.second.output, artifacts={"out": files})
    assert formats(find(github)) == [["gtest-xml", "gtest-xml"]]


def test_a_crash_that_left_no_report_is_read_from_the_log(github, gtest, find):
    output = gtest.first.output + gtest.crashed.output
    github.run().job("test", output, "failure", artifacts={"out": {"a.xml": gtest.first.xml}})
    assert find(github).files == [[("gtest-console", {"passed": 7, "crashed": 1})]]


def test_retries_that_only_the_log_shows_are_kept(github, find):
    files = {"Test.xml": sample("ctest-4.5-until-pass-Test.xml"), "python.xml": sample("pytest-ops.xml")}
    github.run().job("test", sample("ctest-4.5-until-pass-console.txt").decode(), artifacts={"out": files})
    assert formats(find(github)) == [["ctest-console", "junit"]]


def test_junit_that_was_made_from_ctests_results_gives_no_second_set_of_tests(github, ctest, find):
    cases = "".join(f'<testcase classname="./src" name="{name}"/>' for name in ("fft", "gemm", "reduce"))
    github.run().job("test", ctest.green.output, artifacts={"out": {"junit.xml": f"<testsuite>{cases}</testsuite>"}})
    assert formats(find(github)) == [["ctest-console"]]


def test_reports_that_are_uploaded_only_on_failure_add_no_tests(github, ctest, gtest, find):
    github.run().job("test", ctest.green.output)
    github.run().job("test", ctest.red.output, "failure", artifacts={"out": {"a.xml": gtest.first.xml}})
    assert formats(find(github)) == [["ctest-console"]] * 2


def test_a_job_that_stopped_at_a_failure_is_partial(github, gtest, find):
    github.run().job("test", gtest.second.output + gtest.first.output)
    github.run().job("test", gtest.failed.output, "failure")
    github.run().job("test", gtest.failed.output + gtest.first.output, "failure")
    assert [job.partial for job in find(github).runs] == [False, True, False]


def test_a_pass_whose_further_reports_have_expired_is_partial(github, ctest, gtest, find):
    for _ in range(2):
        run = github.run().job("test", ctest.green.output, artifacts={"out": {"a.xml": gtest.first.xml}})
    run.expire(logs=False)
    assert [job.partial for job in find(github).runs] == [False, True]


def test_a_report_from_a_cached_build_folder_is_not_this_jobs(github, ctest, find):
    later = datetime.now(UTC) + timedelta(days=2)
    github.run(at=later).job("test", artifacts={"build": {"junit.xml": ctest.green.junit}})
    found = find(github, "--until", f"{later:%Y-%m-%d}")
    assert not found.runs
    assert "the report was written by another job, or before this one" in found.reasons


def test_only_the_reports_in_a_large_artifact_are_downloaded(github, store, ctest, find, monkeypatch):
    binaries = {f"bin/test_{number}": os.urandom(3_000_000) for number in range(3)}
    run = github.run().job("build", artifacts={"binaries": binaries})
    run.job("test", artifacts={"build": {"../../junit.xml": ctest.red.junit} | binaries})
    found = find(github)
    assert formats(found) == [["ctest-junit"]]
    assert "the artifact holds no reports" in found.reasons
    assert store.bytes_sent < 1_000_000

    store.takes_ranges = False
    monkeypatch.setattr(downloads, "LARGEST_WHOLE_DOWNLOAD_BYTES", 2**20)
    assert "the artifact is over 1 MiB, and its server sends only whole files" in find(github).reasons

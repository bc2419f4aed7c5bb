import gzip
import io
from datetime import UTC, datetime, timedelta

import pytest
import zstandard

from ingest.formats.reader import read_report
from ingest.importers.reading import LEFT_OVER
from tests.ingest.importers.histories import console, found_in, night, tarred, write
from tests.reports import ctest_xml

DECLARATION = "<?xml version='1.1' encoding='UTF-8'?>"
NOTE = b"\x1b[8mha:////4HKCQmlC9aiy+1afumo/Imoc3WWMnDl4abFZ4eHDAOU=\x1b[0m"
BUILD = "hudson.plugins.git.util.Build"


def checkout(*builds):
    """The last (commit, branch) is this build's. Jenkins lists every branch that the job has built."""
    entries = "".join(
        f'<entry><string>{branch}</string><{BUILD}><marked><sha1>{commit}</sha1><branches class="list">'
        f'<hudson.plugins.git.Branch><sha1 reference="../../../sha1"/><name>{branch}</name></hudson.plugins.git.Branch>'
        f'</branches></marked><revision reference="../marked"/></{BUILD}></entry>'
        for commit, branch in builds
    )
    last = f'<lastBuild reference="../buildsByBranchName/entry[{len(builds)}]/{BUILD}"/>'
    return f"<{BUILD}Data><buildsByBranchName>{entries}</buildsByBranchName>{last}</{BUILD}Data>"


def record(actions="", root="build", ending="<result>UNSTABLE</result><duration>60000</duration>"):
    return f"{DECLARATION}<{root}><actions>{actions}</actions><startTime>1709251201000</startTime>{ending}</{root}>"


def revision(name, inside):
    action = "jenkins.scm.api.SCMRevisionAction"
    return f"<{action}><revision><head><name>{name}</name></head>{inside}</revision></{action}>"


def kept_results(*cases, file="/ws/out.xml"):
    written = "".join(
        f"<case><duration>{seconds}</duration><className>{group}</className><testName>{name}</testName>{more}</case>"
        for group, name, seconds, more in cases
    )
    return f"{DECLARATION}<result><suites><suite><file>{file}</file><cases>{written}</cases></suite></suites></result>"


def outcomes(run):
    assert len(run.files) == 1
    report = read_report(zstandard.ZstdDecompressor().stream_reader(io.BytesIO(run.packed.read_bytes())))
    return report.format, report.counts(), [name.name for name in report.names]


@pytest.fixture
def find(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    return lambda files, path="", lane=None: found_in(write(tmp_path / "numkern", files) / path, scratch, lane)


@pytest.mark.parametrize("path", ["", "builds"])
def test_a_jobs_finished_builds(find, tmp_path, path):
    stamped = b"".join(NOTE + b"[2024-03-01T00:00:09.123Z] " + line for line in console("Timeout").splitlines(True))
    running = record(root="flow-build", ending="<result>UNSTABLE</result><duration>0</duration>")
    files = {
        "builds/9/build.xml": record(checkout(("aaa", "origin/old"), ("bbb", "refs/remotes/origin/release/2"))),
        "builds/9/log.gz": gzip.compress(b"Started by " + NOTE + b"timer\n" + stamped),
        "builds/10/build.xml": running,
        "builds/10/log": console(),
        "builds/11/log": console(),
        "builds/permalinks": "lastStableBuild 9",
    }
    write(tmp_path / "numkern", files)
    (tmp_path / "numkern/builds/lastStableBuild").symlink_to("9")
    [(run, date)], passed_over = find({}, path)
    found = run.found
    assert (found.lane, found.run, found.commit, found.branch) == ("numkern", "jenkins-numkern-9", "bbb", "release/2")
    assert (date, outcomes(run)) == (
        datetime(2024, 3, 1, 0, 0, 1, tzinfo=UTC),
        ("ctest-console", {"timeout": 1}, ["gemm"]),
    )
    assert list(passed_over.values()) == ["the build is still running, or never finished"] * 2


def test_jenkins_own_results_keep_the_tests_names_and_outcomes(find):
    of_gtest = kept_results(
        ("Gemm", "Half", 1.5, "<skipped>false</skipped><errorStackTrace>&#x1b;[31mNaN&#x0;</errorStackTrace>"),
        ("Gemm", "DISABLED_Fp8", 0.0, "<skipped>false</skipped>"),
        ("Gemm", "Int8", 0.0, "<skipped>true</skipped>"),
    )
    of_ctest = kept_results(
        ("fft", "fft", 60.0, "<errorDetails>Timeout</errorDetails>"),
        ("projectroot.test", "conv", 0.0, "<skipped>true</skipped>"),
        ("nccl", "nccl", 0.0, "<stdout>Disabled</stdout>"),
    )
    files = {f"builds/{number}/build.xml": record() for number in (1, 2, 3, 4)}
    files |= {"builds/1/junitResult.xml": of_gtest, "builds/1/archive/other.xml": night(0), "builds/1/log": console()}
    files |= {"builds/2/junitResult.xml": of_ctest}
    files |= {"builds/4/junitResult.xml": kept_results(("tests.test_io", "test_read[a/b]", 0.1, ""))}
    files |= {"builds/3/junitResult.xml": of_ctest, "builds/3/archive/build/out.xml": night(0)}
    runs, _ = find(files)
    assert [outcomes(run) for run, _ in runs] == [
        ("gtest-xml", {"failed": 1, "skipped": 1, "disabled": 1}, ["Gemm.Half", "Gemm.DISABLED_Fp8", "Gemm.Int8"]),
        ("ctest-junit", {"timeout": 1, "skipped": 1, "disabled": 1}, ["fft", "conv", "nccl"]),
        ("ctest-xml", {"passed": 1}, ["gemm"]),
        ("junit", {"passed": 1}, ["tests.test_io.test_read[a/b]"]),
    ]


def test_reports_that_an_earlier_build_left_in_the_workspace_are_not_this_ones(find):
    started = datetime(2024, 3, 1, tzinfo=UTC)
    old, new = (ctest_xml({"gemm": how}, started + timedelta(hours=at)) for how, at in (("failed", -1), ("passed", 0)))
    files = {"builds/1/archive/Testing/old/Test.xml": old, "builds/1/archive/Testing/new/Test.xml": new}
    [(run, _)], passed_over = find(files | {"builds/1/build.xml": record(root="hudson.maven.MavenModuleSetBuild")})
    assert (outcomes(run)[1], list(passed_over.values())) == ({"passed": 1}, [LEFT_OVER])


def test_a_backup_with_matrix_multibranch_and_library_jobs(find):
    libraries = "org.jenkinsci.plugins.workflow.libs.LibrariesAction"
    with_a_library = f"<{libraries}><libraries><one><version>v2</version></one></libraries></{libraries}>"
    records = {
        "grid/builds/1": record(root="matrix-build"),
        "grid/configurations/axis-cc/gcc/axis-gpu/a100/builds/1": record(
            checkout(("aaa", "origin/main")), "matrix-run"
        ),
        "multi/branches/PR-7/builds/1": record(
            revision("PR-7", "<pullHash>bbb</pullHash>") + checkout(("ccc", "PR-7"))
        ),
        "multi/branches/fix-x.4f2a/builds/1": record(checkout(("lib", "v2")) + revision("fix/x", "<hash>ddd</hash>")),
        "team/jobs/plain/builds/1": record(with_a_library + checkout(("lib", "v2")) + checkout(("eee", "origin/main"))),
    }
    files = {"home/jobs/multi/branches/fix-x.4f2a/name-utf8.txt": b"fix%2Fx"}
    for build, content in records.items():
        files |= {f"home/jobs/{build}/build.xml": content.encode(), f"home/jobs/{build}/log": console()}
    runs, _ = find({"backup.tgz": tarred(files)}, "backup.tgz")
    assert [
        (one.lane, one.run, one.commit, one.branch, one.pr, one.pr_head) for one in (run.found for run, _ in runs)
    ] == [
        ("grid-gcc-a100", "jenkins-grid-cc=gcc,gpu=a100-1", "aaa", "main", "", ""),
        ("multi", "jenkins-multi-PR-7-1", "ccc", "PR-7", "7", "bbb"),
        ("multi", "jenkins-multi-fix%2Fx-1", "ddd", "fix/x", "", ""),
        ("team/plain", "jenkins-team-plain-1", "eee", "main", "", ""),
    ]

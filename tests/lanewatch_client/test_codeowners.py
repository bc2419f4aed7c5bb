"""What the client sends of a real checkout, and the owners that come of it with real cmake and ctest."""

import subprocess

import pytest

from lanewatch_client.codeowners import _find
from lanewatch_client.console import ClientError
from tests.api import Api
from tests.lanewatch_client.job import Job
from tests.lanewatch_client.tools import git
from tests.owners import owners_by_test


def commit(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "add", *files)
    git(folder, "commit", "-qm", "Step")
    return git(folder, "rev-parse", "HEAD")


def test_the_file_is_the_tested_commits_from_the_hosts_first_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lanewatch_client.codeowners.describe_job", lambda: None)
    monkeypatch.delenv("GITLAB_CI", raising=False)
    git(tmp_path, "init", "-qb", "main")
    without = commit(tmp_path, {"a é.cc": ""})
    older = commit(tmp_path, {"docs/CODEOWNERS": "\n* @docs\n"})
    head = commit(tmp_path, {"CODEOWNERS": "* @root", ".github/CODEOWNERS": "* @github"})
    (tmp_path / ".github/CODEOWNERS").write_text("* @uncommitted")

    assert _find({"commit": without}, None).path == ""
    assert _find({"commit": older}, None)[1:4] == (b"\n* @docs\n", "", "a é.cc\0docs/CODEOWNERS\0".encode())
    assert _find({"commit": head}, None).content == b"* @github"
    git(tmp_path, "remote", "add", "origin", "git@gitlab.example.org:acme/github-tools.git")
    assert _find({"commit": head}, None).content == b"* @root"
    with pytest.raises(ClientError, match="over the limit"):
        _find({"commit": commit(tmp_path, {"CODEOWNERS": "#" * 3_000_001})}, None)


def test_tests_go_by_their_source_or_the_cmake_file_that_calls_the_helper(served, hosted, cases, tmp_path):
    (source := tmp_path / "source").mkdir()
    api = Api("owned", served.create_project("owned"), served.url)
    job = Job(hosted[0], api, "cpu", source)
    git(source, "init", "-qb", "main")
    top = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nenable_testing()\ninclude(cmake/generic.cmake)\n"
    # As gtest_discover_tests registers a case before CMake 4.2.
    discovered = f"add_test(Ring.First {cases} --gtest_filter=Ring.First --gtest_also_run_disabled_tests)"
    files = {
        ".github/CODEOWNERS": "\ufeff* @org/build\r\n/blas/ @org/blas\r\ncases.cc @org/ring\r\n",
        "CMakeLists.txt": f"{top}add_subdirectory(blas)",
        "cmake/generic.cmake": "function(cc_test name)\n  add_test(NAME ${name} COMMAND true)\nendfunction()",
        "blas/CMakeLists.txt": f"cc_test(gemm)\n{discovered}",
        "tests/lanewatch_client/cases.cc": "",
    }
    commit(source, files)
    subprocess.run(["cmake", "-S", source, "-B", tmp_path / "build"], check=True, capture_output=True)
    assert "Sent .github/CODEOWNERS." in job("ctest", "--", "--test-dir", tmp_path / "build").said
    assert "CODEOWNERS" not in job("upload", tmp_path / "build").said

    git(source, "checkout", "-qb", "topic")
    commit(source, {".github/CODEOWNERS": "* @usurper"})
    assert job("ctest", "--", "--test-dir", tmp_path / "build").code == 0
    api.settle()
    assert owners_by_test(api) == {"gemm": ["@org/blas"], "Ring.First": ["@org/ring"]}

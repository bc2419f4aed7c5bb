import subprocess
from argparse import ArgumentParser
from types import SimpleNamespace

import pytest

from ingest.formats.reader import read_report
from ingest.importers.ci import source, web
from ingest.importers.found import Context, Finished, FoundRun, PassedOver
from tests.stand_ins.github_actions import GitHubActions
from tests.stand_ins.gitlab_ci import GitLabCi
from tests.stand_ins.job_files import Store

TESTS = """
add_test(fft sleep 0.011)
add_test(gemm sh -c "test -z $BROKEN")
add_test(reduce true)
"""


@pytest.fixture(scope="session")
def ctest(tmp_path_factory):
    """What a real ctest printed and wrote, in a run in which all passed and in one in which gemm failed."""

    def run(variables):
        build = tmp_path_factory.mktemp("build")
        (build / "CTestTestfile.cmake").write_text(TESTS)
        command = f"{variables} ctest --output-on-failure --output-junit junit.xml 2>&1"
        output = subprocess.run(command, shell=True, cwd=build, capture_output=True, text=True).stdout
        return SimpleNamespace(output=output, junit=(build / "junit.xml").read_bytes())

    return SimpleNamespace(green=run("CLICOLOR_FORCE=1"), red=run("BROKEN=1"))


@pytest.fixture
def store():
    with Store() as server:
        yield server


@pytest.fixture
def github(store, monkeypatch):
    with GitHubActions(store) as host:
        monkeypatch.setenv("GITHUB_TOKEN", host.token)
        host.arguments = [host.address, "--service", "github"]
        yield host


@pytest.fixture
def gitlab(store, monkeypatch):
    with GitLabCi(store) as host:
        monkeypatch.setenv("GITLAB_TOKEN", host.token)
        host.arguments = [host.address, "--service", "gitlab"]
        yield host


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the import would have slept."""
    waited = []
    monkeypatch.setattr(web, "sleep", waited.append)
    return waited


def parsed(*words):
    parser = ArgumentParser()
    for name in ("path", "--lane", "--branch"):
        parser.add_argument(name)
    source.add_arguments(parser)
    return parser.parse_args(words)


@pytest.fixture
def find(tmp_path):
    """Goes through a host's history without a server. `files` has each found run's formats and counts."""

    def through(host, *options, dry=False, finished=(), say=None):
        seen = SimpleNamespace(runs=[], files=[], reasons=[], finished=[], said=[])
        context = Context(tmp_path, dry, say or seen.said.append, finished)
        for found in source.source(parsed(*host.arguments, *options)).find(context):
            match found:
                case FoundRun():
                    seen.runs.append(found)
                    seen.files.append(found.fetch and _contents(*found.fetch(tmp_path)))
                case PassedOver():
                    seen.reasons.append(found.reason)
                case Finished():
                    seen.finished.append(found.key)
        return seen

    return through


def _contents(nodes):
    contents = []
    for node in nodes:
        with node.path.open("rb") as file:
            report = read_report(file)
        contents.append((report.format.value, report.counts()))
    return contents

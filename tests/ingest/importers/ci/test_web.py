"""Rate limits, faults, tokens and addresses."""

import time

import pytest

from ingest.importers.ci import source
from ingest.importers.found import SourceError
from tests.ingest.importers.ci.conftest import parsed
from tests.stand_ins.github import error, secondary_limit
from tests.stand_ins.gitlab import rate_limit
from tests.stand_ins.server import Reply


@pytest.fixture(params=["github", "gitlab"])
def host(request, ctest):
    """With one job that ran tests in each of four runs."""
    host = request.getfixturevalue(request.param)
    reports = {"junit.xml": ctest.green.junit}
    for _ in range(4):
        if request.param == "github":
            host.run().job("test", artifacts={"out": reports})
        else:
            host.pipeline().job("test", archive=reports)
    host.variable = f"{request.param.upper()}_TOKEN"
    return host


def test_githubs_hourly_limit_is_waited_out(github, ctest, find, waits):
    github.run().job("test", ctest.green.output)
    github.remaining, github.resets_at = 4, time.time() + 600
    said = []

    def say(text):
        said.append(text)
        github.remaining += 100 * ("rate limit" in text)

    assert len(find(github, say=say).runs) == 1
    assert waits == [pytest.approx(600, abs=30)]
    assert said[-1].startswith("GitHub's rate limit is reached. Waiting ")


def test_githubs_secondary_limits_are_waited_out(github, ctest, find, waits):
    github.run().job("test", ctest.green.output)
    github.fail(secondary_limit(retry_after=17, status=429), path="/actions/runs")
    github.fail(secondary_limit(), path="/logs")
    assert len(find(github).runs) == 1
    assert waits == [17, 60]


def test_gitlabs_limit_is_waited_out(gitlab, ctest, find, waits):
    gitlab.pipeline().job("test", ctest.green.output)
    gitlab.fail(rate_limit(23), path="/pipelines")
    gitlab.fail(rate_limit(5), path="/trace")
    found = find(gitlab)
    assert (len(found.runs), waits) == (1, [23, 5])
    assert sum("GitLab's rate limit" in line for line in found.said) == 2


def test_passing_faults_lose_nothing(host, store, find, waits):
    host.fail(Reply(b"<html>Bad gateway</html>", 502), path="/jobs", times=2)
    store.fail(Reply(b"cut", headers={"Content-Length": 100}))
    store.fail(Reply(b"Signature has expired", 403))
    assert len(find(host).runs) == 4
    assert waits == [1, 2, 1, 2]


@pytest.mark.parametrize(("status", "times"), [(500, 6), (403, 1)])
def test_a_run_that_cannot_be_fetched_is_left_for_the_next_import(host, find, status, times):
    host.fail(Reply(None, status), path="/1001/jobs", times=times)
    found = find(host)
    assert len(found.runs) == 3
    assert [job.run for job in find(host, finished=found.finished).runs] == ["1001"]


def test_a_service_that_is_down_ends_the_import(host, find):
    host.fail(Reply(None, 503), path="/jobs", times=100)
    with pytest.raises(SourceError, match=r"does not serve requests \(503.*same command again"):
        find(host)


def test_the_token_does_not_follow_a_redirect_to_another_port(host, store, find):
    assert len(find(host).runs) == 4
    assert store.requests
    assert not [request for request in store.requests if host.token in f"{request.headers}{request.query}"]


@pytest.mark.parametrize("status", [301, 302, 307])
def test_nor_one_of_the_api_itself(host, store, find, status):
    host.fail(Reply(b"", status, {"Location": f"{store.url}/elsewhere"}))
    with pytest.raises(SourceError):
        find(host)
    assert not [request for request in store.requests if host.token in str(request.headers)]


@pytest.mark.parametrize(
    ("token", "message"), [("", "Set GIT"), ("revoked", "is wrong or has expired"), ("two\nlines", "no token has")]
)
def test_a_bad_token_is_named_and_not_shown(host, find, monkeypatch, token, message):
    monkeypatch.delenv("GH_TOKEN", raising=False)
    monkeypatch.setenv(host.variable, token)
    with pytest.raises(SourceError, match=message) as raised:
        find(host)
    assert not any(word in str(raised.value) for word in token.split())


def test_a_wrong_repository_or_permission(host, find, waits):
    host.fail(error(403, "Resource not accessible").reply, path="/jobs", times=3)
    with pytest.raises(SourceError, match=r"The token needs .*read"):
        find(host)
    host.arguments[0] += "s"
    with pytest.raises(SourceError, match=r"has no acme/.*numkerns with CI, or the token may not see it"):
        find(host)
    assert not waits


@pytest.mark.parametrize(
    ("words", "api_url", "repository"),
    [
        ("https://github.com/acme/numkern.git", "https://api.github.com", "acme/numkern"),
        ("https://github.com/acme/numkern/actions/workflows/ci.yml", "https://api.github.com", "acme/numkern"),
        ("https://acme.ghe.com/hpc/numkern/", "https://api.acme.ghe.com", "hpc/numkern"),
        ("https://git.example/hpc/numkern github", "https://git.example/api/v3", "hpc/numkern"),
        ("https://gitlab.com/acme/hpc/numkern/-/pipelines?page=2", "https://gitlab.com/api/v4", "acme/hpc/numkern"),
        ("https://a.example/git/hpc/nk gitlab https://a.example/git/api/v4/", "https://a.example/git/api/v4", "hpc/nk"),
    ],
)
def test_addresses(words, api_url, repository):
    address = source.address_of(*[*words.split(), None, None][:3])
    assert (address.api_url, address.repository) == (api_url, repository)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("https://gitlab.example/acme/numkern", "--service github or --service gitlab"),
        ("https://github.com/acme", "whole address"),
        ("https://ann:hunter2@github.com/acme/numkern", "^Leave the user and the token out of the address. The token"),
        ("https://github.com:port/acme/numkern", "has the form"),
        ("https://github.com/acme/numkern --lane cuda", "every job in one lane"),
        ("old-reports --job test", "needs a repository's address"),
    ],
)
def test_mistakes_are_named_before_any_request(words, message):
    with pytest.raises(SourceError, match=message):
        source.source(parsed(*words.split()))

"""GitHub and GitHub Enterprise, through PyGithub."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from http import HTTPStatus

import github
import requests
from github.GithubObject import NotSet
from github.Issue import Issue as GitHubIssue
from urllib3 import Retry

from advice.gating.status import State
from ingest.services import github_api_url
from notify.codehost.hosts import errors
from notify.codehost.hosts.errors import UnavailableError
from notify.codehost.hosts.interface import (
    PAGE_SIZE,
    TIMEOUT_SECONDS,
    Comment,
    Issue,
    PullRequest,
    Status,
    StatusTarget,
    Use,
)

STATES = {State.PASSED: "success", State.FAILED: "failure", State.INCOMPLETE: "error", State.PENDING: "pending"}
NO_COMMIT = "0" * 40
INVALID = {"state": 0}  # as a status, a comment, an issue or a pull request
# PyGithub follows a 301 within the host, and would take any other redirect for a success. This makes those fail.
NO_RETRIES = Retry(
    total=0,
    allowed_methods=None,
    status_forcelist=set(errors.REDIRECTS) - {HTTPStatus.MOVED_PERMANENTLY},
    respect_retry_after_header=False,
)


@contextmanager
def translated() -> Iterator[None]:
    """Turns PyGithub's errors into ours."""
    try:
        yield
    except github.GithubException as error:
        data = error.data if isinstance(error.data, dict) else {}
        raise errors.error_of(error.status, error.headers or {}, str(data.get("message", ""))) from error
    except (requests.exceptions.RetryError, RuntimeError, AssertionError) as error:
        # The last two are how it turns down a redirect, or a next page, at another host.
        raise UnavailableError(errors.REDIRECTED) from error
    except requests.RequestException as error:
        raise errors.unreachable(error) from error


class GitHub:
    # For each use, where to send an invalid POST, and the permission that it takes.
    PROBES = {
        Use.COMMENTS: ("pulls", "write access to Pull requests"),
        Use.STATUSES: (f"statuses/{NO_COMMIT}", "write access to Commit statuses"),
        Use.TICKETS: ("issues", "write access to Issues, which the repository must have turned on"),
    }

    def __init__(self, address: str, repository: str, token: str) -> None:
        self.client = github.Github(
            base_url=self.api_url(address),
            auth=github.Auth.Token(token),
            timeout=TIMEOUT_SECONDS,
            retry=NO_RETRIES,
            per_page=PAGE_SIZE,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,  # an object is fetched only when one of its values is read
        )
        with errors.missing_means(errors.NOT_THIS_API), translated():
            self.account = self.client.get_user().login
        if not self.account:
            raise UnavailableError(errors.NOT_THIS_API)
        with errors.missing_means(errors.no_such_repository(repository, self.account)), translated():
            found = self.client.get_repo(repository).complete()
        self.repository_id = found.id
        self.repository = self.client.get_repo(found.full_name)  # which differs after a rename

    @staticmethod
    def api_url(address: str) -> str:
        return github_api_url(address)

    def check(self, uses: Collection[Use]) -> None:
        """No endpoint tells what a token may do. But an invalid POST creates nothing, and is called invalid only once
        the token's permissions have been found enough.
        """
        for use in uses:
            path, permission = self.PROBES[use]
            try:
                with suppress(errors.InvalidError), translated():
                    self.client.requester.requestJsonAndCheck("POST", f"{self.repository.url}/{path}", input=INVALID)
            except (errors.ForbiddenError, errors.MissingError) as error:
                raise errors.lacking(self.account, use, permission) from error

    @translated()
    def pull_request(self, number: int) -> PullRequest:
        pull = self.repository.get_pull(number)
        return PullRequest(number, pull.head.sha, pull.state == "open", StatusTarget(pull.head.sha))

    @translated()
    def parents(self, commit: str) -> list[str]:
        return [parent.sha for parent in self.repository.get_git_commit(commit).parents]

    @translated()
    def set_status(self, target: StatusTarget, status: Status) -> None:
        commit = self.repository.get_commit(target.commit)
        commit.create_status(STATES[status.state], status.url, status.description, status.name)

    @translated()
    def comment(self, pull: PullRequest, comment_id: int) -> Comment:
        return Comment(comment_id, self.repository.get_issue(pull.number).get_comment(comment_id).body)

    def own_comments(self, pull: PullRequest) -> Iterator[Comment]:
        with translated():
            for comment in self.repository.get_issue(pull.number).get_comments():
                if comment.user and comment.user.login == self.account:
                    yield Comment(comment.id, comment.body)

    @translated()
    def add_comment(self, pull: PullRequest, body: str) -> int:
        return self.repository.get_issue(pull.number).create_comment(body).id

    @translated()
    def edit_comment(self, pull: PullRequest, comment_id: int, body: str) -> None:
        self.repository.get_issue(pull.number).get_comment(comment_id).edit(body)

    @translated()
    def issue(self, number: int) -> Issue:
        return issue_of(self.repository.get_issue(number).complete())

    def own_issues(self, changed_since: datetime) -> Iterator[Issue]:
        with translated():
            yield from map(issue_of, self.repository.get_issues(state="all", creator=self.account, since=changed_since))

    @cached_property
    def own_open_issues(self) -> list[Issue]:
        with translated():
            return list(map(issue_of, self.repository.get_issues(state="open", creator=self.account)))

    @translated()
    def open_issue(self, title: str, body: str) -> Issue:
        return issue_of(self.repository.create_issue(title, body))

    @translated()
    def edit_issue(self, number: int, *, body: str | None, is_open: bool | None) -> None:
        state = NotSet if is_open is None else ("open" if is_open else "closed")
        self._editable_issue(number).edit(body=NotSet if body is None else body, state=state)

    def _editable_issue(self, number: int) -> GitHubIssue:
        """It is fetched to learn its address, which is another if somebody has transferred it."""
        return self.repository.get_issue(number).complete()


def issue_of(issue: GitHubIssue) -> Issue:
    return Issue(issue.number, issue.html_url, issue.body or "", issue.state == "open")

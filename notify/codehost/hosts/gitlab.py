"""GitLab, through python-gitlab."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

import gitlab
import requests
from gitlab.const import AccessLevel
from gitlab.v4.objects import ProjectIssue, ProjectMergeRequestNoteManager

from advice.gating.status import State
from notify.codehost.hosts import errors
from notify.codehost.hosts.errors import HostError, MissingError, UnavailableError
from notify.codehost.hosts.interface import (
    PAGE_SIZE,
    STATUS_NAME,
    TIMEOUT_SECONDS,
    Comment,
    Issue,
    PullRequest,
    Status,
    Use,
)

STATES = {State.PASSED: "success", State.FAILED: "failed", State.INCOMPLETE: "failed", State.PENDING: "pending"}
LEAST_ROLES = {
    Use.COMMENTS: AccessLevel.REPORTER,
    Use.STATUSES: AccessLevel.DEVELOPER,
    Use.TICKETS: AccessLevel.REPORTER,
}
ALREADY_SO = "Cannot transition status"  # GitLab's refusal to make a pending status pending


class _Session(requests.Session):
    """Stays at one address, and raises our errors.

    Left to itself, the library would take the token along to any redirect or next page, and sleep out a rate limit.
    """

    def __init__(self, address: str) -> None:
        super().__init__()
        self.address = address

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if not (request.url or "").startswith(f"{self.address}/"):
            raise UnavailableError(errors.REDIRECTED)
        if request.method != "GET":  # after a redirect it would become a GET, and seem to have succeeded
            options["allow_redirects"] = False
        try:
            response = super().send(request, **options)
        except requests.RequestException as error:
            raise errors.unreachable(error) from error
        if not response.ok or response.is_redirect:
            raise errors.error_of(response.status_code, response.headers, _message_in(response))
        return response


def _message_in(response: requests.Response) -> str:
    with suppress(ValueError, AttributeError):
        said = response.json()
        return str(said.get("message") or said.get("error_description") or said.get("error") or "")
    return ""


class GitLab:
    def __init__(self, address: str, repository: str, token: str) -> None:
        session = _Session(address)
        self.client = gitlab.Gitlab(
            address, token, session=session, timeout=TIMEOUT_SECONDS, per_page=PAGE_SIZE, keep_base_url=True
        )
        with errors.missing_means(errors.NOT_THIS_API):
            self.user = cast(dict[str, Any], self.client.http_get("/user"))
        self.account: str = self.user["username"]
        with errors.missing_means(errors.no_such_repository(repository, self.account)):
            self.project = self.client.projects.get(repository)
        self.repository_id: int = self.project.id

    def check(self, uses: Collection[Use]) -> None:
        scopes = self.client.personal_access_tokens.get("self").scopes
        role = AccessLevel.OWNER if self.user.get("is_admin") else AccessLevel.NO_ACCESS
        with suppress(MissingError):
            role = max(role, self.project.members_all.get(self.user["id"]).access_level)
        for use in uses:
            if "api" not in scopes:
                raise errors.lacking(self.account, use, "the scope api")
            if role < LEAST_ROLES[use]:
                raise errors.lacking(self.account, use, f"the role {LEAST_ROLES[use].name.title()}")
        if Use.TICKETS in uses and self.project.issues_access_level == "disabled":
            raise errors.lacking(self.account, Use.TICKETS, "a project that has issues turned on")

    def pull_request(self, number: int) -> PullRequest:
        found = self.project.mergerequests.get(number)
        fork = found.source_project_id if found.source_project_id != self.repository_id else None
        return PullRequest(number, found.sha or "", found.state in ("opened", "locked"), fork)

    def parents(self, commit: str) -> list[str]:
        return list(self.project.commits.get(commit).parent_ids)

    def set_status(self, pull: PullRequest, status: Status) -> None:
        """It names no branch, so GitLab adds it to the commit's newest pipeline. A fork's is in the fork."""
        project = self.client.projects.get(pull.fork, lazy=True) if pull.fork else self.project
        fields = {"state": STATES[status.state], "description": status.description, "target_url": status.url}
        try:
            project.commits.get(pull.head, lazy=True).statuses.create(fields | {"name": STATUS_NAME})
        except HostError as error:
            is_anothers_fork = pull.fork and isinstance(error, errors.ForbiddenError | MissingError)
            if not is_anothers_fork and ALREADY_SO not in str(error):
                raise

    def comment(self, pull: PullRequest, comment_id: int) -> Comment:
        return Comment(comment_id, self._notes(pull).get(comment_id).body)

    def own_comments(self, pull: PullRequest) -> Iterator[Comment]:
        for note in self._notes(pull).list(iterator=True, order_by="created_at", sort="asc"):
            if note.author["username"] == self.account:
                yield Comment(note.id, note.body)

    def add_comment(self, pull: PullRequest, body: str) -> int:
        return int(self._notes(pull).create({"body": body}).id)

    def edit_comment(self, pull: PullRequest, comment_id: int, body: str) -> None:
        self._notes(pull).update(comment_id, {"body": body})

    def issue(self, number: int) -> Issue:
        return _issue_of(self.project.issues.get(number))

    def own_issues(self, changed_since: datetime) -> Iterator[Issue]:
        since = changed_since.isoformat(timespec="seconds")
        return map(_issue_of, self.project.issues.list(iterator=True, author_id=self.user["id"], updated_after=since))

    def open_issue(self, title: str, body: str) -> Issue:
        return _issue_of(self.project.issues.create({"title": title, "description": body}))

    def edit_issue(self, number: int, *, body: str | None, is_open: bool | None) -> None:
        changes = {} if body is None else {"description": body}
        if is_open is not None:
            changes["state_event"] = "reopen" if is_open else "close"
        self.project.issues.update(number, changes)

    def _notes(self, pull: PullRequest) -> ProjectMergeRequestNoteManager:
        return self.project.mergerequests.get(pull.number, lazy=True).notes


def _issue_of(issue: ProjectIssue) -> Issue:
    return Issue(issue.iid, issue.web_url, issue.description or "", issue.state == "opened")

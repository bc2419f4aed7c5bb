"""GitLab, through python-gitlab."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, cast

import gitlab
import requests
from gitlab.const import AccessLevel
from gitlab.v4.objects import ProjectIssue, ProjectMergeRequestNoteManager

from advice.gating.status import State
from notify.codehost.hosts import errors
from notify.codehost.hosts.errors import MissingError, UnavailableError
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

STATES = {State.PASSED: "success", State.FAILED: "failed", State.INCOMPLETE: "failed", State.PENDING: "pending"}
LEAST_ROLES = {
    Use.COMMENTS: AccessLevel.REPORTER,
    Use.STATUSES: AccessLevel.DEVELOPER,
    Use.TICKETS: AccessLevel.REPORTER,
}
HARMLESS_REFUSALS = (
    "Cannot transition status",  # from pending to pending
    "state does not have a valid value",  # older versions have no skipped status
)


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
        head, is_open = found.sha or "", found.state in ("opened", "locked")
        if pipeline := found.attributes.get("head_pipeline"):
            return PullRequest(number, head, is_open, self._target_in(pipeline, head))
        return PullRequest(number, head, is_open, StatusTarget(head, found.source_project_id))

    def _target_in(self, pipeline: dict[str, Any], head: str) -> StatusTarget | None:
        """A status joins the merge request's own pipeline, once that is one of the head or of a merge of it.

        On a commit with no pipeline, GitLab would make one of the status alone, and take that for the merge request's.
        A success would then let a merge request through whose jobs had failed.
        """
        target = StatusTarget(pipeline["sha"], pipeline["project_id"], pipeline["id"], pipeline["ref"])
        with suppress(MissingError):
            if target.commit == head or head in self.parents(target.commit)[1:]:
                return target
        return None

    def parents(self, commit: str) -> list[str]:
        return list(self.project.commits.get(commit).parent_ids)

    def set_status(self, target: StatusTarget, status: Status) -> None:
        project = self.client.projects.get(target.repository_id or self.repository_id, lazy=True)
        fields: dict[str, object] = {
            "name": status.name,
            "state": STATES[status.state],
            "description": status.description,
            "target_url": status.url,
        }
        if target.pipeline:
            fields |= {"pipeline_id": target.pipeline, "ref": target.ref}
            if status.only_known_failures:
                # A failed status would fail the pipeline, and so overrule jobs that run with `--fail-on new`.
                fields["state"] = "skipped"
        try:
            project.commits.get(target.commit, lazy=True).statuses.create(fields)
        except (errors.ForbiddenError, MissingError):
            if project.id == self.repository_id:  # in somebody's fork, that is to be expected
                raise
        except errors.InvalidError as error:
            if not any(refusal in str(error) for refusal in HARMLESS_REFUSALS):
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

    @cached_property
    def own_open_issues(self) -> list[Issue]:
        return list(map(_issue_of, self.project.issues.list(iterator=True, author_id=self.user["id"], state="opened")))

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

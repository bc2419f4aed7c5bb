"""All that Lanewatch asks of a code host. No method retries or waits: each fails with a HostError."""

from collections.abc import Collection, Iterator
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Protocol

from advice.gating.status import State

TIMEOUT_SECONDS = 15
PAGE_SIZE = 100


class Use(StrEnum):
    """What a token may be needed for."""

    COMMENTS = "comment on pull requests"
    STATUSES = "set commit statuses"
    TICKETS = "open tickets"


class StatusTarget(NamedTuple):
    """Where a status goes. Only GitLab needs more than the commit."""

    commit: str
    repository_id: int | None = None  # a fork's, perhaps
    pipeline: int | None = None
    ref: str = ""  # the pipeline's


class PullRequest(NamedTuple):
    number: int
    head: str
    is_open: bool
    status_target: StatusTarget | None  # None: for now there is no safe place for one


class Comment(NamedTuple):
    id: int
    body: str


class Issue(NamedTuple):
    number: int
    url: str
    body: str
    is_open: bool


class Status(NamedTuple):
    name: str
    state: State
    description: str  # GitHub takes 140 characters
    url: str
    only_known_failures: bool  # it has failed for nothing that the change brought


class Host(Protocol):
    """One repository, as one account sees it. Making it signs in, and finds the repository."""

    account: str
    repository_id: int

    def check(self, uses: Collection[Use]) -> None:
        """Fails if the token lacks a permission. It changes nothing."""

    def pull_request(self, number: int) -> PullRequest: ...

    def parents(self, commit: str) -> list[str]: ...

    def set_status(self, target: StatusTarget, status: Status) -> None: ...

    def comment(self, pull: PullRequest, comment_id: int) -> Comment: ...

    def own_comments(self, pull: PullRequest) -> Iterator[Comment]:
        """Those that this account wrote, the oldest first."""

    def add_comment(self, pull: PullRequest, body: str) -> int: ...

    def edit_comment(self, pull: PullRequest, comment_id: int, body: str) -> None: ...

    def issue(self, number: int) -> Issue: ...

    def own_issues(self, changed_since: datetime) -> Iterator[Issue]:
        """Those that this account opened, closed ones too."""

    @property
    def own_open_issues(self) -> list[Issue]:
        """As they were when this was first read."""

    def open_issue(self, title: str, body: str) -> Issue: ...

    def edit_issue(self, number: int, *, body: str | None, is_open: bool | None) -> None:
        """What is None stays as it is."""

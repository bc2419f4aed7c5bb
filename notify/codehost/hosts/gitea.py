"""Gitea. Its API follows GitHub's, so PyGithub serves it, with the few differences here."""

import itertools
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from github.Issue import Issue as GitHubIssue

from notify.codehost.hosts.github import NO_COMMIT, GitHub, issue_of, translated
from notify.codehost.hosts.interface import PAGE_SIZE, Issue, Use


class Gitea(GitHub):
    PROBES = {
        Use.COMMENTS: ("issues/0/comments", "the scope write:issue"),
        Use.STATUSES: (f"statuses/{NO_COMMIT}", "the scope write:repository, and an account that may push"),
        Use.TICKETS: ("issues", "the scope write:issue, and a repository that has issues turned on"),
    }

    @staticmethod
    def api_url(address: str) -> str:
        return f"{address}/api/v1"

    def own_issues(self, changed_since: datetime) -> Iterator[Issue]:
        return self._own_issues(state="all", since=changed_since.isoformat(timespec="seconds"))

    @cached_property
    def own_open_issues(self) -> list[Issue]:
        return list(self._own_issues(state="open"))

    def _own_issues(self, **filters: str) -> Iterator[Issue]:
        """It counts the pages itself. Gitea's links have its public address, which may not be the one that is used."""
        query = {"type": "issues", "created_by": self.account, "limit": PAGE_SIZE, **filters}
        for page in itertools.count(1):
            with translated():
                headers, issues = self.client.requester.requestJsonAndCheck(
                    "GET", f"{self.repository.url}/issues", query | {"page": page}
                )
            yield from (issue_of(GitHubIssue(self.client.requester, headers, one, completed=True)) for one in issues)
            if 'rel="next"' not in headers.get("link", ""):
                return

    def _editable_issue(self, number: int) -> GitHubIssue:
        return self.repository.get_issue(number)  # Gitea transfers none

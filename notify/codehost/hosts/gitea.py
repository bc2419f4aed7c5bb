"""Gitea. Its API follows GitHub's, so PyGithub serves it, with the few differences here."""

from collections.abc import Iterator
from datetime import datetime

from github.Issue import Issue as GitHubIssue
from github.PaginatedList import PaginatedList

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
        since = changed_since.isoformat(timespec="seconds")
        query = {"state": "all", "type": "issues", "created_by": self.account, "since": since, "limit": PAGE_SIZE}
        with translated():
            issues = PaginatedList(GitHubIssue, self.client.requester, f"{self.repository.url}/issues", query)
            yield from map(issue_of, issues)

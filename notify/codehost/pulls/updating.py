"""Brings a pull request's comment and status up to date with the verdict on its head.

A verdict can change with no report, as when a test is quarantined or the base is run at last. So an open pull request
is judged again from time to time, and the host is asked only if the answer differs from what was posted.
"""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from advice.gating.status import State
from notify.codehost.hosts.errors import HostError, UnavailableError
from notify.codehost.hosts.interface import Host, PullRequest, Status
from notify.codehost.models import LAST_LOOK_AFTER, CodeHost, PullRequestPost
from notify.codehost.pulls.comment import comment_of, is_worth_saying, update_comment
from notify.codehost.pulls.heads import HeadVerdict, verdict_on_head
from notify.codehost.pulls.merges import unnamed_merges
from notify.codehost.pulls.status import status_of, update_status
from results.arrays import digest_of
from results.models import Project


class _Post(NamedTuple):
    """What the host should show."""

    verdict: HeadVerdict
    status: Status
    comment: str

    @property
    def digest(self) -> int:
        return digest_of(*map(str, self.status), self.comment)


def update_pull_request(post: PullRequestPost, settings: CodeHost, host: Host) -> datetime | None:
    """Returns when to look again without an event, if at all."""
    project, posted = settings.project, post.posted_digest
    post.store(is_clean=False)  # so that a decision which is made meanwhile has it judged again
    if post.is_settled:
        wanted = _wanted(project, post)
        if wanted.digest == posted:
            return _next_look(post, wanted.verdict)

    # The host says which push is the newest. So it does not matter in which order the reports of two pushes arrive.
    pull = host.pull_request(post.number)
    if not pull.head or (post.is_settled and not pull.is_open):
        return None
    looked_at = timezone.now()
    post.store(head=pull.head, merges=unnamed_merges(project, pull, host))
    wanted = _wanted(project, post)
    # A head whose results were deleted has none, and must not keep the status that they gave it.
    if wanted.verdict.runs or post.posted_head == pull.head:
        _write(post, settings, host, pull, wanted)
    elif posted is not None:
        post.store(posted_digest=wanted.digest)
    post.store(answered_at=None if wanted.verdict.state == State.PENDING else looked_at)
    return _next_look(post, wanted.verdict) if pull.is_open or not post.is_settled else None


def _wanted(project: Project, post: PullRequestPost) -> _Post:
    verdict = verdict_on_head(project, post.number, post.head, post.merges)
    return _Post(verdict, status_of(project, verdict), comment_of(project, verdict))


def _write(post: PullRequestPost, settings: CodeHost, host: Host, pull: PullRequest, wanted: _Post) -> None:
    # Only a report brings a first comment. Otherwise one decision could write to every open pull request.
    may_add = pull.is_open and not post.is_settled and is_worth_saying(wanted.verdict)
    is_known_to_have_none = post.posted_digest is not None and not post.comment_id
    steps: list[Callable[[], None]] = []
    if settings.statuses:
        steps.append(lambda: update_status(post, settings, host, pull, wanted.status))
    if settings.comments and (may_add or not is_known_to_have_none):
        steps.append(lambda: update_comment(post, host, pull, wanted.comment, may_add=may_add))

    post.store(posted_head=pull.head, posted_digest=None)  # until all is done, the host may show anything
    refusals = []
    for step in steps:
        try:
            step()
        except UnavailableError:
            raise
        except HostError as refusal:  # a token that may do only one of the two still does that one
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    post.store(posted_digest=wanted.digest)


def _next_look(post: PullRequestPost, verdict: HeadVerdict) -> datetime:
    """The wait is as long as the pull request has been quiet, so a month takes a dozen looks."""
    post.store(is_clean=verdict.is_clean)
    now = timezone.now()
    routine = now + max(now - post.reported_at, LAST_LOOK_AFTER)
    return min(routine, verdict.settles_at or routine)

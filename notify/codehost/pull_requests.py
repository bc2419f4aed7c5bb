"""Brings a pull request's comment and status up to date with the verdict on its head."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from accounts.visitors.redaction import redacted
from advice.gating import markdown
from advice.gating.failures import Mark
from advice.gating.status import State
from advice.gating.verdict import CommitVerdict, Verdict
from advice.markdown_text import within_limit
from analytics.changes import Kind
from analytics.wording import count
from notify.codehost.heads import verdict_on_head
from notify.codehost.hosts.errors import ForbiddenError, HostError, MissingError, UnavailableError
from notify.codehost.hosts.interface import Comment, Host, PullRequest, Status
from notify.codehost.models import CodeHost, PullRequestPost

# A verdict can change with no event, as when coverage follows the results or a last report is refused.
LAST_LOOK_AFTER = timedelta(minutes=10)


def update_pull_request(post: PullRequestPost, settings: CodeHost, host: Host) -> datetime | None:
    """Returns when to look again without an event, if at all.

    The host says which push is the newest. So it does not matter in which order the reports of two pushes arrive.
    """
    pull = host.pull_request(post.number)
    post.store(head=pull.head)
    verdict, settles_at = verdict_on_head(settings.project, pull, host)
    if not verdict.runs:
        return None
    # A token that may do only one of the two still does that one.
    refusal = None
    for is_wanted, update in ((settings.statuses, _update_status), (settings.comments, _update_comment)):
        try:
            if is_wanted:
                update(post, settings, host, pull, verdict)
        except UnavailableError:
            raise
        except HostError as error:
            refusal = error
    if refusal:
        raise refusal
    last_look_at = post.reported_at + LAST_LOOK_AFTER
    return settles_at or (last_look_at if last_look_at > timezone.now() else None)


def _update_status(
    post: PullRequestPost, settings: CodeHost, host: Host, pull: PullRequest, verdict: CommitVerdict
) -> None:
    page = next(filter(None, (run.pull_request_url for run in verdict.runs)), verdict.runs[0].url)
    status = Status(verdict.state, _in_short(verdict), page)
    as_stored = " ".join((settings.place, pull.head, *status))
    if post.status != as_stored:
        post.store(status="")  # until the host has answered, it may have either
        host.set_status(pull, status)
        post.store(status=as_stored)


def _in_short(verdict: CommitVerdict) -> str:
    """Such as "Failed on 1 of 3 lanes: 2 new, 1 known flake". It has no names, and so is never too long."""
    lanes = {one.run.lane_id for one in verdict.runs}
    in_that_state = {one.run.lane_id for one in verdict.runs if one.state == verdict.state}
    if not in_that_state:
        return f"{verdict.state.capitalize()}: some reports have not been read"
    some = "" if in_that_state == lanes else f"{len(in_that_state)} of "
    blocking = {(failure.test_id, failure.mark) for one in verdict.runs for failure in one.failures if failure.blocks}
    tests = Counter(mark for _, mark in blocking)
    marks = ", ".join(f"{tests[mark]:,} {mark}" for mark in Mark if tests[mark])
    return f"{verdict.state.capitalize()} on {some}{count(len(lanes), 'lane')}{f': {marks}' if marks else ''}"


def _update_comment(
    post: PullRequestPost, settings: CodeHost, host: Host, pull: PullRequest, verdict: CommitVerdict
) -> None:
    marker = f"<!-- lanewatch verdict of {settings.project.slug} -->"
    text = markdown.of_commit(verdict)
    body = within_limit(f"{marker}\n\n{redacted(settings.project, lambda hide: hide(text))}").strip()
    if comment := _remembered_comment(post, host, pull, marker):
        # After a change of token it is another account's, which this one may not be allowed to edit.
        with suppress(ForbiddenError):
            return _edit(host, pull, comment, body)
    if comment := next((one for one in host.own_comments(pull) if one.body.startswith(marker)), None):
        post.store(comment_id=comment.id)
        _edit(host, pull, comment, body)
    elif pull.is_open and _is_worth_saying(verdict):
        post.store(comment_id=host.add_comment(pull, body))
    return None


def _remembered_comment(post: PullRequestPost, host: Host, pull: PullRequest, marker: str) -> Comment | None:
    """It spares reading them all. The marker shows that the id is not one from another repository."""
    with suppress(MissingError):
        if post.comment_id and (comment := host.comment(pull, post.comment_id)).body.startswith(marker):
            return comment
    return None


def _edit(host: Host, pull: PullRequest, comment: Comment, body: str) -> None:
    if comment.body.split() != body.split():  # hosts change the ends of lines
        host.edit_comment(pull, comment.id, body)


def _is_worth_saying(verdict: CommitVerdict) -> bool:
    return verdict.state in (State.FAILED, State.INCOMPLETE) or any(map(_needs_a_look, verdict.runs))


def _needs_a_look(lane: Verdict) -> bool:
    """Although it passes. Added tests, muted failures and known flakes are nothing for the author to act on."""
    return bool(
        any(row.kind.is_a_drop or row.kind == Kind.LIMIT_RAISED for row in lane.changes.rows)
        or any(failure.mark == Mark.NEW and not failure.muted for failure in lane.failures)
        or lane.proofs
        or (lane.coverage and lane.coverage.lost)
    )

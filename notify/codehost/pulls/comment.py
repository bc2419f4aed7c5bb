"""The one comment on a pull request."""

from contextlib import suppress

from django.conf import settings

from accounts.visitors.redaction import redacted
from advice.gating import markdown
from advice.gating.failures import Mark
from advice.gating.status import State
from advice.gating.verdict import Verdict
from advice.markdown_text import code, within_limit
from analytics.changes import Kind
from analytics.wording import some_of
from notify.codehost.hosts.errors import ForbiddenError, MissingError
from notify.codehost.hosts.interface import Comment, Host, PullRequest
from notify.codehost.models import PullRequestPost
from notify.codehost.pulls.heads import HeadVerdict
from results.models import Project


def comment_of(project: Project, verdict: HeadVerdict) -> str:
    heading, _, rest = markdown.of_commit(verdict).partition("\n")
    if verdict.lacks_a_refused_report:
        heading += f"\n\nA report was refused. [Uploads]({settings.SITE_URL}/p/{project.slug}/uploads/) says why."
    if verdict.silent_lanes:
        heading += f"\n\nNo results have come from {some_of([code(name) for name in verdict.silent_lanes])}."
    text = redacted(project, lambda hide: hide(f"{heading}\n{rest}"))
    return within_limit(f"{_marker(project)}\n\n{text}").strip()


def is_worth_saying(verdict: HeadVerdict) -> bool:
    has_trouble = bool(verdict.runs) and verdict.state in (State.FAILED, State.INCOMPLETE)
    return has_trouble or any(map(_needs_a_look, verdict.runs))


def update_comment(post: PullRequestPost, host: Host, pull: PullRequest, body: str, *, may_add: bool) -> None:
    marker = _marker(post.project)
    if comment := _remembered(post, host, pull, marker):
        # After a change of token it is another account's, which this one may not be allowed to edit.
        with suppress(ForbiddenError):
            _edit(host, pull, comment, body)
            return
    if comment := next((one for one in host.own_comments(pull) if one.body.startswith(marker)), None):
        post.store(comment_id=comment.id)
        _edit(host, pull, comment, body)
    else:
        post.store(comment_id=host.add_comment(pull, body) if may_add else None)


def _marker(project: Project) -> str:
    return f"<!-- lanewatch verdict of {project.slug} -->"


def _remembered(post: PullRequestPost, host: Host, pull: PullRequest, marker: str) -> Comment | None:
    """It spares reading them all. The marker shows that the id is not one from another repository."""
    with suppress(MissingError):
        if post.comment_id and (comment := host.comment(pull, post.comment_id)).body.startswith(marker):
            return comment
    return None


def _edit(host: Host, pull: PullRequest, comment: Comment, body: str) -> None:
    if comment.body.split() != body.split():  # hosts change the ends of lines
        host.edit_comment(pull, comment.id, body)


def _needs_a_look(lane: Verdict) -> bool:
    """Although it passes. Added tests, muted failures and known flakes are nothing for the author to act on."""
    return bool(
        any(row.kind.is_a_drop or row.kind == Kind.LIMIT_RAISED for row in lane.changes.rows)
        or any(failure.mark == Mark.NEW and not failure.muted for failure in lane.failures)
        or lane.proofs
        or (lane.coverage and lane.coverage.lost)
    )

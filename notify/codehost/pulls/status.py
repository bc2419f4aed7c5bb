"""The status of a pull request's head."""

from collections import Counter

from django.conf import settings as site

from advice.gating.failures import Mark
from advice.gating.status import State
from advice.gating.verdict import Verdict
from analytics.wording import count
from notify.codehost.hosts.interface import Host, PullRequest, Status
from notify.codehost.models import CodeHost, PullRequestPost
from notify.codehost.pulls.heads import HeadVerdict
from results.models import Project

KNOWN_MARKS = (Mark.BROKEN, Mark.FLAKE, Mark.COLLISION)


def status_of(project: Project, verdict: HeadVerdict) -> Status:
    """Its name has the project's, or two projects of one repository would overwrite each other's."""
    pages = [
        *(lane.pull_request_url for lane in verdict.runs),
        *(lane.url for lane in verdict.runs),
        f"{site.SITE_URL}/p/{project.slug}/",
    ]
    only_known_failures = verdict.state == State.FAILED and not any(map(_has_new_trouble, verdict.runs))
    page = next(filter(None, pages))
    return Status(f"lanewatch/{project.slug}", verdict.state, _in_short(verdict), page, only_known_failures)


def update_status(post: PullRequestPost, settings: CodeHost, host: Host, pull: PullRequest, status: Status) -> None:
    if not (target := pull.status_target):
        return
    where, what = f"{settings.place} {target.commit} {target.pipeline}", " ".join(map(str, status))
    replaces_one = post.status_target == where
    if replaces_one and post.status == what:
        return
    # A pipeline shows by itself that its jobs are running, and a pending status would keep it from ending.
    if target.pipeline and status.state == State.PENDING and not replaces_one:
        return
    post.store(status_target=where, status="")  # until the host has answered, it may have either
    host.set_status(target, status)
    post.store(status=what)


def _has_new_trouble(lane: Verdict) -> bool:
    return bool(
        lane.state == State.INCOMPLETE
        or lane.run.fault
        or lane.changes.blocking
        or any(proof.blocks for proof in lane.proofs)
        or any(failure.blocks and failure.mark not in KNOWN_MARKS for failure in lane.failures)
    )


def _in_short(verdict: HeadVerdict) -> str:
    """Such as "Failed on 1 of 3 lanes: 2 new, 1 known flake". It has no names, and so is never too long."""
    state = verdict.state.capitalize()
    if not verdict.runs:
        return f"{state}: no lane has results"
    if verdict.lacks_a_refused_report:
        return f"{state}: a report was refused"
    lanes = {lane.run.lane_id for lane in verdict.runs}
    in_that_state = len({lane.run.lane_id for lane in verdict.runs if lane.state == verdict.state})
    if verdict.state == State.PENDING:
        in_that_state += len(verdict.silent_lanes)
    if not in_that_state:
        return f"{state}: some reports are still being read"
    in_all = len(lanes) + len(verdict.silent_lanes)
    extent = count(in_all, "lane") if in_that_state == in_all else f"{in_that_state} of {in_all} lanes"

    blocking = {(one.test_id, one.mark) for lane in verdict.runs for one in lane.failures if one.blocks}
    tests = Counter(mark for _, mark in blocking)
    details = [f"{tests[mark]:,} {mark}" for mark in Mark if tests[mark]]
    if verdict.state == State.PASSED and verdict.silent_lanes:
        details.append(f"{len(verdict.silent_lanes)} sent nothing")
    return f"{state} on {extent}: {', '.join(details)}" if details else f"{state} on {extent}"

"""The verdict on a pull request's head, while its lanes report one by one and some of them test a merge commit."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from django.utils import timezone

from advice.gating.status import State
from advice.gating.verdict import CommitVerdict, Verdict, of_commit
from advice.models import UnsettledRun
from advice.refresh.progress import not_yet_analysed
from ingest.unread import unread_uploads
from notify.codehost.hosts.errors import MissingError
from notify.codehost.hosts.interface import Host, PullRequest
from results.commits.hashes import is_hash, may_be_same
from results.models import Project

RUNS_SEARCHED = 200
MOST_MERGES = 5  # that the host is asked about
LOOK_AGAIN_AFTER = timedelta(seconds=30)
STILL_RUNNING = "Its jobs have yet to finish."


def verdict_on_head(project: Project, pull: PullRequest, host: Host) -> tuple[CommitVerdict, datetime | None]:
    """With the time at which it may change although no report arrives. It has no runs if none has tested the head."""
    if not pull.head:
        return CommitVerdict("", State.INCOMPLETE, []), None
    lanes: list[Verdict] = []
    states = set()
    for commit in [pull.head, *_unnamed_merges(project, pull, host)]:
        verdict, judged = of_commit(project, commit, unread_uploads), {one.run.lane_id for one in lanes}
        lanes += [one for one in verdict.runs if one.run.lane_id not in judged]
        if verdict.runs and all(one.state != verdict.state for one in verdict.runs):
            states.add(verdict.state)  # which comes from an upload that no run holds

    # A run that lacks a shard is incomplete. That is no news while the shard may still be running.
    now, incomplete = timezone.now(), [one.run for one in lanes if one.state == State.INCOMPLETE]
    waits = dict(UnsettledRun.objects.filter(run__in=incomplete).values_list("run", "look_at"))
    waits |= dict.fromkeys(not_yet_analysed(incomplete), now)
    lanes = [replace(one, state=State.PENDING, note=STILL_RUNNING) if one.run.id in waits else one for one in lanes]
    lanes.sort(key=lambda one: (one.state.rank, one.run.lane.name))
    states |= {one.state for one in lanes}

    is_being_read = State.PENDING in states and not waits
    settles_at = now if is_being_read else min(waits.values(), default=None)
    state = min(states, key=lambda one: one.rank, default=State.INCOMPLETE)
    return CommitVerdict(pull.head, state, lanes), settles_at and max(settles_at, now) + LOOK_AGAIN_AFTER


def _unnamed_merges(project: Project, pull: PullRequest, host: Host) -> list[str]:
    """The merges of the head that were uploaded without `pr_head`, the newest first."""
    runs = project.runs.filter(pr=str(pull.number), pr_head="", trial=False).order_by("-started")[:RUNS_SEARCHED]
    tested = dict.fromkeys(runs.values_list("commit", flat=True))
    candidates = [commit for commit in tested if is_hash(commit) and not may_be_same(commit, pull.head)][:MOST_MERGES]
    known = dict(project.commits.filter(hash__in=candidates).values_list("hash", "parents"))
    merges = []
    for commit in candidates:
        with suppress(MissingError):  # Jenkins, for one, makes its merges on its own machine
            _, *merged = known.get(commit) or host.parents(commit) or [""]
            if any(may_be_same(parent, pull.head) for parent in merged):
                merges.append(commit)
    return merges

"""Finds the merges of a pull request's head that CI tested and uploaded without `pr_head`."""

from contextlib import suppress

from notify.codehost.hosts.errors import MissingError
from notify.codehost.hosts.interface import Host, PullRequest
from results.commits.hashes import is_hash, may_be_same
from results.models import Project

RUNS_SEARCHED = 200
MOST_COMMITS = 5  # the newest, whose parents are looked up


def unnamed_merges(project: Project, pull: PullRequest, host: Host) -> list[str]:
    runs = project.runs.filter(pr=str(pull.number), pr_head="", trial=False).order_by("-started")[:RUNS_SEARCHED]
    tested = dict.fromkeys(runs.values_list("commit", flat=True))
    candidates = [commit for commit in tested if is_hash(commit) and not may_be_same(commit, pull.head)][:MOST_COMMITS]
    known = dict(project.commits.filter(hash__in=candidates).values_list("hash", "parents"))
    merges = []
    for commit in candidates:
        with suppress(MissingError):  # Jenkins, for one, makes its merges on its own machine
            parents = known.get(commit) or host.parents(commit)
            # A commit whose first parent is the head is a later push, which a force push has taken back.
            if any(may_be_same(parent, pull.head) for parent in parents[1:]):
                merges.append(commit)
    return merges

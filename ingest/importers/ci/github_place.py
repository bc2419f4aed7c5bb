"""What a GitHub job tested. The API says what its run was started for, and the job's checkout outranks that."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from ingest.importers.ci.github_log import Checkout
from ingest.importers.ci.records import Place
from lanewatch_client.checkout import SHORT_HASH
from lanewatch_client.ci import INDIRECT_EVENTS

_PULL_REQUEST_REF = re.compile(r"refs/remotes/pull/([0-9]+)/(?:merge|head)")
_BRANCH_PREFIX, _TAG_PREFIX = "refs/remotes/origin/", "refs/tags/"


def is_for_a_pull_request(run: Mapping[str, Any]) -> bool:
    return bool(run["event"].startswith("pull_request"))


def head_repository(run: Mapping[str, Any]) -> str:
    """A fork that has been deleted has no name left."""
    return str((run.get("head_repository") or {}).get("full_name") or "deleted-fork/")


def place_of(
    run: Mapping[str, Any], repository: str, checkouts: Sequence[Checkout], find_pr: Callable[[], str]
) -> Place:
    stated = _as_stated(run)
    # A job may check out the project twice, as when it compares a change with its base.
    of_the_run = (one for one in checkouts if stated.commit in (one.commit, one.merged_head))
    checkout = next(of_the_run, checkouts[-1] if checkouts else Checkout(commit=stated.commit))
    place = stated if checkout.commit == stated.commit else Place(commit=checkout.commit, branch=stated.branch)
    in_ref = _PULL_REQUEST_REF.fullmatch(checkout.ref)
    if in_ref and checkout.merged_head:
        parents = checkout.base, checkout.merged_head
        place = replace(place, pr_head=checkout.merged_head, base=checkout.base, parents=parents)

    if is_for_a_pull_request(run):
        # Whatever the log says, this is no run of the tracked branch. A fork's branch is often called main.
        if pr := in_ref[1] if in_ref else find_pr():
            return replace(place, pr=pr)
        origin = head_repository(run)
        is_fork = origin.lower() != repository.lower()
        if is_fork or place.commit != stated.commit:
            return replace(place, branch=f"{origin.partition('/')[0]}:{stated.branch}")
        return place
    if in_ref:
        return replace(place, pr=in_ref[1], branch=run["event"])
    if run["event"] in INDIRECT_EVENTS and checkout.commit == stated.commit:
        return replace(place, branch=run["event"])  # the tests may be another commit's, from downloaded binaries
    if checkout.ref.startswith((_BRANCH_PREFIX, _TAG_PREFIX)):
        return replace(place, branch=checkout.ref.removeprefix(_BRANCH_PREFIX))
    if checkout.commit != stated.commit:
        return replace(place, branch=f"detached/{checkout.commit[:SHORT_HASH]}")
    return place


def _as_stated(run: Mapping[str, Any]) -> Place:
    branch, date = run.get("head_branch") or run["event"], (run.get("head_commit") or {}).get("timestamp")
    return Place(
        commit=run["head_sha"],
        branch=_TAG_PREFIX + branch if run["event"] == "release" else branch,
        committed=datetime.fromisoformat(date) if date else None,
    )

"""Whether a run or a commit may pass: every failure is muted, and no results are missing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from django.conf import settings
from django.db.models import Q

from analytics.outcomes import Outcome
from results.models import Project, Report, Run, RunResults
from results.storage.arrays import CASE, FAILURE, records, unpack
from results.storage.attempts import Account, merge
from results.storage.reading import Results
from results.storage.rosters import load_rosters
from results.triage import Failure, triage

SHORTEST_COMMIT_PREFIX = 7
SUBSET = "It ran a subset of the tests."  # the one kind of incomplete run that is so by choice


class State(StrEnum):
    """From the worst to the best."""

    FAILED = "failed"
    INCOMPLETE = "incomplete"
    PENDING = "pending"
    PASSED = "passed"


@dataclass(frozen=True)
class Verdict:
    run: Run
    state: State
    note: str
    counts: dict[str, int]
    failures: list[Failure]

    @property
    def url(self) -> str:
        return self._page(f"runs/{self.run.id}")

    def url_of(self, failure: Failure) -> str:
        return self._page(f"tests/{failure.test_id}")

    def _page(self, path: str) -> str:
        return f"{settings.SITE_URL.rstrip('/')}/p/{self.run.project.slug}/{path}/"


@dataclass(frozen=True)
class CommitVerdict:
    commit: str
    state: State
    runs: list[Verdict]


def blocks(failure: Failure) -> bool:
    return failure.outcome != Outcome.PASSED and not failure.muted


def of_run(run: Run) -> Verdict:
    waiting = run.project.uploads.filter(state="pending", lane=run.lane.name).filter(_sent_for(run))
    if not run.merged or waiting.exists():
        return _judge(run, run.counts, triage(run), State.PENDING, "Some of its reports are still being read.")
    if gap := _gap(run):
        return _judge(run, run.counts, triage(run), State.INCOMPLETE, gap)
    return _judge(run, run.counts, triage(run), State.PASSED, run.incomplete)


def of_reports(run: Run, reports: Sequence[Report]) -> Verdict:
    """For one execution's reports alone: a job answers for its own tests, whatever else the run holds."""
    rosters = load_rosters(report.roster_id for report in reports)
    merged = merge(
        [Account(*rosters[one.roster_id], unpack(one.cases, CASE), one.format, 0, one.attempt) for one in reports]
    )
    red = {field: merged.red[field] for field in ("outcome", "ms", "output", "cause")}
    stored = RunResults(
        outcomes=merged.final["outcome"].tobytes(),
        attempts=merged.attempts.tobytes(),
        failures=records(FAILURE, position=merged.red_positions, **red).tobytes(),
    )
    counts = {Outcome(outcome).label: n for outcome, n in sorted(Counter(stored.outcomes).items())}
    failures = triage(run, Results(merged.names, merged.tests, stored))
    return _judge(run, counts, failures, *((State.PASSED, "") if counts else (State.INCOMPLETE, "It has no results.")))


def of_commit(project: Project, commit: str) -> CommitVerdict:
    """By each lane's newest run of it."""
    runs = project.runs.filter(trial=False).select_related("lane", "project").order_by("started", "id")
    found = list(runs.filter(commit=commit))
    if not found and len(commit) >= SHORTEST_COMMIT_PREFIX:
        found = list(runs.filter(commit__startswith=commit))
        if len({run.commit for run in found}) > 1:
            found = []
    commit = found[0].commit if found else commit
    newest = {run.lane.name: run for run in found if not run.lane.retired}
    verdicts = [of_run(newest[lane]) for lane in sorted(newest)]
    states = {verdict.state for verdict in verdicts}
    unread = project.uploads.filter(query__commit=commit).exclude(query__contains={"trial": True})
    if unread.filter(state="pending").exists():
        states.add(State.PENDING)
    if unread.filter(state="refused").exclude(lane__in=[run.lane.name for run in found]).exists():
        states.add(State.INCOMPLETE)
    order = list(State)
    verdicts.sort(key=lambda verdict: order.index(verdict.state))
    return CommitVerdict(commit, min(states, key=order.index, default=State.INCOMPLETE), verdicts)


def _judge(run: Run, counts: dict[str, int], failures: list[Failure], otherwise: State, note: str) -> Verdict:
    failures = sorted(failures, key=lambda failure: not blocks(failure))
    return Verdict(run, State.FAILED if any(map(blocks, failures)) else otherwise, note, counts, failures)


def _sent_for(run: Run) -> Q:
    """Matches the uploads that would have joined this run."""
    return Q(query__run=run.key) if run.key else Q(query__commit=run.commit)


def _gap(run: Run) -> str:
    """Why a failure could be missing from the run."""
    if run.incomplete not in ("", SUBSET):
        return run.incomplete
    reports = list(run.reports.defer("cases"))
    refused = run.project.uploads.filter(_sent_for(run), state="refused", lane=run.lane.name)
    for upload in refused:
        sent_again = (one for one in reports if one.received_at > upload.received_at)
        if (upload.query.get("source", ""), upload.filename) not in {(one.source, one.filename) for one in sent_again}:
            return "One of its reports was refused."
    held = defaultdict(list)
    for report in reports:
        held[report.holds].append(report)
    results = held[Report.Holds.RESULTS]
    answered = {(report.source, report.shard) for report in results}
    if unanswered := [one for one in held[Report.Holds.INVENTORY] if (one.source, one.shard) not in answered]:
        rosters = load_rosters(report.roster_id for report in [*unanswered, *results])
        ran = np.concatenate([rosters[report.roster_id].tests for report in results])
        if not all(np.isin(rosters[one.roster_id].tests, ran).any() for one in unanswered):
            return "Some tests were listed, and their results have not come."
    return ""

"""The verdict on a run or a commit: its status, with a mark on each failure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.conf import settings

from advice.changes.comparing import changes_in, changes_in_job
from advice.changes.drops import store_drops
from advice.changes.rows import Changes
from advice.coverage.changes import coverage_of_changes
from advice.gating.early_stops import CASES_UNKNOWN, FAILED_FAST, failed_fast, hides_cases, may_have_failed_fast
from advice.gating.failures import Failure
from advice.gating.marks import marked_failures, marked_failures_of_part
from advice.gating.muting import quarantined_in
from advice.gating.standing import runs_to_judge, standing_among
from advice.gating.status import State, Status, decide, statuses_given
from advice.gating.unread import FindUnread
from advice.models import ChangeCoverage
from advice.proofs.outcomes import Proof, disproof, proofs_in, unmatched
from advice.proofs.tasks import set_tasks
from analytics.outcomes import Outcome
from results.commits.hashes import may_be_same
from results.commits.lookup import FoundCommit, find_commit
from results.models import Project, Report, Run
from results.runs.attempts import merge
from results.runs.endings import Endings
from results.runs.entries import entries_of, name_lists_of
from results.runs.facts import trailers_of
from results.runs.jobs import jobs_of
from results.runs.roles import in_own_order

MAY_HAVE_STOPPED = "A test failed, and some that its base ran have no result, so the runner may have stopped there."


@dataclass(frozen=True)
class Verdict(Status):
    counts: dict[str, int]
    failures: list[Failure]  # those that block come first
    changes: Changes
    proofs: list[Proof]  # those that block come first
    coverage: ChangeCoverage | None = None  # of a whole run, so one job has none

    @property
    def url(self) -> str:
        return self._page(f"runs/{self.run.id}")

    @property
    def pull_request_url(self) -> str:
        return self._page(f"pulls/{self.run.pr_number}") if self.run.pr_number else ""

    def url_of(self, about: Failure | Proof) -> str:
        return self._page(f"tests/{about.test_id}") if about.test_id else ""

    def _page(self, path: str) -> str:
        return f"{settings.SITE_URL.rstrip('/')}/p/{self.run.project.slug}/{path}/"


@dataclass(frozen=True)
class CommitVerdict:
    commit: str
    state: State
    runs: list[Verdict]  # the worst first


def of_run(run: Run, find_unread: FindUnread) -> Verdict:
    unread = find_unread(run.project, {run.commit}, {run.key})
    # Read again, or an upload that was stored in between would be neither unread nor in the run.
    run = run.project.runs.select_related("lane").filter(id=run.id).first() or run
    changes, proofs = _changes_in([run]), _proofs_in([run])
    return _with_marks(statuses_given([run], unread), changes, proofs)[0]


def of_reports(run: Run, reports: Sequence[Report]) -> Verdict:
    """For one execution's reports alone: a job answers for its own tests, whatever else the run holds."""
    reports = in_own_order(reports)
    entries = entries_of(reports, name_lists_of(reports))
    jobs = jobs_of(reports, entries)
    merged, endings = merge(reports, entries, jobs), Endings(reports, entries, jobs)
    proofs = _proofs_in([run], trailers_of(reports))[run.id]
    proofs = [proof for proof in proofs if proof.test_id is None or proof.test_id in merged.tests]
    counts, failures = merged.counts, _blocking_first(marked_failures_of_part(run, merged))
    skipped = merged.tests[merged.outcomes == Outcome.SKIPPED]
    if any(may_have_failed_fast(report) and failed_fast(entries[report.id], skipped) for report in reports):
        missing = FAILED_FAST
    elif endings.stopped_report():
        missing = Run.Gap.CUT_SHORT.label
    elif hides_cases(merged, quarantined_in([run])[run.id]):
        missing = CASES_UNKNOWN
    else:
        missing = "" if counts else Run.Gap.NO_RESULTS.label
    blocked = any(failure.blocks for failure in failures)
    # A client that knows nothing of cases inside entries passes any job whose verdict is not `failed`.
    blocked |= missing in (FAILED_FAST, CASES_UNKNOWN) and any(failure.entry for failure in failures)
    fault = endings.fault()
    changes = changes_in_job(run, reports, merged, is_whole=not missing and not fault)
    fault = fault or disproof(proofs)
    missing = missing or (MAY_HAVE_STOPPED if changes.unreached else "")
    state, note = decide(blocked=blocked, fault=fault, drops=changes.blocking, pending=False, missing=missing)
    return Verdict(run, state, note, counts, failures, changes, proofs)


def of_commit(project: Project, commit: str, find_unread: FindUnread, merges: Sequence[str] = ()) -> CommitVerdict:
    """The worst of its lanes' verdicts. `commit` is any spelling of a tested hash, or of a pull request's head.

    `merges` are commits that CI made of that head, and whose runs do not say so.
    """
    runs = runs_to_judge(project, _with_merges(find_commit(project, commit), merges))
    unread = find_unread(project, {commit, *(run.commit for run in runs)}, {run.key for run in runs})
    # Read again, or an upload that was stored in between would be neither unread nor in a run.
    found = find_commit(project, commit)
    runs = runs_to_judge(project, _with_merges(found, merges))
    active = [run for run in runs if not run.lane.retired]
    changes, proofs = _changes_in(active), _proofs_in(active)
    verdicts = _with_marks(standing_among(statuses_given(active, unread)), changes, proofs)
    states = {verdict.state for verdict in verdicts}
    for upload in unread:
        names_it = may_be_same(commit, upload.commit) or may_be_same(commit, upload.pr_head) or upload.commit in merges
        if names_it and not upload.trial:
            if upload.pending:
                states.add(State.PENDING)
            elif not upload.is_superseded and not any(map(upload.is_for, runs)):
                states.add(State.INCOMPLETE)
    verdicts.sort(key=lambda verdict: (verdict.state.rank, verdict.run.lane.name))
    return CommitVerdict(found.hash, min(states, key=lambda state: state.rank, default=State.INCOMPLETE), verdicts)


def _with_merges(head: FoundCommit, merges: Sequence[str]) -> FoundCommit:
    return head._replace(spellings=[*head.spellings, *merges])


def _changes_in(runs: Sequence[Run]) -> dict[int, Changes]:
    """A verdict does not wait for the lane's analysis to count the drops, so it counts them for every page."""
    changes = changes_in(runs)
    store_drops(runs, changes)
    return changes


def _proofs_in(runs: Sequence[Run], trailers: Sequence[str] = ()) -> dict[int, list[Proof]]:
    """It sets the tasks of runs that asked for no list, so it comes before anything that asks what is muted.

    `trailers` are those of reports that may not be merged yet.
    """
    strays = {run.id: set_tasks(run, [*run.trailers, *trailers]) for run in runs}
    return {
        run_id: sorted([*map(unmatched, strays[run_id]), *proofs], key=lambda proof: not proof.blocks)
        for run_id, proofs in proofs_in(runs).items()
    }


def _with_marks(
    statuses: Sequence[Status], changes: Mapping[int, Changes], proofs: Mapping[int, list[Proof]]
) -> list[Verdict]:
    runs = [status.run for status in statuses]
    failures, coverage = marked_failures(runs), coverage_of_changes(runs)
    return [
        Verdict(
            one.run,
            one.state,
            one.note,
            one.run.counts,
            _blocking_first(failures[one.run.id]),
            changes[one.run.id],
            proofs[one.run.id],
            coverage.get(one.run.id),
        )
        for one in statuses
    ]


def _blocking_first(failures: list[Failure]) -> list[Failure]:
    return sorted(failures, key=lambda failure: not failure.blocks)

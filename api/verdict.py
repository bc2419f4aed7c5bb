"""Is this red my change? The verdict on a run or a commit."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from advice.changes.rows import Row
from advice.gating import markdown, verdict
from advice.gating.failures import Failure, Mark
from advice.gating.status import State
from advice.gating.verdict import CommitVerdict, Verdict
from advice.proofs.outcomes import Proof, ProofState
from advice.refresh.progress import hurry, not_yet_analysed
from analytics.changes import Kind
from api.coverage_findings import ChangeCoverageSerializer
from api.fields import owners_field
from api.for_ci import CiView, text
from ingest.unread import unread_uploads
from results.commits.lookup import find_commit, is_of_commit
from results.identity.labels import parameters_of
from results.models import Report
from results.owners.reading import owners_of
from results.runs.growing import merge_if_growing

MARKDOWN = {(200, "text/markdown"): str}
MOST_CHANGES_OF_A_KIND = 1000  # on one lane


class VictimSerializer(serializers.Serializer[Any]):
    test = serializers.CharField()
    test_id = serializers.IntegerField()
    outcome = serializers.CharField(help_text="The final one: passed when a rerun passed.")
    blocks = serializers.BooleanField()


class VerdictFailureSerializer(serializers.Serializer[Any]):
    test = serializers.CharField()
    test_id = serializers.IntegerField()
    parameter = serializers.CharField(help_text="Its type or value, or empty.")
    outcome = serializers.CharField(help_text="The final one: passed when a retry passed.")
    mark = serializers.ChoiceField([mark.value for mark in Mark])
    muted = serializers.BooleanField()
    blocks = serializers.BooleanField(help_text="Whether it does, or one of its victims.")
    attempts = serializers.IntegerField()
    cause_kind = serializers.CharField(help_text='Such as "out of memory", or empty.')
    entry = serializers.CharField(help_text="The CTest entry that it is a case of, or empty.")
    running = serializers.CharField(help_text="For an entry that timed out, the case that it was running.")
    victims = VictimSerializer(many=True, help_text="The tests that it took down. They are not listed again.")
    suspect = serializers.BooleanField(help_text="It is only suspected of that, and may itself have passed.")
    fixed_since = serializers.CharField(help_text="If it is already broken: a commit to rebase onto, or empty.")
    url = serializers.URLField()
    owners = owners_field()


class ChangeToATestSerializer(serializers.Serializer[Any]):
    lane = serializers.CharField()
    test = serializers.CharField()
    change = serializers.ChoiceField([kind.value for kind in Kind])
    test_id = serializers.IntegerField()
    parameter = serializers.CharField()
    entry = serializers.CharField(help_text="The CTest entry that it is a case of, or empty.")
    runs_nowhere = serializers.BooleanField(help_text="It is dropped, and no other lane would run it.")
    reason = serializers.CharField(help_text="From a Drops-Test trailer, or empty.")
    blocks = serializers.BooleanField(help_text="It is an unexplained drop, and the project fails those.")
    old_limit = serializers.FloatField(allow_null=True)
    new_limit = serializers.FloatField(allow_null=True, help_text="Seconds. 0 is no limit.")


class ProofSerializer(serializers.Serializer[Any]):
    lane = serializers.CharField()
    test = serializers.CharField()
    test_id = serializers.IntegerField(allow_null=True, help_text="Null for a name that is unmatched.")
    state = serializers.ChoiceField([state.value for state in ProofState], help_text="Only failed fails the run.")
    passes = serializers.IntegerField()
    needed = serializers.IntegerField()
    summary = serializers.CharField()
    url = serializers.CharField(help_text="The test's page, which has a failed repeat's output; or empty.")


class RunVerdictSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField([state.value for state in State])
    note = serializers.CharField()
    run_id = serializers.IntegerField()
    lane = serializers.CharField()
    commit = serializers.CharField()
    url = serializers.URLField()
    analysed = serializers.BooleanField(help_text="Until it is, a failure marked new may yet be marked an outage.")
    counts = serializers.DictField(child=serializers.IntegerField())
    failures = VerdictFailureSerializer(many=True)
    changes = ChangeToATestSerializer(many=True, help_text=f"The first {MOST_CHANGES_OF_A_KIND:,} of each kind.")
    change_counts = serializers.DictField(child=serializers.IntegerField(), help_text="Of them all, by kind.")
    changes_note = serializers.CharField(help_text="What the comparison with the base could not tell.")
    compared_with = serializers.CharField(help_text="The commit whose run stood for the base, or empty.")
    coverage = ChangeCoverageSerializer(allow_null=True, help_text="Null unless a change and its base have it whole.")
    proofs = ProofSerializer(many=True, help_text="The tests that the change is meant to fix.")
    pull_request_url = serializers.CharField(help_text="Empty unless it is a pull request's.")


class CommitVerdictSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField([state.value for state in State], help_text="The worst of its lanes'.")
    commit = serializers.CharField()
    runs = RunVerdictSerializer(many=True)
    changes = ChangeToATestSerializer(many=True, help_text="Those of all its runs.")
    proofs = ProofSerializer(many=True, help_text="Likewise.")


class ReportsQuery(serializers.Serializer[Any]):
    upload = serializers.ListField(
        child=serializers.IntegerField(), default=list, help_text="Judge only these uploads, as one execution."
    )


class FailedTests(NamedTuple):
    """What is said of each failed test, by its id. It is looked up once, however many lanes a commit has."""

    parameters: dict[int, str]
    owners: dict[int, list[str]]


def _failed_tests_in(verdicts: list[Verdict]) -> FailedTests:
    test_ids = {failure.test_id for judged in verdicts for failure in judged.failures}
    return FailedTests(parameters_of(test_ids), owners_of(test_ids))


def _failure_json(judged: Verdict, failure: Failure, failed: FailedTests) -> dict[str, Any]:
    return {
        "test": failure.name,
        "test_id": failure.test_id,
        "parameter": failed.parameters[failure.test_id],
        "owners": failed.owners[failure.test_id],
        "outcome": failure.outcome.label,
        "mark": failure.mark,
        "muted": failure.muted,
        "blocks": failure.blocks,
        "attempts": failure.attempts,
        "cause_kind": failure.cause_kind,
        "entry": failure.entry,
        "running": failure.running,
        "victims": [
            {"test": one.name, "test_id": one.test_id, "outcome": one.outcome.label, "blocks": one.blocks}
            for one in failure.victims
        ],
        "suspect": failure.suspect,
        "fixed_since": failure.fixed_since,
        "url": judged.url_of(failure),
    }


def _change_json(judged: Verdict, row: Row) -> dict[str, Any]:
    return {
        "lane": judged.run.lane.name,
        "test": row.name,
        "change": row.kind,
        "test_id": row.test_id,
        "parameter": row.parameter,
        "entry": row.entry,
        "runs_nowhere": row.runs_nowhere,
        "reason": row.reason,
        "blocks": row.blocks,
        "old_limit": row.old_limit,
        "new_limit": 0 if row.new_limit == math.inf else row.new_limit,
    }


def _proof_json(judged: Verdict, proof: Proof) -> dict[str, Any]:
    return {
        "lane": judged.run.lane.name,
        "test": proof.name,
        "test_id": proof.test_id,
        "state": proof.state,
        "passes": proof.passes,
        "needed": proof.needed,
        "summary": proof.summary,
        "url": judged.url_of(proof),
    }


def _hurry_analysis(verdicts: Sequence[Verdict]) -> set[int]:
    """Asks for the analyses that could still change one of them. Returns the ids of all runs that are not analysed."""
    unanalysed = not_yet_analysed([one.run for one in verdicts])
    may_change = [one.run for one in verdicts if one.failures or not one.run.merged]
    hurry({run.lane_id for run in may_change if run.id in unanalysed})
    return unanalysed


def _run_json(judged: Verdict, unanalysed: set[int], failed: FailedTests) -> dict[str, Any]:
    return {
        "verdict": judged.state,
        "note": judged.note,
        "run_id": judged.run.id,
        "lane": judged.run.lane.name,
        "commit": judged.run.commit,
        "url": judged.url,
        "analysed": judged.run.id not in unanalysed,
        "counts": judged.counts,
        "failures": [_failure_json(judged, one, failed) for one in judged.failures],
        "changes": [_change_json(judged, row) for row in judged.changes.first(MOST_CHANGES_OF_A_KIND)],
        "change_counts": {kind.value: tests for kind, tests in judged.changes.counts.items()},
        "changes_note": judged.changes.note,
        "compared_with": judged.changes.compared_with,
        "coverage": judged.coverage and ChangeCoverageSerializer(judged.coverage).data,
        "proofs": [_proof_json(judged, proof) for proof in judged.proofs],
        "pull_request_url": judged.pull_request_url,
    }


class RunVerdictView(CiView):
    def judged(self) -> Verdict:
        query = ReportsQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        uploads, row = set(query.validated_data["upload"]), self.project.runs.filter(pk=self.kwargs["pk"])
        if not uploads:
            merge_if_growing(row)
        run = get_object_or_404(row.select_related("lane"))
        if not uploads:
            return verdict.of_run(run, unread_uploads)
        reports = list(run.reports.filter(holds=Report.Holds.RESULTS, uploads__in=uploads).order_by("id"))
        if len(reports) < len(uploads):
            raise NotFound("Some of these uploads are not results of this run.")
        return verdict.of_reports(run, [*reports, *run.reports.filter(outer__in=reports)])


class OfRun(RunVerdictView):
    @extend_schema(parameters=[ReportsQuery], responses=RunVerdictSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """Each failure with its mark, such as new or known flake. Only muted ones let the run pass."""
        judged = self.judged()
        return Response(_run_json(judged, _hurry_analysis([judged]), _failed_tests_in([judged])))


class OfRunInMarkdown(RunVerdictView):
    @extend_schema(parameters=[ReportsQuery], responses=MARKDOWN)
    def get(self, request: Request, **_: str) -> HttpResponse:
        """A run's verdict, for a pull-request comment."""
        judged = self.judged()
        _hurry_analysis([judged])
        return text(markdown.of_run(judged), "text/markdown")


class CommitVerdictView(CiView):
    def judged(self) -> CommitVerdict:
        commit, unmerged = self.kwargs["commit"], self.project.runs.filter(merged=False)
        if unmerged.exists():
            merge_if_growing(unmerged.filter(is_of_commit(find_commit(self.project, commit))))
        return verdict.of_commit(self.project, commit, unread_uploads)


class OfCommit(CommitVerdictView):
    @extend_schema(responses=CommitVerdictSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """By each lane's newest run of it. Six characters of its hash, or of a pull request's head, will do."""
        judged = self.judged()
        unanalysed = _hurry_analysis(judged.runs)
        failed = _failed_tests_in(judged.runs)
        runs = [_run_json(one, unanalysed, failed) for one in judged.runs]
        changes = {(row["lane"], row["test_id"], row["change"]): row for run in runs for row in run["changes"]}
        proofs = {(row["lane"], row["test"], row["test_id"]): row for run in runs for row in run["proofs"]}
        of_all_runs = {"changes": [*changes.values()], "proofs": [*proofs.values()]}
        return Response({"verdict": judged.state, "commit": judged.commit, "runs": runs, **of_all_runs})


class OfCommitInMarkdown(CommitVerdictView):
    @extend_schema(responses=MARKDOWN)
    def get(self, request: Request, **_: str) -> HttpResponse:
        """A commit's verdict, for a pull-request comment."""
        judged = self.judged()
        _hurry_analysis(judged.runs)
        return text(markdown.of_commit(judged), "text/markdown")

"""Gives a lane's findings, exclusions and recommendations their problems. Call it under `project_lock`.

A row keeps its problem for as long as it lasts. A new row takes the first of these that there is:

1. the problem that its test had on this lane, if this is still that trouble;
2. the problem that its test has on another lane;
3. an open problem with its subject, such as its cause or its family;
4. a new problem.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db.models import Model, QuerySet

from advice.models import Exclusion, Finding, Problem, Recommendation
from advice.models.problems import EXCLUDED
from advice.problems import close_ended, forget_unfounded
from analytics import conclusions
from analytics.conclusions import Action, How, Kind
from analytics.history import History
from analytics.recommendations import subject_of
from results.arrays import sql_array
from results.models import Lane
from results.sql import rows

FINDING_FIELDS = ("id", "test_id", "kind", "problem_id", "since", "since_commit", "cause", "closed_at", "doubted")


class LaneProblems:
    """Make it before an analysis is stored, since it reads what that replaces, and `assign` afterwards."""

    def __init__(self, lane: Lane, findings: Sequence[conclusions.Finding], history: History, now: datetime) -> None:
        self.lane, self.history, self.now = lane, history, now
        self.findings = {(one.test_id, str(one.kind)): one for one in findings}
        self.earlier_findings = list(lane.findings.filter(closed_at=None).values_list(*FINDING_FIELDS, named=True))
        excluded = lane.exclusions.filter(until=None, problem__isnull=False)
        self.earlier_exclusions = {
            test_id: (problem, kind)
            for test_id, problem, kind in excluded.values_list("test", "problem", "problem__kind")
        }
        runs = history.runs[history.runs["tracked"] if history.runs["tracked"].any() else ~history.runs["trial"]]
        self.run_places = [at.replace(tzinfo=UTC) for at in runs["at"]]
        self.run_starts = [started.replace(tzinfo=UTC) for started in runs["started"]]
        self.by_subject: dict[tuple[str, str], int] = {}

    def close_mended_breakages(self) -> None:
        """A test may be mended and break again between two analyses. That is a second finding, and a second problem."""
        mended = [
            old.id
            for old in self.earlier_findings
            if old.kind == Kind.BROKEN
            and (new := self.findings.get((old.test_id, old.kind)))
            and not self._is_same_trouble(old, new)
        ]
        if mended:
            Finding.objects.filter(id__in=mended, doubted=False).update(closed_at=self.now)
            Finding.objects.filter(id__in=mended, doubted=True).delete()

    def assign(self) -> None:
        of_findings = self._assign_findings()
        of_exclusions = self._assign_exclusions(of_findings)
        of_advice = self._assign_recommendations(of_findings, of_exclusions)

        forget_unfounded({old.problem_id for old in self.earlier_findings if old.doubted})
        lasting = {*of_findings.values(), *of_exclusions.values(), *of_advice}
        Problem.objects.filter(id__in=lasting, closed_at__isnull=False).update(closed_at=None)
        close_ended(self.lane.project_id, self.now)

    def _assign_findings(self) -> dict[tuple[int, str], int]:
        """Returns each open finding's problem, by its test and kind."""
        stored = list(self.lane.findings.filter(closed_at=None).values_list("test", "kind", "id", "problem"))
        problems = {(test_id, kind): problem for test_id, kind, _, problem in stored if problem}
        new = {(test_id, kind): pk for test_id, kind, pk, problem in stored if not problem}
        if not new:
            return problems

        test_ids = {test_id for test_id, _ in new}
        all_ended = self._ended(test_ids)
        ended = {(old.test_id, old.kind): old for old in all_ended}  # the last of each
        elsewhere = defaultdict(list)
        for other in self._elsewhere(Finding.objects.current(), test_ids).values_list(*FINDING_FIELDS, named=True):
            elsewhere[other.test_id, other.kind].append(other)
        # A test that broke again rejoins no breakage that it was mended of: an old answer may wait there.
        left = defaultdict(set)
        for old in all_ended:
            key = old.test_id, old.kind
            if key in new and old.kind == Kind.BROKEN and not self._is_same_trouble(old, self.findings[key]):
                left[key].add(old.problem_id)
        subjects = self._subjects_of_findings()
        self._learn_subjects({subjects[key]: problem for key, problem in problems.items()})

        for key in new:
            finding = self.findings[key]
            excluded_for, excluded_kind = self.earlier_exclusions.get(finding.test_id, (None, ""))
            related = (other.problem_id for other in elsewhere[key] if _is_related(other, finding))
            if key in ended and self._is_same_trouble(ended[key], finding):
                problems[key] = ended[key].problem_id
            elif excluded_for and excluded_kind == finding.kind:
                problems[key] = excluded_for
            elif shared := next((problem for problem in related if problem not in left[key]), None):
                problems[key] = shared
            else:
                continue
            self.by_subject.setdefault(subjects[key], problems[key])
        for key, its_problems in left.items():
            if self.by_subject.get(subjects[key]) in its_problems:
                del self.by_subject[subjects[key]]
        problems |= self._by_subject({key: subjects[key] for key in new if key not in problems})
        _point(Finding, {pk: problems[key] for key, pk in new.items()})
        return problems

    def _subjects_of_findings(self) -> dict[tuple[int, str], tuple[str, str]]:
        """The tests of one collision go by the group that they are advised to form."""
        families = self.history.tests["family"]
        groups = dict(self.lane.recommendations.filter(action=Action.SERIALIZE).values_list("test", "group"))
        subjects = {}
        for (test_id, kind), finding in self.findings.items():
            group = groups.get(test_id) if kind == Kind.COLLISION else None
            subjects[test_id, kind] = kind, group or subject_of(finding, int(families.get(test_id, 0)))
        return subjects

    def _assign_exclusions(self, of_findings: Mapping[tuple[int, str], int]) -> dict[int, int]:
        """Returns each excluded test's problem. A test that was excluded for some trouble stays in that one."""
        columns = ("id", "test_id", "problem_id", "how", "since", "since_commit")
        stored = list(self.lane.exclusions.filter(until=None, intended=False).values_list(*columns, named=True))
        problems = {one.test_id: one.problem_id for one in stored if one.problem_id}
        new = {one.test_id: one for one in stored if not one.problem_id}
        if not new:
            return problems

        # Each of these sources outranks those before it.
        quarantined = {test_id for test_id, one in new.items() if one.how == How.QUARANTINED}
        known = dict(self._elsewhere(Finding.objects.current(), quarantined).values_list("test", "problem"))
        excluded_elsewhere = self._elsewhere(Exclusion.objects.current().filter(intended=False), new)
        known |= dict(excluded_elsewhere.values_list("test", "problem"))
        for old in self._ended(new):
            if old.closed_at >= min(new[old.test_id].since, self.now):
                known[old.test_id] = old.problem_id
        known |= {test_id: problem for (test_id, _), problem in of_findings.items()}
        known |= {test_id: problem for test_id, (problem, _) in self.earlier_exclusions.items()}

        problems |= {test_id: known[test_id] for test_id in new if test_id in known}
        self._learn_subjects({})
        left_together = {
            test_id: (EXCLUDED, f"{one.how}:{one.since_commit or one.since.isoformat()}")
            for test_id, one in new.items()
            if test_id not in known
        }
        problems |= self._by_subject(left_together)
        _point(Exclusion, {one.id: problems[test_id] for test_id, one in new.items()})
        return problems

    def _assign_recommendations(
        self, of_findings: Mapping[tuple[int, str], int], of_exclusions: Mapping[int, int]
    ) -> set[int]:
        """Each has the problem of the finding or exclusion that it answers. Returns those problems."""
        columns = ("id", "test_id", "problem_id", "action", "kind", "group")
        stored = list(self.lane.recommendations.values_list(*columns, named=True))
        # Of the tests that are to be kept apart, some may never fail themselves.
        of_groups = {
            one.group: problem
            for one in stored
            if one.action == Action.SERIALIZE and (problem := of_findings.get((one.test_id, Kind.COLLISION)))
        }
        problems = {}
        for one in stored:
            if one.action == Action.SERIALIZE:
                problem = one.problem_id or of_findings.get((one.test_id, Kind.COLLISION)) or of_groups.get(one.group)
            elif one.kind:
                problem = of_findings.get((one.test_id, one.kind))
            else:
                problem = of_exclusions.get(one.test_id)
            if problem := problem or one.problem_id:
                problems[one.id] = problem
        if alone := [one for one in stored if one.id not in problems]:
            self._learn_subjects({})
            problems |= self._by_subject(
                {
                    one.id: (Kind.COLLISION if one.action == Action.SERIALIZE else Kind.TIMEOUT, one.group)
                    for one in alone
                }
            )
        _point(Recommendation, {one.id: problems[one.id] for one in stored if problems[one.id] != one.problem_id})
        return set(problems.values())

    def _is_same_trouble(self, old: Any, new: conclusions.Finding) -> bool:
        """Whether the new finding rests on a failure from before the old one was last known to hold."""
        if new.since <= old.since or (new.since_commit and new.since_commit == old.since_commit):
            return True
        first_run = bisect_left(self.run_places, new.since)
        if first_run == len(self.run_places):
            return False
        began = self.run_starts[first_run]
        if old.closed_at:  # a breakage that starts later has a pass before it, whenever that was noticed
            return new.kind != Kind.BROKEN and began < old.closed_at
        return not self.lane.last_run_at or began <= self.lane.last_run_at  # as the last analysis left it

    def _ended(self, test_ids: Iterable[int]) -> list[Any]:
        """These tests' closed findings, the oldest first."""
        closed = self.lane.findings.filter(test__in=test_ids, closed_at__isnull=False, problem__isnull=False)
        return list(closed.order_by("closed_at", "id").values_list(*FINDING_FIELDS, named=True))

    def _elsewhere(self, current: QuerySet[Any], test_ids: Iterable[int]) -> QuerySet[Any]:
        return current.filter(test__in=test_ids, problem__isnull=False).exclude(lane=self.lane).order_by("id")

    def _learn_subjects(self, of_this_lane: Mapping[tuple[str, str], int]) -> None:
        """A problem goes by the subject that it opened with, and by those that its findings here have now."""
        open_problems = Problem.objects.filter(project=self.lane.project_id, closed_at=None).order_by("id")
        opened_with = {(kind, subject): pk for kind, subject, pk in open_problems.values_list("kind", "subject", "id")}
        self.by_subject = opened_with | dict(of_this_lane)

    def _by_subject(self, subjects: Mapping[Any, tuple[str, str]]) -> dict[Any, int]:
        """For each key, the problem of its kind and subject, which is opened if there is none."""
        if unknown := [one for one in dict.fromkeys(subjects.values()) if one not in self.by_subject]:
            opened = Problem.objects.bulk_create(
                Problem(project_id=self.lane.project_id, kind=kind, subject=subject, opened_at=self.now)
                for kind, subject in unknown
            )
            self.by_subject |= {(one.kind, one.subject): one.id for one in opened}
        return {key: self.by_subject[subject] for key, subject in subjects.items()}


def _is_related(elsewhere: Any, new: conclusions.Finding) -> bool:
    """One test can be broken on two lanes for two reasons."""
    return new.kind != Kind.BROKEN or new.cause == elsewhere.cause or new.since_commit == elsewhere.since_commit


def _point(model: type[Model], problem_by_row: Mapping[int, int]) -> None:
    if problem_by_row:
        rows(
            f"UPDATE {model._meta.db_table} stored SET problem_id = given.problem"
            " FROM unnest(%s::bigint[], %s::bigint[]) given(id, problem) WHERE stored.id = given.id",
            sql_array(problem_by_row),
            sql_array(problem_by_row.values()),
        )

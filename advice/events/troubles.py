"""A lane's stored findings, exclusions and offers of a return, each with the kind of event that tells of it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from advice.events import telling
from advice.models import Affected, EventKind, Exclusion, Finding, SuggestedRename
from analytics.conclusions import Action, How, Kind
from analytics.outcomes import Outcome
from results.models import Lane, Run

KIND_OF_EVENT = {
    Kind.BROKEN: EventKind.BROKE,
    Kind.FLAKY: EventKind.BECAME_FLAKY,
    Kind.COLLISION: EventKind.BECAME_FLAKY,
    Kind.TIMEOUT: EventKind.NEARING_LIMIT,
}
# A test that has never timed out, and uses less of its limit than this, is flagged only by what other lanes suggest.
LEAST_PRESSURE = 0.1
# In a finding's strip of outcomes: timeouts with no pass between them.
TIMEOUT, PASS = f"{Outcome.TIMEOUT:d}", f"{Outcome.PASSED:d}r"
STREAK_OF_TIMEOUTS = re.compile(f"{TIMEOUT}[^{PASS}]*")


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """Of one test on one lane."""

    kind: EventKind
    test_id: int
    name: str
    condition: str  # its finding's Kind, or its exclusion's How
    problem_id: int | None
    since: datetime
    found_at: datetime
    details: str
    first_bad_commit: str = ""
    last_good_commit: str = ""
    is_past: bool = False  # it has ended already

    @property
    def key(self) -> tuple[str, int]:
        return self.kind, self.test_id


def present_troubles(lane: Lane, main_runs: Sequence[Run], told_as_slow: Collection[int]) -> list[Trouble]:
    """The costliest first, so that it leads its event. `told_as_slow` are the tests that were told to near a limit."""
    findings = lane.findings.filter(closed_at=None).order_by("-cost", "id")
    exclusions = list(lane.exclusions.filter(until=None, intended=False).order_by("id"))
    troubles = [*_of_findings(findings, main_runs, told_as_slow), *_of_exclusions(lane, main_runs, exclusions)]
    if exclusions:
        troubles += _of_offers(lane)
    return troubles


def past_troubles(lane: Lane, main_runs: Sequence[Run], ended_after: datetime) -> list[Trouble]:
    """The latest first."""
    findings = lane.findings.filter(closed_at__gt=ended_after).order_by("-closed_at", "id")
    exclusions = list(lane.exclusions.filter(until__gt=ended_after, intended=False).order_by("-until", "id"))
    slow = Affected.objects.filter(lane=lane, event__kind=EventKind.NEARING_LIMIT).exclude(test=None)
    told_as_slow = set(slow.values_list("test", flat=True))
    return [*_of_findings(findings, main_runs, told_as_slow), *_of_exclusions(lane, main_runs, exclusions)]


def _of_findings(
    findings: Collection[Finding], main_runs: Sequence[Run], told_as_slow: Collection[int]
) -> Iterator[Trouble]:
    for finding in findings:
        if not (kind := _kind_of(finding, told_as_slow)):
            continue
        good = finding.last_good_commit
        if finding.kind == Kind.HANG and kind == EventKind.BROKE:
            good = _last_pass_before_the_timeouts(finding, main_runs)
        yield Trouble(
            kind=kind,
            test_id=finding.test_id,
            name=finding.name,
            condition=finding.kind,
            problem_id=finding.problem_id,
            since=finding.since,
            found_at=finding.opened_at,
            details=telling.details_of_finding(finding, good),
            first_bad_commit=finding.since_commit if kind == EventKind.BROKE else "",
            last_good_commit=good if kind == EventKind.BROKE else "",
            is_past=finding.closed_at is not None,
        )


def _kind_of(finding: Finding, told_as_slow: Collection[int]) -> EventKind | None:
    """A test that hangs in every run is broken, and one that hangs now and then is flaky. One stall is no news."""
    if finding.kind == Kind.TIMEOUT and not finding.failures and (finding.pressure or 1) < LEAST_PRESSURE:
        return None
    if finding.kind != Kind.HANG:
        return KIND_OF_EVENT[Kind(finding.kind)]
    if finding.test_id in told_as_slow:  # analysis may waver between calling it slow and calling it hung
        return EventKind.NEARING_LIMIT
    if finding.failures < 2:
        return None
    streaks = STREAK_OF_TIMEOUTS.findall(finding.strip)
    if len(streaks) != 1:
        return EventKind.BECAME_FLAKY
    before, streak, after = finding.strip.partition(streaks[0])
    has_older_timeouts = finding.failures > streak.count(TIMEOUT) and any(letter in PASS for letter in before + after)
    if has_older_timeouts:
        return EventKind.BECAME_FLAKY
    return None if after else EventKind.BROKE  # a single streak that is over was a breakage, since mended


def _last_pass_before_the_timeouts(finding: Finding, main_runs: Sequence[Run]) -> str:
    earlier = [run for run in main_runs if run.at < finding.since]
    passed_just_before = finding.strip.partition(TIMEOUT)[0].endswith(tuple(PASS))
    return earlier[-1].commit if earlier and passed_just_before else ""


def _of_exclusions(lane: Lane, main_runs: Sequence[Run], exclusions: Sequence[Exclusion]) -> Iterator[Trouble]:
    """A test that seems only to have been renamed is left out, until a person says that it was not."""
    absent = [exclusion.test_id for exclusion in exclusions if exclusion.how == How.ABSENT]
    suggested = SuggestedRename.objects.current().filter(project=lane.project_id, old__in=absent)
    renamed = set(suggested.values_list("old", flat=True))
    # An event's text is written once, and history reaches the lanes one by one.
    knows_other_lanes = not lane.catching_up and not any(run.imported for run in main_runs[-1:])
    for exclusion in exclusions:
        if exclusion.test_id not in renamed:
            yield Trouble(
                kind=EventKind.EXCLUDED,
                test_id=exclusion.test_id,
                name=exclusion.name,
                condition=exclusion.how,
                problem_id=exclusion.problem_id,
                since=exclusion.since,
                found_at=exclusion.since,
                details=telling.details_of_exclusion(exclusion, knows_other_lanes=knows_other_lanes),
                is_past=exclusion.until is not None,
            )


def _of_offers(lane: Lane) -> Iterator[Trouble]:
    for advice in lane.recommendations.filter(action=Action.RE_ENABLE).order_by("-priority", "id"):
        yield Trouble(
            kind=EventKind.READY_TO_RETURN,
            test_id=advice.test_id,
            name=advice.name,
            condition="",
            problem_id=advice.problem_id,
            since=advice.opened_at,
            found_at=advice.opened_at,
            details=telling.details_of_offer(advice),
        )

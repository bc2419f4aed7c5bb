"""What is known of a ticket's problems."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from django.db.models import F

from advice.models import Event, Exclusion, Finding, Recommendation
from advice.quarantine.tickets import entries_behind
from results.identity.runner_names import RunnerNames, runner_names
from results.models import Project, Run
from results.owners.reading import owners_among
from results.runs.history import results_of_test
from results.runs.reading import output_texts

MOST_ROWS = 12  # of each kind
RUNS_SEARCHED = 200
Row = TypeVar("Row", Finding, Exclusion)


class Sample(NamedTuple):
    """One failure."""

    run: Run
    output: str


@dataclass(frozen=True)
class Evidence:
    project: Project
    kind: str
    is_over: bool
    ending: str  # in words, if an event has told of it
    tests: int
    lanes: int
    owners: list[str]
    findings: list[Finding]  # those that hold first. A test that is left out has only the ones from before.
    exclusions: list[Exclusion]
    advice: list[Recommendation]  # one for each action
    lead: Finding | Exclusion | Recommendation | None  # the row whose test stands for the others
    names: RunnerNames | None  # of that test
    sample: Sample | None


def gather(project: Project, problem_ids: Collection[int]) -> Evidence:
    problems = list(project.problems.filter(id__in=problem_ids).order_by("id"))
    events = Event.objects.filter(problem__in=problem_ids)
    # A problem's end is told only once further runs have borne it out.
    is_over = all(problem.closed_at for problem in problems) and not events.filter(ongoing=True).exists()
    last_ending = events.exclude(ends=None).order_by("sequence").last() if is_over else None

    findings = Finding.objects.filter(problem__in=problem_ids, lane__retired=False)
    exclusions = Exclusion.objects.filter(problem__in=problem_ids, lane__retired=False, intended=False)
    advice = Recommendation.objects.filter(problem__in=problem_ids, lane__retired=False)
    pairs = {pair for rows in (findings, exclusions, advice) for pair in rows.values_list("lane", "test")}
    test_ids = {test_id for _, test_id in pairs}

    newest_first = findings.order_by(F("closed_at").desc(nulls_first=True), "-cost", "id").select_related("lane")
    shown_findings = _first_of_each_test(newest_first[:MOST_ROWS])
    longest_first = exclusions.order_by(F("until").desc(nulls_first=True), "since", "id").select_related("lane")
    shown_exclusions = _first_of_each_test(longest_first[:MOST_ROWS])
    shown_advice = list(advice.order_by("action", "-priority", "id").distinct("action").select_related("lane"))
    rows: list[Finding | Exclusion | Recommendation] = [*shown_findings, *shown_exclusions, *shown_advice]
    lead = rows[0] if rows else None

    chosen = entries_behind(project, problem_ids).exclude(owner="").values_list("owner", flat=True)
    return Evidence(
        project=project,
        kind=problems[0].kind if problems else "",
        is_over=is_over,
        ending=last_ending.title if last_ending else "",
        tests=len(test_ids),
        lanes=len({lane_id for lane_id, _ in pairs}),
        owners=sorted(set(chosen)) or owners_among(test_ids),
        findings=shown_findings,
        exclusions=shown_exclusions,
        advice=shown_advice,
        lead=lead,
        names=runner_names(lead.lane, [lead.test_id]).get(lead.test_id) if lead else None,
        sample=_sample(project, lead) if isinstance(lead, Finding) else None,
    )


def _first_of_each_test(rows: Iterable[Row]) -> list[Row]:
    firsts: dict[tuple[int, int], Row] = {}
    for row in rows:
        firsts.setdefault((row.lane_id, row.test_id), row)
    return list(firsts.values())


def _sample(project: Project, finding: Finding) -> Sample | None:
    """Its newest failure on the tracked branch that has the finding's cause."""
    runs = list(finding.lane.main_runs()[:RUNS_SEARCHED])
    for result in results_of_test(finding.test_id, runs):
        for attempt in reversed(result.red_attempts):
            if finding.cause in (0, attempt.cause):
                return Sample(result.run, output_texts(project.id, [attempt.output]).get(attempt.output, ""))
    return None

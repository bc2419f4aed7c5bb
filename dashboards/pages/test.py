"""One test: every lane's history, its durations against the limit, why it fails, and what was decided."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from analytics.causes import cause_of
from analytics.outcomes import EXECUTED, Outcome
from analytics.wording import short
from dashboards import charts
from dashboards.access import project_page
from dashboards.history import fact_changes, runs_by_lane
from dashboards.listing import csv_response, grouped, one_of, wants_csv
from dashboards.pages.recommendations import folded, items_of
from dashboards.templatetags.figures import RETRIED, Cell, seconds, stamp
from results import filters
from results.models import Exclusion, Finding, Lane, Project, Run
from results.storage.reading import Result, output_texts, results_of_test

RUNS_IN_ALL = 240  # shared among the lanes shown
LEAST_RUNS = 12
TRIALS = 10
CAUSES_SHOWN = 8
FAR_LIMIT = 20  # a limit so many times the slowest run would flatten the chart


@dataclass(frozen=True)
class LaneHistory:
    lane: Lane
    results: list[Result]  # oldest first
    cells: list[Cell]
    findings: list[Finding]
    exclusion: Exclusion | None

    @property
    def last_failure(self) -> Result | None:
        return next((one for one in reversed(self.results) if _counts_against(one)), None)

    @property
    def clean_runs(self) -> int:
        since = takewhile(lambda one: not _counts_against(one), reversed(self.results))
        return sum(one.outcome == Outcome.PASSED and not one.red_attempts for one in since)

    @property
    def limit(self) -> float | None:
        judged = (one.limit for one in self.findings if one.limit)
        stated = (one.limit for one in reversed(self.results) if one.limit)
        return next(judged, None) or next(stated, self.lane.default_limit)

    def figure(self) -> charts.Figure | None:
        pairs = [(one, cell) for one, cell in zip(self.results, self.cells, strict=True) if one.seconds is not None]
        timed = [(one, cell) for one, cell in pairs if one.outcome in EXECUTED]
        if not timed:
            return None

        def marks(*outcomes: Outcome) -> list[tuple[object, object, str, str]]:
            return [
                (one.run.at, one.seconds, charts.label(c.title), c.href) for one, c in timed if one.outcome in outcomes
            ]

        traces = [
            charts.points("Passed", marks(Outcome.PASSED), "--pass", "circle", 5),
            charts.points("Failed", marks(Outcome.FAILED, Outcome.CRASHED), "--bad", "x"),
            charts.points("Timed out", marks(Outcome.TIMEOUT), "--slow", "triangle-up"),
        ]
        ceiling = FAR_LIMIT * max(one.seconds or 0 for one, _ in timed)
        stated = {one.run.at: one.limit for one, _ in timed if one.limit}
        limits = stated or {one.run.at: self.limit or math.inf for one, _ in timed}
        drawn = [limit if limit <= ceiling else None for limit in limits.values()]
        if any(drawn):
            traces.append(charts.line("Limit", list(limits), drawn, "--bad", dash="dash", shape="hv", width=1.25))
        changes = fact_changes([one.run for one in self.results if one.run.tracked])
        return charts.figure(traces, changes, yaxis={"ticksuffix": " s"})


@project_page()
def test(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    test = get_object_or_404(project.tests, pk=pk)
    every = list(project.lanes.filter(retired=False))
    only, branches = one_of(request, "lane", (lane.name for lane in every)), one_of(request, "branches", ["all"])
    lanes = [lane for lane in every if only in ("", lane.name)]
    results = results_of_test(test.id, _runs(lanes, bool(branches)))
    if wants_csv(request):
        rows = (
            (r.run.lane, r.run.started, r.run.commit, r.run.branch, r.run.trial, _state(r), r.seconds, r.limit)
            for r in results
        )
        return csv_response(
            f"test-{pk}", ["lane", "started", "commit", "branch", "trial", "outcome", "seconds", "limit"], rows
        )
    findings = grouped((one.lane_id, one) for one in filters.findings_of(project).filter(test=test))
    exclusions = {one.lane_id: one for one in filters.exclusions_of(project).filter(test=test, until=None)}
    by_lane = grouped((one.run.lane_id, one) for one in results)
    histories = []
    for lane in lanes:
        own = [one for one in by_lane.get(lane.id, []) if one.outcome or not one.run.trial]
        if any(one.outcome for one in own) or lane.id in exclusions:
            cells = [_cell(project, one) for one in own]
            histories.append(LaneHistory(lane, own, cells, findings.get(lane.id, []), exclusions.get(lane.id)))
    advice = folded(filters.recommendations_of(project).current().filter(test=test, lane__in=lanes))
    context = {
        "test": test,
        "lane": only,
        "lanes": every,
        "api_path": f"tests/{pk}/history",
        "branches": branches,
        "histories": histories,
        "figures": [(one, figure) for one in histories if (figure := one.figure())],
        "elsewhere": [lane for lane in lanes if lane not in (one.lane for one in histories)],
        "items": items_of(project, advice),
        "causes": _causes(project, results),
        "entries": test.quarantines.current().select_related("lane"),
        "decisions": test.decisions.select_related("lane").order_by("-at", "-id")[:10],
        "changes": test.limit_changes.select_related("lane", "test").order_by("-at")[:10],
    }
    return render(request, "pages/test.html", context)


def _runs(lanes: Sequence[Lane], any_branch: bool) -> list[Run]:
    each = max(RUNS_IN_ALL // max(len(lanes), 2), LEAST_RUNS)
    slices = []
    for lane in lanes:
        newest_first = Run.objects.filter(lane=lane).order_by("-at", "-started")
        slices.append((newest_first.filter(trial=False) if any_branch else filters.tracked_runs_of(lane))[:each])
        slices.append(newest_first.filter(trial=True).order_by("-at")[:TRIALS])
    return [run for runs in runs_by_lane(lanes, slices).values() for run in runs]


def _counts_against(result: Result) -> bool:
    return bool(result.red_attempts) and not result.run.outage


def _state(result: Result) -> str:
    if result.red_attempts and result.run.outage:
        return "outage"
    return RETRIED if result.red_attempts and result.outcome == Outcome.PASSED else result.outcome.label


def _cell(project: Project, result: Result) -> Cell:
    run, took = result.run, f" in {seconds(result.seconds)}" if result.outcome in EXECUTED and result.seconds else ""
    title = f"{stamp(run.at)} {short(run.commit)}{' (trial)' * run.trial}: {_state(result)}{took}"
    return Cell(_state(result), title, reverse("run", args=[project.slug, run.id]))


def _causes(project: Project, results: Sequence[Result]) -> list[dict[str, object]]:
    newest_first = sorted(results, key=lambda one: one.run.started, reverse=True)
    by_cause = grouped((red.cause, (one.run, red)) for one in newest_first for red in one.red_attempts)
    commonest = sorted(by_cause.values(), key=len, reverse=True)[:CAUSES_SHOWN]
    texts = output_texts(project.id, (seen[0][1].output for seen in commonest))
    return [
        {
            "count": len(seen),
            "outcome": seen[0][1].outcome.label,
            "output": (text := texts.get(seen[0][1].output, "")),
            "headline": cause_of(text).headline if text else "",
            "runs": list(dict.fromkeys(run for run, _ in seen))[:5],
            "lanes": sorted({run.lane.name for run, _ in seen}),
            "outage": all(run.outage for run, _ in seen),
        }
        for seen in commonest
    ]

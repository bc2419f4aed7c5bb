"""The morning's page: what to do, each lane's health, and the three trends."""

from datetime import timedelta
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, Max, Min
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from advice.items import Fold, fold, one_for_each_problem
from advice.models import LaneWeek
from advice.queries import findings_of, overdue_quarantines, recommendations_of, separations_of, timing_out_next
from advice.track_record import track_record_of
from analytics.conclusions import LEAST_CHORE, Action, Kind, SeparationState
from analytics.wording import some_of
from dashboards import charts
from dashboards.access import project_page
from dashboards.items import action_counts, items_of
from dashboards.pages.lanes import health_of
from results.models import Lane, Project

ITEMS = 6
CAN_WAIT = (Action.TRIAL, Action.LOWER_TIMEOUT)  # no room is kept for these
NOTES_A_CARD = 3
TREND_WEEKS = 26
SEPARATION_AMISS = (SeparationState.NOT_APPLIED, SeparationState.STILL_FAILS)
TRENDS = (
    ("flaky", "Flaky tests", "flaky"),
    ("pressured", "Timeout pressure", "timeouts"),
    ("excluded", "Excluded tests", "exclusions"),
)


@project_page()
def overview(request: HttpRequest, project: Project) -> HttpResponseBase:
    lanes = list(project.lanes.filter(retired=False))
    refused = project.uploads.filter(state="refused", received_at__gt=timezone.now() - timedelta(days=2))
    refused = refused.exclude(lane__in=project.lanes.filter(retired=True).values("name"))
    context: dict[str, Any] = {"refused": refused.order_by("-received_at").first()}
    if not lanes:
        return render(request, "pages/start.html", context)
    folds = fold(recommendations_of(project).current())
    context |= {
        "items": items_of(project, _first_things(folds)),
        "item_count": len(folds),
        "actions": action_counts(folds),
        "record": track_record_of(project),
        "health": (health := health_of(project, lanes)),
        "newest_tracked": max((one.newest.run.started for one in health if one.newest), default=None),
        "late": [lane for lane in lanes if lane.late],
        "warnings": [(lane, warning) for lane in lanes for warning in lane.warnings],
        "last_run_at": max((lane.last_run_at for lane in lanes if lane.last_run_at), default=None),
        "separations_amiss": separations_of(project).filter(state__in=SEPARATION_AMISS, lane__retired=False).count(),
        "overdue": overdue_quarantines(project).count(),
        # Lazy: the template reads it only for maintainers. Nobody misses a message that never came.
        "failing_rules": project.notification_rules.exclude(error="").order_by("name"),
        "breakages": _newest_breakages(project),
        "coming": timing_out_next(findings_of(project))[:NOTES_A_CARD],
        "trends": (trends := _trends(lanes)),
        "has_charts": any(trend["figure"] for trend in trends),
    }
    return render(request, "pages/overview.html", context)


def _first_things(folds: list[Fold]) -> list[Fold]:
    """The most pressing items, with room kept for the best of each action: a long backlog of fixes hides no other."""
    chores = one_for_each_problem([members for members in folds if members[0].priority >= LEAST_CHORE])
    best: dict[str, int] = {}
    for place, (lead, *_) in enumerate(chores):
        if lead.action not in CAN_WAIT:
            best.setdefault(lead.action, place)
    chosen = sorted(range(len(chores)), key=lambda place: place not in best.values())[:ITEMS]
    return [chores[place] for place in sorted(chosen)]


def _newest_breakages(project: Project) -> list[dict[str, Any]]:
    """What broke between the same two commits is one, on however many lanes."""
    by_commits = findings_of(project).filter(kind=Kind.BROKEN).values("last_good_commit", "since_commit")
    breakages = by_commits.annotate(
        tests=Count("test", distinct=True), lanes=ArrayAgg("lane__name", distinct=True), began=Min("since")
    )
    newest = breakages.order_by("-began", "since_commit", "last_good_commit")[:NOTES_A_CARD]
    return [{**one, "where": some_of(sorted(one["lanes"]))} for one in newest]


def _trends(lanes: list[Lane]) -> list[dict[str, Any]]:
    """Back from the newest week on record, so that an imported history shows too."""
    rows = LaneWeek.objects.filter(lane__in=lanes)
    newest = rows.aggregate(newest=Max("monday"))["newest"] or timezone.now().date()
    weeks = list(rows.filter(monday__gt=newest - timedelta(weeks=TREND_WEEKS)).order_by("monday"))
    month_ago = newest - timedelta(weeks=4)
    trends = []
    for field, title, page in TRENDS:
        if field != "excluded" and not any(lane.last_run_at for lane in lanes):
            continue  # a git scan knows nothing of these
        now = {week.lane_id: getattr(week, field) or 0 for week in weeks}
        then = {week.lane_id: getattr(week, field) or 0 for week in weeks if week.monday <= month_ago}
        bars = [charts.bars(*series) for series in charts.weekly(lanes, weeks, field)]
        trends.append(
            {
                "title": title,
                "page": page,
                "now": sum(now.values()),
                "change": sum(now[lane] - before for lane, before in then.items()) if then else None,
                "figure": charts.figure(bars, barmode="stack", hovermode="x unified") if bars else None,
            }
        )
    return trends

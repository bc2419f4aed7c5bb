"""What an import brought, and what analysis makes of it."""

from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from advice.queries import exclusions_of, findings_of
from analytics.conclusions import Kind
from analytics.wording import count
from ingest.models import Import, Upload
from results.models import Lane, Run

FIRST_FEW = 5
RUNS_FOR_A_FLAKE = 15
KINDS = {"flaky": (Kind.FLAKY, Kind.COLLISION), "broken": (Kind.BROKEN,), "slow": (Kind.TIMEOUT, Kind.HANG)}


def with_totals(imports: QuerySet[Import]) -> QuerySet[Import]:
    """Adds `runs`, `first_run_at`, `last_run_at`, and its `waiting` and `refused_files`."""
    dated = Q(uploads__stored_parameters__facts__undated__isnull=True)
    return imports.defer("finished_keys").annotate(
        runs=Count("uploads__report__run", distinct=True),
        first_run_at=Min("uploads__report__started", filter=dated),
        last_run_at=Max("uploads__report__started", filter=dated),
        waiting=Count("uploads", filter=Q(uploads__state=Upload.State.PENDING)),
        refused_files=Count("uploads", filter=Q(uploads__state=Upload.State.REFUSED)),
    )


def lanes_of(one: Import) -> list[Lane]:
    return list(Lane.objects.filter(id__in=_runs_of(one).values("lane")))


def found_by(one: Import) -> dict[str, dict[str, Any]]:
    """For each kind of trouble, how many tests have it and the first few. An import of nothing tells of all lanes."""
    lanes = lanes_of(one) or list(one.project.lanes.all())
    findings = findings_of(one.project).filter(lane__in=lanes)
    found = {
        title: _first_few(findings.filter(kind__in=kinds).values_list("test", "name", "lane__name", "summary"))
        for title, kinds in KINDS.items()
    }
    exclusions = exclusions_of(one.project).filter(lane__in=lanes, until=None, intended=False)
    excluded = exclusions.values_list("test", "name", "lane__name", "how", "since")
    return found | {"excluded": _first_few((*row, f"{how} since {since:%Y-%m-%d}.") for *row, how, since in excluded)}


def notes_on(one: Import) -> list[str]:
    """Why a lane may say less than its runs lead one to expect."""
    notes, lanes = [], lanes_of(one)
    for lane in lanes:
        if not _runs_of(one).filter(lane.is_main, lane=lane).exists():
            tracked = {None: "no branch yet", "": "runs without a branch"}.get(lane.tracked_branch, lane.tracked_branch)
            notes.append(
                f"{lane.name} tracks {tracked}, so its advice rests on none of these runs."
                " You can choose the branch in the lane's settings."
            )
        elif (runs := lane.main_runs()[:RUNS_FOR_A_FLAKE].count()) < RUNS_FOR_A_FLAKE:
            notes.append(
                f"{lane.name} has only {count(runs, 'run')}. Most flakes take {RUNS_FOR_A_FLAKE} or more to show."
            )
    if unlimited := [lane.name for lane in lanes if lane.tests and not lane.tests_with_limit]:
        notes.append(
            f"No time limit is known on {', '.join(sorted(unlimited))}, so tests that are nearing one do not show."
            " You can give a default limit in a lane's settings."
        )
    return notes


def _runs_of(one: Import) -> QuerySet[Run]:
    return Run.objects.filter(id__in=one.uploads.values("report__run"))


def _first_few(rows: Any) -> dict[str, Any]:
    """Each row is a test's id, its name, a lane and a sentence. A test is shown on its first lane."""
    by_test: dict[int, dict[str, str]] = {}
    for test_id, name, lane, summary in rows:
        by_test.setdefault(test_id, {"test": name, "lane": lane, "summary": summary})
    return {"tests": len(by_test), "first": list(by_test.values())[:FIRST_FEW]}

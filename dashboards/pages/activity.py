"""What changed, event by event."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from advice.models import Affected, Event, EventKind
from api.events import EventFilter, events_of
from dashboards.access import project_page
from dashboards.listing import Columns, export_items, filtered, in_batches, paged, wants_csv
from results.models import Project
from results.owners.reading import owners_of_each

EVENTS_A_PAGE = 100
MOST_UNFOLDED = 3
COLUMNS: Columns[Event] = {
    **{field: field for field in ("id", "at", "kind", "quiet", "title", "details")},
    "lanes": lambda event: " ".join(event.lanes),
    "tests": lambda event: len(event.test_ids),
    "problem": "problem_id",
    "url": "link",
    "owners": lambda event: " ".join(vars(event)["owners"]),
}
# Each kind's badge is coloured like this word of `figures.TONES`.
LOOKS = {
    EventKind.BROKE: "broken",
    EventKind.RECOVERED: "passed",
    EventKind.BECAME_FLAKY: "flaky",
    EventKind.NEARING_LIMIT: "timeout",
    EventKind.EXCLUDED: "excluded",
    EventKind.READY_TO_RETURN: "re-enable",
    EventKind.QUARANTINE_OVERDUE: "quarantined",
    EventKind.LANE_LATE: "incomplete",
    EventKind.ENDED: "ended",
}
OUTCOMES = {
    Affected.Outcome.WELL: "Cleared",
    Affected.Outcome.EXCLUDED: "Excluded",
    Affected.Outcome.FLAKY: "Found to be flaky",
    Affected.Outcome.GONE: "No longer watched",
    Affected.Outcome.UNFOUNDED: "No longer flagged",
}


class Line(NamedTuple):
    event: Event
    alike: list[Event]  # folded under it

    @property
    def look(self) -> str:
        return look_of(self.event)


def look_of(event: Event) -> str:
    return LOOKS.get(EventKind(event.kind), event.state)


def lines_of(events: Iterable[Event]) -> list[Line]:
    """One run can bring dozens of problems of one kind, as when a limit is cut. Unfolded, they bury the rest."""
    lines = []
    for _, burst in groupby(events, lambda one: (one.kind, one.quiet, one.run_id, f"{one.at:%F %H:%M}")):
        first, *others = burst
        if len(others) >= MOST_UNFOLDED:
            lines.append(Line(first, others))
        else:
            lines += [Line(one, []) for one in (first, *others)]
    return lines


@project_page()
def activity(request: HttpRequest, project: Project) -> HttpResponseBase:
    """Finished runs would bury the rest, so they are listed only when that kind is chosen."""
    if kinds := [kind for kind in request.GET.getlist("kind") if kind]:
        rows = filtered(request, EventFilter, events_of(project))
    else:
        rows = filtered(request, EventFilter, events_of(project).filter(run=None), without="kind")
        kinds = [kind.value for kind in EventKind if kind != EventKind.RUN_FINISHED]
    if wants_csv(request):
        return export_items("events", _with_owners(rows.iterator()), COLUMNS)
    page = paged(request, rows, EVENTS_A_PAGE)
    context = {"page": page, "lines": lines_of(page.items), "kinds": EventKind.values, "api_query": {"kind": kinds}}
    return render(request, "pages/activity.html", context)


def _with_owners(events: Iterable[Event]) -> Iterator[Event]:
    for batch in in_batches(events):
        for one, owners in zip(batch, owners_of_each([one.test_ids for one in batch]), strict=True):
            vars(one)["owners"] = owners
            yield one


@project_page()
def event(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    shown = get_object_or_404(project.events, pk=pk)
    opening = shown.ends or shown
    related = project.events.filter(problem=shown.problem_id) if shown.problem_id else opening.endings.all()
    story = sorted({shown, opening, *related}, key=lambda one: (one.at, one.id), reverse=True)
    context = {
        "event": shown,
        "page": paged(request, opening.affected.select_related("lane").order_by("name", "lane__name", "id")),
        "story": lines_of(story) if len(story) > 1 else [],
        "look": look_of(shown),
        "outcomes": OUTCOMES,
    }
    return render(request, "pages/event.html", context)

"""One owner's page: what it has to do, how its tests stand, and its own weekly email."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from advice.items import fold
from advice.quarantine.owners import is_entry_of
from advice.queries import recommendations_of
from api.events import EventFilter, events_of
from dashboards.access import project_page
from dashboards.items import items_of
from dashboards.pages.activity import lines_of
from dashboards.pages.owners import standings_of, team_asked_for
from dashboards.settings.report import RecipientsForm
from results.models import Project
from results.owners.reading import NOBODY, is_owned_by

ITEMS = 10
ENTRIES = 10
EVENTS = 5


@project_page()
def team(request: HttpRequest, project: Project) -> HttpResponseBase:
    team = team_asked_for(request, project)
    folds = fold(recommendations_of(project).current().filter(is_owned_by(project.id, team.name)))
    entries = project.quarantines.current().filter(is_entry_of(project.id, team.name))
    events = EventFilter({"owner": team.name}, events_of(project).filter(run=None), request=request).qs
    context = {
        "owner": team.name,
        "is_nobody": team.name == NOBODY,
        "standing": standings_of(project, [team])[0],
        "items": items_of(project, folds[:ITEMS]),
        "item_count": len(folds),
        "entries": entries.with_overdue().select_related("lane", "test").order_by("review_on", "id")[:ENTRIES],
        "lines": lines_of(events[:EVENTS]),
        "recipients": project.recipients.filter(team__iexact=team.name, removed=False).order_by("email"),
        "adding": RecipientsForm(),
    }
    return render(request, "pages/team.html", context)
